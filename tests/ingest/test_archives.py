"""Newer exports, look-alike chats, edits, forks, the trash and rebuilds."""

from datetime import timedelta
from zipfile import ZipFile

import pytest
from support.exports import START, claude_code, lines, native, numbered, whatsapp


def titles(quoth):
    return sorted(each["title"] for each in quoth.json("conversations")["conversations"])


def test_two_groups_with_the_same_members_stay_two(quoth, tmp_path):
    to_both = (START + timedelta(hours=1), "Ana", "Happy new year to every one of you, and many more")
    for title, first in (("Crew", 0), ("Choir", 100)):
        own = [(time, who, f"{title}: {text}") for time, who, text in lines(4)]
        quoth("import", whatsapp(tmp_path, sorted([*own, to_both] if first else [to_both, *own]), title), "--unlinked")
    assert titles(quoth) == ["Choir", "Crew"]
    assert len(quoth.records()) == 10


def test_a_group_that_gains_a_member_and_a_name_stays_one(quoth, tmp_path):
    old = whatsapp(tmp_path / "1", lines(5))
    quoth("import", old, "--unlinked")
    summary = quoth.json("import", whatsapp(tmp_path / "2", lines(5) + lines(2, 5, ["Cy"]), "New Crew"), "--unlinked")
    assert (summary["outcome"], summary["added"], summary["known"]) == ("addition", 2, 5)
    quoth("import", old, "--tool-output")
    assert titles(quoth) == ["New Crew"]


@pytest.mark.parametrize(("flags", "conversations"), [(["--into", "Crew"], 1), (["--new", "--unlinked"], 2)])
def test_a_lookalike_that_shares_no_message_asks(quoth, tmp_path, flags, conversations):
    quoth("import", whatsapp(tmp_path / "1", lines(4, 50)), "--unlinked")
    older = whatsapp(tmp_path / "2", lines(4))
    error = quoth("import", older, "--unlinked", status=2).err
    assert "--into c" in error and "--new" in error and "--rebuild" not in error
    assert len(quoth.records()) == 4
    assert quoth.json("import", older, *flags)["added"] == 4
    assert len(titles(quoth)) == conversations
    assert conversations == 2 or quoth.texts() == [text for _, _, text in lines(4) + lines(4, 50)]


def test_an_export_that_lost_old_messages_deletes_nothing(quoth, tmp_path):
    quoth("import", whatsapp(tmp_path / "1", lines(8)), "--unlinked")
    quoth("import", whatsapp(tmp_path / "2", [*lines(2, 3), *lines(3, 7)]))
    assert quoth.texts() == [text for _, _, text in lines(10)]


@pytest.mark.parametrize("change", ["zone", "order", "phone moved"])
def test_other_clocks_are_noticed_not_doubled(quoth, tmp_path, change):
    talk = [(time.replace(day=4), who, text) for time, who, text in lines(5)]
    path = whatsapp(tmp_path, talk)
    quoth("import", path, "--unlinked", "--date-order", "dmy")
    before = quoth.records()
    if change == "phone moved":
        whatsapp(tmp_path, [(time + timedelta(hours=5, minutes=30), who, text) for time, who, text in talk])
    flags = ["--date-order", "mdy" if change == "order" else "dmy", *["--timezone", "Asia/Tokyo"] * (change == "zone")]
    result = quoth("import", path, *flags)
    assert "5 stored messages read as other times" in result.err and "--rebuild" in result.err
    assert quoth.records() == before


def test_a_daily_repeat_is_not_taken_for_another_time_zone(quoth, tmp_path):
    day = [(START + timedelta(minutes=n), "Ana", text) for n, text in enumerate(["good morning", "standup", "bye"])]
    quoth("import", whatsapp(tmp_path / "1", [*lines(1), *day]), "--unlinked")
    next_day = [(time + timedelta(days=1), who, text) for time, who, text in day]
    assert quoth.json("import", whatsapp(tmp_path / "2", next_day), "--into", "Crew")["added"] == 3


