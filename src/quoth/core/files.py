"""Paths as people type them, owner-only folders and atomic writes."""

import os
from contextlib import suppress
from pathlib import Path

from quoth.core.errors import InvalidInput

CONFIG_FILE = "config.toml"
# A folder of the home that exists only while a forget is under way, or was cut short.
FORGET_JOURNAL = "forgetting"
# A folder of the home with an empty file for each erasure whose bytes may still be in the home.
UNSCRUBBED = "unscrubbed"
# In a home: where a restore or a move builds the memory that is to arrive.
INCOMING = ".incoming"
# An empty file in a home that other machines may reach. SQLite then keeps no write-ahead log.
NO_WAL = "no-wal"


def unscrubbed(home: Path) -> list[Path]:
    """Each is named by its space's id, a hyphen and random letters."""
    try:
        return [file for file in (home / UNSCRUBBED).iterdir() if file.name.partition("-")[0].isdecimal()]
    except OSError:
        return []


def private_folder(path: Path) -> Path:
    """Create a folder, and any missing parents, that only its owner can open."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def private_home(home: Path) -> Path:
    """Create a home. An existing folder is closed to others too, unless it holds more than Quoth's settings."""
    if home.is_dir() and all(entry.name in (CONFIG_FILE, NO_WAL) for entry in home.iterdir()):
        with suppress(PermissionError):  # Someone else's mount point.
            home.chmod(0o700)
    return private_folder(home)


def write_atomically(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Replace a file so that a crash leaves either the old content or the new."""
    scratch = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with open(scratch, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make a file's arrival or removal survive a power cut."""
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def expanded(path: str | os.PathLike[str]) -> Path:
    """The path with a leading `~` replaced by that user's folder."""
    written = os.fspath(path)
    if "\0" in written:
        raise InvalidInput(f"The path {written!r} holds a NUL character. Correct it.")
    try:
        return Path(written).expanduser()
    except (RuntimeError, ValueError):
        raise InvalidInput(
            f"The path {written!r} starts with the name of no user. Start it with ~/ for your own folder, or with ./"
        ) from None
