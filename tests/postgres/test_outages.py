"""A restart or a lost connection gives a retry or a clear error, and never a lost or doubled turn."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from support.hosts import eventually
from support.postgres import PASSWORD, Server
from support.relay import Relay

from quoth import Memory, StoreError
from quoth.store import Store
from quoth.store.postgres import pool


@pytest.fixture(scope="module")
def own_server(postgres_server):
    with Server() as server:
        yield server


@pytest.fixture
def relay(own_server):
    with Relay(own_server.port) as started:
        yield started


@pytest.fixture
def worker(own_server, relay, tmp_path, monkeypatch):
    name = own_server.database().rpartition("/")[2]
    monkeypatch.setenv("QUOTH_DATABASE_URL", own_server.url(name, relay.port))
    with Memory(tmp_path) as memory:
        say(memory, "first")
        yield memory


def say(memory, text):
    # With no id, nothing but the store can keep a retry from doubling the turn.
    return memory.agent().record("group", text, role="human", author_id="wa:1", author_name="Ana")


def texts(memory):
    return [record["text"] for record in memory.export()]


@pytest.mark.parametrize("cut", ["request", "answer", "client"])
def test_a_turn_whose_commit_is_cut_is_stored_once(worker, relay, cut):
    relay.cut = cut
    recorded = say(worker, "second")
    assert relay.cuts == 1
    assert texts(worker) == ["first", "second"]
    assert worker.read(recorded.refs[0]).messages[-1].text == "second"


def test_a_turn_that_is_cut_before_its_commit_is_stored_once(worker, relay):
    relay.cut, relay.at = "answer", b"second"
    say(worker, "second")
    assert (relay.cuts, texts(worker)) == (1, ["first", "second"])


@pytest.mark.parametrize("cut", ["request", "answer"])
def test_a_crash_of_the_server_at_a_commit_stores_the_turn_once(worker, relay, own_server, cut):
    relay.cut, relay.on_cut = cut, lambda: own_server.restart("immediate")
    say(worker, "second")
    assert (relay.cuts, texts(worker)) == (1, ["first", "second"])


def test_a_commit_that_cannot_be_settled_says_so(worker, relay, own_server, monkeypatch):
    monkeypatch.setattr(pool, "RESTART_SECONDS", 0)
    relay.cut, relay.on_cut = "answer", own_server.stop
    try:
        with pytest.raises(StoreError, match=r"may or may not have been stored.*cannot be reached") as raised:
            say(worker, "second")
    finally:
        own_server.start()
    assert PASSWORD not in str(raised.value)
    assert texts(worker) == ["first", "second"]


def test_a_worker_carries_on_after_a_restart(worker, own_server):
    own_server.restart()
    say(worker, "second")
    own_server.restart("immediate")
    assert [hit.text for hit in worker.search("second")] == ["second"]


def test_a_new_worker_waits_for_a_server_that_is_about_to_restart(own_server, tmp_path):
    url, log = own_server.database(), own_server.folder / "log"
    refusals = log.read_text().count("is shutting down")
    with closing(Store(tmp_path, url)) as store, ThreadPoolExecutor() as threads:
        # A smart shutdown refuses new sessions, and lasts until this one ends.
        with psycopg.connect(url):
            restart = threads.submit(own_server.restart, "smart")
            eventually(lambda: "stopping" in (own_server.data / "postmaster.pid").read_text())
            spaces = threads.submit(store.spaces.all)
            eventually(lambda: spaces.done() or log.read_text().count("is shutting down") > refusals + 5)
        restart.result()
        assert spaces.result() == {}


def test_a_write_that_is_not_retried_is_an_error_and_stores_nothing(worker, relay):
    relay.cut = "request"
    with pytest.raises(StoreError, match="lost before the commit"):
        worker.people.add("Ana")
    assert worker.people.list() == []


def test_a_batch_that_is_cut_is_one_error_with_no_noise_from_the_driver(worker, relay, tmp_path, caplog):
    (tmp_path / "chat.txt").write_text("".join(f"14/03/2024, 18:{n:02} - Ana: turn {n}\n" for n in range(60)))
    relay.cut, relay.at = "request", b"INSERT INTO messages"
    with pytest.raises(StoreError, match="was lost"):
        worker.imports.run(tmp_path / "chat.txt", unlinked=True)
    assert (texts(worker), caplog.messages) == (["first"], [])


def test_a_worker_that_is_refused_more_connections_waits_for_its_own(worker, relay, monkeypatch):
    def hold():
        with worker._store.snapshot():
            is_held.set()
            time.sleep(0.5)

    monkeypatch.setattr(pool, "RESTART_SECONDS", 2)
    relay.refuses, is_held = True, threading.Event()
    for pause in (2, 0):
        is_held.clear()
        threading.Thread(target=hold).start()
        is_held.wait()
        assert texts(worker) == ["first"]
        time.sleep(pause)


def test_a_holder_whose_lock_was_lost_cannot_write_on(own_server, tmp_path):
    store = Store(tmp_path, own_server.database())
    with store.lock("import", 0):
        own_server.restart()
        with pytest.raises(StoreError, match="was lost"), store.transaction("a"):
            store.spaces.ensure("a")
    with store.lock("import", 0), store.transaction("b"):
        store.spaces.ensure("b")
    assert list(store.spaces.all()) == ["b"]
    store.close()
