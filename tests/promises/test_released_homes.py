"""What users stored with a release opens whole: a home, a backup of it, and its record in PostgreSQL."""

import gzip
import json
import re
import shutil
from contextlib import closing

import pytest
from promises import filling
from promises.released import FOLDERS, read_whole, unpack, within
from support.cli import Cli

from quoth import Memory
from quoth.store import Store, migrations, schema

each_release = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
# Before format 13, a coding conversation with no title of its own was named by its source, project and day.
RETITLED = ("codex · tides · 2026-03-05", "Why is the tide table late?")
# Before format 13, one keyword was enough for a room. That of the session about the ferry has no second.
REFILED = ('"room": "travel"', '"room": "general"')


def assert_whole(home, folder, capsys):
    recorded = (folder / "expected.json").read_text("utf-8").replace(*REFILED)
    expected, quoth = json.loads(recorded.replace(*map(json.dumps, RETITLED))), Cli(home, capsys)
    with Memory(home) as memory:
        assert within(read_whole(memory), expected["whole"]) == expected["whole"]
        assert memory.search("when does the ferry leave?")[0].text.startswith("The ferry leaves at nine")
        assert memory.tokens.verify(expected["token"]).space == "family"
        assert memory.people.get(expected["merged_person"]).name == "Ana Ruiz"
        # What was forgotten or retracted stays away, and what is stored is known.
        assert memory.imports.run(filling.SAMPLE, unlinked=True).added == 0
        assert memory.agent().record("slips", "Sent by mistake.", id="e9").added == 0
        assert memory.agent("family").record("group", "Never mind.", id=5, **filling.BEN).added == 0
        assert memory.agent("family").record("group", "And new words.", id=6, **filling.BEN).added == 1
    quoth("check")


@each_release
def test_a_home_opens_whole(folder, tmp_path, capsys):
    unpack(folder / "home.tar.gz", tmp_path / "home")
    assert_whole(tmp_path / "home", folder, capsys)


@each_release
def test_a_backup_restores_whole(folder, quoth, home, capsys):
    quoth("restore", folder / "backup.tar.gz")
    assert_whole(home, folder, capsys)


@each_release
def test_a_record_in_postgres_opens_whole(folder, new_database, postgres_server, tmp_path, capsys, monkeypatch):
    unpack(folder / "home.tar.gz", home := tmp_path / "home")
    (home / "memory.db").unlink()
    shutil.rmtree(home / "index")
    shutil.rmtree(home / "spaces" / "family")
    postgres_server.sql(gzip.decompress((folder / "postgres.sql.gz").read_bytes()).decode(), url := new_database())
    monkeypatch.setenv("QUOTH_DATABASE_URL", url)
    assert_whole(home, folder, capsys)


def test_the_present_format_has_a_home_with_a_row_in_every_table(tmp_path):
    assert FOLDERS[-1].name == f"format-{migrations.latest()}", "add one with `make promises`"
    unpack(FOLDERS[-1] / "home.tar.gz", tmp_path)
    with closing(Store(tmp_path)) as store:
        empty = {table.name for table in schema.tables() if not store._db.row(f"SELECT 1 FROM {table.name}")}
    # Only a shared record uses these.
    assert empty == {"member_notes", "vectors", "vector_heads"}


def test_no_released_migration_has_changed():
    """The baseline has no digest. The two tests below compare what it makes."""
    for folder in FOLDERS:
        released = json.loads((folder / "expected.json").read_text("utf-8"))["migrations"]
        count = int(folder.name.removeprefix("format-")) - migrations.BASELINE
        assert filling.migration_digests()[:count] == released[len(released) - count :]


def sqlite_schema(home):
    """Every definition without its layout: the tables in the order of their creation, then each one's indexes."""
    with closing(Store(home)) as store:
        with store.transaction():
            pass
        rows = store._db.rows(
            "SELECT name, sql FROM sqlite_master ORDER BY type, CASE type WHEN 'table' THEN '' ELSE tbl_name END, rowid"
        )
    return [(name, re.findall(r"\w+|\S", sql or "")) for name, sql in rows]


@each_release
def test_a_new_home_has_the_schema_of_a_migrated_one(folder, tmp_path):
    unpack(folder / "home.tar.gz", tmp_path / "released")
    assert sqlite_schema(tmp_path / "new") == sqlite_schema(tmp_path / "released")


POSTGRES_SCHEMA = (
    """SELECT table_name, ordinal_position, column_name, data_type, collation_name, is_nullable, column_default,
       identity_generation FROM information_schema.columns WHERE table_schema = current_schema()""",
    "SELECT indexdef FROM pg_indexes WHERE schemaname = current_schema()",
    "SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = current_schema()::regnamespace",
    "SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal",
    "SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = current_schema()::regnamespace",
)


def postgres_schema(home, url):
    with closing(Store(home, url)) as store:
        with store.transaction():
            pass
        return [set(store._db.rows(query)) for query in POSTGRES_SCHEMA]


@each_release
def test_a_new_database_has_the_schema_of_a_migrated_dump(folder, new_database, postgres_server, tmp_path):
    postgres_server.sql(gzip.decompress((folder / "postgres.sql.gz").read_bytes()).decode(), url := new_database())
    new = postgres_schema(tmp_path, new_database())
    assert all(new) and new == postgres_schema(tmp_path, url)
