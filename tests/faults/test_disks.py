"""A disk that is full, and a home that cannot be written."""

import os
import resource
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

import pytest

from faults.commands import WRITES, Household, obey_permissions
from quoth import Memory, QuothError

READS = (["search", "late1x"], ["search", "first7x"], ["export"], ["status"], ["note", "show", "Ferry"], ["check"])


@contextmanager
def filled(disk, room=0):
    with (disk / "filler").open("wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(disk).free - room)
    yield
    (disk / "filler").unlink()


def carries_on(household, name, attempt):
    """Tries with more and more room. Each failure names its cause and loses nothing, and at last it succeeds."""
    lasting = household.held() - {"ana: old1x", "note: Second", "in Second: plan4x", "in First: plan3x"}
    for number in count():
        result = attempt(4096 * (int(1.7**number) - 1))
        held = household.held()
        assert lasting <= held and held & {"ana: old1x", "ana: likes1x"}
        assert not list(household.home.rglob("*.tmp"))
        if result.status:
            assert str(household.home) in result.err, result.err
            yield result.err
        if WRITES[name][1] in held:
            break
        assert result.status and number < 15, result.err
    assert number, "the first try had room enough"


@pytest.mark.parametrize("name", WRITES)
def test_a_full_disk(tmp_path, disk, name):
    household = Household(tmp_path, disk / "home")

    def attempt(room):
        with filled(disk, room):
            return household.strained(lambda: None, *household.words(name))

    for error in carries_on(household, name, attempt):
        assert "disk is full" in error


@pytest.mark.parametrize("name", ["import", "note"])
def test_a_limit_on_the_size_of_files(tmp_path, name):
    """The nearest thing to a full disk that every user can make."""
    household = Household(tmp_path, tmp_path / "home")

    def attempt(room):
        return household.strained(
            lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)), *household.words(name)
        )

    for error in carries_on(household, name, attempt):
        assert "disk" in error


def test_a_full_disk_can_still_be_searched(tmp_path, disk):
    household = Household(tmp_path, disk / "home")
    with filled(disk):
        assert "late1x is not" in household.strained(lambda: None, "search", "late1x").out


def test_a_running_bot_carries_on_when_there_is_room_again(disk):
    with Memory(disk / "home") as memory:
        memory.agent().record("group", "before", author_id="ana")
    with Memory(disk / "home") as memory:
        bot = memory.agent()
        for _ in ("while it opens the record", "with the record open"):
            with filled(disk):
                with pytest.raises(QuothError, match="the disk is full"):
                    bot.record("group", "refused " * 9000)
                with pytest.raises(QuothError, match="the disk is full"):
                    bot.members.write_note("ana", "Likes tea.")
                with pytest.raises(QuothError, match="the disk is full"):
                    memory.vault().create("Tea", "Green.", summary="Tea.", type="Entity", tags=["domain/food"])
                assert bot.search("before")
            bot.record("group", "after")
        assert [record["text"] for record in memory.export()] == ["before", "after", "after"]


@contextmanager
def without_permission(home):
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    yield
    subprocess.run(["chmod", "-R", "u+w", home], check=True)


@contextmanager
def mounted_read_only(home):
    subprocess.run(["mount", "-o", "remount,ro", home.parent], check=True)
    yield
    subprocess.run(["mount", "-o", "remount,rw", home.parent], check=True)


@pytest.mark.parametrize("read_only", [without_permission, mounted_read_only])
def test_a_read_only_home_is_read_and_refuses_writes(tmp_path, request, read_only):
    parent = request.getfixturevalue("disk") if read_only is mounted_read_only else tmp_path
    household = Household(tmp_path, parent / "home")
    before = household.held()
    with read_only(household.home):
        for words in READS:
            result = household.strained(obey_permissions, *words)
            assert result.status == 0 and (words[0] != "search" or f"{words[1]} " in result.out), result.out
        for name in WRITES:
            result = household.strained(obey_permissions, *household.words(name))
            assert result.status == 2 and (str(household.home) in result.err or name == "note"), result.err
            assert "permissions" in result.err or "read-only" in result.err
    assert household.held() == before
    for name in reversed(WRITES):
        if name != "note":  # It would make the merge stale.
            assert household.strained(obey_permissions, *household.words(name)).status == 0
            assert WRITES[name][1] in household.held()


def test_a_reader_without_permission_sees_what_the_owner_writes_later(tmp_path):
    household = Household(tmp_path, tmp_path / "home")

    def read_twice():
        obey_permissions()
        with Memory(household.home) as reader:
            for text in ("zebra", "walrus"):
                with without_permission(household.home):
                    assert not reader.search(text)
                with Memory(household.home) as owner:
                    owner.agent().record("group", text)
                with without_permission(household.home):
                    assert reader.search(text)
            reader.agent().record("group", "And now it may write.")

    assert household.strained(read_twice, "status").status == 0
