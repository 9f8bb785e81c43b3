"""A SQLite record as a file: its copies, unnoticed damage, and reading it where nothing can be written."""

import errno
import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from quoth.core.errors import FULL, READ_ONLY, Unwritable
from quoth.core.files import private_folder, sync_folder
from quoth.core.locks import home_lock
from quoth.core.names import random_letters
from quoth.store.database import WAIT_SECONDS, RecordDamaged

# Reading a database beside which SQLite cannot make its log: in a read-only home, or on a full disk.
# With an empty log the file is whole, so it can be read without locks for as long as it stays as it is.

# A file's size and time of change.
Still = tuple[int, int]

REFUSALS = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL)
# The log's index grows by half as much at a time.
_LEAST_ROOM = 65_536


def code_of(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def still_of(path: Path) -> Still:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def whole_still(path: Path) -> Still | None:
    """None if some of the record may be in the log."""
    with suppress(FileNotFoundError):
        if Path(f"{path}-wal").stat().st_size:
            return None
    return still_of(path)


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


# Damage that SQLite does not notice: it takes a file that was cut short for a new or a whole one.

_SMALLEST_PAGE = 512
# Nothing makes these before there is a record. A vault can come first.
_SIGNS_OF_USE = ("index/*/words/mark.json", "spaces/*/members/*.md", "backups/*")


def shows_use(home: Path) -> bool:
    return any(any(home.glob(sign)) for sign in _SIGNS_OF_USE)


def refuse_if_cut(path: Path) -> None:
    """Must come before SQLite opens the file: beside an empty one, it deletes the write-ahead log."""
    log = Path(f"{path}-wal")
    if (size := _size(path)) == 0:
        # The size is asked again, since another process may just have made the record.
        if (_size(log) or shows_use(path.parent)) and path.exists() and not _size(path):
            raise RecordDamaged(f"{path} is damaged: it is empty, though the home once held a record.")
    # A checkpoint on a full disk can leave part of a page, whose whole is then still in the log.
    elif size % _SMALLEST_PAGE and (size < _SMALLEST_PAGE or not _size(log)) and _size(path) == size:
        raise RecordDamaged(f"{path} is not a Quoth memory, or is damaged: it does not end with a whole page.")


def create(path: Path) -> None:
    """Make an owner-only file unless one is there."""
    # Only ever a new file: closing a descriptor of an open database would drop this process's locks on it.
    with suppress(FileExistsError):
        if path.exists() or not shows_use(path.parent):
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


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


# Copies of a SQLite record: for `quoth backup`, and in the home's `backups/` before a migration.

_FOLDER = "backups"
_KEPT = 2


def write_copy(connection: sqlite3.Connection, file: Path) -> None:
    """Write what the connection sees to a new file, page by page, damage included."""
    file.touch(0o600, exist_ok=False)
    try:
        with closing(sqlite3.connect(file)) as copy:
            connection.backup(copy)
    except sqlite3.Error as error:
        # The caller would take it for the original's disk.
        if code_of(error) == sqlite3.SQLITE_FULL:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from error
        raise


def copy_untouched(record: Path, file: Path) -> bool:
    """Copy a record of any format, with its log, and write nothing to it. Returns False if it changed meanwhile."""
    if not record.exists():
        return True
    refuse_if_cut(record)
    try:
        with closing(sqlite3.connect(f"{record.absolute().as_uri()}?mode=ro", WAIT_SECONDS, uri=True)) as reader:
            write_copy(reader, file)
        return True
    except sqlite3.Error as error:
        if code_of(error) not in REFUSALS:
            raise RecordDamaged(f"{record} cannot be read: {error}.") from error
    # Only as a last resort: closing a file drops this process's locks on it, but now it has no connection to hold any.
    _remove(file.parent, f"{file.name}*")
    before = _states(record)
    for ending in before:
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{record}{ending}", f"{file}{ending}")
    return _states(record) == before


def _states(record: Path) -> dict[str, Still]:
    """Of the record and its logs, by the ending of their names."""
    states = {}
    for ending in ("", "-wal", "-journal"):
        with suppress(FileNotFoundError):
            states[ending] = still_of(Path(f"{record}{ending}"))
    return states


def is_sound(file: Path) -> bool:
    try:
        with closing(sqlite3.connect(file)) as copy:
            return copy.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]
    except sqlite3.DatabaseError:
        return False


def back_up_before_migration(record: Path, version: int) -> None:
    """The caller holds the write lock, so no other process does this at once, and no write can miss the copy."""
    folder = record.parent / _FOLDER
    partial, whole = folder / "partial.db", folder / f"memory-format-{version}.db"
    try:
        _remove(private_folder(folder), "partial.db*")
        try:
            with closing(sqlite3.connect(record)) as reader:
                write_copy(reader, partial)
            # If it is ever put back, no index that has followed the migrated record may take it for that one.
            with closing(sqlite3.connect(partial)) as copy, copy:
                copy.execute("UPDATE facts SET value = ? WHERE name = 'identity'", [random_letters(20)])
            partial.replace(whole)
        finally:
            _remove(folder, "partial.db*")
        sync_folder(folder)
        # A shorter name has the lower number.
        older = sorted(set(folder.glob("memory-format-*.db")) - {whole}, key=lambda file: (len(file.name), file))
        for file in older[: 1 - _KEPT]:
            _remove(folder, f"{file.name}*")
    except (OSError, sqlite3.Error) as error:
        raise Unwritable(
            f"{record} needs a newer format, and was left as it is, because the backup that comes first could not be"
            f" written to {folder}: {getattr(error, 'strerror', None) or error}. Check the free space and the"
            " permissions there."
        ) from error


def backups_in(home: Path) -> list[Path]:
    """The automatic backups, with whatever a killed one left."""
    return sorted(file for pattern in ("memory-format-*", "partial.db*") for file in (home / _FOLDER).glob(pattern))


def remove_backups(home: Path) -> list[Path]:
    found = backups_in(home)
    for file in found:
        file.unlink(missing_ok=True)
    if found:
        sync_folder(home / _FOLDER)
    return found


def _remove(folder: Path, pattern: str) -> None:
    for file in folder.glob(pattern):
        file.unlink()
