"""`quoth` and `python -m quoth`."""

import os
import sys


def main() -> None:
    args = sys.argv[1:]
    if args[:1] == ["hook"]:
        _hook(args)
    from quoth.cli.app import run

    sys.exit(run(args))


def _hook(args: list[str]) -> None:
    """Hosts read any status but 0 as an error, and 2 as an order to block the user."""
    try:
        if "--help" in args or "-h" in args or os.isatty(0):
            from quoth.cli.app import run

            run(["hook", "--help"])
        else:
            from quoth.hooks.runner import HookRun

            HookRun(args[1:]).run()
    finally:
        # At once, whatever was raised and whichever thread is still waiting.
        os._exit(0)


if __name__ == "__main__":
    main()
