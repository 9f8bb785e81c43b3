import hashlib
import json
from base64 import b64encode
from datetime import datetime

import pytest
from support.chats import companions, forced, omitted, recognises, spoiled, write
from support.sources import PUBLIC, needs_public, read

from quoth.core.errors import NotAConversation, Unreadable
from quoth.sources.signal import SOURCE

SENT = "Sent: Tue, 5 Mar 2024 15:02:00 +0100"
FROM_INES = f"From: Ines (work) (+15555550117)\nType: incoming\n{SENT}\n"


def lines_of(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def read_sigtop(tmp_path):
    def run(*messages, encoding="utf-8", newline="\n"):
        text = "Conversation: Vet (A) (group)\n\n" + "\n".join(messages)
        return read(SOURCE, write(tmp_path / "saved.txt", text.replace("\n", newline), encoding))

    return run


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_sigtop_keeps_words_that_look_like_headers_or_quotes(read_sigtop, encoding, newline):
    words = "> typed\n\nFrom: the vet\nto you\n\nType: urgent\n| a"
    reading = read_sigtop(
        f"{FROM_INES}\n{words}\n", "Type: timer\nReceived: unknown\n", encoding=encoding, newline=newline
    )
    said, notice = reading.turns
    assert (reading.chats[0].title, said.author, said.author_id) == ("Vet (A)", "Ines (work)", "+15555550117")
    assert (said.text, said.time.isoformat()) == (words, "2024-03-05T15:02:00+01:00")
    assert (notice.kind, notice.author, notice.time) == ("system", None, None)


def test_sigtop_drops_the_copy_in_a_reply(read_sigtop):
    assert read_sigtop(f"{FROM_INES}\n> From: You\n> {SENT}\n>\n> Friday?\n\n> Yes\n").texts == ["> Yes"]


def test_sigtop_keeps_every_wording_of_an_edit(read_sigtop):
    later = "Sent: Tue, 5 Mar 2024 15:09:00 +0100"
    versions = [
        f"| Version: 3\n| {later}\n|\n| > From: You\n| > {SENT}\n| >\n| > When?\n|\n| Friday\n| \n| at ten\n",
        f"| Version: 2\n| {later}\n|\n| Thursday\n",
        f"| Version: 1\n| {SENT}\n|\n| Monday\n",
    ]
    [turn] = read_sigtop(f"{FROM_INES}Edited: 3 versions\n\n" + "|\n".join(versions)).turns
    assert (turn.text, turn.earlier, turn.time.minute) == ("Friday\n\nat ten", ("Monday", "Thursday"), 2)


def test_sigtop_names_a_bad_time(read_sigtop):
    reading = read_sigtop(FROM_INES.replace("5 Mar", "35 Mar") + "\nLost\n", f"{FROM_INES}\nKept\n")
    assert (reading.texts, [problem.line for problem in reading.problems]) == (["Kept"], [3])


def test_sigtops_short_form(tmp_path):
    text = (
        "2024-03-05 15:02 Ines: [sic] Note: two\nlines\n"
        "2024-03-05 15:03 You: [reply to Ines on 2024-03-05 15:02, edited, 2 attachments] Here\n"
        "1970-01-01 00:00 Unknown: [keychange message]\n"
    )
    reading = read(SOURCE, write(tmp_path / "Ines (+15555550117).txt", text))
    assert reading.chats[0].title == "Ines"
    assert [(turn.kind, turn.author, turn.text, turn.edited) for turn in reading.turns] == [
        ("message", "Ines", "[sic] Note: two\nlines", False),
        ("message", "Me", "Here", True),
        *[("attachment", "Me", "attachment", False)] * 2,
        ("system", None, "keychange", False),
    ]
    assert (reading.turns[0].time, reading.turns[-1].time) == (datetime(2024, 3, 5, 15, 2), None)


def test_sigtops_json_is_read_only_if_it_has_the_words(tmp_path):
    record = {"id": "a", "conversationId": "c", "type": "incoming", "sent_at": 1709647320000}
    path = write(tmp_path / "Ines (+15555550117).json", [record | {"body": "Friday"}])
    assert [(turn.author, turn.text) for turn in read(SOURCE, path).turns] == [("Ines", "Friday")]
    with pytest.raises(Unreadable, match="-f text"):
        read(SOURCE, write(path, [{"sendStateByConversationId": {}, "timestamp": 1709647320000}]))


def test_markdown_loses_the_exporters_marks_and_keeps_the_writers(tmp_path):
    photo = write(tmp_path / "Greta" / "media" / "a (1).jpg", "123")
    text = (
        "[2024-08-02 09:30:15] Greta: > typed [site](https://example.org)  \n"
        "(- Me: 👍, Al: 🎉 -)![a (1).jpg](./media/a%20(1).jpg)  (media not exported)  \n\n"
        "[2024-08-02 09:31:00] No-Sender:   \n(( 🐙 ))\n\n"
        "[2024-08-02 09:32:00] Me: Outgoing video call (unanswered)  \n\n"
        "[2024-08-02 09:33:00] Me: Missed call from you?  \n\n"
        "[2024-08-32 09:34:00] Me: Lost  \n"
    )
    reading = read(SOURCE, write(tmp_path / "Greta" / "chat.md", text))
    assert reading.texts == ["> typed [site](https://example.org)", "Missed call from you?"]
    assert [(turn.author, turn.meta.get("path")) for turn in reading.of_kind("attachment")] == [
        ("Greta", str(photo)),
        ("Greta", None),
        (None, None),
    ]
    assert (len(reading.of_kind("system")), omitted(reading), reading.problems[0].line) == (1, {"reactions": 2}, 11)
    with pytest.raises(NotAConversation, match="sent in a chat"):
        recognises(SOURCE, photo)


def test_a_chats_three_forms_are_read_once_and_alike(tmp_path):
    markdown = write(tmp_path / "chat.md", "[2024-08-02 09:30:15] Me: \n\n> Six?\n\nYes  \n")
    alone = read(SOURCE, markdown)
    record = {"date": "2024-08-02T09:30:15.25", "sender": "Me", "body": "Yes  ", "quote": "> Six?", "reactions": []}
    write(tmp_path / "data.json", lines_of(record))
    write(tmp_path / "index.html", "<html></html>")
    assert alone.texts == ["Yes"]
    for path in tmp_path.iterdir():
        assert read(SOURCE, path) == alone
        assert len(companions(SOURCE, path)) == 2


def test_the_flags_in_data_json_outrank_the_words(tmp_path):
    record = {"date": "2024-08-02T09:30:15", "sender": "Me", "body": "Incoming call", "quote": "", "reactions": []}
    records = record | {"call": False}, record | {"call": True}, record | {"deleted": True}
    reading = read(SOURCE, write(tmp_path / "renamed.json", lines_of(*records, *spoiled(record))))
    assert [turn.kind for turn in reading.turns[:2]] == ["message", "system"]
    assert omitted(reading)["deleted messages"] == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("saved.txt", "[2024-03-05 15:02:00] Ana: Hej\n[2024-03-05 15:03:00] Me: Hej hej\n"),
        ("saved.txt", "[2024-03-05, 3:02:00 PM] Ana: Hi  \n"),
        ("saved.txt", "[2024-03-05, 15:02:00] Trip: \u200eAna created this group  \n"),
        ("_chat.txt", "[2024-03-05 15:02:00] Ana: Hej  \n"),
        ("Trip (group).txt", "2024-03-05 15:02 - Ana: Hej\n2024-03-05 15:03 - You: [edited] Hej\n"),
        ("Trip (group).txt", "2024-03-05 03:02 p.m. - Ana: Hi\n"),
        ("app.log", "2024-03-05 15:02 ERROR: disk full\n"),
        ("app.log", "[2024-03-05 15:02:00] local.ERROR: disk full\n\n[2024-03-05 15:02:01] local.INFO: ok\n"),
        ("index.html", "<html></html>"),
    ],
)
def test_whatsapp_chats_and_logs_are_not_claimed(tmp_path, name, text):
    assert not recognises(SOURCE, write(tmp_path / name, text))


