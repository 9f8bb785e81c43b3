"""Importing a full export: the trash, rosters and aliases."""

import json
import shutil

import pytest
from support.exports import native

from quoth import Memory


@pytest.fixture
def bot(memory):
    bot = memory.agent("club")
    bot.record("group", "I booked it", role="human", author_id="ana@lid", author_name="Ana")
    bot.record("group", "Count me in", role="human", author_id="wa:2", author_name="Ben")
    bot.record("group", "Me too", role="human", author_name="Guest")
    bot.record("group", "Noted", role="assistant", author_id="bot", author_name="Bot")
    bot.members.alias("ana@lid", "wa:1")
    bot.members.join("group", "wa:1", role="admin")
    bot.members.join("group", "wa:3", name="Cleo", role="treasurer")
    bot.members.alias("cleo@lid", "wa:3")
    bot.members.leave("group", "wa:2")
    bot.members.join("quiet", "wa:4", name="Dev")
    return bot


def rosters(home, space="club"):
    with Memory(home) as memory:
        members = memory.agent(space).members
        return {chat: members.list(chat, left=True) for chat in members.chats()}


def roles(home):
    return {member.name: member.role for member in rosters(home)["group"]}


def resolved(home, space="club"):
    with Memory(home) as memory:
        return [memory.agent(space).members.resolve(id) for id in ("ana@lid", "cleo@lid")]


def exported(quoth, folder):
    quoth("export", "--to", folder)
    return folder


@pytest.mark.parametrize("form", ["folder", "zip", "file", "copied file", "format 11"])
def test_the_trash_stays_hidden(filled, quoth, tmp_path, elsewhere, form):
    path = exported(quoth, tmp_path / "out")
    trash = path / "spaces/default/trash.jsonl"
    if form == "zip":
        path = shutil.make_archive(tmp_path / "out", "zip", path)
    elif form == "file":
        path = trash
    elif form == "copied file":
        path = shutil.copy(trash, tmp_path / "copy.jsonl")
    elif form == "format 11":
        trash.write_text(trash.read_text().replace(', "trashed": true', ""))
        assert "trashed" not in trash.read_text()
    whole = quoth.texts()
    other = elsewhere()
    for project in ("first", "again"):
        assert other.json("import", path, "--unlinked", "--project", project)["restored"] == []
        assert sorted(other.texts()) == (sorted(whole) if "file" not in form else [])
        assert other.json("search", "binned")["hits"] == []
    other("restore", "old")
    other("import", path, "--unlinked", "--project", "once more")
    assert [hit["text"] for hit in other.json("search", "binned")["hits"]] == ["binned"]
    other("check")


def test_words_from_the_trash_do_not_surface_in_an_earlier_copy(quoth, tmp_path, elsewhere):
    quoth("import", native(tmp_path / "a.jsonl", "one"), "--unlinked")
    earlier = exported(quoth, tmp_path / "earlier")
    quoth("import", native(tmp_path / "a.jsonl", "one", "two"), "--unlinked")
    [ref] = {record["conversation_ref"] for record in quoth.records()}
    quoth("trash", ref)
    later = exported(quoth, tmp_path / "later")
    other = elsewhere()
    other("import", earlier, "--unlinked")
    assert "in the trash" in other("import", later, "--unlinked").err
    assert other.texts() == []
    other("restore", ref)
    assert other.texts() == ["one", "two"]


@pytest.mark.parametrize("space", ["club", "moved"])
def test_rosters_and_aliases_arrive_whole(bot, quoth, home, tmp_path, elsewhere, space):
    before, out = rosters(home), exported(quoth, tmp_path / "out")
    assert roles(home) == {"Ana": "admin", "Ben": None, "Cleo": "treasurer", "Guest": None}
    other = elsewhere()
    flags = ("--unlinked", *(("--space", space) if space != "club" else ()))
    other("import", out, *flags, "--dry-run")
    assert rosters(other.home, space) == {}
    for _ in range(2):
        assert other.json("import", out, *flags)["warnings"] == []
        assert rosters(other.home, space) == before
        assert resolved(other.home, space) == ["wa:1", "wa:3"]
    other("check")


def test_the_roster_of_a_trashed_chat_is_hidden_with_it(bot, quoth, home, tmp_path, elsewhere):
    before = rosters(home)
    quoth("trash", "group", "--space", "club")
    out, other = exported(quoth, tmp_path / "out"), elsewhere()
    for path in (out / "spaces/club/rosters.jsonl", out):
        other("import", path, "--unlinked")
        assert list(rosters(other.home)) == ["quiet"] and other.texts() == []
    other("restore", "group", "--space", "club")
    assert rosters(other.home) == before


@pytest.mark.parametrize("order", [1, -1])
def test_the_later_role_holds(bot, quoth, home, tmp_path, elsewhere, order):
    earlier = exported(quoth, tmp_path / "earlier")
    bot.members.join("group", "wa:1", name="Ana Ruiz", role="")
    bot.record("group", "Back again", role="human", author_id="wa:2", author_name="Ben")
    later, expected, other = exported(quoth, tmp_path / "later"), rosters(home), elsewhere()
    for path in [earlier, later][::order]:
        other("import", path, "--unlinked")
    assert rosters(other.home) == expected and roles(other.home)["Ana Ruiz"] is None


@pytest.mark.parametrize(("who", "name", "alias"), [("wa:1", "Ana", "ana@lid"), ("wa:3", "Cleo", "cleo@lid")])
def test_an_earlier_export_brings_no_forgotten_member_back(bot, quoth, home, tmp_path, who, name, alias):
    out = exported(quoth, tmp_path / "out")
    quoth("forget", "--person", who, "--space", "club", "--yes")
    left = rosters(home)
    assert "may have forgotten them" in quoth("import", out, "--unlinked").err
    assert rosters(home) == left and name not in roles(home) and alias in resolved(home)
    quoth("import", out, "--unlinked", "--include-forgotten")
    assert roles(home)[name] and resolved(home) == ["wa:1", "wa:3"]


def test_what_an_export_had_forgotten_costs_no_other_member(bot, quoth, home, tmp_path, elsewhere):
    earlier = exported(quoth, tmp_path / "earlier")
    quoth("forget", "--person", "wa:1", "--space", "club", "--yes")
    later, expected, other = exported(quoth, tmp_path / "later"), rosters(home), elsewhere()
    other("import", later / "spaces/club/messages.jsonl", "--unlinked")
    for path in (later, earlier):
        other("import", path, "--unlinked")
        assert rosters(other.home) == expected and resolved(other.home) == ["ana@lid", "wa:3"]


def test_a_file_does_not_join_two_members(bot, quoth, home, tmp_path):
    path = tmp_path / "aliases.jsonl"
    path.write_text(json.dumps({"space": "club", "alias": "wa:2", "id": "wa:1"}))
    assert "a member of its own" in quoth("import", path).err
    assert bot.members.resolve("wa:2") == "wa:2"


@pytest.mark.parametrize("damage", [{"state": "boss"}, {"space": "../x"}, {"state_at": "noon"}, {"role": ["admin"]}])
def test_a_bad_roster_line_costs_only_itself(bot, quoth, tmp_path, elsewhere, damage):
    path = exported(quoth, tmp_path / "out") / "spaces/club/rosters.jsonl"
    path.write_text(json.dumps(json.loads(path.read_text().splitlines()[0]) | damage) + "\n" + path.read_text())
    other = elsewhere()
    assert [problem["line"] for problem in other.json("import", path, status=1)["problems"]] == [1]
    assert roles(other.home)["Cleo"] == "treasurer"
