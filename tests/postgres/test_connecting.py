"""The URL, its password, and what a database may already hold."""

import sys

import pytest
from support.cli import Cli
from support.postgres import PASSWORD, free_port

from quoth import InvalidInput, Memory, StoreError
from quoth.store import migrations


@pytest.fixture
def at(tmp_path, capsys, monkeypatch):
    """Commands on the record at a URL."""

    def use(url):
        monkeypatch.setenv("QUOTH_DATABASE_URL", url)
        return Cli(tmp_path / "home", capsys)

    return use


def test_reading_an_empty_database_creates_nothing(at, new_database, postgres_server):
    quoth = at(url := new_database())
    assert quoth.json("search", "ferry")["hits"] == []
    assert quoth.records() == []
    assert postgres_server.sql("SELECT 1 FROM pg_namespace WHERE nspname = 'quoth'", url) == []
    assert not (quoth.home / "memory.db").exists()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda url: url.replace(PASSWORD, PASSWORD + "x"), "password authentication failed"),
        (lambda url: url + "_gone", "does not exist"),
        (lambda url: f"postgresql://owner:{PASSWORD}@127.0.0.1:{free_port()}/x", "Connection refused"),
        (lambda url: f"postgresql://127.0.0.1:{free_port()}/x?password={PASSWORD}", "Connection refused"),
        (lambda url: url + "?colour=red", "URL cannot be read"),
        (lambda url: url.replace(PASSWORD, PASSWORD + "%zz"), "URL cannot be read"),
        (lambda url: url.replace(PASSWORD, f"a@{PASSWORD}"), "%40"),
        (lambda url: url.replace(PASSWORD, f"1/{PASSWORD}"), "%2F"),
        (lambda url: url.replace("postgresql", "mysql"), "postgresql://USER"),
        (lambda url: f"host=127.0.0.1 password={PASSWORD}", "postgresql://USER"),
    ],
)
def test_a_url_that_fails_is_explained_without_its_password(at, new_database, change, cause):
    quoth = at(change(new_database()))
    result = quoth("status", "--json", status=2)
    assert cause in result.err
    assert PASSWORD not in result.out + result.err


def test_no_traceback_or_log_shows_the_password(at, new_database, monkeypatch):
    monkeypatch.setenv("QUOTH_DEBUG", "1")
    for url in (new_database() + "_gone", new_database().replace(PASSWORD, PASSWORD + "%zz")):
        result = at(url).process("status")
        assert "Traceback" in result.err
        assert PASSWORD not in result.out + result.err


def test_nothing_that_shows_the_settings_shows_the_password(at, new_database):
    quoth = at(url := new_database())
    quoth("people", "add", "Ana")
    with Memory(quoth.home) as memory:
        shown = [repr(memory.settings)]
    for command in ("config", "status", "doctor"):
        shown += [str(quoth.process(command)), str(quoth.process(command, "--json"))]
    assert url.rpartition("@")[2] in shown[1]
    assert not [text for text in shown if PASSWORD in text]


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("QUOTH_DATABASE_URL", "postgresql://127.0.0.1:1/x")
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(InvalidInput, match=r"\.\[postgres\]"):
        Memory(tmp_path)


def test_another_programs_tables_are_left_alone(at, new_database, postgres_server):
    quoth = at(url := new_database())
    postgres_server.sql("CREATE TABLE public.people AS SELECT 'theirs' AS name", url)
    quoth("people", "add", "Ana")
    assert postgres_server.sql("SELECT name FROM public.people", url) == [("theirs",)]
    assert "another program's tables" in at(url + "?options=-csearch_path%3Dpublic")("status", status=2).err


def test_a_search_path_gives_another_memory_in_the_same_database(at, new_database):
    at(url := new_database())("people", "add", "Ana")
    other = at(url + "?options=-csearch_path%3Dsecond")
    other("people", "add", "Ben")
    assert "Ana" not in other("people").out
    assert "Ben" not in at(url)("people").out


def test_an_encoding_that_cannot_hold_all_text_is_refused(at, new_database):
    url = new_database("ENCODING 'LATIN1' TEMPLATE template0")
    assert "ENCODING 'UTF8'" in at(url)("people", "add", "Ana", status=2).err


def test_a_running_worker_stops_writing_once_a_newer_one_has_migrated(at, new_database, postgres_server):
    quoth = at(url := new_database())
    with Memory(quoth.home) as memory:
        memory.people.add("Ana")
        postgres_server.sql(f"UPDATE quoth_format SET version = {migrations.latest() + 1}", url)
        with pytest.raises(StoreError, match="newer Quoth"):
            memory.people.add("Ben")
    assert "newer Quoth" in quoth("status", status=2).err
