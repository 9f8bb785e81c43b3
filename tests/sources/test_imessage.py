import plistlib
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from support.chats import companions, forced, omitted, recognises, write
from support.sources import CASES, PUBLIC, needs_public, read

from quoth.core.errors import Unreadable
from quoth.sources.imessage import SOURCE

DATE = 731_340_120
WHEN = "Mar 05, 2024  2:02:00 PM"
LATER = "Mar 05, 2024  2:10:00 PM"


def archive(text):
    raw = text.encode()
    mark, width = (b"", 1) if len(raw) < 0x80 else (b"\x81", 2) if len(raw) < 0x8000 else (b"\x82", 4)
    return (
        b"\x04\x0bstreamtyped\x84\x08NSString\x01\x94\x84\x01+"
        + mark
        + len(raw).to_bytes(width, "little")
        + raw
        + b"\x86"
    )


class Messages:
    """The sample database, emptied of its messages."""

    def __init__(self, path):
        self.path = shutil.copyfile(CASES / "imessage-chatdb-clean" / "input" / "chat.db", path)
        self.sql = sqlite3.connect(path, isolation_level=None)
        self.sql.executescript("PRAGMA synchronous = OFF; DELETE FROM message; DELETE FROM chat_message_join")
        self.count = 0

    def insert(self, table, **row):
        marks = ", ".join("?" * len(row))
        return self.sql.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", [*row.values()]).lastrowid

    def add(self, text=None, chats=(1,), **columns):
        self.count += 1
        row = {"guid": f"g{self.count}", "text": text, "handle_id": 1, "date": DATE * 10**9} | columns
        number = self.insert("message", **row)
        for chat in chats:
            self.insert("chat_message_join", chat_id=chat, message_id=number)
        return number

    def read(self):
        return read(SOURCE, self.path)


@pytest.fixture
def messages(tmp_path):
    messages = Messages(tmp_path / "renamed.bin")
    with closing(messages.sql):
        yield messages


@pytest.fixture
def read_text(tmp_path):
    return lambda *blocks: read(SOURCE, write(tmp_path / "Hallway.txt", "\n\n".join(blocks) + "\n\n"))


@pytest.mark.parametrize("text", ["+" * 0x2B, "é" * 63 + "x", "é" * 64, "🚚" * 20_000, "NSDictionary"], ids=len)
def test_archived_words_of_any_length_are_whole(messages, text):
    messages.add(attributedBody=archive(text))
    assert messages.read().texts == [text]


def test_a_damaged_archive_costs_one_message(messages):
    number = messages.add(attributedBody=archive("Cut short")[:-4])
    messages.add("Kept")
    reading = messages.read()
    assert reading.texts == ["Kept"]
    assert f"message {number} " in reading.problems[0].reason


def test_seconds_and_nanoseconds_are_ordered_together(messages):
    messages.add("Second", date=DATE + 60)
    messages.add("First")
    assert [(turn.text, turn.time) for turn in messages.read().turns] == [
        ("First", datetime(2024, 3, 5, 14, 2, tzinfo=UTC)),
        ("Second", datetime(2024, 3, 5, 14, 3, tzinfo=UTC)),
    ]


def test_sms_and_imessage_are_one_chat_and_unfiled_messages_stay_apart(messages):
    sms = messages.insert("chat", guid="SMS;-;+15555550123", chat_identifier="+15555550123")
    messages.add("In both", chats=(1, sms))
    messages.add("By SMS", chats=(sms,))
    messages.add("In none", chats=())
    reading = messages.read()
    assert [chat.id for chat in reading.chats] == ["unfiled;+15555550123", "+15555550123"]
    assert reading.texts == ["In none", "In both", "By SMS"]


def test_files_follow_their_caption(messages):
    number = messages.add("\ufffc\ufffcThe hall ")
    for name in ("a.jpeg", "b.heic"):
        file = messages.insert("attachment", guid=name, filename=f"~/Library/Messages/{name}", total_bytes=5)
        messages.insert("message_attachment_join", message_id=number, attachment_id=file)
    messages.add("\ufffd")
    assert [(turn.kind, turn.text) for turn in messages.read().turns] == [
        ("message", "The hall"),
        ("attachment", "a.jpeg"),
        ("attachment", "b.heic"),
        ("attachment", "app"),
    ]


def test_an_edited_reply_keeps_its_history_and_its_thread(messages):
    history = {"ec": {"0": [{"t": archive("Monday")}, {"t": archive("Friday")}]}}
    summary = plistlib.dumps(history, fmt=plistlib.FMT_BINARY)
    messages.add("Friday", date_edited=DATE + 60, message_summary_info=summary, thread_originator_guid="g0")
    messages.add("Plain", date_edited=DATE, message_summary_info=b"bplist00 damaged", reply_to_guid="g1")
    reply, plain = messages.read().turns
    assert (reply.earlier, reply.edited.minute, reply.thread) == (("Monday",), 3, "g0")
    assert (plain.earlier, plain.reply_to) == ((), None)


def test_tapbacks_and_unsent_and_deleted_messages_are_counted(messages):
    for kind in (1000, 2000, 2006, 3005):
        messages.add("Loved “Yes”", associated_message_type=kind)
    messages.add(date_edited=DATE)
    messages.sql.execute("CREATE TABLE chat_recoverable_message_join (message_id)")
    messages.insert("chat_recoverable_message_join", message_id=messages.add("Binned", chats=()))
    reading = messages.read()
    assert (reading.turns, omitted(reading)) == ([], {"reactions": 4, "unsent messages": 1, "deleted messages": 1})


