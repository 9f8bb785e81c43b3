"""SQLite: connections, transactions, migrations, and its errors in our words."""

import sqlite3
import threading
import weakref
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from quoth.core.errors import Busy, Interrupted, QuothError, StoreError, Unwritable, cause_of
from quoth.core.files import INCOMING, private_home
from quoth.core.locks import home_lock
from quoth.core.names import random_letters
from quoth.store import migrations
from quoth.store.codec import sha_key
from quoth.store.database import WAIT_SECONDS, Database, RecordDamaged, Row
from quoth.store.sqlite import files, journal

# The first with NULLS LAST.
_LEAST_VERSION = (3, 30)
_LIST_SIZE = 500
_PRAGMAS = ("foreign_keys = ON", "synchronous = FULL", "secure_delete = ON", "cache_size = -32000", *journal.PRAGMAS)


class _Connection(sqlite3.Connection):
    # An empty stand-in, used for reading until the file exists.
    is_blank = False
    is_writing = False
    # Set if it reads without locks, as in a read-only home. The file must then stay in this state.
    file_state: files.FileState | None = None


class Sqlite(Database):
    """One connection for each thread, and one writer at a time in the whole record."""

    is_shared = False

    def __init__(self, path: Path, read_only: bool = False, temp_in_memory: bool = False) -> None:
        if sqlite3.sqlite_version_info < _LEAST_VERSION:
            raise StoreError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and Quoth needs 3.30 or later. Install Quoth with a"
                " Python that brings its own, as `uv tool install --managed-python` does."
            )
        self._pragmas = (*_PRAGMAS, "temp_store = MEMORY") if temp_in_memory else _PRAGMAS
        self.is_read_only = read_only
        self.path = path
        self.place = str(path)
        self._local = threading.local()
        self._open: weakref.WeakSet[_Connection] = weakref.WeakSet()

    def rows(self, sql: str, params: Sequence[Any] = ()) -> list[Row]:
        try:
            connection = self._connection()
            try:
                return connection.execute(sql, params).fetchall()
            finally:
                if connection.file_state and connection.file_state != files.state_of(self.path):
                    raise Interrupted(f"{self.path} changed while it was read from a read-only home. Try again.")
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def among(self, sql: str, params: Sequence[Any], values: Collection[Any]) -> list[Row]:
        listed = list(values)
        found: list[Row] = []
        for start in range(0, len(listed), _LIST_SIZE):
            part = listed[start : start + _LIST_SIZE]
            found += self.rows(sql.replace("(...)", f"({','.join('?' * len(part))})"), [*params, *part])
        return found

    def run(self, sql: str, params: Sequence[Any] = ()) -> None:
        self._writer().execute(sql, params)

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._writer().executemany(sql, rows)

    @contextmanager
    def transaction(self, *spaces: str) -> Iterator[None]:
        try:
            connection = self._connection(create=True)
            if connection.is_writing:
                yield
                return
            with _exclusive(connection):
                yield
            journal.shorten(connection, self.path)
        except sqlite3.Error as error:
            raise self._explained(error) from error

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        try:
            connection = self._connection()
            if connection.in_transaction:
                yield
                return
            connection.execute("BEGIN")
            try:
                yield
            finally:
                connection.rollback()
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def lock(self, name: str, seconds: float, purpose: str = "") -> AbstractContextManager[None]:
        return home_lock(self.path.parent, name, seconds, purpose)

    def ping(self) -> None:
        self.rows("SELECT 1 FROM facts LIMIT 1")

    def scrub(self) -> None:
        if not self.path.exists():
            return
        # `secure_delete` zeroes what is deleted, but not the copy that a row leaves when it moves to another page.
        self.rows("VACUUM")
        try:
            journal.empty(self._connection(), self.path)
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def is_missing(self) -> bool:
        return files.held_a_record(self.path.parent) and not self.path.exists()

    def damage(self) -> list[str]:
        lines = (line for fault in self.column("PRAGMA integrity_check") for line in fault.splitlines())
        return [line for line in lines if line != "ok" and not line.startswith("***")]

    def copy_to(self, file: Path) -> None:
        """Copy the record to a new file. Inside a snapshot, the copy holds that state."""
        from quoth.store.sqlite.backups import write_copy

        write_copy(self._connection(), file)

    def last_ids(self) -> dict[str, int]:
        return dict(self.rows("SELECT name, seq FROM sqlite_sequence"))

    def reserve_ids(self, table: str, up_to: int) -> None:
        if up_to > self.last_ids().get(table, 0):
            self.run("DELETE FROM sqlite_sequence WHERE name = ?", [table])
            self.run("INSERT INTO sqlite_sequence VALUES (?, ?)", [table, up_to])

    def close(self) -> None:
        for connection in list(self._open):
            connection.close()
        self._open.clear()
        self._local = threading.local()

    def _inserted_id(self, sql: str, params: Sequence[Any]) -> int:
        return self._writer().execute(sql, params).lastrowid or 0

    def _writer(self) -> _Connection:
        connection = self._connection()
        assert connection.is_writing, "a write needs a transaction"
        return connection

    def _connection(self, create: bool = False) -> _Connection:
        connection: _Connection | None = getattr(self._local, "connection", None)
        if connection and (not (connection.is_blank or connection.file_state) or connection.in_transaction):
            return connection
        try:
            self._refuse_unfinished_copy()
            if (
                connection
                and connection.file_state
                and not create
                and connection.file_state == files.state_if_checkpointed(self.path)
            ):
                return connection
            real = self._open_file(True) if create else self._open_to_read() if self.path.exists() else None
        except OSError as error:
            raise Unwritable(f"The home {self.path.parent} cannot be used: {cause_of(error)}.") from error
        connection = self._local.connection = real or connection or blank()
        self._open.add(connection)
        return connection

    def _open_to_read(self) -> _Connection | None:
        try:
            return self._open_file(create=False)
        except sqlite3.Error as error:
            if files.code_of(error) not in files.REFUSALS or not (state := files.state_if_checkpointed(self.path)):
                raise
            connection = _connect(f"{self.path.absolute().as_uri()}?mode=ro&immutable=1")
            connection.file_state = state
            if (version := self._checked_version(connection)) == migrations.latest():
                return connection
            connection.close()
            if version:  # It has to be migrated first.
                raise
            return None

    def _open_file(self, create: bool) -> _Connection | None:
        if create:
            assert not self.is_read_only, "this only reads"
            private_home(self.path.parent)
            files.create(self.path)
        files.refuse_if_cut(self.path)
        # The last connection to close folds the log into the file, unless it is read-only. But a read-only one
        # makes a log where there is none, and leaves it behind.
        spares_log = self.is_read_only and Path(f"{self.path}-wal").exists()
        connection = _connect(f"{self.path.absolute().as_uri()}?mode={'ro' if spares_log else 'rw'}")
        try:
            version = self._checked_version(connection)
            if version == 0 and not create:
                connection.close()
                return None
            self._refuse_to_migrate(version)
            for pragma in self._pragmas:
                connection.execute(f"PRAGMA {pragma}")
            if not self.is_read_only:
                journal.choose(connection, self.path, wait=version == 0)
            if version < migrations.latest():
                with _exclusive(connection):
                    self._bring_up_to_date(connection)
        except BaseException as error:
            connection.close()
            if isinstance(error, UnicodeDecodeError):  # SQLite's message quotes a garbled schema.
                raise RecordDamaged(f"{self.path} is damaged.") from error
            raise
        return connection

    def _bring_up_to_date(self, connection: _Connection) -> None:
        # Another process may have done it while this one waited for the lock.
        version = self._checked_version(connection)
        if 0 < version < migrations.latest():
            from quoth.store.sqlite.backups import back_up_before_migration

            back_up_before_migration(self.path, version)
        _migrate(connection, version)

    def _refuse_unfinished_copy(self) -> None:
        incoming = self.path.with_name(INCOMING)
        if incoming.exists() and not self.path.exists():
            raise StoreError(
                f"{self.path.parent} holds a copy that is not finished. Run the same `quoth restore` or"
                f" `quoth migrate` again, or delete {incoming} to give it up."
            )

    def _checked_version(self, connection: _Connection) -> int:
        owner, version, tables = connection.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if owner != files.APPLICATION_ID and (owner or version or tables):
            raise StoreError(f"{self.path} is another program's database, not a Quoth memory. Choose another --home.")
        self._refuse_unknown_format(version)
        return int(version)

    def _explained(self, error: sqlite3.Error) -> QuothError:
        code = files.code_of(error)
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return Busy(f"Another process has been writing to {self.path} for {WAIT_SECONDS} seconds. Try again.")
        if code == sqlite3.SQLITE_NOTADB or str(error) == "unsupported file format":
            return RecordDamaged(f"{self.path} is not a Quoth memory, or is damaged.")
        if code == sqlite3.SQLITE_CORRUPT or str(error).startswith("Could not decode to UTF-8"):
            return RecordDamaged(f"{self.path} is damaged.")
        if code in files.REFUSALS:
            return Unwritable(f"{self.path} {files.refusal(self.path, error)}.")
        return StoreError(f"{self.path} could not be used: {error}.")


def _connect(target: str) -> _Connection:
    return sqlite3.connect(
        target, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False, factory=_Connection, uri=True
    )


def blank() -> _Connection:
    """An empty record in memory, to read from until the real one exists."""
    connection = _connect(":memory:")
    connection.is_blank = True
    _run_migrations(connection, 0)
    return connection


def _run_migrations(connection: _Connection, version: int) -> None:
    connection.create_function("sha_key", 1, sha_key)
    for statement in migrations.after(version, "sqlite"):
        connection.execute(statement)


def _migrate(connection: _Connection, version: int) -> None:
    _run_migrations(connection, version)
    migrations.derive(version, lambda sql, params: connection.execute(sql, params).fetchall())
    if version == 0:
        connection.execute("INSERT INTO facts VALUES ('identity', ?)", [random_letters(20)])
    connection.execute(f"PRAGMA application_id = {files.APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {migrations.latest()}")


@contextmanager
def _exclusive(connection: _Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    connection.is_writing = True
    try:
        yield
        connection.commit()
    finally:
        connection.is_writing = False
        connection.rollback()
