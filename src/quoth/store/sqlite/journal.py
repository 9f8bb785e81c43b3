"""SQLite's journal: a write-ahead log where that is safe, and the checkpoints that empty it."""

import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from quoth.core.errors import Busy, Locked, Unwritable
from quoth.core.files import NO_WAL
from quoth.core.locks import home_lock
from quoth.core.mounts import is_shared_folder
from quoth.store.database import WAIT_SECONDS
from quoth.store.sqlite import files

LOG_BYTES = 4 << 20
# `_checkpoint` does it instead. A log that starts over is cut to the limit, so a larger file means a longer log.
PRAGMAS = ("wal_autocheckpoint = 0", f"journal_size_limit = {LOG_BYTES}")
_LOCK = "checkpoint"


def choose(connection: sqlite3.Connection, path: Path, *, wait: bool) -> None:
    """Use a write-ahead log, unless other machines may reach the file: its index is in one machine's memory.

    The mode cannot change while others use the file. Without `wait`, that is left to the next connection.
    """
    flag = path.with_name(NO_WAL)
    is_flagged = flag.exists()
    mode = "DELETE" if is_flagged or is_shared_folder(path.parent) else "WAL"
    if mode == "DELETE" and not is_flagged:
        # For the machine that serves the folder, to which it looks like any other.
        with suppress(OSError):
            flag.touch(0o600)
    # Changing the journal mode does not wait for other processes as statements do.
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            connection.execute(f"PRAGMA journal_mode = {mode}")
            return
        except sqlite3.OperationalError as error:
            if not wait:
                return
            if files.code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def shorten(connection: sqlite3.Connection, path: Path) -> None:
    """After a commit: fold a long log into the file. What cannot be done at once is left to the next commit."""
    if files.size_of(Path(f"{path}-wal")) > LOG_BYTES:
        with suppress(sqlite3.Error, Locked, Unwritable), home_lock(path.parent, _LOCK, 0):
            _checkpoint(connection, "PASSIVE", 0)


def empty(connection: sqlite3.Connection, path: Path) -> None:
    """Fold the whole log into the file, and cut it to nothing. Raises `Busy`."""
    # That cannot be done while another process reads. Writers wait meanwhile, so each try is short.
    deadline = time.monotonic() + WAIT_SECONDS
    with home_lock(path.parent, _LOCK, WAIT_SECONDS):
        while not _checkpoint(connection, "TRUNCATE", 250):
            if time.monotonic() > deadline:
                raise Busy(f"Another process has been reading {path} for {WAIT_SECONDS} seconds.")
            time.sleep(0.15)


def _checkpoint(connection: sqlite3.Connection, mode: str, milliseconds: int) -> bool:
    """Needs the lock. Returns False if others were in the way.

    Before 3.51.3, SQLite can lose commits if a writer starts the log over just as a checkpoint begins
    (sqlite.org/wal.html, "The WAL-Reset Bug"). A log starts over only once all of it has been checkpointed. So
    checkpoints take turns, and each first adds a page to the log.
    """
    connection.execute(f"PRAGMA busy_timeout = {milliseconds}")
    try:
        connection.execute(f"PRAGMA application_id = {files.APPLICATION_ID}")
        return not connection.execute(f"PRAGMA wal_checkpoint({mode})").fetchall()[0][0]
    except sqlite3.OperationalError as error:
        if files.code_of(error) != sqlite3.SQLITE_BUSY:
            raise
        return False
    finally:
        connection.execute(f"PRAGMA busy_timeout = {int(WAIT_SECONDS * 1000)}")