def test_wall_clocks_take_the_zone_and_keep_its_offset(quoth, tmp_path):
    summary = quoth.json("import", whatsapp(tmp_path, lines(1)), "--unlinked", "--timezone", "Asia/Kolkata")
    [record] = quoth.records()
    assert (summary["timezone"], record["time"], record["offset"]) == ("Asia/Kolkata", "2024-03-15T03:30:00Z", "+05:30")


@pytest.mark.parametrize("newest_first", [False, True])
def test_an_edit_without_ids_keeps_both_wordings_under_one_ref(quoth, tmp_path, newest_first):
    talk = lines(4)
    edited = [*talk[:3], (*talk[3][:2], "at ten, I mean <This message was edited>")]
    paths = [whatsapp(tmp_path / "1", talk), whatsapp(tmp_path / "2", edited)][:: -1 if newest_first else 1]
    quoth("import", paths[0], "--unlinked")
    ref = quoth.records()[-1]["ref"]
    assert quoth.json("import", paths[1])["edited"] == 1
    last = quoth.records()[-1]
    assert (last["ref"], last["text"], last["earlier"]) == (ref, "at ten, I mean", [talk[3][2]])
    assert talk[3][2] in quoth("read", ref).out


def test_edits_with_ids_keep_the_newest_whatever_the_order(quoth, tmp_path):
    versions = {"one": None, "two": "2024-01-02T00:00:00Z", "three": "2024-01-03T00:00:00Z"}
    for text in ("two", "three", "one", "two"):
        path = native(tmp_path / "a.jsonl", {"id": "1", "text": text, "edited": versions[text]})
        quoth("import", path, "--project", text)
    [record] = quoth.records()
    assert (record["text"], sorted(record["earlier"])) == ("three", ["one", "two"])
    assert [hit["text"] for hit in quoth.json("search", "three")["hits"]] == ["three"]


def test_an_export_with_media_meets_the_one_without(quoth, tmp_path):
    for number, body in enumerate(["<Media omitted>", "IMG-20240315-WA0001.jpg (file attached)"]):
        quoth(
            "import",
            whatsapp(tmp_path / str(number), [*lines(3), (START + timedelta(hours=1), "Ana", body)]),
            "--unlinked",
        )
    assert [record["kind"] for record in quoth.records()].count("attachment") == 1


def test_a_fork_stores_its_copied_history_once_and_points_at_the_parent(quoth, tmp_path):
    history = [("u1", "plan the rota"), ("u2", "here is a plan")]
    quoth("import", claude_code(tmp_path / "a.jsonl", "parent", history))
    summary = quoth.json("import", claude_code(tmp_path / "b.jsonl", "fork", [*history, ("u3", "try another way")]))
    assert (summary["added"], summary["known"]) == (1, 2)
    listed = {each["source_id"]: each for each in quoth.json("conversations")["conversations"]}
    assert (listed["fork"]["parent"], listed["parent"]["parent"]) == (listed["parent"]["ref"], None)


def test_the_trash_hides_everywhere_until_restored_or_imported_again(quoth, tmp_path):
    path = whatsapp(tmp_path, lines(3))
    quoth("import", path, "--unlinked")
    records = quoth.records()
    quoth("trash", "Crew")
    assert (
        quoth.records()
        == quoth.json("search", "line")["hits"]
        == quoth.json("sessions")["sessions"]
        == titles(quoth)
        == []
    )
    assert quoth.json("people", "handles")["handles"] == []
    assert "trash" in quoth("read", records[0]["ref"], status=2).err
    assert "Crew" in quoth("conversations", "--trashed").out
    quoth("restore", "Crew")
    assert quoth.records() == records
    quoth("trash", "Crew")
    assert "Restored   Crew" in quoth("import", path).out
    assert quoth.records() == records
    assert len(quoth.json("search", "number 1")["hits"]) >= 1