@pytest.mark.parametrize(
    ("name", "start"),
    [("signal-2024.backup", b""), ("sql/db.sqlite", b""), ("x", b"\0\0\0\x38\n\x36\n\x10" + b"i" * 16 + b"\x12 ")],
)
def test_encrypted_files_name_the_three_routes(tmp_path, name, start):
    path = write(tmp_path / name, "")
    path.write_bytes(start + bytes(range(256)) * 8)
    with pytest.raises(NotAConversation, match=r"encrypted.*Chats settings.*sigtop.*sigexport"):
        recognises(SOURCE, path)


def test_a_wrong_file_is_refused_when_forced(tmp_path):
    with pytest.raises(Unreadable, match="not a Signal export"):
        forced(SOURCE, write(tmp_path / "notes.txt", "Buy milk"))


def frames(noor="4", group="6"):
    contact = {"aci": "SECRETaci", "profileKey": "SECRET", "nickname": {"given": "Noor"}, "profileGivenName": "N"}
    return [
        {"version": "1", "backupTimeMs": "1", "mediaRootBackupKey": "SECRET"},
        {"account": {"profileKey": "SECRET"}},
        {"recipient": {"id": "1", "self": {}}},
        {"recipient": {"id": noor, "contact": contact}},
        {"recipient": {"id": group, "group": {"masterKey": "SECRET", "snapshot": {"title": {"title": "Street"}}}}},
        {"chat": {"id": "1", "recipientId": group}},
        {"chat": {"id": "2", "recipientId": noor}},
    ]


