"""`quoth` and `python -m quoth`."""

import gc
import os
import sys
from contextlib import suppress


def main() -> None:
    args = sys.argv[1:]
    if args[:1] == ["hook"]:
        _hook(args)
    if args[:1] == ["search"]:
        gc.disable()  # It is over before its garbage matters.
        # Its matrices are small, and threads that wait for them spin on the core that loads the model.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        _run_and_exit(args)
    if args[:1] == ["import"]:
        gc.set_threshold(100_000)  # It makes millions of objects, and next to no cycles.
        _run_and_exit(args)
    from quoth.cli.app import run

    sys.exit(run(args))


def _run_and_exit(args: list[str]) -> None:
    """For a command that is mostly start and exit, as a search is, or an import that finds nothing new."""
    from quoth.cli.app import run

    status = run(args)
    # The memory is closed by now. Taking the modules and the model apart would only keep the caller waiting.
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    os._exit(status)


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
