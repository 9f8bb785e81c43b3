"""Damage that SQLite does not notice: it takes a file that was cut short for a new or a whole one."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from quoth.store.database import WAIT_SECONDS, RecordDamaged
from quoth.store.file_locks import file_lock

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
        with file_lock(path.parent, "record", WAIT_SECONDS):
            if not path.exists():
                scratch.rename(path)
    finally:
        scratch.unlink(missing_ok=True)


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
