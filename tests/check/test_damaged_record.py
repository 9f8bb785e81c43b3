import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from support.exports import native

pytestmark = pytest.mark.sqlite_only

PAGE = 4096
DYING = """
import os, sys
from quoth import Memory
bot = Memory(sys.argv[1]).agent()
bot.record("crew", "only in the log")
os._exit(0)
"""
DAMAGE = {
    "no bytes": lambda old: b"",
    "one byte": lambda old: old[:1],
    "one page": lambda old: old[:PAGE],
    "half": lambda old: old[: len(old) // PAGE // 2 * PAGE],
    "the last bytes": lambda old: old[:-100],
    "header": lambda old: b"\xa5" * 100 + old[100:],
    "pages": lambda old: old[:PAGE] + b"\xa5" * (len(old) - PAGE),
    "schema": lambda old: old.replace(b"CREATE TABLE spaces", b"CREATE \xa5\xa5\xa5\xa5\xa5 spaces"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_every_command_names_a_damaged_record_and_leaves_it(checked, quoth, tmp_path, damage):
    database = checked.home / "memory.db"
    database.write_bytes(DAMAGE[damage](database.read_bytes()))
    before = checked.files()
    assert checked.kinds() == {(None, "record", "damaged")} and checked.cannot_be_mended()
    assert checked.files() == before
    commands = ("status", "search ferry", "export", "index", "people add Zoe", "review list", "profile", "members")
    for command in (*map(str.split, commands), ["import", native(tmp_path / "more.jsonl", "more")]):
        error = quoth(*command, status=2).err
        assert "memory.db" in error and "is damaged" in error and "Restore a backup" in error
    assert checked.files()[database] == before[database]


def test_one_garbled_page_is_found_though_no_command_has_read_it(checked):
    database = checked.home / "memory.db"
    with closing(sqlite3.connect(database)) as db:
        ((page,),) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'messages_by_source_id'")
    content = bytearray(database.read_bytes())
    content[(page - 1) * PAGE : page * PAGE] = content[(page - 1) * PAGE : page * PAGE].replace(b"m33", b"m3x")
    database.write_bytes(content)
    assert "messages_by_source_id" in checked.differences()[0]["detail"] and checked.cannot_be_mended()
    assert database.read_bytes() == content


def test_the_log_of_a_killed_writer_is_read_and_neither_folded_in_nor_deleted(unfilled, quoth, home):
    subprocess.run([sys.executable, "-c", DYING, home], check=True)
    log = (home / "memory.db-wal").read_bytes()
    assert b"only in the log" in log and "no word index" in unfilled.agrees()[0]
    (home / "memory.db").write_bytes(b"")
    assert "it is empty" in quoth("people", "add", "Zoe", status=2).err
    assert (home / "memory.db-wal").read_bytes() == log


def test_a_record_that_is_gone_is_named_and_the_owner_may_start_afresh(checked, quoth):
    (checked.home / "memory.db").unlink()
    before = checked.files()
    assert checked.kinds() == {(None, "record", "missing")} and checked.cannot_be_mended()
    assert checked.files() == before
    quoth("people", "add", "Zoe")
    assert (checked.home / "memory.db").stat().st_mode & 0o077 == 0 or sys.platform == "win32"
