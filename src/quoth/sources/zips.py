"""Zips as folders. Members are streamed, and never unpacked under their own names."""

import io
import lzma
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any

from quoth.core.errors import Unreadable
from quoth.core.limits import (
    PARTS_PER_PACKED_BYTE,
    SPARE_PARTS,
    ZIP_FOLDER_DEPTH,
    ZIP_LISTING_BYTES,
    ZIP_MEMBERS,
    unpacking_room,
)
from quoth.sources.files import File, Folder, safe_parts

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
    """A zip that owns its stream. A member never gives more bytes than its `file_size`, so limits can rely on that."""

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


Archive = Callable[[], Zip]
_UTF8_NAME_FLAG = 0x800


class ZipFolder(Folder):
    def __init__(self, name: str, parent: Folder | None) -> None:
        self.name = name
        self._parent = parent
        self._files: dict[str, File] = {}
        self._folders: dict[str, ZipFolder] = {}

    @property
    def parent(self) -> Folder | None:
        return self._parent

    def files(self) -> list[File]:
        return [self._files[name] for name in sorted(self._files)]

    def folders(self) -> list[Folder]:
        return [self._folders[name] for name in sorted(self._folders)]

    def _child(self, name: str) -> Folder | None:
        return self._folders.get(name)

    def file(self, relative: str) -> File | None:
        *folders, name = safe_parts(relative) or [""]
        folder: ZipFolder | None = self
        for part in folders:
            folder = folder and folder._folders.get(part)
        return folder._files.get(name) if folder else None


class _Top(ZipFolder):
    def __init__(self, file: File, archive: Archive, allowance: Allowance) -> None:
        super().__init__(file.name, None)
        self._file = file
        self._archive = archive
        self._allowance = allowance
        self._copies: Counter[tuple[ZipFolder, str]] = Counter()

    def add(self, info: zipfile.ZipInfo) -> None:
        # Members are only ever streamed, so a name with `..` in it is a label and never a path.
        *folders, name = [part for part in _member_name(info).split("/") if part not in ("", ".")] or ["?"]
        if len(folders) > ZIP_FOLDER_DEPTH:
            raise Unreadable(f"the zip's folders are nested more than {ZIP_FOLDER_DEPTH} deep; {UNPACK}")
        folder: ZipFolder = self
        for part in folders:
            if part not in folder._folders:
                self._allowance.take_members(1)
                folder._folders[part] = ZipFolder(part, folder)
            folder = folder._folders[part]
        original = name
        while name in folder._files:
            self._copies[folder, original] += 1
            name = f"copy {self._copies[folder, original]} of {original}"
        label = "/".join((self._file.label, *folders, name))
        packed = packed_size(self._file, info.compress_size)
        folder._files[name] = ZipMember(self._archive, info, label, folder, self._allowance, packed)


class ZipMember(File):
    def __init__(
        self,
        archive: Archive,
        info: zipfile.ZipInfo,
        label: str,
        folder: ZipFolder,
        allowance: Allowance,
        packed: float,
    ) -> None:
        self._archive = archive
        self._folder = folder
        self.info = info
        self.allowance = allowance
        # The bytes that it takes up in the outermost zip.
        self.packed_size = packed
        self.name = label.rpartition("/")[2]
        self.label = label
        self.size = info.file_size

    @property
    def folder(self) -> Folder:
        return self._folder

    def open(self) -> IO[bytes]:
        with _as_os_error():
            return io.BufferedReader(_ExplainedStream(self._archive().stream(self.info)), 1 << 16)


def allowance_of(file: File) -> Allowance:
    return file.allowance if isinstance(file, ZipMember) else Allowance(file.size)


def packed_size(file: File, size: int) -> float:
    """What `size` bytes of a file take up on disk, through all the zips that it is in."""
    share = file.packed_size / max(file.size, 1) if isinstance(file, ZipMember) else 1
    return min(size, file.size) * share


def refuse_padding(file: File) -> None:
    """Raise Unreadable for a zip's member that expands hugely and holds next to nothing."""
    # Text only: a database and its log have empty pages, and are not read by lines.
    if isinstance(file, ZipMember) and file.size > file.packed_size * PARTS_PER_PACKED_BYTE and file.head_text:
        with file.open() as text:
            file.allowance.take_text(file.label, text, file.packed_size)


def open_zip(file: File, keep: ExitStack) -> ZipFolder:
    """The top folder of a zip, which stays readable until `keep` closes."""
    allowance = allowance_of(file)
    with _as_os_error():
        if file.path:
            keep.callback(_on_disk.cache_clear)
            archive: Archive = partial(_on_disk, file.path, file.path.stat().st_mtime_ns)
        else:
            # Seeking back in a compressed member restarts it, so a zip in a zip is spooled to a nameless file.
            spool = keep.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            with file.open() as packed:
                shutil.copyfileobj(packed, spool)
            inner = keep.enter_context(Zip(spool))
            archive = lambda: inner  # noqa: E731
        members = [info for info in archive().infolist() if not info.filename.endswith("/")]
        allowance.take_members(len(members))
        allowance.take_bytes(sum(info.file_size for info in members))
        top = _Top(file, archive, allowance)
        for info in members:
            top.add(info)
    return top


# A folder may hold more zips than a process may keep open.
@lru_cache(maxsize=4)
def _on_disk(path: Path, modified: int) -> Zip:
    return Zip(path.open("rb"))


class _ExplainedStream(MemberStream):
    def readinto(self, buffer: Any) -> int:
        with _as_os_error():
            return super().readinto(buffer)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with _as_os_error():
            return super().seek(offset, whence)


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise OSError(f"the zip is packed in a way that is not read ({error}); {UNPACK}") from error
    except RuntimeError as error:
        raise OSError(f"the zip is locked with a password; {UNPACK}") from error
    except (zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError, ValueError) as error:
        raise OSError(f"the zip is damaged or cut off ({error}); download it again") from error


def _member_name(info: zipfile.ZipInfo) -> str:
    name = info.filename.replace("\\", "/")
    if info.flag_bits & _UTF8_NAME_FLAG:
        return name
    try:  # Slack and macOS write UTF-8 names without the flag.
        return name.encode("cp437").decode("utf-8")
    except UnicodeError:
        return name
