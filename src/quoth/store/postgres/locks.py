"""Advisory locks: on spaces for a transaction, and on names for a session."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from hashlib import blake2b

import psycopg

from quoth.core.errors import Locked
from quoth.store.postgres.connection import APPLICATION, Connection

# The server's table of locks is small, so a writer of more spaces than this takes the whole record.
_MOST_SPACES = 32
_HOLDER = """
    SELECT a.application_name FROM pg_locks l JOIN pg_stat_activity a USING (pid)
    WHERE l.locktype = 'advisory' AND l.granted AND a.datname = current_database()
        AND (l.classid::bigint << 32 | l.objid::bigint) = $1"""


def for_writing(connection: Connection, spaces: Collection[str]) -> str:
    """The statement that waits until this transaction is the only writer of the spaces, or with none, of all."""
    whole = _key(connection, "record")
    if not 0 < len(spaces) <= _MOST_SPACES:
        return f"SELECT pg_advisory_xact_lock({whole})"
    # One order for all writers, so that two never wait for each other.
    keys = sorted(_key(connection, f"space {space}") for space in spaces)
    return f"SELECT pg_advisory_xact_lock_shared({whole}), {', '.join(f'pg_advisory_xact_lock({k})' for k in keys)}"


def take(connection: Connection, name: str, seconds: float, is_own: bool) -> None:
    """`is_own` says that this session has it already: the server would grant it twice, as a file lock does not."""
    key, deadline, pause = _key(connection, f"name {name}"), time.monotonic() + seconds, 0.002
    while is_own or not connection.last_rows(f"SELECT pg_try_advisory_lock({key})")[0][0]:
        if is_own or time.monotonic() >= deadline:
            (holder,) = connection.execute(_HOLDER, [key]).fetchone() or (APPLICATION,)
            raise Locked("" if holder == APPLICATION else holder or "")
        time.sleep(pause)
        pause = min(2 * pause, 0.05)


@contextmanager
def holding(connection: Connection, name: str, purpose: str) -> Iterator[None]:
    """Frees a lock that was taken. Meanwhile the session's name tells others the start of its purpose."""
    try:
        if purpose:
            connection.execute("SELECT set_config('application_name', $1, false)", [_as_name(purpose)])
        yield
    finally:
        try:
            unlock = f"SELECT pg_advisory_unlock({_key(connection, f'name {name}')})"
            connection.last_rows(f"RESET application_name; {unlock}" if purpose else unlock)
        except psycopg.Error:
            # The end of its session frees a lock too.
            connection.close()


def _as_name(purpose: str) -> str:
    """A session's name holds 63 ASCII characters, so a longer purpose loses its last clauses."""
    name = ascii(purpose)[1:-1]
    return name if len(name) <= 63 else name[:63].rsplit(", ", 1)[0]


def _key(connection: Connection, name: str) -> int:
    # Locks belong to the database, which may hold another record in another schema.
    words = f"{connection.schema} {name}".encode(errors="surrogatepass")
    return int.from_bytes(blake2b(words, digest_size=8).digest()) >> 1
