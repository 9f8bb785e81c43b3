"""Which journal a home gets, and how its log is kept short."""

import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from support.exports import native

from quoth import Memory, StoreError
from quoth.core import mounts
from quoth.core.locks import home_lock
from quoth.store.sqlite import journal

pytestmark = pytest.mark.sqlite_only


def mode(home):
    with closing(sqlite3.connect(home / "memory.db")) as db:
        return db.execute("PRAGMA journal_mode").fetchone()[0]


def add(home, name):
    with Memory(home) as memory:
        memory.people.add(name)
        return len(memory.people.list())


@pytest.fixture
def mount(tmp_path, monkeypatch):
    def mounted(*rows):
        lines = (f"disk {str(place).replace(' ', chr(92) + '040')} {kind} rw 0 0\n" for place, kind in rows)
        (tmp_path / "mounts").write_text("".join(lines))

    monkeypatch.setattr(mounts, "_LINUX_MOUNTS", tmp_path / "mounts")
    monkeypatch.setattr(mounts.sys, "platform", "linux")
    return mounted


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("Dropbox (Acme)", "delete"),
        ("OneDrive - Acme", "delete"),
        ("Library/CloudStorage/Box", "delete"),
        ("Library/Mobile Documents/x", "delete"),
        ("marked", "delete"),
        ("dropbox-sdk", "wal"),
    ],
)
def test_a_synced_folder_gets_no_log(tmp_path, folder, expected):
    (tmp_path / "marked/.stfolder").mkdir(parents=True)
    (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    (tmp_path / "link").symlink_to(tmp_path / folder)
    add(home := tmp_path / "link/home", "Ana")
    assert mode(home) == expected


def test_the_innermost_and_latest_mount_decides(tmp_path, mount):
    share = tmp_path / "my share"
    mount(("/", "ext4"), (share, "autofs"), (share, "nfs4"), (share / "disk", "ext4"))
    places = (share / "home", share / "disk/home", tmp_path / "my share 2")
    assert list(map(mounts.is_shared_folder, places)) == [True, False, False]


def test_a_macs_mounts_are_read(monkeypatch):
    listed = b"/dev/disk3s1 on / (apfs, local)\n//ana@nas/a on /Volumes/My (1) (smbfs, nodev, mounted by ana)\n"
    with monkeypatch.context() as mac:
        mac.setattr(subprocess, "run", lambda *_, **__: subprocess.CompletedProcess([], 0, listed))
        mac.setattr(Path, "stat", lambda path: os.stat_result([0, 0, len(path.parts), *[0] * 7]))
        found = mounts._mac_mounts(Path("/Volumes/My (1)"))
    assert found == {"/": "apfs", "/Volumes/My (1)": "smbfs"}


def test_a_home_gives_up_its_log_on_a_share_and_keeps_to_that_on_the_server(home, mount):
    with Memory(home) as earlier:
        earlier.people.add("Ana")
        mount((home, "cifs"))
        assert (add(home, "Bo"), mode(home)) == (2, "wal")
    assert (add(home, "Cy"), mode(home)) == (3, "delete")
    mount((home, "ext4"))
    assert (add(home, "Di"), mode(home)) == (4, "delete")
    (home / "no-wal").unlink()
    assert (add(home, "Ed"), mode(home)) == (5, "wal")


def test_a_home_without_a_log_does_all_the_rest(quoth, home, tmp_path):
    home.mkdir()
    (home / "no-wal").touch()
    quoth("import", native(tmp_path / "a.jsonl", "The ferry leaves at nine.", "The safe opens with zanzibar."))
    quoth("forget", "--matching", "zanzibar", "--yes")
    quoth("check")
    quoth("backup", tmp_path / "backup.tar.gz")
    assert [hit["text"] for hit in quoth.json("search", "ferry safe")["hits"]] == ["The ferry leaves at nine."]
    assert mode(home) == "delete" and b"zanzibar" not in (home / "memory.db").read_bytes()


def test_the_log_is_folded_in_only_under_the_lock_and_then_stays_short(home):
    def grow(times):
        for _ in range(times):
            with database.transaction():
                database.run("INSERT OR REPLACE INTO facts VALUES ('filler', ?)", [os.urandom(1 << 19).hex()])
        return (home / "memory.db-wal").stat().st_size

    with Memory(home) as memory:
        database = memory._scope(None).store._db
        with home_lock(home, "checkpoint", 0):
            assert grow(12) > 12 << 20
        grow(1)
        assert max(grow(1) for _ in range(12)) < 2 * journal.LOG_BYTES


def test_a_checkpoint_never_begins_on_a_log_that_a_writer_could_start_over(home):
    """That is the moment at which SQLite before 3.51.3 can lose commits. The log's index says how far it is folded."""
    add(home, "Ana")
    unfolded = []
    with closing(sqlite3.connect(home / "memory.db", isolation_level=None)) as connection:

        def trace(statement):
            if "wal_checkpoint" in statement:
                index = memoryview((home / "memory.db-shm").read_bytes()).cast("I")
                unfolded.append(index[4] - index[24])

        connection.set_trace_callback(trace)
        for kind in ("PASSIVE", "PASSIVE", "TRUNCATE"):
            assert journal._checkpoint(connection, kind, 0)
    assert unfolded == [1, 1, 1]


def test_an_old_sqlite_is_refused_by_name(home, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    with pytest.raises(StoreError, match=r"needs 3\.30 or later"):
        add(home, "Ana")
