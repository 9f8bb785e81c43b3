import json

import pytest
from support.sources import PUBLIC, needs_public, read

from quoth.core.errors import NotAConversation, Unreadable
from quoth.core.turns import Omitted
from quoth.sources.base import ReadOptions
from quoth.sources.files import DiskFile
from quoth.sources.meta import SOURCE


def said(ms, content=None, **more):
    return {"sender_name": "Ana Ruiz", "timestamp_ms": ms} | ({"content": content} if content else {}) | more


def thread(folder, *messages, name="message_1.json", path="inbox/ana_12345678901"):
    folder.mkdir(exist_ok=True)
    document = {"participants": [{"name": "Ana Ruiz"}], "messages": messages, "title": "Trip", "thread_path": path}
    (folder / name).write_text(json.dumps(document, indent=1))
    return folder / name


def test_parts_merge_oldest_first_whichever_is_met_first(tmp_path):
    first = thread(tmp_path, said(9, "e"), said(5, "d"), said(5, "c"))
    thread(tmp_path, said(5, "b"), name="message_2.json")
    last = thread(tmp_path, said(1, "a"), name="message_10.json")
    reading = read(SOURCE, last)
    assert reading.texts == list("abcde")
    assert len({turn.id for turn in reading.turns}) == 5
    assert reading == read(SOURCE, first)
    assert {file.name for file in SOURCE.companions(DiskFile(first))} == {"message_2.json", "message_10.json"}


def test_parts_of_different_threads_stay_apart(tmp_path):
    thread(tmp_path, said(1, "a"), name="message_2.json", path="inbox/owen_2")
    assert [chat.id for chat in read(SOURCE, thread(tmp_path, said(2, "b"))).chats] == ["12345678901", "owen_2"]


def test_ids_outlast_archiving_renaming_and_editing(tmp_path):
    old = read(SOURCE, thread(tmp_path / "old", said(1, "teh ferry")))
    new = read(SOURCE, thread(tmp_path / "new", said(1, "the ferry"), path="archived_threads/anar_12345678901"))
    assert (old.chats[0].id, old.turns[0].id) == (new.chats[0].id, new.turns[0].id)


@pytest.mark.parametrize(("stored", "text"), [("VoilÃ\xa0", "Voilà"), ("café", "café"), ("日本", "日本")])
def test_mojibake_is_repaired_and_correct_text_is_kept(tmp_path, stored, text):
    (turn,) = read(SOURCE, thread(tmp_path, said(1, stored, sender_name=stored))).turns
    assert (turn.text, turn.author) == (text, text)


@pytest.mark.parametrize(
    ("content", "kinds"),
    [
        ("Liked a message", []),
        ("Reacted 😂 to your message ", []),
        ("Ana reacted 😂 to your message ", []),
        ("Ana sent an attachment.", ["attachment"]),
        ("You sent an attachment.", ["attachment"]),
        ("Ana Ruiz left the group.", ["system"]),
        ("Ana named the group Porto.", ["system"]),
        ('You voted for "Friday" in the poll.', ["system"]),
        ("I liked a message of yours", ["message"]),
        ("Reacted badly to your message", ["message"]),
        ("Owen left the group.", ["message"]),
        ("The bank sent an attachment.", ["message"]),
    ],
)
def test_only_whole_generated_sentences_are_not_speech(tmp_path, content, kinds):
    assert [turn.kind for turn in read(SOURCE, thread(tmp_path, said(1, content))).turns] == kinds


def test_media_follow_their_caption_and_are_found(tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos" / "1.jpg").write_bytes(b"123")
    entry = said(
        1, "Look", photos=[{"uri": "messages/inbox/a/photos/1.jpg"}], share={"link": "https://a.example/p?k=1"}
    )
    caption, photo, share = read(SOURCE, thread(tmp_path, entry)).turns
    assert (caption.text, photo.meta["size"], share.text) == ("Look", 3, "https://a.example/p")
    assert len({caption.id, photo.id, share.id}) == 3


def test_encrypted_chats_run_oldest_first(tmp_path):
    messages = [{"senderName": "Ana", "text": text, "timestamp": 7, "isUnsent": text == "c"} for text in "abc"]
    (tmp_path / "Ana_1.json").write_text(
        json.dumps({"participants": ["Ana"], "threadName": "Ana", "messages": messages})
    )
    reading = read(SOURCE, tmp_path / "Ana_1.json")
    assert (reading.texts, reading.omitted) == (["a", "b"], [Omitted("unsent messages")])


def test_a_bad_entry_costs_one_entry(tmp_path):
    reading = read(SOURCE, thread(tmp_path, said(1e99, "x"), 7, said(2, ["x"]), said(1, "kept")))
    assert (reading.texts, len(reading.problems)) == (["kept"], 3)


def test_a_cut_off_thread_keeps_its_messages_and_its_id(tmp_path):
    path = thread(tmp_path / "ana_12345678901", said(2, "kept"), said(1, "lost"))
    path.write_text(path.read_text().partition("lost")[0])
    reading = read(SOURCE, path)
    assert (reading.texts, reading.chats[0].id) == (["kept"], "12345678901")
    assert "cut off" in reading.problems[0].reason


def test_other_files_are_not_taken(tmp_path):
    (tmp_path / "message_1.html").write_text("<html>")
    with pytest.raises(NotAConversation, match="JSON"):
        SOURCE.recognise(DiskFile(tmp_path / "message_1.html"))
    (tmp_path / "other.json").write_text('{"messages": [{"role": "user", "content": "hi"}]}')
    assert not SOURCE.recognise(DiskFile(tmp_path / "other.json"))
    with pytest.raises(Unreadable, match="not a Messenger"):
        list(SOURCE.read(DiskFile(tmp_path / "other.json"), ReadOptions()))


@needs_public
def test_public_samples_read_without_problems():
    readings = [read(SOURCE, path) for path in (PUBLIC / "meta").rglob("*.json")]
    assert readings and all(reading.turns and not reading.problems for reading in readings)


def test_times_in_seconds_and_keys_in_another_order(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"magic_words": [], "messages": [said(1707588000, "a")]}))
    assert read(SOURCE, tmp_path / "a.json").turns[0].time.year == 2024


def test_content_of_an_unknown_kind_is_counted_by_its_field(tmp_path):
    reading = read(SOURCE, thread(tmp_path, said(1, "hi"), said(2, hologram={"uri": "a"}), said(3, type="Plan")))
    assert {each.reason for each in reading.omitted} == {
        "messages of the unknown type hologram",
        "messages of the unknown type Plan",
    }
