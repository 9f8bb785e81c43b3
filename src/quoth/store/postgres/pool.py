"""Pooled connections, and how long to wait for a server that is away."""

import logging
import os
import time
import weakref
from typing import Any, Self

import psycopg
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from quoth.core.errors import Busy, StoreError, Unreachable
from quoth.store.database import WAIT_SECONDS
from quoth.store.postgres.connection import Connection, options

SIZE = 10
# A server that answered before is probably restarting. Once it has been away this long, calls fail at once.
RESTART_SECONDS = 30
_GLANCE_SECONDS = 0.1

# Failures reach the caller as errors, so these warnings would only repeat them.
logging.getLogger("psycopg.pool").setLevel(logging.ERROR)
logging.getLogger("psycopg").addFilter(lambda record: not str(record.msg).startswith("error ignored terminating"))


class _ServerState:
    """What the attempts to connect have shown. The pool makes them in a thread of its own."""

    has_answered = False
    away_since: float | None = None
    failures = 0
    reason = ""


class Pool:
    def __init__(self, url: str, place: str) -> None:
        self._place = place
        self._pid = os.getpid()
        server = self._server = _ServerState()

        class Watched(Connection):
            @classmethod
            def connect(cls, *args: Any, **kwargs: Any) -> Self:
                try:
                    connection = super().connect(*args, **kwargs).set_up(kwargs)
                except psycopg.Error as error:
                    server.reason = _reason(error)
                    # "... is starting up", "... is shutting down", "... is in recovery mode"
                    server.has_answered |= server.reason.startswith("the database system is ")
                    server.away_since = server.away_since or time.monotonic()
                    server.failures += 1
                    raise
                server.has_answered, server.away_since = True, None
                return connection

        self._pool: ConnectionPool[Connection] = ConnectionPool(
            connection_class=Watched,
            kwargs=options(url),
            min_size=0,
            max_size=SIZE,
            reconnect_timeout=0,
            num_workers=1,
            open=True,
        )
        self._taken: set[Connection] = set()
        self.close = weakref.finalize(self, _close, self._pool, self._taken, self._pid)

    @property
    def is_inherited(self) -> bool:
        """After a fork, the connections are still the parent's."""
        return self._pid != os.getpid()

    def take(self, patient: bool = True) -> Connection:
        server, start, failures = self._server, time.monotonic(), self._server.failures
        while True:
            try:
                connection = self._pool.getconn(_GLANCE_SECONDS)
                self._taken.add(connection)
                return connection
            except PoolClosed:
                raise StoreError(f"The memory was closed while it waited for {self._place}. Try again.") from None
            except PoolTimeout:
                now, away_since = time.monotonic(), server.away_since
            if away_since and server.failures > failures:
                if not (patient and server.has_answered) or now - away_since > RESTART_SECONDS:
                    raise Unreachable(
                        f"The database {self._place} cannot be reached: {server.reason}. Check that it runs and"
                        " that the URL is right, then try again."
                    )
            elif now - start > WAIT_SECONDS:
                raise Busy(
                    f"All {SIZE} connections to {self._place} were in use for {WAIT_SECONDS} seconds. Try again."
                )

    def give_back(self, connection: Connection) -> None:
        self._taken.discard(connection)
        if connection.broken:
            self._server.away_since = self._server.away_since or connection.silent_since
            # A restart broke the idle ones too.
            self._pool.drain()
        elif not connection.closed:
            # A server that refuses more connections is not away, so our own are worth waiting for.
            self._server.away_since = None
        self._pool.putconn(connection)


def _close(pool: ConnectionPool[Connection], taken: set[Connection], pid: int) -> None:
    if pid == os.getpid():
        pool.close(timeout=1)
        # A thread that waits for a server that hangs would keep the process from ending.
        for connection in taken.copy():
            connection.stop_waiting()


def _reason(error: psycopg.Error) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return " ".join(first_line.rpartition("failed:")[2].replace("FATAL:", "").split()).rstrip(".")
