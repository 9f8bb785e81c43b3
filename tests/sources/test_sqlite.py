import sqlite3
import zipfile
from contextlib import ExitStack, closing

import pytest

from quoth.core.errors import Unreadable
from quoth.sources.files import HEAD_BYTES, DiskFile
from quoth.sources.tools.sqlite import columns, has_tables, open_database, side_files
from quoth.sources.zips import open_zip


@pytest.fixture
def live(tmp_path):
    """A database that its program holds open, with everything still in the log."""
    path = tmp_path / "app #1" / "chat.db"
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; CREATE TABLE note (body); INSERT INTO note VALUES ('ferry');")
        yield path


def test_the_log_is_read_and_nothing_is_touched(live):
    def folder():
        return {path.name: (path.stat().st_size, path.stat().st_mtime_ns) for path in live.parent.iterdir()}

    before = folder()
    assert has_tables(DiskFile(live), "Note")
    assert not has_tables(DiskFile(live), "note", "other")
    with open_database(DiskFile(live)) as database:
        assert database.execute("SELECT body FROM note").fetchone()["body"] == "ferry"
        assert (columns(database, "note"), columns(database, "other")) == ({"body"}, set())
    assert folder() == before
    assert [file.name for file in side_files(DiskFile(live))] == ["chat.db-wal", "chat.db-shm"]


def test_a_database_in_a_zip_keeps_its_log(live, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name in ("chat.db", "chat.db-wal"):
            archive.write(live.with_name(name), name)
    with ExitStack() as keep:
        member = open_zip(DiskFile(tmp_path / "all.zip"), keep).file("chat.db")
        assert has_tables(member, "note")
        with open_database(member) as database:
            assert database.execute("SELECT count(*) FROM note").fetchone()[0] == 1


def test_a_schema_past_the_head_is_found(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as writer:
        writer.executescript(f"CREATE TABLE big (b); INSERT INTO big VALUES (zeroblob({2 * HEAD_BYTES}));")
        writer.execute(f"CREATE TABLE late ({', '.join(f'column_{n}' for n in range(300))})")
        writer.execute(f"CREATE TABLE later ({', '.join(f'column_{n}' for n in range(300))})")
    file = DiskFile(tmp_path / "db")
    assert b"CREATE TABLE later" not in file.head
    assert has_tables(file, "later")


def test_a_cut_off_database_is_known_and_refused(tmp_path):
    path = tmp_path / "db"
    with closing(sqlite3.connect(path)) as writer:
        writer.executescript("CREATE TABLE note (body); INSERT INTO note VALUES (zeroblob(50000));")
    path.write_bytes(path.read_bytes()[:9000])
    assert has_tables(DiskFile(path), "note")
    with pytest.raises(Unreadable, match="malformed"), open_database(DiskFile(path)) as database:
        database.execute("SELECT * FROM note").fetchall()


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "a.sql").write_text("CREATE TABLE note (body)")
    assert not has_tables(DiskFile(tmp_path / "a.sql"), "note")
    with pytest.raises(Unreadable, match="not a SQLite database"), open_database(DiskFile(tmp_path / "a.sql")):
        pass
