"""Keeping a merge's memory small. tantivy maps the segments that it merges, and keeps each page that it has read."""

import mmap
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

MOST_BYTES = 48_000_000
_GLANCE_SECONDS = 0.05
# It only moves pages out, so it is harmless even if the range was unmapped and reused meanwhile.
_MADV_PAGEOUT = 21


@contextmanager
def paging_out(folder: Path) -> Iterator[None]:
    """On Linux, give back the pages of the folder's files whenever the work inside has mapped in many more."""
    done = threading.Event()
    if sys.platform == "linux":
        with suppress(RuntimeError):  # Some versions of Python start no thread once the program is ending.
            threading.Thread(target=_watch, args=[folder, done], daemon=True).start()
    try:
        yield
    finally:
        done.set()


def mapped_bytes() -> int:
    return int(Path("/proc/self/statm").read_bytes().split()[2]) * mmap.PAGESIZE


def _watch(folder: Path, done: threading.Event) -> None:
    with suppress(OSError):  # There may be no /proc.
        least = mapped_bytes()
        while not done.wait(_GLANCE_SECONDS):
            if mapped_bytes() - least > MOST_BYTES:
                _page_out(folder)
                least = mapped_bytes()
            least = min(least, mapped_bytes())


def _page_out(folder: Path) -> None:
    import ctypes

    advise, inside = ctypes.CDLL(None).madvise, b" %b/" % bytes(folder.resolve())
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        if inside in line:
            start, end = (int(address, 16) for address in line.split()[0].split(b"-"))
            advise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), _MADV_PAGEOUT)
