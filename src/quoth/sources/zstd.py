"""Zstandard files, in which Codex may keep its rollouts."""

import io
from collections.abc import Iterator
from itertools import accumulate
from typing import IO, Any

from quoth.core.errors import Unreadable
from quoth.core.limits import unpacking_room
from quoth.sources.files import File, Folder

ZSTD_MARK = b"\x28\xb5\x2f\xfd"
# Small, because a piece is unpacked whole and can grow thousands of times.
_PACKED_PIECE = 512


class UnpackedFile(File):
    """A Zstandard file's content. It ends where damage begins, so that the lines before are still read."""

    def __init__(self, packed: File) -> None:
        self._packed = packed
        self.name, self.label, self.size = packed.name, packed.label, packed.size
        self.damage: str | None = None

    @property
    def folder(self) -> Folder:
        return self._packed.folder

    def open(self) -> IO[bytes]:
        return io.BufferedReader(_Joined(self._pieces()))

    def check_size(self) -> None:
        """Refuse a file that unpacks past the limit. The size in its header may be missing or false."""
        from quoth.sources.zips import allowance_of, packed_size

        room = unpacking_room(self.size)
        if any(size > room for size in accumulate(map(len, self._pieces()))):
            raise Unreadable(
                f"it unpacks to more than {room:,} bytes, the limit for a file of its size; unpack it and import that"
            )
        with self.open() as text:
            allowance_of(self._packed).take_text(f"{self.label}/", text, packed_size(self._packed, self.size))

    def _pieces(self) -> Iterator[bytes]:
        # The library's own stream takes a cut-off file for a whole one.
        from zstandard import ZstdDecompressor, ZstdError

        frame = ZstdDecompressor().decompressobj()
        with self._packed.open() as packed:
            try:
                while piece := (frame.eof and frame.unused_data) or packed.read(_PACKED_PIECE):
                    frame = ZstdDecompressor().decompressobj() if frame.eof else frame
                    yield frame.decompress(piece)
                self.damage = None if frame.eof else "cut off"
            except ZstdError:
                self.damage = "damaged"


class _Joined(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = filter(None, pieces)
        self._piece = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = self._piece or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(piece))
        buffer[:size], self._piece = piece[:size], piece[size:]
        return size
