import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.exports import native

from quoth import Memory, StoreError
from quoth.store import migrations

ADDING = """
import sys
from quoth import Memory
with Memory(sys.argv[1]) as memory:
    for n in range(25):
        memory.people.add(f"{sys.argv[2]} {n}")
        memory.people.list()
"""


def sql(home, statement):
    home.mkdir(exist_ok=True)
    with closing(sqlite3.connect(home / "memory.db")) as db, db:
        return db.execute(statement).fetchall()


@pytest.mark.parametrize("state", ["absent", "empty folder", "empty file", "no tables"])
@pytest.mark.sqlite_only
def test_an_empty_or_half_made_home_is_an_empty_memory(quoth, home, tmp_path, state):
    if state != "absent":
        home.mkdir()
    if state == "empty file":
        (home / "memory.db").touch()
    if state == "no tables":
        sql(home, "PRAGMA journal_mode = WAL")
    assert (
        quoth.json("search", "ferry")["hits"] == quoth.json("conversations")["conversations"] == quoth.records() == []
    )
    assert quoth.json("status")["messages"] == quoth.json("index")["messages"] == 0
    assert home.exists() == (state != "absent")
    assert quoth.json("import", native(tmp_path / "a.jsonl", "one"))["added"] == 1
    assert sql(home, "PRAGMA journal_mode") == [("wal",)]


@pytest.mark.parametrize("kind", ["newer", "foreign", "not sqlite"])
@pytest.mark.sqlite_only
def test_a_newer_or_foreign_file_is_refused_and_left_alone(quoth, home, tmp_path, kind):
    if kind == "newer":
        quoth("people", "add", "Ana")
    sql(home, "PRAGMA user_version = 999" if kind == "newer" else "CREATE TABLE recipes (name)")
    if kind == "not sqlite":
        (home / "memory.db").write_text("a shopping list " * 100)
    before = (home / "memory.db").read_bytes()
    for command in (["status"], ["search", "x"], ["import", native(tmp_path / "a.jsonl", "one")]):
        error = quoth(*command, status=2).err
        assert "memory.db" in error and ("newer Quoth" if kind == "newer" else "not a Quoth memory") in error
    assert (home / "memory.db").read_bytes() == before


@pytest.mark.parametrize("version", [1, 10])
def test_a_format_from_before_the_first_release_is_refused(quoth, home, database_url, request, version):
    quoth("people", "add", "Ana")

    def run(on_sqlite, on_postgres):
        if database_url:
            return request.getfixturevalue("postgres_server").sql(on_postgres, database_url)
        return sql(home, on_sqlite)

    run(f"PRAGMA user_version = {version}", f"UPDATE quoth_format SET version = {version}")
    for command in (["status"], ["search", "x"], ["people", "add", "Ben"], ["check"]):
        assert f"has format {version}, from before the first release" in quoth(*command, status=2).err
    assert run("PRAGMA user_version", "SELECT version FROM quoth_format") == [(version,)]
    assert not (home / "backups").exists()


@pytest.mark.sqlite_only
def test_a_migration_is_all_or_nothing(quoth, home, monkeypatch):
    quoth("people", "add", "Ana")
    released, version = migrations.MIGRATIONS, migrations.latest()
    monkeypatch.setattr(migrations, "MIGRATIONS", (*released, ("CREATE TABLE extra (a)",), ("not sql",)))
    with Memory(home) as memory, pytest.raises(StoreError):
        memory.people.list()
    assert sql(home, "PRAGMA user_version") == [(version,)]
    assert sql(home, "SELECT name FROM sqlite_master WHERE name = 'extra'") == []
    monkeypatch.setattr(migrations, "MIGRATIONS", (*released, ("CREATE TABLE extra (a)",)))
    assert len(quoth.json("people")["people"]) == 1
    assert sql(home, "PRAGMA user_version") == [(version + 1,)]


def test_processes_and_threads_create_and_write_one_home_at_once(memory, home):
    assert memory.people.list() == []
    children = [subprocess.Popen([sys.executable, "-c", ADDING, home, name]) for name in "abcd"]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda n: memory.people.add(f"thread {n}"), range(20)))
    assert [child.wait(120) for child in children] == [0] * 4
    assert len(memory.people.list()) == 120
