"""PostgreSQL: transactions, snapshots and locks on pooled connections."""

import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, TypeVar

import psycopg

from quoth.core.errors import Interrupted, QuothError, StoreError
from quoth.core.settings import shown_url
from quoth.store import migrations
from quoth.store.database import Database, Row
from quoth.store.postgres import dialect, locks, receipts, versions
from quoth.store.postgres.connection import Connection, explained, is_lost
from quoth.store.postgres.pool import SIZE, Pool
from quoth.store.sqlite.database import blank

T = TypeVar("T")

# Writers take turns by lock, so each statement must see what the writer before has committed.
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"


class _Session(threading.local):
    """What one thread has open. Its locks and its statements share a connection, so it cannot outlive a lock."""

    def __init__(self) -> None:
        self.connection: Connection | None = None
        self.holds = 0
        self.locks: set[str] = set()
        # The spaces of the open transaction. None outside one, and empty for the whole record.
        self.spaces: frozenset[str] | None = None
        self.has_written = False
        self.is_reading = False
        self.reads_blank = False


class Postgres(Database):
    """One writer at a time in each space."""

    is_shared = True

    def __init__(self, url: str, read_only: bool = False, incoming: bool = False) -> None:
        self.is_read_only = read_only
        self.place = shown_url(url)
        self._url = url
        self._takes_a_copy = incoming
        self._guard = threading.Lock()
        self._opened: Pool | None = None
        self._local = _Session()
        self._is_made = False

    def rows(self, sql: str, params: Sequence[Any] = ()) -> list[Row]:
        if self._is_blank():
            with closing(blank()) as empty:
                return empty.execute(sql, params).fetchall()
        sought = [dialect.sought(value) for value in params]
        return self._once(lambda connection: connection.execute(dialect.statement(sql), sought).fetchall())

    def among(self, sql: str, params: Sequence[Any], values: Collection[Any]) -> list[Row]:
        if not values or self._is_blank():
            return []
        sql, last = dialect.listing(sql, values)
        sought = [*map(dialect.sought, params), last]
        return self._once(lambda connection: connection.execute(dialect.statement(sql), sought).fetchall())

    def run(self, sql: str, params: Sequence[Any] = ()) -> None:
        self._write(lambda connection: connection.execute(dialect.statement(sql), params))

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        listed = list(rows)
        if len(listed) == 1:
            self.run(sql, listed[0])
        elif listed:
            self._write(lambda connection: connection.cursor().executemany(dialect.statement(sql), listed))

    @contextmanager
    def transaction(self, *spaces: str) -> Iterator[None]:
        session, wanted = self._session, frozenset(spaces)
        if session.spaces is not None:
            if session.spaces and not (wanted and wanted <= session.spaces):
                self._once(lambda connection: connection.last_rows(locks.for_writing(connection, wanted)))
                session.spaces = wanted and wanted | session.spaces
            yield
            return
        assert not (session.is_reading or self.is_read_only), "this only reads"
        self._open(create=True)
        with self._held(lambda connection: self._begin(connection, wanted)) as connection:
            session.spaces, session.has_written = wanted, False
            try:
                yield
                is_in_doubt = session.has_written and not self._commit(connection)
            finally:
                wanted, session.spaces = session.spaces, None
                _end(connection)
        if is_in_doubt:
            self._settle(connection, wanted)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        session = self._session
        if session.is_reading or session.spaces is not None:
            yield
            return
        is_blank = self._is_blank()
        with self._held(lambda each: each.last_rows("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")) as connection:
            session.is_reading, session.reads_blank = True, is_blank
            try:
                yield
            finally:
                session.is_reading = session.reads_blank = False
                _end(connection)

    @contextmanager
    def lock(self, name: str, seconds: float, purpose: str = "") -> Iterator[None]:
        names = self._session.locks
        with self._held(lambda connection: locks.take(connection, name, seconds, name in names)) as connection:
            names.add(name)
            try:
                with locks.holding(connection, name, purpose):
                    yield
            except psycopg.Error as error:
                raise explained(error, self.place) from None
            finally:
                names.remove(name)

    def ping(self) -> None:
        self._once(self._version, patient=False)

    def awaits_migration(self) -> bool:
        return 0 < self._once(self._version, patient=False) < migrations.latest()

    def last_ids(self) -> dict[str, int]:
        if self._is_blank():
            return {}
        sql = "SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = current_schema() AND last_value > 0"
        return {name.removesuffix("_id_seq"): last for name, last in self.rows(sql)}

    def reserve_ids(self, table: str, up_to: int) -> None:
        if up_to > self.last_ids().get(table, 0):
            self.run("SELECT setval(pg_get_serial_sequence(?, 'id'), ?)", [table, up_to])

    def close(self) -> None:
        with self._guard:
            pool, self._opened, self._local = self._opened, None, _Session()
        if pool:
            pool.close()

    def _inserted_id(self, sql: str, params: Sequence[Any]) -> int:
        returning = dialect.statement(f"{sql} RETURNING id")
        return int(self._write(lambda connection: connection.execute(returning, params).fetchall())[0][0])

    @property
    def _session(self) -> _Session:
        if self._opened and self._opened.is_inherited:
            self._guard, self._opened, self._local = threading.Lock(), None, _Session()
        return self._local

    @property
    def _pool(self) -> Pool:
        with self._guard:
            self._opened = self._opened or Pool(self._url, self.place)
            return self._opened

    def _write(self, work: Callable[[Connection], T]) -> T:
        session = self._session
        assert session.spaces is not None, "a write needs a transaction"
        session.has_written = True
        return self._once(work)

    def _once(self, work: Callable[[Connection], T], patient: bool = True) -> T:
        """Do one step on the thread's connection, or on one from the pool."""
        session = self._session
        if session.connection:
            try:
                return work(session.connection)
            except psycopg.Error as error:
                raise explained(error, self.place) from error
        pool = self._pool
        connection, result = self._started(pool, work, patient)
        pool.give_back(connection)
        return result

    def _started(self, pool: Pool, work: Callable[[Connection], T], patient: bool = True) -> tuple[Connection, T]:
        """A pooled connection with its first step done. Nothing depends on that step yet, so it can be repeated."""
        for tries_left in reversed(range(SIZE + 2)):
            connection = pool.take(patient)
            try:
                return connection, work(connection)
            except BaseException as error:
                _end(connection)
                pool.give_back(connection)
                if not isinstance(error, psycopg.Error):
                    raise
                if not (tries_left and is_lost(error)):
                    raise explained(error, self.place) from None
        raise AssertionError("the last try returns or raises")

    @contextmanager
    def _held(self, first: Callable[[Connection], object]) -> Iterator[Connection]:
        """Keep one connection for this thread, until the last block that holds it ends."""
        session, pool = self._session, self._pool
        if connection := session.connection:
            is_idle = session.spaces is None and not session.is_reading
            try:
                self._once(first)
            except BaseException:
                if is_idle:
                    _end(connection)
                raise
        else:
            connection = session.connection = self._started(pool, first)[0]
        session.holds += 1
        try:
            yield connection
        finally:
            session.holds -= 1
            if not session.holds:
                session.connection = None
                pool.give_back(connection)

    def _begin(self, connection: Connection, spaces: Collection[str]) -> None:
        # A newer Quoth on another worker may have migrated since the last transaction.
        statements = f"{_BEGIN}; {locks.for_writing(connection, spaces)}; {versions.VERSION}"
        self._refuse_unknown_format(connection.last_rows(statements)[0][0])

    def _commit(self, connection: Connection) -> bool:
        """False if the answer never came."""
        try:
            receipts.commit(connection)
        except psycopg.Error as error:
            if is_lost(error):
                return False
            raise explained(error, self.place) from None
        return True

    def _settle(self, lost: Connection, spaces: Collection[str]) -> None:
        """Return if the commit went through after all."""
        pool = self._pool
        try:
            fresh, is_stored = self._started(pool, lambda each: receipts.was_committed(lost, spaces, each))
        except QuothError as error:
            raise StoreError(
                f"The connection was lost in the middle of a commit, which may or may not have been stored. {error}"
                " A turn with an id, or an import, is safe to send again."
            ) from None
        pool.give_back(fresh)
        if not is_stored:
            raise Interrupted(f"The connection to {self.place} was lost before the commit. Try again.")

    def _is_blank(self) -> bool:
        return self._session.reads_blank or not (self._is_made or self._open(create=False))

    def _open(self, create: bool) -> bool:
        """Whether the tables exist. They are brought up to date first."""
        if self._is_made:
            return True
        version = self._once(self._version)
        if version == 0 and not create:
            return False
        self._refuse_to_migrate(version)
        if version < migrations.latest():
            self._once(self._migrate)
        self._is_made = True
        return True

    def _version(self, connection: Connection) -> int:
        version = versions.version_of(connection, self.place)
        self._refuse_unknown_format(version)
        if version and not self._takes_a_copy:
            versions.refuse_unfinished_copy(connection, self.place)
        return version

    def _migrate(self, connection: Connection) -> None:
        try:
            connection.last_rows(f"{_BEGIN}; {locks.for_writing(connection, ())}")
            if (version := self._version(connection)) < migrations.latest():
                versions.migrate(connection, version)
            connection.commit()
        finally:
            _end(connection)


def _end(connection: Connection) -> None:
    """Leave no transaction open, on a connection in any state."""
    if not connection.closed:
        with suppress(psycopg.Error):
            connection.rollback()
