"""Tells whether a commit happened when the connection broke before its answer came.

Each commit raises its connection's number in the table `receipts`. The server's own `pg_xact_status` cannot be
trusted with this, because a crash lets it give a transaction's id out again.
"""

from collections.abc import Collection

from quoth.store.postgres import locks
from quoth.store.postgres.connection import COMMIT_SECONDS, END_SESSION, Connection

TABLE = "CREATE TABLE receipts (writer BIGINT PRIMARY KEY, number BIGINT NOT NULL, time TIMESTAMPTZ NOT NULL)"
_SWEEP = """DELETE FROM receipts WHERE writer IN (
    SELECT writer FROM receipts WHERE time < now() - interval '7 days' FOR UPDATE SKIP LOCKED);"""
_SWEEPS_EVERY = 64


def commit(connection: Connection) -> None:
    connection.commits += 1
    sweep = _SWEEP if connection.commits == 1 and connection.writer % _SWEEPS_EVERY == 0 else ""
    with connection.allowing(COMMIT_SECONDS):
        connection.last_rows(
            f"{sweep} INSERT INTO receipts VALUES ({connection.writer}, {connection.commits}, now())"
            " ON CONFLICT (writer) DO UPDATE SET number = excluded.number, time = excluded.time; COMMIT"
        )


def was_committed(lost: Connection, spaces: Collection[str], fresh: Connection) -> bool:
    # The server may not have noticed the loss. Once the spaces' locks are ours, that transaction has ended.
    fresh.execute(END_SESSION, [str(lost.pid), lost.started])
    fresh.last_rows(locks.for_writing(fresh, spaces))
    return fresh.last_rows(f"SELECT number FROM receipts WHERE writer = {lost.writer}") == [(lost.commits,)]
