"""Member notes behave alike as files and as rows of a shared record."""

import pytest

from quoth import InvalidInput, Memory
from quoth.chats.members import note_version

IDS = ["wa:1", "Ünï/..", "x" * 200, "con", "nul\0"]


def test_notes_are_listed_read_and_deleted_by_id(memory):
    notes = memory._store.member_notes("default")
    assert (notes.ids(), notes.read("wa:1"), notes.strays()) == ([], None, [])
    for id in IDS:
        memory.agent().record("g", "hi", author_id=id)
        notes.write(id, f"About {id}.\nA second line.")
    assert (notes.ids(), notes.strays()) == (sorted(IDS), [])
    assert [notes.read(id) for id in IDS] == [f"About {id}.\nA second line." for id in IDS]
    assert memory._store.member_notes("other").ids() == []
    assert [notes.delete("con"), notes.delete("con")] == [True, False]
    assert notes.among(["con", "wa:2", "wa:1"]) == ["wa:1"]


@pytest.mark.sqlite_only
def test_a_file_that_is_nobodys_note_is_a_stray(memory):
    notes = memory._store.member_notes("default")
    notes.write("wa:1", "Likes tea.")
    copy = notes.path("wa:1").with_suffix(".md~")
    copy.write_text("Likes tea.")
    assert (notes.ids(), notes.strays()) == (["wa:1"], [copy])


@pytest.mark.postgres_only
def test_every_worker_has_the_same_note_and_versions(quoth, tmp_path):
    with Memory(tmp_path / "other") as other:
        bot = other.agent()
        bot.record("g", "hi", author_id="wa:1", author_name="Ana")
        read = note_version(bot.members.write_note("wa:1", "Likes tea \0\ud800."))
        assert quoth.json("members", "note", "wa:1")["note"] == "Likes tea \0\ud800."
        quoth("members", "note", "wa:1", "Likes coffee.")
        with pytest.raises(InvalidInput, match="has changed"):
            bot.members.write_note("wa:1", "Stale.", version=read)
        assert "Likes coffee." in bot.context("g")
        assert quoth.json("members", "note", "wa:1", "--delete")["deleted"]
        assert bot.members.note("wa:1") is None
    assert not list(tmp_path.rglob("members"))
