"""A backup and a full export from a home that is read-only or full, in each state that would need a write."""

import gzip
import json
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest
from promises.released import FOLDERS, unpack
from promises.test_released_homes import assert_whole
from support.cli import Cli
from support.full_memory import files, fill, seen

from faults.commands import obey_permissions, strained
from faults.test_disks import filled, mounted_read_only, without_permission
from quoth import Memory
from quoth.admin.backup import working_copy
from quoth.admin.forget import runner, scrubber
from quoth.store.spaces import SpaceTable


@contextmanager
def full(home):
    with filled(home.parent):
        yield


@pytest.fixture(params=[without_permission, mounted_read_only, full])
def trouble(request):
    return request.param


@pytest.fixture
def ailing(trouble, tmp_path, request):
    return (tmp_path if trouble is without_permission else request.getfixturevalue("disk")) / "ailing"


@pytest.fixture
def rescue(trouble, ailing, tmp_path, capsys, monkeypatch):
    """Backs up and exports in the trouble. Gives the restored home."""

    def run():
        (out := tmp_path / "out").mkdir()
        with trouble(ailing):
            before = files(ailing / "spaces")
            for words in (["backup", out / "b.tar.gz"], ["export", "--to", out / "plain"]):
                result = strained(ailing, obey_permissions, *map(str, words))
                assert result.status == 0, result.err
            assert trouble is full or files(ailing / "spaces") == before
        assert sorted(path.name for path in out.iterdir()) == ["b.tar.gz", "plain"]
        monkeypatch.setenv("QUOTH_DATABASE_URL", "")
        Cli(tmp_path / "restored", capsys)("restore", out / "b.tar.gz")
        return tmp_path / "restored"

    return run


def exported(tmp_path):
    lines = (tmp_path / "out/plain/spaces/default/messages.jsonl").read_text("utf-8").split("\n")
    return [json.loads(line)["text"] for line in lines if line]


def die(*_, **__):
    os.kill(os.getpid(), signal.SIGKILL)


def killed(work):
    if not (pid := os.fork()):
        try:
            work()
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGKILL


def test_all_is_copied(ailing, rescue, tmp_path, database_url):
    with Memory(ailing) as memory:
        fill(memory, tmp_path)
        memory.indexes.update()
    before = seen(ailing)
    assert seen(rescue()) == before and all(before["member notes"])
    assert (tmp_path / "out/plain/spaces/default/vault").is_dir() and "The ferry leaves at nine" in exported(tmp_path)


@pytest.mark.parametrize("has_log_index", [True, False])
def test_what_is_only_in_the_log_is_copied(ailing, rescue, tmp_path, has_log_index):
    def record():
        memory = Memory(ailing)
        memory.agent().record("chat", "The last words")
        die()

    killed(record)
    assert b"The last words" not in (ailing / "memory.db").read_bytes()
    if not has_log_index:
        (ailing / "memory.db-shm").unlink()
    with Memory(rescue()) as restored:
        assert [each["text"] for each in restored.export()] == exported(tmp_path) == ["The last words"]


def test_an_older_format_with_an_unfinished_acceptance_is_copied(ailing, rescue, capsys):
    unpack(FOLDERS[0] / "home.tar.gz", ailing)
    assert_whole(rescue(), FOLDERS[0], capsys)


@pytest.mark.parametrize("step", [(SpaceTable, "note_erasure"), (runner, "erase"), (scrubber, "remove_backups")])
def test_a_forget_that_was_cut_short_is_finished_in_the_copy(ailing, rescue, tmp_path, database_url, step):
    with Memory(ailing) as memory:
        for text in ("The code is zebra7731", "This stays"):
            memory.agent().record("chat", text)
        memory.vault().create("Door", "It is zebra7731.", summary="A door.", type="Entity", tags=["domain/home"])

    def forget():
        setattr(*step, die)
        forgetting = Memory(ailing).forgetting()
        forgetting.carry_out(forgetting.plan(matching="zebra7731"))

    killed(forget)
    with Memory(rescue()) as restored:
        assert [each["text"] for each in restored.export()] == exported(tmp_path) == ["This stays"]
        history = subprocess.check_output(["git", "log", "--all", "--patch"], cwd=restored.vault().folder)
    assert b"A door." in history
    copies = [
        history,
        gzip.decompress((tmp_path / "out/b.tar.gz").read_bytes()),
        *files(tmp_path / "out/plain").values(),
    ]
    assert not any(b"zebra7731" in content for content in copies)


def test_a_home_that_changes_meanwhile_is_copied_again(memory, home, tmp_path, monkeypatch):
    memory.agent().record("chat", "Hello", author_id="ana")
    (home / "forgetting").mkdir(parents=True)
    notes, copy_record = ["Likes tea."], working_copy._copy_record

    def meanwhile(*arguments):
        while notes:
            memory.agent().members.write_note("ana", notes.pop())
        return copy_record(*arguments)

    monkeypatch.setattr(working_copy, "_copy_record", meanwhile)
    memory.copies.backup(tmp_path / "b.tar.gz")
    assert b"Likes tea." in gzip.decompress((tmp_path / "b.tar.gz").read_bytes())


@pytest.mark.sqlite_only
def test_a_full_target_is_the_one_that_is_named(quoth, memory, home, disk):
    memory.agent().record("chat", "Hello")
    with filled(disk, room=50_000):
        error = quoth("backup", disk / "b.tar.gz", status=2).err
    assert str(disk / "b.tar.gz") in error and str(home) not in error and not list(disk.iterdir())
