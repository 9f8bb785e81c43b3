"""SQLite's file: creating it, noticing that it was cut short, and telling why it cannot be written."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from quoth.core.errors import FULL, READ_ONLY
from quoth.core.locks import home_lock
from quoth.store.database import WAIT_SECONDS, RecordDamaged

# A file's size and time of change.
FileState = tuple[int, int]

APPLICATION_ID = int.from_bytes(b"Qoth")
REFUSALS = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL)
# The log's index grows by half as much at a time.
_LEAST_ROOM = 65_536
_SMALLEST_PAGE = 512
# Nothing makes these before there is a record. A vault can come first.
_SIGNS_OF_USE = ("index/*/words/mark.json", "spaces/*/members/*.md", "backups/*")


def code_of(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def state_of(path: Path) -> FileState:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def state_if_checkpointed(path: Path) -> FileState | None:
    """None if some of the record may be in the log.

    With an empty log the file is whole, so it can be read without locks for as long as it keeps this state.
    """
    return None if size_of(Path(f"{path}-wal")) or size_of(Path(f"{path}-journal")) else state_of(path)


def refusal(path: Path, error: sqlite3.Error) -> str:
    """SQLite calls a full disk an I/O error, unless it meets it while writing a page."""
    with suppress(OSError):
        if hasattr(os, "statvfs") and os.statvfs(path.parent).f_flag & os.ST_RDONLY:
            return f"cannot be written: {READ_ONLY}"
        if code_of(error) != sqlite3.SQLITE_READONLY and shutil.disk_usage(path.parent).free < _LEAST_ROOM:
            return f"cannot grow: {FULL}"
    advice = {
        sqlite3.SQLITE_FULL: f"cannot grow: {FULL}",
        sqlite3.SQLITE_READONLY: "cannot be written. Check the permissions of the home",
        sqlite3.SQLITE_CANTOPEN: "cannot be opened. Check the permissions of the home",
    }
    return advice.get(code_of(error), f"could not be used: {error}. Check that the disk works and has room")


def held_a_record(home: Path) -> bool:
    return any(any(home.glob(sign)) for sign in _SIGNS_OF_USE)


def refuse_if_cut(path: Path) -> None:
    """Raise `RecordDamaged` for a file that was cut short, which SQLite would take for a new or a whole one.

    This must come before SQLite opens the file: beside an empty one, it deletes the write-ahead log.
    """
    log, journal = Path(f"{path}-wal"), Path(f"{path}-journal")
    if (size := size_of(path)) == 0:
        # The size is asked again, since another process may just have made the record.
        if (size_of(log) or held_a_record(path.parent)) and path.exists() and not size_of(path):
            raise RecordDamaged(f"{path} is damaged: it is empty, though the home once held a record.")
    # A checkpoint on a full disk can leave part of a page, whose whole is then still in the log.
    elif (
        size % _SMALLEST_PAGE
        and (size < _SMALLEST_PAGE or not (size_of(log) or size_of(journal)))
        and size_of(path) == size
    ):
        raise RecordDamaged(f"{path} is not a Quoth memory, or is damaged: it does not end with a whole page.")


def create(path: Path) -> None:
    """Make an owner-only file unless one is there."""
    # Only ever a new file: closing a descriptor of an open database would drop this process's locks on it.
    with suppress(FileExistsError):
        if path.exists() or not held_a_record(path.parent):
            path.touch(0o600, exist_ok=False)
        else:
            _create_with_a_page(path)


def _create_with_a_page(path: Path) -> None:
    """The owner has removed the record. An empty file in its place would look like one that was cut."""
    scratch = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        scratch.touch(0o600, exist_ok=False)
        with closing(sqlite3.connect(scratch)) as connection:
            connection.execute("PRAGMA user_version = 0")
        with home_lock(path.parent, "record", WAIT_SECONDS):
            if not path.exists():
                scratch.rename(path)
    finally:
        scratch.unlink(missing_ok=True)


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
