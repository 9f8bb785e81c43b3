import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from quoth.store import migrations

pytestmark = pytest.mark.sqlite_only

RELEASED, VERSION = migrations.MIGRATIONS, migrations.latest()
UPGRADED = """
import sys
from quoth import Memory
from quoth.store import migrations
migrations.MIGRATIONS += (("UPDATE people SET name = name || '!'",),)
with Memory(sys.argv[1]) as memory:
    memory.people.add("Ben")
"""


def sql(file, statement):
    with closing(sqlite3.connect(file)) as db:
        return [value for (value,) in db.execute(statement)]


@pytest.fixture
def upgrade(monkeypatch):
    renaming = ("UPDATE people SET name = name || '!'",)
    return lambda count: monkeypatch.setattr(migrations, "MIGRATIONS", RELEASED + (renaming,) * count)


def names(quoth):
    return [each["name"] for each in quoth.json("people")["people"]]


def test_the_earlier_record_can_be_put_back(quoth, home, upgrade):
    quoth("people", "add", "Ana")
    assert not (home / "backups").exists()
    upgrade(1)
    assert names(quoth) == ["Ana!"]
    (backup,) = (home / "backups").iterdir()
    assert backup.name == f"memory-format-{VERSION}.db" and not backup.stat().st_mode & 0o077
    upgrade(0)
    shutil.copy(backup, home / "memory.db")
    assert names(quoth) == ["Ana"]


def test_two_are_kept(quoth, home, upgrade):
    quoth("people", "add", "Ana")
    for count in range(1, 5):
        upgrade(count)
        names(quoth)
    assert [sql(file, "SELECT name FROM people") for file in sorted((home / "backups").iterdir())] == [
        ["Ana!!"],
        ["Ana!!!"],
    ]


def test_without_a_backup_there_is_no_migration(quoth, home, upgrade):
    quoth("people", "add", "Ana")
    (home / "backups").write_text("in the way")
    upgrade(1)
    assert "backup that comes first" in quoth("people", status=2).err
    assert sql(home / "memory.db", "PRAGMA user_version") == [VERSION]
    (home / "backups").unlink()
    assert names(quoth) == ["Ana!"]


def test_processes_that_start_at_once_make_one(quoth, home):
    quoth("people", "add", "Ana")
    children = [subprocess.Popen([sys.executable, "-c", UPGRADED, home]) for _ in range(4)]
    assert [child.wait(120) for child in children] == [0] * 4
    assert [sql(file, "SELECT name FROM people") for file in list((home / "backups").iterdir())] == [["Ana"]]
    assert sql(home / "memory.db", "SELECT name FROM people ORDER BY id") == ["Ana!", *["Ben"] * 4]


def test_a_backup_of_an_earlier_format_is_restored_and_brought_up_to_date(quoth, tmp_path, upgrade, elsewhere):
    quoth("people", "add", "Ana")
    quoth("backup", tmp_path / "b.tar.gz")
    upgrade(1)
    other = elsewhere()
    other("restore", tmp_path / "b.tar.gz")
    assert names(other) == ["Ana!"]
