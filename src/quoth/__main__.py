"""`quoth` and `python -m quoth`."""

import sys


def main() -> None:
    from quoth.cli.app import run

    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
