"""One connection, set up for the record."""

import secrets
import socket
from contextlib import suppress
from typing import Self

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from quoth.model.errors import InvalidInput
from quoth.store.database import WAIT_SECONDS, Row
from quoth.store.postgres.dialect import adapt

SCHEMA = "quoth"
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
    SELECT set_config('search_path', '{SCHEMA}', false) FROM pg_settings
        WHERE name = 'search_path' AND source <> 'client';
    SELECT btrim(split_part(current_setting('search_path'), ',', 1), ' "'),
        (SELECT backend_start::text FROM pg_stat_activity WHERE pid = pg_backend_pid()), pg_backend_pid()"""


class Connection(psycopg.Connection[Row]):
    # The schema that holds the record: ours, unless the URL sets a search path.
    schema: str
    # These two name its process on the server.
    started: str
    pid: int
    # A random name for its receipts, and how many it has written.
    writer: int
    commits = 0

    def set_up(self) -> Self:
        adapt(self.adapters)
        self.writer = secrets.randbits(63)
        self.schema, self.started, self.pid = self.last_rows(_SETTINGS)[0]
        return self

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
                with socket.socket(fileno=socket.dup(self.fileno())) as line:
                    line.shutdown(socket.SHUT_RDWR)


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
