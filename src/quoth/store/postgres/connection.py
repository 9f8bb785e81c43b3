"""One connection to PostgreSQL: its set-up, its deadline and its errors.

TCP cannot tell a frozen server from a busy one, since its machine still acknowledges every packet. Nor can
`statement_timeout`, which the server itself enforces. So while a call hears nothing, a second connection asks whether
its statement is running.
"""

import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any, Self, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from quoth.core.errors import Busy, Interrupted, InvalidInput, QuothError, StoreError
from quoth.store.database import WAIT_SECONDS, Row
from quoth.store.postgres.dialect import adapt

# A call is given up after this long without a byte from the server or word that its statement is running.
SILENCE_SECONDS: float = 20
ASK_EVERY_SECONDS: float = 4
# A statement can look busy for ever, as on a disk that hangs.
STATEMENT_SECONDS: float = 3600
COMMIT_SECONDS: float = 60


class _Deadline:
    """When to give up on a silent call. `is_running` may block, and is called in a thread."""

    def __init__(self, longest: float, is_running: Callable[[], bool]) -> None:
        self.start = self._asked = self._seen_running = time.monotonic()
        self._longest = longest
        self._is_running = is_running
        self._asking: threading.Thread | None = None

    def has_passed(self) -> bool:
        now = time.monotonic()
        if now - self._asked > ASK_EVERY_SECONDS and not (self._asking and self._asking.is_alive()):
            self._asked, self._asking = now, threading.Thread(target=self._ask, daemon=True)
            self._asking.start()
        return now - self._seen_running > SILENCE_SECONDS or now - self.start > self._longest

    def _ask(self) -> None:
        if self._is_running():
            self._seen_running = time.monotonic()


T = TypeVar("T")

_SCHEMA = "quoth"
APPLICATION = "quoth"

# A peer that vanishes without a word is noticed within about a minute, on either side.
_DEFAULTS = {
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 60_000,
}
# Every statement is written for an index. A plan made while a table was small must not scan it once it is large.
_SETTINGS = f"""
    SET enable_seqscan = off; SET jit = off; SET lock_timeout = '{WAIT_SECONDS}s';
    SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
    SELECT set_config('search_path', '{_SCHEMA}', false) FROM pg_settings
        WHERE name = 'search_path' AND source <> 'client';
    SELECT btrim(split_part(current_setting('search_path'), ',', 1), ' "'),
        (SELECT backend_start::text FROM pg_stat_activity WHERE pid = pg_backend_pid()), pg_backend_pid()"""
END_SESSION = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = $1 AND backend_start = $2"
# A session that waits for its client has lost the request, or its answer is being lost.
_IS_RUNNING = """
    SELECT 1 FROM pg_stat_activity WHERE pid = $1 AND backend_start = $2
        AND state NOT LIKE 'idle%' AND wait_event_type IS DISTINCT FROM 'Client'"""


