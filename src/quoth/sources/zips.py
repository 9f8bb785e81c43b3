"""Zips as folders. Members are streamed, and never unpacked under their own names."""

import io
import lzma
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any

from quoth.sources.files import File, Folder, safe_parts

Archive = Callable[[], zipfile.ZipFile]
_UTF8_NAME_FLAG = 0x800


class ZipFolder(Folder):
    def __init__(self, name: str, label: str, parent: Folder | None) -> None:
        self.name = name
        self.label = label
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

    def file(self, relative: str) -> File | None:
        *folders, name = safe_parts(relative) or [""]
        folder: ZipFolder | None = self
        for part in folders:
            folder = folder and folder._folders.get(part)
        return folder._files.get(name) if folder else None

    def add(self, archive: Archive, info: zipfile.ZipInfo) -> None:
        # Members are only ever streamed, so a name with `..` in it is a label and never a path.
        *folders, name = [part for part in _member_name(info).split("/") if part not in ("", ".")] or ["?"]
        folder = self
        for part in folders:
            if part not in folder._folders:
                folder._folders[part] = ZipFolder(part, f"{folder.label}/{part}", folder)
            folder = folder._folders[part]
        while name in folder._files:
            name = f"copy of {name}"
        folder._files[name] = ZipMember(archive, info, name, folder)


class ZipMember(File):
    def __init__(self, archive: Archive, info: zipfile.ZipInfo, name: str, folder: ZipFolder) -> None:
        self._archive = archive
        self._folder = folder
        self.info = info
        self.name = name
        self.label = f"{folder.label}/{name}"
        self.size = info.file_size

    @property
    def folder(self) -> Folder:
        return self._folder

    def open(self) -> IO[bytes]:
        with _as_os_error():
            return io.BufferedReader(_MemberStream(self._archive().open(self.info)), 1 << 16)


def open_zip(file: File, keep: ExitStack) -> ZipFolder:
    """The top folder of a zip, which stays readable until `keep` closes."""
    with _as_os_error():
        if file.path:
            keep.callback(_on_disk.cache_clear)
            archive: Archive = partial(_on_disk, file.path, file.path.stat().st_mtime_ns)
        else:
            # Seeking back in a compressed member restarts it, so a zip in a zip is spooled to a nameless file.
            spool = keep.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            with file.open() as packed:
                shutil.copyfileobj(packed, spool)
            inner = keep.enter_context(zipfile.ZipFile(spool))
            archive = lambda: inner  # noqa: E731
        top = ZipFolder(file.name, file.label, None)
        for info in archive().infolist():
            if not info.is_dir():
                top.add(archive, info)
    return top


# A folder may hold more zips than a process may keep open.
@lru_cache(maxsize=4)
def _on_disk(path: Path, modified: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


class _MemberStream(io.RawIOBase):
    def __init__(self, member: IO[bytes]) -> None:
        self._member = member

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _as_os_error():
            data = self._member.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with _as_os_error():
            return self._member.seek(offset, whence)

    def close(self) -> None:
        self._member.close()
        super().close()


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise OSError(
            f"the zip is packed in a way that is not read ({error}); unpack it and import the folder"
        ) from error
    except RuntimeError as error:
        raise OSError("the zip is locked with a password; unpack it and import the folder") from error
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
