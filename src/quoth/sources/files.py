"""Files on disk and in zips, behind one read-only interface."""

import os
import shutil
import tempfile
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO

from quoth.sources.tools.text import decode_head

HEAD_BYTES = 256 * 1024
# What reading a file or a zip member can raise. A locked member is a RuntimeError.
READ_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError)
_UTF8_NAME_FLAG = 0x800


class Folder(ABC):
    """A folder on disk or in a zip. The top of a zip has the zip's name."""

    name: str

    @property
    @abstractmethod
    def parent(self) -> "Folder | None": ...

    @abstractmethod
    def files(self) -> list["File"]:
        """The regular files directly inside, by name. Symlinks are left out."""

    @abstractmethod
    def folders(self) -> list["Folder"]: ...

    @abstractmethod
    def file(self, relative: str) -> "File | None":
        """The regular file at a path below this folder. The path may come from an export, and cannot climb out."""


class File(ABC):
    """One input file. `label` names it in messages and identifies it during an import."""

    name: str
    label: str
    size: int
    # Where it is on disk; None for a zip member.
    path: Path | None = None

    @property
    @abstractmethod
    def folder(self) -> Folder: ...

    @abstractmethod
    def open(self) -> IO[bytes]: ...

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @cached_property
    def head(self) -> bytes:
        """The first bytes, for recognising the file."""
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def head_text(self) -> str:
        """`head` decoded, without a byte-order mark and with `\\n` line ends. Empty for a binary file."""
        return decode_head(self.head)

    def drop_head(self) -> None:
        """Free the cached start, which would add up over a large folder."""
        self.__dict__.pop("head", None)
        self.__dict__.pop("head_text", None)


class DiskFolder(Folder):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.absolute().name

    @property
    def parent(self) -> Folder | None:
        here = Path(os.path.normpath(self.path.absolute()))
        return None if here.parent == here else DiskFolder(here.parent)

    def files(self) -> list[File]:
        return [DiskFile(Path(entry.path)) for entry in self._entries() if entry.is_file(follow_symlinks=False)]

    def folders(self) -> list[Folder]:
        return [DiskFolder(Path(entry.path)) for entry in self._entries() if entry.is_dir(follow_symlinks=False)]

    def file(self, relative: str) -> File | None:
        path = self.path
        try:
            for part in _safe_parts(relative):
                path /= part
                if path.is_symlink():
                    return None
            return DiskFile(path) if path.is_file() else None
        except (OSError, ValueError):
            return None

    def _entries(self) -> list[os.DirEntry[str]]:
        with os.scandir(self.path) as entries:
            return sorted(entries, key=lambda entry: entry.name)


class DiskFile(File):
    path: Path

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.normpath(path.absolute()))
        self.name = self.path.name
        self.label = str(self.path)
        self.size = self.path.stat().st_size

    @property
    def folder(self) -> Folder:
        return DiskFolder(self.path.parent)

    def open(self) -> IO[bytes]:
        return self.path.open("rb")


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
        *folders, name = _safe_parts(relative) or [""]
        folder: ZipFolder | None = self
        for part in folders:
            folder = folder and folder._folders.get(part)
        return folder._files.get(name) if folder else None

    def add(self, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> None:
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
    def __init__(self, archive: zipfile.ZipFile, info: zipfile.ZipInfo, name: str, folder: ZipFolder) -> None:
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
        return self._archive.open(self.info)


def open_zip(file: File, keep: ExitStack) -> ZipFolder:
    """The top folder of a zip, which stays readable until `keep` closes."""
    if file.path:
        stream = keep.enter_context(file.open())
    else:
        # Seeking back in a compressed member restarts it, so a zip in a zip is spooled to a nameless file.
        stream = keep.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        with file.open() as packed:
            shutil.copyfileobj(packed, stream)
    archive = keep.enter_context(zipfile.ZipFile(stream))
    top = ZipFolder(file.name, file.label, None)
    for info in archive.infolist():
        if not info.is_dir():
            top.add(archive, info)
    return top


@contextmanager
def scratch_copy(file: File, *companions: File) -> Iterator[Path]:
    """A private copy on disk, with its companions beside it, for libraries that need a path."""
    with tempfile.TemporaryDirectory(prefix="quoth-") as scratch:
        main = Path(scratch, "copy")
        for each in (file, *companions):
            ending = "".join(c for c in each.name.removeprefix(file.name) if c.isalnum() or c == "-")
            with each.open() as original, main.with_name(main.name + ending).open("wb") as copy:
                shutil.copyfileobj(original, copy)
        yield main


def _member_name(info: zipfile.ZipInfo) -> str:
    name = info.filename.replace("\\", "/")
    if info.flag_bits & _UTF8_NAME_FLAG:
        return name
    try:  # Slack and macOS write UTF-8 names without the flag.
        return name.encode("cp437").decode("utf-8")
    except UnicodeError:
        return name


def _safe_parts(relative: str) -> list[str]:
    parts = [part for part in relative.replace("\\", "/").split("/") if part not in ("", ".")]
    climbs = relative.startswith(("/", "\\")) or ".." in parts or (os.name == "nt" and ":" in relative)
    return [] if climbs else parts
