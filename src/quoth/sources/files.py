"""Input files behind one read-only interface, which `zips` also implements. A failure to read is an OSError."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO

from quoth.sources.tools.text import decode_head

HEAD_BYTES = 256 * 1024
# How .doc, .msg and Office files with a password begin.
OLD_OFFICE_MARK = b"\xd0\xcf\x11\xe0"
_LONGEST_TICK_SECONDS = 2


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

    def folder(self, relative: str) -> "Folder | None":
        """The folder at a path below this one."""
        found: Folder | None = self if (parts := safe_parts(relative)) else None
        for part in parts:
            found = found and found._child(part)
        return found

    def _child(self, name: str) -> "Folder | None":
        return next((each for each in self.folders() if each.name == name), None)


class File(ABC):
    """One input file, on disk or in a zip.

    Attributes:
        name: Its name, without the folder.
        label: How messages name it.
        size: Its size in bytes.
        path: Where it is on disk. None for a zip member.
    """

    name: str
    label: str
    size: int
    path: Path | None = None
    # Its codec, once it has been opened as text.
    encoding: str | None = None

    @property
    @abstractmethod
    def folder(self) -> Folder:
        """The folder that it is in, on disk or in a zip."""

    @abstractmethod
    def open(self) -> IO[bytes]:
        """Open the file for reading, from its start.

        Returns:
            A binary stream, which the caller closes.

        Raises:
            OSError: The file cannot be read.
        """

    @property
    def suffix(self) -> str:
        """The name's last extension in lower case, such as ".json"."""
        return PurePosixPath(self.name).suffix.lower()

    @property
    def stem(self) -> str:
        """The name without its last extension."""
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

    def has_its_size(self) -> bool:
        """Whether it is still as long as when it was found."""
        try:
            return self.path is None or self.path.stat().st_size == self.size
        except OSError:
            return False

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
            for part in safe_parts(relative):
                path /= part
                if path.is_symlink():
                    return None
            return DiskFile(path) if path.is_file() else None
        except (OSError, ValueError):
            return None

    def _child(self, name: str) -> Folder | None:
        path = self.path / name
        return DiskFolder(path) if os.path.isdir(path) and not path.is_symlink() else None  # noqa: PTH112 - never raises.

    def _entries(self) -> list[os.DirEntry[str]]:
        with os.scandir(self.path) as entries:
            return sorted(entries, key=lambda entry: entry.name)


class DiskFile(File):
    path: Path

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.normpath(path.absolute()))
        self.name = self.path.name
        self.label = str(self.path)
        status = self.path.stat()
        self.size = status.st_size
        self.modified = status.st_mtime
        # It differs after any write, unless that comes within the same tick of the file system's clock.
        self.stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        # Whether the tick of its last write is surely over.
        self.is_settled = time.time() - max(status.st_mtime, status.st_ctime) > _LONGEST_TICK_SECONDS

    @property
    def folder(self) -> Folder:
        return DiskFolder(self.path.parent)

    def open(self) -> IO[bytes]:
        return self.path.open("rb")


@contextmanager
def scratch_copy(file: File, *companions: File) -> Iterator[Path]:
    """A private copy on disk, with its companions beside it, for libraries that need a path."""
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory(prefix="quoth-") as scratch:
        main = Path(scratch, "copy")
        for each in (file, *companions):
            ending = "".join(c for c in each.name.removeprefix(file.name) if c.isalnum() or c == "-")
            with each.open() as original, main.with_name(main.name + ending).open("wb") as copy:
                shutil.copyfileobj(original, copy)
        yield main


def safe_parts(relative: str) -> list[str]:
    """The steps of a relative path, or none if it would climb out."""
    parts = [part for part in relative.replace("\\", "/").split("/") if part not in ("", ".")]
    climbs = relative.startswith(("/", "\\")) or ".." in parts or (os.name == "nt" and ":" in relative)
    return [] if climbs else parts
