"""Searching files for byte strings, as a program of its own: closing a database's file would drop the caller's locks.

It reads {"files": [...], "needles": [hex, ...]} and prints [[file's number, needle's number or null], ...], where null
means that the file could not be read. ASCII letters match in either case.
"""

import json
import sys
from collections.abc import Iterator

_PIECE = 1 << 23


def _hits(path: str, needles: list[bytes]) -> Iterator[int | None]:
    wanted, tail, overlap = dict(enumerate(needles)), b"", max(map(len, needles))
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            while wanted and (piece := file.read(_PIECE)):
                window = tail + piece.lower()
                for number in [number for number, needle in wanted.items() if needle in window]:
                    del wanted[number]
                    yield number
                tail = window[-overlap:]
    except FileNotFoundError:
        return
    except OSError:
        yield None


if __name__ == "__main__":
    job = json.load(sys.stdin)
    lowered = [bytes.fromhex(needle).lower() for needle in job["needles"]]
    print(json.dumps([[number, hit] for number, path in enumerate(job["files"]) for hit in _hits(path, lowered)]))
