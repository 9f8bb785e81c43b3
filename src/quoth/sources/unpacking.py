"""Opening a zip and its members within the limits, whatever the zip says of itself."""

import io
import sys
import zipfile
from typing import IO, Any

from quoth.model.errors import Unreadable
from quoth.model.limits import ZIP_LISTING_BYTES, ZIP_MEMBERS, unpacking_room

UNPACK = "unpack it and import the folder"
_ENTRY_MARK = b"PK\x01\x02"
# zipfile unpacks whole whatever it has read of a bzip2 or LZMA member, and 50 bytes of bzip2 can hold 45 MB.
_UNBOUNDED_PIECE = 32


class Allowance:
    """What one zip on disk may still hold, with the zips inside it."""

    def __init__(self, packed_size: int) -> None:
        self._room = unpacking_room(packed_size)
        self._size = 0
        self.members = ZIP_MEMBERS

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
