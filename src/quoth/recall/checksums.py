"""Notice damage to an index's files, without reading a large index whole each time it is opened."""

import os
from collections.abc import Iterable
from pathlib import Path
from zlib import crc32

from quoth.recall.folder import MARK

_SMALL_BYTES = 1 << 18
_CHUNK_BYTES = 1 << 20


def is_suspect(file: Path) -> bool:
    """Whether a build's file is worth reading: it is small, or was touched since its mark was written."""
    status = file.stat()
    try:
        return status.st_size <= _SMALL_BYTES or status.st_mtime_ns >= (file.parent.parent / MARK).stat().st_mtime_ns
    except FileNotFoundError:
        return True


def checksum_of(file: Path, size: int) -> int:
    """Of a file's first bytes."""
    checksum = 0
    with file.open("rb") as content:
        for start in range(0, size, _CHUNK_BYTES):
            checksum = crc32(content.read(min(_CHUNK_BYTES, size - start)), checksum)
    return checksum


class Stamps:
    """Files as they were when they were mapped. Reading a mapped file that was cut short would end the process."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._files = list(map(str, files))
        self._stamps = self._now()

    def hold(self) -> bool:
        return self._stamps is not None and self._stamps == self._now()

    def _now(self) -> list[tuple[int, int]] | None:
        try:
            return [(status.st_size, status.st_mtime_ns) for status in map(os.stat, self._files)]
        except OSError:
            return None
