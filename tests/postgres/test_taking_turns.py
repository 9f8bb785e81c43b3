"""Advisory locks and the pool."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from quoth.core.errors import Locked
from quoth.store import Store, migrations
from quoth.store.postgres import pool


@pytest.fixture
def url(new_database):
    return new_database()


@pytest.fixture
def open_store(url, tmp_path):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(Store(tmp_path, url)))


def add_space(store, name):
    with store.transaction(name):
        return store.spaces.ensure(name)


def together(*jobs):
    start = threading.Barrier(len(jobs))
    with ThreadPoolExecutor(len(jobs)) as threads:
        return list(threads.map(lambda job: (start.wait(), job())[1], jobs))


def test_workers_that_start_together_make_the_tables_once(open_store):
    stores = [open_store() for _ in range(6)]
    ids = together(*(lambda store=store: add_space(store, "a") for store in stores))
    assert len(set(ids)) == len({store.identity for store in stores}) == 1


def test_workers_that_start_together_migrate_once(open_store, postgres_server, url, monkeypatch):
    add_space(open_store(), "a")
    monkeypatch.setattr(migrations, "MIGRATIONS", (*migrations.MIGRATIONS, ("UPDATE spaces SET name = name || '+'",)))
    assert together(*(open_store().spaces.all for _ in range(6))) == [{"a+": 1}] * 6
    assert postgres_server.sql("SELECT version FROM quoth_format", url) == [(migrations.latest(),)]


@pytest.mark.parametrize(
    ("held", "wanted", "waits"),
    [(["a"], ["b"], False), (["a"], ["a"], True), (["a", "b"], ["b"], True), ([], ["b"], True), (["a"], [], True)],
)
def test_a_writer_waits_only_for_those_of_its_spaces(open_store, postgres_server, url, held, wanted, waits):
    first, second = open_store(), open_store()
    add_space(second, "made")

    def write():
        with second.transaction(*wanted):
            second.spaces.ensure("written")

    with ThreadPoolExecutor(1) as threads:
        with first.transaction(*held):
            written = threads.submit(write)
            waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()"
            while not written.done() and not postgres_server.sql(waiting, url):
                pass
            assert written.done() != waits
        written.result()
    assert "written" in first.spaces.all()


def test_a_named_lock_has_one_holder_among_workers_and_tells_who(open_store):
    first, second = open_store(), open_store()
    with first.lock("import", 0, "process 7"):
        for other in (first, second):
            with pytest.raises(Locked, match="process 7"), other.lock("import", 0):
                pass
    with second.lock("import", 0):
        add_space(second, "a")


def test_many_threads_share_a_few_connections(open_store, postgres_server, url):
    store = open_store()
    together(*(lambda n=n: [add_space(store, f"s{n}-{i}") for i in range(5)] for n in range(3 * pool.SIZE)))
    assert len(store.spaces.all()) == 15 * pool.SIZE
    sessions = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'quoth' AND datname = current_database()"
    assert 1 <= postgres_server.sql(sessions, url)[0][0] <= pool.SIZE


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_opens_connections_of_its_own(open_store):
    store = open_store()
    add_space(store, "before")
    if (child := os.fork()) == 0:
        try:
            for number in range(30):
                add_space(store, f"child-{number}")
            store.close()
        finally:
            os._exit(0)
    for number in range(30):
        add_space(store, f"parent-{number}")
    os.waitpid(child, 0)
    assert len(store.spaces.all()) == 61
