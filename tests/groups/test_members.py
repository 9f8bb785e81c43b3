from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import PurePosixPath, PureWindowsPath

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support.groups import ANA, BEN, parsed, roster, said

from quoth import InvalidInput, Memory, NotFound
from quoth.store.member_notes import file_name


def test_members_join_are_named_change_role_and_leave(bot):
    bot.members.join("g", "wa:2")
    bot.members.join("g", "wa:1", name="Ana", role="admin")
    assert roster(bot.context("g")) == [("wa:1", "Ana", "admin"), ("wa:2", None, None)]
    bot.record("g", "hello", **BEN)
    bot.members.join("g", "wa:1", role="")
    assert roster(bot.context("g")) == [("wa:2", "Ben", None), ("wa:1", "Ana", None)]
    bot.members.write_note("wa:2", "Vegetarian.")
    bot.members.leave("g", "wa:2")
    bot.record("g", "Ben left", kind="system", **BEN)
    bot.record("g", "delivered late", time="2020-01-01T00:00Z", **BEN)
    assert roster(bot.context("g")) == [("wa:1", "Ana", None)]
    assert "Vegetarian" not in bot.context("g") and bot.members.note("wa:2") == "Vegetarian."
    bot.record("g", "I am back", **BEN)
    assert "Vegetarian" in bot.context("g")


def test_a_turn_keeps_its_name_and_a_nickname_stays_in_its_group(bot):
    bot.record("g", "one", **ANA)
    bot.record("g", "two", author_id="wa:1", author_name="Ana R")
    bot.record("g", "three", **BEN)
    bot.record("g", "four", role="assistant", author_id="bot", author_name="Bot")
    bot.record("h", "five", author_id="wa:1", author_name="Party Queen")
    text = bot.context("g", caller="wa:1")
    assert [name for name, _, _ in said(text)] == ["Ana", "Ana R", "Ben", "Bot"]
    assert roster(text) == [("wa:2", "Ben", None), ("wa:1", "Ana R", None)]
    assert "Party" not in text


def test_an_alias_resolves_backwards_forwards_and_after_a_restart(bot, home):
    bot.members.join("g", "wa:1", role="admin")
    bot.record("g", "ferry before", author_id="1@lid", author_name="Ana")
    bot.members.write_note("1@lid", "Seasick.")
    assert said(bot.context("g")) == [("Ana", "1@lid", "ferry before")]
    assert bot.search("ferry")
    bot.members.alias("1@lid", "wa:1")
    bot.members.alias("wa:1", "1@lid")
    with Memory(home) as again:
        later = again.agent()
        later.record("g", "ferry after", author_id="1@lid", author_name="Ana")
        text = later.context("g", caller="1@lid")
        assert [id for _, id, _ in said(text)] == ["wa:1", "wa:1"]
        assert roster(text) == [("wa:1", "Ana", "admin")]
        assert parsed(text).find(".//caller").get("id") == "wa:1"
        assert later.members.note("wa:1") == "Seasick."
        assert len(later.search("ferry", author="wa:1")) == 2
        assert again.agent("other").members.resolve("1@lid") == "1@lid"


def test_aliases_follow_a_chain_but_never_join_two_people(bot, memory):
    bot.members.alias("a", "b")
    bot.members.alias("b", "c")
    assert bot.members.resolve("a") == "c"
    for who in (ANA, BEN):
        bot.record("g", "hi", **who)
        memory.people.link(who["author_id"], memory.people.add(who["author_name"]).ref)
    with pytest.raises(InvalidInput, match="two people"):
        bot.members.alias("wa:1", "wa:2")
    assert bot.members.resolve("wa:1") == "wa:1"


@pytest.mark.sqlite_only
def test_a_note_is_a_plain_file_that_is_cut_when_shown_and_really_deleted(bot, home):
    bot.record("g", "hi", **ANA)
    bot.members.write_note("wa:1", "Likes tea.")
    [path] = (home / "spaces" / "default" / "members").iterdir()
    assert (path.name, path.read_text()) == ("wa%3a1.md", "Likes tea.\n")
    path.write_bytes(b"Edited by hand \xff. " + b"More. " * 1000)
    note = parsed(bot.context("g", budget=9000)).find(".//note").text
    assert note.startswith("Edited by hand") and note.endswith("[…]") and len(note) < 1200
    assert [bot.members.delete_note("wa:1"), bot.members.delete_note("wa:1"), path.exists()] == [True, False, False]


def test_a_note_needs_a_member_of_this_space(bot, memory):
    bot.record("g", "hi", **ANA)
    for members, id in ((bot.members, "Ana"), (memory.agent("other").members, "wa:1")):
        with pytest.raises(NotFound, match="roster"):
            members.write_note(id, "Likes tea.")


def test_lines_added_at_once_are_all_kept(bot):
    bot.record("g", "hi", **ANA)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: bot.members.write_note("wa:1", str(n), append=True), range(12)))
    assert sorted(map(int, bot.members.note("wa:1").split())) == list(range(12))


@given(st.text(min_size=1), st.text(min_size=1))
@example("Ana", "ana")
@example("a:b", "a%3ab")
@example("../x", "con")
@example("x" * 300, "x" * 301)
def test_file_names_never_collide_or_leave_the_folder(one, other):
    assert (file_name(one).lower() == file_name(other).lower()) == (one == other)
    for name in (file_name(one), file_name(other)):
        assert PurePosixPath(name).name == PureWindowsPath(name).name == name
        assert len(name) < 140 and name.count(".") == 1 and name != "con.md"


def test_the_command_lists_members_and_keeps_notes(bot, quoth):
    assert "No bot" in quoth("members").out
    bot.record("g", "hi", author_id="1@lid", author_name="Ana\x1b[2J")
    quoth("members", "alias", "1@lid", "wa:1")
    quoth("members", "note", "wa:1", "Likes tea.")
    assert quoth.json("members", "note", "1@lid", "No milk.", "--append") == {
        "id": "wa:1",
        "note": "Likes tea.\nNo milk.",
    }
    [member] = quoth.json("members", "list", "g")["members"]
    assert (member["conversation"], member["id"], member["has_note"]) == ("g", "wa:1", True)
    assert "Ana\\x1b" in quoth("members").out
    quoth("members", "note", "wa:1", "text", "--delete", status=2)
    quoth("members", "list", "nowhere", status=2)
    assert quoth.json("members", "note", "wa:1", "--delete")["deleted"]
    assert "no note" in quoth("members", "note", "wa:1").out


def at(minute):
    return datetime(2025, 3, 1, 12, minute, tzinfo=UTC)


@pytest.mark.parametrize("left_at", [1, 2])
def test_a_join_that_is_delivered_again_brings_back_nobody(bot, left_at):
    bot.members.join("g", "wa:1", name="Ana", time=at(1))
    bot.members.leave("g", "wa:1", time=at(left_at))
    bot.retract(author_id="wa:1")
    member = bot.members.join("g", "wa:1", name="Ana", time=at(1))
    assert (member.left, member.name) == (True, None)
    assert not bot.members.join("g", "wa:1", time=at(3)).left


def test_a_late_leave_counts_from_when_it_happened(bot):
    bot.members.leave("g", "wa:1", time=at(1))
    bot.record("g", "back again", time=at(2), **ANA)
    assert not bot.members.leave("g", "wa:1", time=at(1)).left
    assert bot.members.leave("g", "wa:1", time=at(2)).left
    with pytest.raises(InvalidInput, match="must be a datetime"):
        bot.members.leave("g", "wa:1", time="noon")
