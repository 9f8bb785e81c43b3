"""`make promises` runs this: it adds what is new to the snapshot, and a home for a format that has none."""

import gzip
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from promises import filling, references, released, surface
from support.postgres import programs

from quoth import Memory
from quoth.store import migrations

# The record names the files that it imported, so they lie at a path that tells nothing.
SCRATCH = Path("/tmp/quoth-release")


def test_record_a_home(new_database, monkeypatch):
    folder = Path(__file__).parent / "homes" / f"format-{migrations.latest()}"
    if folder.exists():
        pytest.skip("a released home never changes")
    monkeypatch.delenv("QUOTH_EMBEDDER")
    SCRATCH.mkdir()
    try:
        made = SCRATCH / "made"
        made.mkdir()
        expected = filling.fill(home := SCRATCH / "home", SCRATCH)
        released.pack(home, made / "home.tar.gz")
        with Memory(home) as memory:
            expected |= {"migrations": filling.migration_digests(), "whole": released.read_whole(memory)}
            memory.copies.backup(made / "backup.tar.gz")
        released.unpack(made / "home.tar.gz", again := SCRATCH / "again")
        with Memory(again) as memory:
            memory.copies.migrate(url := new_database())
        monkeypatch.setenv("QUOTH_DATABASE_URL", url)
        with Memory(SCRATCH / "worker") as worker:
            worker.indexes.update()
        dump = subprocess.check_output([programs() / "pg_dump", "--inserts", "--no-owner", url])
        statements = b"".join(
            line for line in dump.splitlines(True) if not line.startswith((b"\\restrict", b"\\unrestrict"))
        )
        (made / "postgres.sql.gz").write_bytes(gzip.compress(statements))
        (made / "expected.json").write_text(json.dumps(expected, indent=1) + "\n", "utf-8")
        shutil.copytree(made, folder)
    finally:
        shutil.rmtree(SCRATCH)


def test_record_the_surface(tmp_path, capsys):
    surface.SNAPSHOT.write_text(
        "\n".join(sorted(surface.promised() | surface.present(tmp_path, capsys))) + "\n", "utf-8"
    )


def test_write_the_references(tmp_path):
    with Memory(tmp_path) as memory:
        for path, text in references.pages(memory).items():
            path.write_text(text, "utf-8")
