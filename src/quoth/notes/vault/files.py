"""Listing, reading and replacing a vault's files. No symbolic link is followed, so nothing outside is touched."""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from quoth.core.errors import Busy, InvalidInput, NotFound, Unreadable, Unwritable, cause_of
from quoth.core.files import private_folder, private_home, sync_folder, write_atomically
from quoth.core.locks import file_lock
from quoth.core.notes import Stale
from quoth.notes.vault.links import is_editable
from quoth.notes.vault.markdown import fold_name

MAX_NOTE_SIZE = 10 * 10**6
# Hidden, so that what it holds is in no listing, here or in Obsidian.
ARCHIVE = ".quoth-archive/"
_LOCK_SECONDS = 60
_SYMLINK = "it is a symbolic link, which Quoth does not follow"

# Modification time and change time in nanoseconds, size and inode.
Stamp = tuple[int, int, int, int]


@dataclass
class Listing:
    """Paths are from the vault's root, with forward slashes, in no order. `skipped` gives a reason for each."""

    notes: dict[str, Stamp] = field(default_factory=dict)
    attachments: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    templates: str = "templates/"

    @property
    def paths(self) -> list[str]:
        """Everything that a link can lead to."""
        return [*self.notes, *self.attachments]

    def is_template(self, path: str) -> bool:
        return fold_name(path).startswith(self.templates)


def walk(root: Path, home: Path) -> Listing:
    """List a vault without opening a note. A home inside it is left out, since it holds other spaces."""
    listing = Listing()
    home_prefix = f"{home.relative_to(root).as_posix()}/" if home.is_relative_to(root) else None
    pending = [""]
    while pending:
        prefix = pending.pop()
        try:
            if prefix != home_prefix:
                pending += _list_folder(root / prefix, prefix, listing)
        except FileNotFoundError:
            continue
        except OSError as error:
            if not prefix:
                raise Unreadable(f"The vault {root} cannot be read: {error.strerror}.") from None
            listing.skipped[prefix] = str(error.strerror)
    return listing


def _list_folder(folder: Path, prefix: str, listing: Listing) -> list[str]:
    folders, notes = [], listing.notes
    # Given the folder's descriptor, the system need not look up the whole path again for each file.
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY) if os.scandir in os.supports_fd else None
    try:
        with os.scandir(folder) if handle is None else os.scandir(handle) as entries:
            for entry in entries:
                name = entry.name
                if name[0] == ".":
                    if not prefix:
                        listing.templates = _templates_folder(folder / name) or listing.templates
                elif not entry.is_file(follow_symlinks=False):
                    if entry.is_symlink():
                        listing.skipped[prefix + name] = _SYMLINK
                    elif entry.is_dir():
                        folders.append(f"{prefix}{name}/")
                elif name[-3:].lower() == ".md":
                    try:
                        status = entry.stat(follow_symlinks=False)
                    except FileNotFoundError:
                        continue
                    notes[prefix + name] = (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)
                else:
                    listing.attachments.append(prefix + name)
    finally:
        if handle is not None:
            os.close(handle)
    return folders


def _templates_folder(settings: Path) -> str | None:
    """Obsidian's settings folder can have any name that starts with a dot."""
    with suppress(OSError, ValueError, RecursionError):
        file = settings / "templates.json"
        match json.loads(file.read_bytes()) if file.is_file() else None:
            case {"folder": str(folder)} if folder.strip("/"):
                return fold_name(folder.strip("/")) + "/"
    return None


def locate(root: Path, path: str) -> str:
    """Where a note or a canvas is or would be, if that is inside the vault."""
    parts = path.split("/")
    if not is_editable(path) or "\0" in path or any(map(_is_off_limits, parts[path.startswith(ARCHIVE) :])):
        raise InvalidInput(f"{path!r} is not the path of a note in the vault.")
    place = str(root)
    for part in parts:
        place += os.sep + part
        if os.path.islink(place):  # noqa: PTH114 (pathlib would double the cost of reading a note)
            raise Unreadable(f"{path} cannot be used: {_SYMLINK}.")
    return place


def _is_off_limits(part: str) -> bool:
    return part[:1] in ("", ".") or (os.name == "nt" and ("\\" in part or ":" in part))


def read_bytes(root: Path, path: str) -> bytes:
    try:
        # Without blocking, in case the file is a pipe.
        flags = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
        with open(locate(root, path), "rb", 0, opener=lambda name, mode: os.open(name, mode | flags)) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_NOTE_SIZE:
                raise Unreadable(f"{path} cannot be read: a note is a file of at most {MAX_NOTE_SIZE // 10**6} MB.")
            return file.readall()
    except (FileNotFoundError, NotADirectoryError):
        raise NotFound(f"There is no note {path!r}. `quoth note list` lists them.") from None
    except OSError as error:
        raise Unreadable(f"{path} cannot be read: {error.strerror}.") from None


@contextmanager
def vault_lock(home: Path, root: Path) -> Iterator[None]:
    """One writer at a time. The lock is in the home, so that nothing but notes is put in a vault."""
    busy = Busy(f"Another process has been writing to {root} for a minute. Try again.")
    name = f"vault-{sha256(os.fsencode(root)).hexdigest()[:16]}.lock"
    try:
        with file_lock(private_folder(private_home(home) / "locks") / name, _LOCK_SECONDS, busy):
            yield
    except OSError as error:
        raise Unwritable(f"{error.filename or root} cannot be written: {cause_of(error)}.") from error


def current(root: Path, path: str) -> bytes | None:
    """The file's bytes, or None if it does not exist."""
    try:
        return read_bytes(root, path)
    except NotFound:
        return None


def check_writable(root: Path, path: str, content: bytes | None) -> None:
    file = Path(locate(root, path))
    if len(content or b"") > MAX_NOTE_SIZE:
        raise InvalidInput(f"A note can hold at most {MAX_NOTE_SIZE // 10**6} MB. Split it.")
    if any((root / folder / ".git").exists() for folder in Path(path).parents[:-1]):
        raise InvalidInput(f"{path} belongs to another repository inside the vault, where Quoth does not write.")
    if file.exists() and not file.stat().st_mode & stat.S_IWUSR:
        raise InvalidInput(f"{path} is read-only. Make it writable first.")


def swap(root: Path, path: str, old: bytes | None, new: bytes | None) -> None:
    """Replace `old` by `new` atomically, where None is no file. Raises `Stale` if the file no longer holds `old`."""
    file = Path(locate(root, path))
    staged = file.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        if new is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
            mode = stat.S_IMODE(file.stat().st_mode) if file.exists() else None
            write_atomically(staged, new, 0o666 if mode is None else mode)
            if mode is not None:
                staged.chmod(mode)
        # An editor takes no lock, so this is checked after the slow part, just before the switch.
        if current(root, path) != old:
            raise Stale(f"{path} changed while it was being written, and was left as it is. Read it again.")
        if new is None:
            file.unlink()
        else:
            staged.replace(file)
    finally:
        staged.unlink(missing_ok=True)
    sync_folder(file.parent)