def item(body="Hello", sent="1000", author="4", chat="1", revisions=(), ranges=(), **content):
    message = {"text": {"body": body, "bodyRanges": list(ranges)}, **content}
    fields = {"chatId": chat, "authorId": author, "dateSent": sent, "standardMessage": message}
    return {"chatItem": fields | {"revisions": [each["chatItem"] for each in revisions]}}


@pytest.fixture
def read_frames(tmp_path):
    return lambda *records: read(SOURCE, write(tmp_path / "main.jsonl", lines_of(*records)))


def test_the_apps_export_is_sorted_into_chats_and_gives_away_no_key(read_frames):
    reading = read_frames(*frames(), item("One"), item("Direct", "2000", "1", "2"), item("Two", "3000"))
    assert [chat.title for chat in reading.chats] == ["Street", "Noor"]
    assert [(turn.author, turn.text) for turn in reading.turns] == [("Noor", "One"), ("Noor", "Two"), ("Me", "Direct")]
    assert "SECRET" not in repr(reading)


def test_ids_outlast_an_edit_and_the_renumbering_of_recipients(read_frames):
    before = read_frames(*frames(), item("Monday"))
    edit = item("Friday", "5000", "9", revisions=[item("Monday")])
    reply = item("Good", "6000", "1", quote={"authorId": "9", "targetSentTimestamp": "5000"})
    after = read_frames(*frames(noor="9", group="4"), edit, reply)
    [original], (edited, answer) = before.turns, after.turns
    assert before.chats[0].id == after.chats[0].id is not None
    assert (edited.id, edited.author_id, answer.reply_to) == (original.id, original.author_id, original.id)
    assert (edited.text, edited.earlier) == ("Friday", ("Monday",))


def test_mentions_count_utf16_units_from_an_omitted_zero(read_frames):
    ranges = [{"length": 1, "mentionAci": "SECRETaci"}, {"start": "5", "length": 1, "mentionAci": "SECRETaci"}]
    assert read_frames(*frames(), item("\ufffc 🎉 \ufffc!", ranges=ranges)).texts == ["@Noor 🎉 @Noor!"]


def test_a_long_message_is_completed_from_its_file_or_counted(tmp_path, read_frames):
    locator = {"plaintextHash": b64encode(b"hash").decode(), "localKey": b64encode(b"key").decode()}
    records = *frames(), item("It was", longText={"locatorInfo": locator})
    cut = read_frames(*records)
    assert (cut.texts, len(cut.omitted)) == (["It was"], 1)
    name = hashlib.sha256(b"hashkey").hexdigest()
    write(tmp_path / "files" / name[:2] / f"{name}.txt", "It was a long day")
    whole = read_frames(*records)
    assert (whole.texts, whole.omitted) == (["It was a long day"], [])


def test_no_odd_value_sinks_the_next_message(read_frames):
    pointer = {"fileName": "a", "locatorInfo": {"plaintextHash": "AA==", "localKey": "AA=="}}
    ranges = [{"start": 0, "mentionAci": "SECRETaci"}]
    rich = item("\ufffc", revisions=[item()], ranges=ranges, attachments=[{"pointer": pointer}], longText=pointer)
    odd = (each for frame in (*frames(), rich) for each in spoiled(frame))
    assert "Last" in read_frames(*frames(), *odd, item("Last")).texts


@needs_public
def test_the_public_sample_in_the_older_layout():
    reading = read(SOURCE, PUBLIC / "signal" / "signal-export-old.txt")
    assert ([text.count("\n") for text in reading.texts], reading.problems) == ([0, 1], [])


def test_what_is_unknown_is_counted_by_type(read_sigtop, tmp_path):
    reading = read_sigtop(
        f"{FROM_INES}\nHi\n", "Type: keychange\nReceived: unknown\n", "Type: hologram\nReceived: unknown\n"
    )
    assert omitted(reading) == {"details of notices of the unknown type hologram": 1}
    item = {"chatId": "1", "dateSent": "1709647320000", "incoming": {}, "hologramMessage": {}}
    frames = lines_of({"backupTimeMs": "1"}, {"calendar": {}}, {"chatItem": item})
    assert omitted(read(SOURCE, write(tmp_path / "main.jsonl", frames))) == {
        "records of the unknown type calendar": 1,
        "messages of the unknown type hologramMessage": 1,
    }