class Connection(psycopg.Connection[Row]):
    # The schema that holds the record: ours, unless the URL sets a search path.
    schema: str
    # These two name its process on the server.
    started: str
    pid: int
    # A random name for its receipts, and how many it has written.
    writer: int
    commits = 0
    # If it was given up as frozen: when the server fell silent, by `time.monotonic`.
    silent_since: float | None = None
    _longest: float | None = None
    _options: Mapping[str, Any] | None = None

    def set_up(self, options: Mapping[str, Any]) -> Self:
        adapt(self.adapters)
        self.writer = secrets.randbits(63)
        self.schema, self.started, self.pid = self.last_rows(_SETTINGS)[0]
        self._options = options
        return self

    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        """The driver does all its waiting here."""
        return super().wait(self._with_deadline(gen), *args, **kwargs)

    @contextmanager
    def allowing(self, seconds: float) -> Iterator[None]:
        """Change how long a running statement may stay silent."""
        self._longest = seconds
        try:
            yield
        finally:
            self._longest = None

    def last_rows(self, statements: str) -> list[Row]:
        """Send several statements in one round trip, and return the rows of the last."""
        cursor = self.execute(statements, prepare=False)
        while cursor.nextset():
            pass
        return cursor.fetchall() if cursor.description else []

    def stop_waiting(self) -> None:
        """From another thread: fail the statement under way, as a lost connection would."""
        with suppress(OSError, psycopg.Error):
            if self.pgconn.transaction_status == TransactionStatus.ACTIVE:
                self._hang_up()

    def _hang_up(self) -> None:
        with suppress(OSError), socket.socket(fileno=socket.dup(self.fileno())) as line:
            line.shutdown(socket.SHUT_RDWR)

    def _with_deadline(self, gen: PQGen[T]) -> PQGen[T]:
        """Pass on the driver's steps. It takes one several times a second, whether or not the socket is ready."""
        silence = None
        try:
            awaited = next(gen)
            while True:
                if ready := (yield awaited):
                    silence = None
                elif silence is None:
                    silence = _Deadline(self._longest or STATEMENT_SECONDS, self._is_running)
                elif silence.has_passed() and not self.silent_since:
                    self._give_up(silence.start)
                awaited = gen.send(ready)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]

    def _give_up(self, silent_since: float) -> None:
        """The driver then fails as for any lost connection, so a commit is settled in the usual way."""
        self.silent_since = silent_since
        self._hang_up()
        threading.Thread(target=self._end_session, daemon=True).start()

    def _end_session(self) -> None:
        """The server may not hear of the hang-up, and would keep the session's locks."""
        with suppress(psycopg.Error):
            self._ask_aside(END_SESSION)

    def _is_running(self) -> bool:
        try:
            return bool(self._ask_aside(_IS_RUNNING))
        except psycopg.Error as error:
            # A server that turns a client away, as when it has too many, is not frozen.
            return "FATAL:" in str(error)

    def _ask_aside(self, statement: str) -> list[Row]:
        """Run a statement about this session on a new connection, which asks none in its turn."""
        if self._options is None:
            return []
        with closing(Connection.connect(**self._options)) as other:
            return other.execute(statement, [str(self.pid), self.started]).fetchall()


def options(url: str) -> dict[str, object]:
    try:
        given = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        # The driver's reason would quote the URL.
        raise InvalidInput(
            "The database's URL cannot be read. Write it as postgresql://USER:PASSWORD@HOST:5432/DATABASE, with"
            " special characters percent-encoded and only options that PostgreSQL knows."
        ) from None
    fixed = {"client_encoding": "UTF8", "application_name": APPLICATION}
    return {**_DEFAULTS, **given, **fixed, "autocommit": True, "cursor_factory": psycopg.RawCursor}


_ADVICE = {
    "25006": "cannot be written: it is read-only. Name the primary server",
    "3F000": "lacks the schema that its URL names",
    "42501": "refused: {reason}. Make the URL's user the owner of the database",
    "53100": "cannot grow: its disk is full. Free some space and run this again",
    "54000": "cannot hold this: {reason}. Ids and names must be under 2,000 bytes there",
}


def is_lost(error: psycopg.Error) -> bool:
    """Whether the connection is gone: the server stopped, ended the session or did not answer."""
    state = error.sqlstate
    return isinstance(error, psycopg.OperationalError) if state is None else state.startswith(("08", "57P", "25P03"))


def explained(error: psycopg.Error, place: str) -> QuothError:
    # The rest of the server's message can quote a row.
    reason, state = error.diag.message_primary or str(error).partition("\n")[0], error.sqlstate or ""
    if is_lost(error):
        return Interrupted(
            f"The connection to {place} was lost or fell silent, and the step under way was not stored. Try again."
        )
    if state.startswith("40"):
        return Interrupted(f"{place} undid a write that collided with another. Try again.")
    if state == "55P03":
        return Busy(f"Another worker has been writing to {place} for {WAIT_SECONDS} seconds. Try again.")
    return StoreError(
        f"The database {place} {_ADVICE.get(state, 'could not be used: {reason}').format(reason=reason)}."
    )
