import errno
import gzip
import hashlib
import io
import json
import os
import sqlite3
import subprocess
import tarfile
import threading
import zlib
from contextlib import closing

import pytest
from support.cli import Cli
from support.exports import native
from support.full_memory import files, is_unfinished, killed_at, seen

from quoth import Busy, Memory
from quoth.admin.backup import archive as packing
from quoth.admin.backup import snapshot
from quoth.core.notes import FileChange
from quoth.core.review import ProposedDecision, Quote


@pytest.fixture
def archive(filled, quoth, tmp_path):
    quoth("backup", tmp_path / "memory.tar.gz")
    return tmp_path / "memory.tar.gz"


def members(archive):
    with tarfile.open(archive) as tar:
        return {each.name: tar.extractfile(each).read() for each in tar if each.isreg()}


def repack(archive, change, listed=True, link=None):
    """Write it again with other members, which with `listed` the manifest vouches for."""
    content = members(archive)
    manifest = json.loads(content.pop("manifest.json"))
    change(content, manifest)
    if listed:
        manifest["files"] = {
            name: {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()} for name, data in content.items()
        }
    with tarfile.open(archive, "w:gz") as tar:
        for name, data in {"manifest.json": json.dumps(manifest).encode(), **content}.items():
            header = tarfile.TarInfo(name)
            header.size = len(data)
            if name == link:
                header.type, header.linkname = tarfile.SYMTYPE, str(archive.parent)
            tar.addfile(header, io.BytesIO(data))


def test_a_restored_backup_is_the_same_memory(archive, quoth, home, elsewhere):
    before, hits = seen(home), quoth.json("search", "ferry")["hits"]
    other = elsewhere()
    assert other.json("restore", archive) == {
        "place": str(other.home),
        "spaces": 2,
        "messages": 26,
        "skipped": [],
        "notices": [],
    }
    assert seen(other.home) == before and all(before.values()) and all(before["member notes"])
    assert other.json("search", "ferry")["hits"] == hits != []
    assert all(each["index"]["words"] == each["index"]["changes"] for each in other.json("status")["spaces"])
    other("check")
    other("note", "undo")
    assert [path for path in (archive, other.home, other.home / "spaces") if path.stat().st_mode & 0o077] == []
    assert [name for name in members(archive) if name.startswith(("index", "locks"))] == []


@pytest.mark.sqlite_only
def test_a_backup_crosses_between_the_stores(archive, home, tmp_path, new_database, use, capsys):
    before, shared, local = seen(home), Cli(tmp_path / "shared", capsys), Cli(tmp_path / "local", capsys)
    use(new_database())
    shared("restore", archive)
    assert seen(shared.home) == before and not list(shared.home.rglob("memory.db"))
    assert not list(shared.home.glob("spaces/*/members/*"))
    assert "holds a memory already" in local("restore", archive, status=2).err and not local.home.exists()
    shared("backup", archive, "--force")
    use(None)
    local("restore", archive)
    assert seen(local.home) == before


def test_a_file_is_replaced_only_when_asked(archive, quoth, home, tmp_path, monkeypatch):
    before = archive.read_bytes()
    quoth("people", "add", "Cho")
    assert "--force" in quoth("backup", archive, status=2).err and archive.read_bytes() == before
    quoth("backup", archive, "--force")
    assert archive.read_bytes() != before
    assert "in the home" in quoth("backup", home / "b.tar.gz", status=2).err
    assert "no folder" in quoth("backup", tmp_path / "nowhere" / "b.tar.gz", status=2).err
    assert "--space" in quoth("backup", "--space", "Family", status=2).err
    monkeypatch.chdir(tmp_path)
    assert [quoth.json("backup")["place"]] == [str(file) for file in tmp_path.glob("quoth-*.tar.gz")]


def test_an_empty_memory_gives_no_backup(quoth, home, tmp_path):
    assert "is empty" in quoth("backup", tmp_path, status=2).err and not home.exists()


def test_notes_alone_are_a_memory(quoth, memory, tmp_path, elsewhere):
    memory.vault().apply([FileChange("Ferry.md", None, b"At nine.")], what="Add Ferry")
    quoth("backup", tmp_path / "b.tar.gz")
    other = elsewhere()
    other("restore", tmp_path / "b.tar.gz")
    assert "At nine." in other("read", "Ferry").out


