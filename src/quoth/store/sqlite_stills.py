"""Reading a database beside which SQLite cannot make its log: in a read-only home, or on a full disk.

With an empty log the file is whole, so it can be read without locks for as long as it stays as it is.
"""

import os
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from quoth.model.disk_faults import FULL, READ_ONLY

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