def test_a_rebuild_needs_confirming_and_keeps_refs(quoth, tmp_path):
    path = whatsapp(tmp_path, lines(6))
    quoth("import", path, "--unlinked")
    quoth("import", whatsapp(tmp_path / "later", lines(5, 3)))
    before = quoth.records()
    flags = ["--rebuild", "--timezone", "Europe/Berlin", "--block", "Ben"]
    assert "replaces 6 stored records, and will drop 3" in quoth("import", path, *flags, status=2).err
    assert quoth.records() == before
    assert quoth.json("import", path, *flags, "--yes")["dropped"] == 3
    after = quoth.records()
    assert [record["ref"] for record in after] == [before[n]["ref"] for n in (0, 2, 4, 6, 7)]
    assert (after[0]["time"], after[3]["time"]) == ("2024-03-15T08:00:00Z", before[6]["time"])
    assert quoth.json("search", '"number 1 of"')["hits"] == []
    assert quoth.json("status")["messages"] == 5


def test_a_rebuild_cuts_sessions_by_the_new_times(quoth, tmp_path):
    path = native(tmp_path / "a.jsonl", *numbered(range(4)))
    quoth("import", path)
    [session] = quoth.json("sessions")["sessions"]
    quoth("import", native(path, *numbered(range(4), timedelta(days=1))), "--rebuild", "--yes")
    sessions = quoth.json("sessions")["sessions"]
    assert ([each["messages"] for each in sessions], sessions[-1]["ref"]) == ([1, 1, 1, 1], session["ref"])


def test_a_rebuild_that_fails_changes_nothing(memory, quoth, tmp_path, monkeypatch):
    from quoth.ingest import export_writer

    path = native(tmp_path / "a.jsonl", *numbered(range(6)))
    quoth("import", path)
    before = quoth.records()

    def full_disk(self):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(export_writer, "BATCH_TURNS", 2)
    monkeypatch.setattr(export_writer.ExportWriter, "_finish", full_disk)
    changed = native(path, *numbered(range(9), text="other"))
    assert "Nothing was changed" in quoth("import", changed, "--rebuild", "--yes", status=2).err
    assert quoth.records() == before


def test_a_rebuild_from_a_later_shorter_export_keeps_what_that_lacks(quoth, tmp_path):
    quoth("import", whatsapp(tmp_path, lines(8)), "--unlinked")
    before = quoth.records()
    edited = (*lines(1, 7)[0][:2], "at ten, I mean <This message was edited>")
    shorter = whatsapp(tmp_path, [*lines(3, 2), *lines(1, 6), edited, *lines(2, 8)])
    result = quoth("import", shorter, "--rebuild", "--yes")
    assert "replaces 5 stored records, and will drop 0" in result.err
    after = quoth.records()
    assert (after[:7], len(after)) == (before[:7], 10)
    assert (after[7]["ref"], after[7]["earlier"]) == (before[7]["ref"], [before[7]["text"]])


def zipped(path, *files):
    with ZipFile(path, "w") as archive:
        for file in files:
            archive.write(file, file.name)
    return path


@pytest.mark.parametrize("named", ["folder", "longer folder", "zip of two", "file of two", "own zip", "own file"])
def test_only_its_own_file_takes_a_conversation_out_of_the_trash(quoth, tmp_path, named):
    folder = tmp_path / "chats"
    own, other = (
        native(folder / "a.jsonl", *numbered(range(3))),
        native(folder / "b.jsonl", {"conversation": "b", "text": "hi"}),
    )
    both = tmp_path / "both.jsonl"
    both.write_text(own.read_text() + other.read_text())
    paths = {"zip of two": zipped(tmp_path / "2.zip", own, other), "own zip": zipped(tmp_path / "1.zip", own)}
    path = (paths | {"file of two": both, "own file": own}).get(named, folder)
    quoth("import", path)
    quoth("trash", "chat")
    if named == "longer folder":
        native(own, *numbered(range(5)))
    restores = named.startswith("own")
    for flags in (["--dry-run"], []):
        summary = quoth.json("import", path, *flags)
        assert len(summary["restored"]) == restores
    assert ("message 0" in quoth.texts()) == restores
    if named == "longer folder":
        assert "2 new messages" in summary["warnings"][0]
        quoth("restore", "chat")
        assert "message 4" in quoth.texts()