def test_a_failed_or_killed_backup_leaves_no_half_file(filled, quoth, home, tmp_path, monkeypatch):
    folder = tmp_path / "out"
    folder.mkdir()

    def full(_, file, __):
        file.write_bytes(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patched:
        patched.setattr(packing, "pack", full)
        assert "No space left" in quoth("backup", folder, status=2).err and not list(folder.iterdir())
    assert killed_at(1, "backup", folder / "b.tar.gz", "--home", home)
    assert sorted(path.suffix for path in folder.iterdir()) == [".lock", ".partial"]
    quoth("backup", folder / "b.tar.gz")
    assert [path.name for path in folder.iterdir()] == ["b.tar.gz"]


@pytest.mark.sqlite_only
def test_a_damaged_record_replaces_no_backup(archive, quoth, home):
    with closing(sqlite3.connect(home / "memory.db")) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'tokens'").fetchone()
    with (home / "memory.db").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    before = archive.read_bytes()
    assert "damaged" in quoth("backup", archive, "--force", status=2).err and archive.read_bytes() == before


def test_secrets_stay_out_and_settings_travel(filled, quoth, home, database_url, tmp_path, elsewhere):
    (home / "config.toml").write_text(
        f'# key: s3cret\nllm = "openai"\nllm_url = "http://me:s3cret@localhost/v1"\ntool_output = true\n'
        f'{f"database_url = {database_url!r}" if database_url else ""}\n[rooms]\n"é \\"x" = ["soil"]\n'
    )
    remote = ["git", "remote", "add", "origin", "https://me:s3cret@example.com/notes.git"]
    subprocess.run(remote, cwd=home / "spaces/default/vault", check=True)
    assert "llm_url" in quoth("backup", tmp_path / "b.tar.gz").out
    content = gzip.decompress((tmp_path / "b.tar.gz").read_bytes())
    assert b"s3cret" not in content and b"https://example.com/notes.git" in content
    other = elsewhere()
    other("restore", tmp_path / "b.tar.gz")
    with Memory(other.home) as memory:
        settings = memory.settings
    assert (settings.tool_output, settings.rooms, settings.llm) == (True, {'é "x': ("soil",)}, None)


def test_odd_files_are_kept_and_links_are_named(filled, quoth, home, tmp_path, elsewhere):
    vault = home / "spaces/default/vault"
    odd = os.fsdecode(b"caf\xe9 " + b"long" * 40 + b".png")
    (vault / odd).write_bytes(b"\x89PNG")
    os.utime(vault / odd, (10**9, 10**9))
    (vault / "outside").symlink_to(tmp_path)
    assert "outside: it is a symbolic link" in quoth("backup", tmp_path / "b.tar.gz", status=1).err
    other = elsewhere()
    other("restore", tmp_path / "b.tar.gz")
    copy = other.home / "spaces/default/vault"
    assert ((copy / odd).read_bytes(), (copy / odd).stat().st_mtime) == (b"\x89PNG", 10**9)
    assert not (copy / "outside").exists()


def test_an_acceptance_during_a_backup_is_in_record_and_vault_alike(
    filled, quoth, memory, tmp_path, elsewhere, monkeypatch
):
    ferry = next(memory.export(space="default"))
    late = ProposedDecision(quote=Quote(ferry["ref"], "ferry leaves"), text="Leave early", title="Early")
    waiting = [memory.review().submit([late], by="test").queued[0].ref]
    copy_files = snapshot._copy_files

    # Spaces are copied in order, so the default one's vault has been by then.
    def meanwhile(scope, *arguments):
        if scope.space == "later" and waiting:
            thread = threading.Thread(target=memory.review().accept, args=[waiting.pop()])
            thread.start()
            thread.join()
        return copy_files(scope, *arguments)

    memory.agent("later").record("chat", "hello", role="user")
    memory.vault("later").apply([FileChange("Other.md", None, b"A note.")], what="Add Other")
    monkeypatch.setattr(snapshot, "_copy_files", meanwhile)
    quoth("backup", tmp_path / "b.tar.gz")
    other = elsewhere()
    other("restore", tmp_path / "b.tar.gz")
    with Memory(other.home) as restored:
        assert restored.vault().read("Early").path in [each.result for each in restored.review().list("accepted")]


def test_a_backup_is_one_state_while_others_write(filled, quoth, memory, tmp_path, elsewhere):
    written, stop = [], threading.Event()

    def write():
        while not stop.is_set():
            written.append(memory.agent().record("busy", f"turn {len(written)}", role="user"))

    thread = threading.Thread(target=write)
    thread.start()
    try:
        acknowledged = len(written)
        count = quoth.json("backup", tmp_path / "b.tar.gz")["messages"]
    finally:
        stop.set()
        thread.join()
    other = elsewhere()
    assert other.json("restore", tmp_path / "b.tar.gz")["messages"] == count
    turns = [text for text in other.texts() if text.startswith("turn ")]
    assert turns == [f"turn {n}" for n in range(count - 26)] and acknowledged <= len(turns) <= len(written)
    other("check")


def test_half_a_forget_is_not_backed_up(filled, memory, home, tmp_path, monkeypatch):
    (home / "forgetting").mkdir()
    monkeypatch.setattr("quoth.admin.forget.runner.ForgetRunner.finish_quietly", lambda _: None)
    with pytest.raises(Busy, match="not finished"):
        memory.copies.backup(tmp_path / "b.tar.gz")
    assert not (tmp_path / "b.tar.gz").exists()


def test_what_was_forgotten_stays_out_and_away(filled, quoth, tmp_path, elsewhere):
    quoth("forget", "--matching", "ferry leaves", "--yes")
    quoth("backup", tmp_path / "b.tar.gz")
    assert b"ferry leaves" not in gzip.decompress((tmp_path / "b.tar.gz").read_bytes())
    other = elsewhere()
    other("restore", tmp_path / "b.tar.gz")
    assert other.json("import", tmp_path / "talk.jsonl", "--unlinked")["added"] == 0


def test_a_home_that_is_not_empty_is_refused(archive, quoth, home, elsewhere):
    before = seen(home)
    assert "is not empty" in quoth("restore", archive, status=2).err and seen(home) == before
    other = elsewhere()
    other.home.mkdir()
    (other.home / "thesis.txt").write_text("mine")
    assert "thesis.txt" in other("restore", archive, status=2).err and files(other.home) == {"thesis.txt": b"mine"}


def flip(archive, at):
    """The first bit from there on that matters: inside a run of zeros, a flipped bit can unpack to the same."""
    whole = archive.read_bytes()
    for place in range(at(len(whole)), len(whole)):
        content = bytearray(whole)
        content[place] ^= 1
        try:
            gzip.decompress(content)
        except (OSError, EOFError, zlib.error):
            break
    archive.write_bytes(content)


def adding(name, **options):
    return lambda archive: repack(archive, lambda content, _: content.update({name: b""}), **options)


def with_manifest(**fields):
    return lambda archive: repack(archive, lambda _, manifest: manifest.update(fields), listed=False)


def reverse_record(content, _):
    content["memory.db"] = content["memory.db"][::-1]


SPOILT = [
    ("damaged", lambda archive: archive.write_bytes(archive.read_bytes()[:-3000])),
    ("damaged", lambda archive: archive.write_bytes(archive.read_bytes()[:-1])),
    ("damaged", lambda archive: flip(archive, lambda size: size // 2)),
    ("damaged", lambda archive: flip(archive, lambda size: size - 6)),
    ("checksum", lambda archive: repack(archive, reverse_record, listed=False)),
    ("missing", lambda archive: repack(archive, lambda content, _: content.popitem(), listed=False)),
    ("manifest", adding("spaces/a/extra", listed=False)),
    ("manifest", with_manifest(files=[])),
    ("newer", with_manifest(version=2)),
    ("newer", with_manifest(record_format=999)),
    ("not a Quoth backup", with_manifest(format="other")),
    ("not a Quoth backup", lambda archive: archive.write_bytes(b"")),
    ("not a Quoth backup", lambda archive: archive.write_bytes(gzip.compress(b"a list " * 500))),
    ("no part of a home", adding("../escaped")),
    ("no part of a home", adding("spaces/../../../../escaped")),
    ("no part of a home", lambda archive: adding(str(archive.parent / "escaped"))(archive)),
    ("no part of a home", adding("spaces/a/link", link="spaces/a/link")),
    ("cannot be restored", lambda archive: repack(archive, reverse_record)),
    ("cannot be restored", adding("memory.db")),
    ("cannot be restored", lambda archive: repack(archive, lambda each, _: each.update({"config.toml": b"= ="}))),
    ("cannot be read", lambda archive: archive.unlink()),
]


def test_a_bad_archive_is_refused_with_nothing_written(archive, elsewhere, tmp_path):
    whole, other = archive.read_bytes(), elsewhere()
    for said, spoil in SPOILT:
        archive.write_bytes(whole)
        spoil(archive)
        error = other("restore", archive, status=2).err
        assert said in error and archive.name in error
        assert not other.home.exists() and not (tmp_path / "escaped").exists()
    assert other.records() == []


@pytest.mark.slow
def test_a_killed_restore_is_never_taken_for_whole_and_runs_again(archive, home, elsewhere, store_kind):
    before, refused = seen(home), 0
    for step in range(1, 100, 1 if store_kind == "sqlite" else 12):
        other = elsewhere(f"home-{step}")
        killed_at(step, "restore", archive, "--home", other.home)
        if not is_unfinished(other.home) and other.records():
            assert seen(other.home) == before
            break
        refused += is_unfinished(other.home)
        other("restore", archive)
        assert seen(other.home) == before
    assert refused >= 2


@pytest.mark.sqlite_only
def test_indexes_that_are_ahead_of_the_backup_are_not_followed(archive, quoth, home, tmp_path):
    with Memory(home) as memory:
        identity = memory._store.identity
    quoth("import", native(tmp_path / "more.jsonl", "zeppelin"), "--unlinked")
    (home / "memory.db").unlink()
    (home / "spaces").rename(tmp_path / "spaces")
    quoth("restore", archive)
    quoth("import", native(tmp_path / "more.jsonl", "submarine"), "--unlinked")
    assert [[hit["text"] for hit in quoth.json("search", word)["hits"]][:1] for word in ("zeppelin", "submarine")] == [
        [],
        ["submarine"],
    ]
    with Memory(home) as memory:
        assert memory._store.identity != identity


def test_the_trash_comes_before_a_file_of_the_same_name(filled, quoth, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old").write_text("not a backup")
    assert quoth.json("restore", "old")["trashed"] is False
