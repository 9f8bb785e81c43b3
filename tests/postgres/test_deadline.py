"""A call to a frozen server ends, and one to a busy server does not."""

import os
import signal
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from support.postgres import Server
from support.relay import Relay

from quoth import Memory, StoreError
from quoth.core.errors import Interrupted, Unreachable
from quoth.store import Store
from quoth.store.postgres import connection, pool

SILENCE = 1.5


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(connection, "SILENCE_SECONDS", SILENCE)
    monkeypatch.setattr(connection, "ASK_EVERY_SECONDS", 0.1)
    monkeypatch.setattr(pool, "RESTART_SECONDS", 0)


@pytest.fixture(scope="module")
def server(postgres_server):
    with Server() as own:
        yield own


@pytest.fixture
def relay(server):
    with Relay(server.port) as started:
        yield started


@pytest.fixture
def worker(server, relay, tmp_path, monkeypatch):
    name = server.database().rpartition("/")[2]
    monkeypatch.setenv("QUOTH_DATABASE_URL", f"{server.url(name, relay.port)}?connect_timeout=2")
    with Memory(tmp_path) as memory:
        say(memory, "first")
        yield memory


def say(memory, text):
    memory.agent().record("group", text, role="human", author_id="wa:1")


def texts(memory):
    return [record["text"] for record in memory.export()]


@contextmanager
def frozen(server):
    """Stops the server's processes. Its sockets stay open, and the kernel goes on acknowledging."""
    first = int((server.data / "postmaster.pid").read_text().split()[0])
    if not (children := Path(f"/proc/{first}/task/{first}/children")).exists():
        pytest.skip("this system does not list a process's children")
    os.kill(first, signal.SIGSTOP)
    others = list(map(int, children.read_text().split()))
    try:
        for pid in others:
            os.kill(pid, signal.SIGSTOP)
        yield
    finally:
        for pid in (*others, first):
            os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize("call", [lambda memory: memory.search("first"), lambda memory: say(memory, "lost")])
def test_a_call_to_a_frozen_server_fails_and_later_ones_work(worker, server, call):
    with frozen(server), pytest.raises(Unreachable, match="cannot be reached"):
        call(worker)
    say(worker, "second")
    assert texts(worker) == ["first", "second"]


def test_a_large_write_to_a_frozen_server_fails(worker, server):
    store = worker._store
    with pytest.raises(Interrupted), store.transaction("default"), frozen(server):
        store._db.run_many("INSERT INTO facts VALUES (?, ?)", [[str(n), "x" * 10**6] for n in range(40)])
    assert store._db.value("SELECT count(*) FROM facts WHERE name = '0'") == 0


@pytest.mark.parametrize("lost", ["request", "answer"])
@pytest.mark.parametrize("at", [b"; COMMIT", b"second"])
def test_a_turn_on_a_connection_that_falls_silent_is_stored_once(worker, relay, lost, at):
    relay.cut, relay.at, relay.is_silent = lost, at, True
    say(worker, "second")
    assert (relay.cuts, texts(worker)) == (1, ["first", "second"])


def test_a_commit_to_a_server_that_freezes_is_said_to_be_in_doubt(worker, relay, tmp_path):
    relay.cut, relay.is_silent, relay.on_cut = "answer", True, lambda: setattr(relay, "hangs", True)
    with pytest.raises(StoreError, match="may or may not have been stored"):
        say(worker, "second")
    relay.hangs = False
    with Memory(tmp_path) as later:
        assert texts(later) == ["first", "second"]


def test_a_long_statement_is_waited_for(worker):
    assert worker._store._db.value(f"SELECT 1 FROM pg_sleep({2 * SILENCE})") == 1


def test_a_long_statement_is_waited_for_when_the_server_takes_no_more_clients(worker, server):
    db = worker._store._db
    with worker._store.snapshot():
        server.sql(f"ALTER DATABASE {db.value('SELECT current_database()')} ALLOW_CONNECTIONS false")
        assert db.value(f"SELECT 1 FROM pg_sleep({2 * SILENCE})") == 1


def test_a_lock_is_waited_for(worker, tmp_path):
    is_held = threading.Event()

    def hold():
        with closing(Store(tmp_path, worker.settings.database_url)) as other, other.transaction("default"):
            is_held.set()
            time.sleep(2 * SILENCE)

    threading.Thread(target=hold).start()
    is_held.wait()
    with worker._store.snapshot():
        before = worker._store._db.value("SELECT pg_backend_pid()")
    with worker._store.transaction("default"):
        assert worker._store._db.value("SELECT pg_backend_pid()") == before


def test_a_statement_that_never_ends_is_given_up(worker, monkeypatch):
    monkeypatch.setattr(connection, "STATEMENT_SECONDS", 0.5)
    with pytest.raises(Interrupted), worker._store.snapshot():
        worker._store._db.value("SELECT pg_sleep(600)")