def test_rows_in_the_log_are_read_and_nothing_is_touched(messages, tmp_path):
    messages.sql.execute("PRAGMA journal_mode = WAL")
    messages.add("Only in the log")
    before = {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in tmp_path.iterdir()}
    assert messages.read().texts == ["Only in the log"]
    assert {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in tmp_path.iterdir()} == before
    assert companions(SOURCE, messages.path) == ["renamed.bin-shm", "renamed.bin-wal"]


def test_no_odd_value_sinks_the_next_message(messages):
    columns = [row[1] for row in messages.sql.execute("PRAGMA table_info(message)")][2:]
    for column in columns:
        for value in (None, -(2**63), 1e308, float("inf"), "x", b"\xff"):
            messages.add(**{"text": "Odd", "date_edited": 1} | {column: value})
    messages.add("Last")
    assert "Last" in messages.read().texts


def test_the_barest_schema_is_read_and_another_programs_is_not(tmp_path):
    path = tmp_path / "sms.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as sql:
        sql.executescript("CREATE TABLE message (text, is_from_me); INSERT INTO message VALUES ('Hi', 1)")
        assert not recognises(SOURCE, path)
        with pytest.raises(Unreadable, match="`message` table"):
            forced(SOURCE, path)
        sql.execute("ALTER TABLE message ADD handle_id")
    assert [(turn.author, turn.text, turn.time) for turn in read(SOURCE, path).turns] == [("Me", "Hi", None)]


def test_a_cut_off_database_is_refused(messages, tmp_path):
    cut = tmp_path / "chat.db"
    cut.write_bytes(messages.path.read_bytes()[:-3000])
    with pytest.raises(Unreadable, match="cannot be read"):
        read(SOURCE, cut)


def test_a_reply_printed_inside_its_parent_is_not_the_parents_words(read_text):
    reading = read_text(
        f"{WHEN}\n+15555550123\nattachments/3/41.jpeg\n    {LATER}\n    Me\n    Nice\ncolour\n\nIs it dry?\n\nThe hall",
        f"{LATER}\nMe\nNice\ncolour\n\nIs it dry?\nThis message responded to an earlier message.",
    )
    assert [(turn.author, turn.text) for turn in reading.messages] == [
        ("+15555550123", "The hall"),
        ("Me", "Nice\ncolour\n\nIs it dry?"),
    ]


def test_the_text_keeps_the_last_wording_and_the_earlier_ones(read_text):
    [turn] = read_text(f"{WHEN}\nMe\n{WHEN} Monday\nEdited 1 minute, 2 seconds later: Friday\nat ten").turns
    assert (turn.text, turn.earlier, turn.time) == ("Friday\nat ten", ("Monday",), datetime(2024, 3, 5, 14, 2))


def test_the_exporters_lines_are_told_from_typed_ones(read_text):
    typed = f"Reactions:\nmixed\n{LATER}\n\nsee attachments/3/a.png\nLoved by all"
    reading = read_text(
        f"{WHEN}\nMe\n{typed}\nSent with Confetti\nTapbacks:\n    Loved by Ana\n    🎉 by Bo",
        f"{WHEN}\nMe\nThis message was deleted from the conversation!\nSecret",
        f"{WHEN}\nMe\nYou deleted a message.",
        f"{WHEN}\nMe\nAttachment missing!\nSticker from Me: /Users/a/Library/Messages/StickerCache/s.heic",
    )
    assert reading.texts == [typed]
    assert [turn.text for turn in reading.of_kind("attachment")] == ["attachment", "s.heic"]
    assert omitted(reading) == {"reactions": 2, "deleted messages": 1, "unsent messages": 1}


@pytest.mark.parametrize(("old", "new"), [("\n", " \r\n"), (" PM", "\u202fPM"), ("Mar 0", "MARCH\xa0")])
def test_the_text_reads_the_same_however_it_was_saved(tmp_path, old, new):
    [sample] = (CASES / "imessage-exporter-txt" / "input").iterdir()
    saved = write(tmp_path / sample.name, sample.read_text("utf-8").replace(old, new), "utf-8-sig")
    assert read(SOURCE, saved) == read(SOURCE, sample)


def test_damage_in_the_text_is_named_by_line(read_text):
    reading = read_text("My export", "Feb 30, 2024  2:02:00 PM\nMe\nLost", "Mar 05, 2024 12:05:00 AM\nMe\nKept", WHEN)
    assert [(turn.text, turn.time.hour) for turn in reading.turns] == [("Kept", 0)]
    assert [problem.line for problem in reading.problems] == [1, 3, 11]


@pytest.mark.parametrize(
    "text",
    [
        "Mar 05, 2024 2:02:00 PM org.example.Server start\nINFO: started\n",
        "Mar 05, 2024, 2:02 PM - Ana: Hello\n",
        "[05/03/2024, 14:02:00] Ana: Hello\n",
    ],
)
def test_logs_and_whatsapp_chats_are_not_claimed(tmp_path, text):
    assert not recognises(SOURCE, write(tmp_path / "saved.txt", text))


def test_a_wrong_file_is_refused_when_forced(tmp_path):
    with pytest.raises(Unreadable, match="neither"):
        forced(SOURCE, write(tmp_path / "notes.txt", "Buy milk"))


@needs_public
def test_the_public_database_is_read_without_a_chat_table():
    reading = read(SOURCE, PUBLIC / "imessage" / "chat.db")
    assert (len(reading.chats), len(reading.messages), reading.problems) == (1, 22, [])


def test_unknown_notices_are_counted_by_type(messages):
    messages.add(item_type=1)
    messages.add(item_type=99)
    assert omitted(messages.read()) == {"details of notices of the unknown type 99": 1}
