"""Opening a zip and its members within the limits, whatever the zip says of itself."""

import io
import sys
import zipfile
from typing import IO, Any

from quoth.model.errors import Unreadable
from quoth.model.limits import PARTS_PER_PACKED_BYTE, SPARE_PARTS, ZIP_LISTING_BYTES, ZIP_MEMBERS, unpacking_room

UNPACK = "unpack it and import the folder"
_ENTRY_MARK = b"PK\x01\x02"
# zipfile unpacks whole whatever it has read of a bzip2 or LZMA member, and 50 bytes of bzip2 can hold 45 MB.
_UNBOUNDED_PIECE = 32
_PIECE = 1 << 16
_NOT_SEPARATORS = bytes(set(range(256)) - set(b"\n\r,<"))
_BLANKS = b" \t\n\r\f\v\0"


class Allowance:
    """What one packed file on disk may still hold, with the packed files inside it."""

    def __init__(self, packed_size: int) -> None:
        self._room = unpacking_room(packed_size)
        self._size = 0
        self.members = ZIP_MEMBERS
        self._spare_parts = SPARE_PARTS
        self._checked: set[str] = set()

    def take_members(self, count: int) -> None:
        if count > self.members:
            raise Unreadable(f"the zip has more than {ZIP_MEMBERS:,} files and folders, which is the limit; {UNPACK}")
        self.members -= count

    def take_bytes(self, count: int) -> None:
        if self._size + count > self._room:
            raise Unreadable(
                f"the zip unpacks to {self._size + count:,} bytes, and the limit for a zip of its size is"
                f" {self._room:,}; {UNPACK}"
            )
        self._size += count

    def take_text(self, label: str, text: IO[bytes], packed_size: float) -> None:
        """Refuse text that is nearly all padding, such as blank lines. Counting is far quicker than parsing it."""
        if label in self._checked:
            return
        earned, parts = int(packed_size * PARTS_PER_PACKED_BYTE), 0
        while piece := text.read(_PIECE):
            parts += _parts(piece)
            if parts > earned + self._spare_parts:
                raise Unreadable(
                    f"it unpacks to more than {earned + self._spare_parts:,} lines, values or blanks, which is far more"
                    " than a real export of its size; if it is one, unpack it and import that"
                )
        self._spare_parts -= max(0, parts - earned)
        self._checked.add(label)


def _parts(piece: bytes) -> int:
    """Its lines, values and tags. Where there is next to nothing but blanks and repeated lines, each byte counts."""
    distinct = b"".join(set(piece.splitlines())).translate(None, _BLANKS)
    return len(piece) if len(distinct) < len(piece) / 50 else len(piece.translate(None, _NOT_SEPARATORS))


class Zip(zipfile.ZipFile):
    """Owns its stream. A member never gives more bytes than its `file_size`, so limits can rely on that."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        listing: Any = _Listing(stream)
        try:
            super().__init__(listing)
        except BaseException:
            stream.close()
            raise
        self.fp = stream

    def close(self) -> None:
        super().close()
        self._stream.close()

    def stream(self, info: zipfile.ZipInfo) -> IO[bytes]:
        member: Any = self.open(info)
        if info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            return member  # type: ignore[no-any-return]
        member.MIN_READ_SIZE = member.MAX_SEEK_READ = _UNBOUNDED_PIECE
        return io.BufferedReader(MemberStream(member, _UNBOUNDED_PIECE))


class _Listing:
    """The stream while zipfile lists the members. It parses the whole list, whatever count the zip gives."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.seek, self.tell = stream.seek, stream.tell

    def read(self, size: int = -1) -> bytes:
        if size > ZIP_LISTING_BYTES:
            raise Unreadable(
                f"the zip's list of files has {size:,} bytes, and the limit is {ZIP_LISTING_BYTES:,}; {UNPACK}"
            )
        data = self._stream.read(size)
        Allowance(0).take_members(data.count(_ENTRY_MARK))
        return data


class MemberStream(io.RawIOBase):
    """A zip's member, read at most `piece` bytes at a time."""

    def __init__(self, member: IO[bytes], piece: int = sys.maxsize) -> None:
        self._member = member
        self._piece = piece

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._member.read(min(len(buffer), self._piece))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._member.seek(offset, whence)

    def close(self) -> None:
        self._member.close()
        super().close()
