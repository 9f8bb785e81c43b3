"""Copies of a SQLite record: for `quoth backup`, and in the home's `backups/` before a migration."""

import errno
import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from quoth.core.errors import Unwritable
from quoth.core.files import private_folder, sync_folder
from quoth.core.names import random_letters
from quoth.store.database import WAIT_SECONDS, RecordDamaged
from quoth.store.sqlite.files import REFUSALS, FileState, code_of, refuse_if_cut, state_of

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
        address = f"{record.absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, timeout=WAIT_SECONDS, uri=True)) as reader:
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


def _states(record: Path) -> dict[str, FileState]:
    """Of the record and its logs, by the ending of their names."""
    states = {}
    for ending in ("", "-wal", "-journal"):
        with suppress(FileNotFoundError):
            states[ending] = state_of(Path(f"{record}{ending}"))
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
