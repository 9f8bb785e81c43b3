import json
from datetime import UTC, datetime, timedelta

import pytest
from support.sources import read

from quoth.sources.files import HEAD_BYTES, DiskFile
from quoth.sources.native import SOURCE

FERRY = {"conversation": "trip", "role": "human", "text": "The ferry leaves at nine."}


@pytest.fixture
def save(tmp_path):
    def write(*records, encoding="utf-8"):
        lines = (each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) + "\n" for each in records)
        path = tmp_path / "saved"
        path.write_bytes("".join(lines).encode(encoding))
        return path

    return write


def test_three_fields_are_enough(save):
    result = read(SOURCE, save(FERRY))
    (turn,) = result.turns
    assert [(chat.id, chat.space) for chat in result.chats] == [("trip", None)]
    assert (turn.text, turn.role, turn.kind) == (FERRY["text"], "human", "message")
    assert (turn.id, turn.author, turn.time, turn.meta) == (None, None, None, None)


def test_the_fields_of_a_message(save):
    fields = {"id": 7, "author": "Ana", "author_id": 12.0, "role": " Human", "kind": "SYSTEM", "reply_to": "6"}
    history = {"thread": "1", "edited": "2024-03-05T15:00:00Z", "earlier": ["At eight."]}
    (turn,) = read(SOURCE, save(FERRY | fields | history)).turns
    assert (turn.id, turn.author, turn.author_id, turn.role, turn.kind) == ("7", "Ana", "12", "human", "system")
    assert (turn.reply_to, turn.thread, turn.earlier) == ("6", "1", ("At eight.",))
    assert turn.edited == datetime(2024, 3, 5, 15, tzinfo=UTC)


def test_a_time_keeps_its_offset_or_stays_a_wall_clock(save):
    times = [{"time": "2024-03-05T14:02:00Z", "offset": "-03:30"}, {"time": "2024-03-05 14:02"}]
    aware, wall = (turn.time for turn in read(SOURCE, save(*(FERRY | each for each in times))).turns)
    assert (aware, aware.utcoffset()) == (datetime(2024, 3, 5, 14, 2, tzinfo=UTC), -timedelta(hours=3.5))
    assert wall == datetime(2024, 3, 5, 14, 2)


def test_unknown_fields_are_kept(save):
    (turn,) = read(SOURCE, save(FERRY | {"mood": "calm", "meta": {"bot": True}})).turns
    assert turn.meta == {"mood": "calm", "bot": True}


def test_conversations_may_interleave(save):
    result = read(SOURCE, save(FERRY, FERRY, FERRY | {"conversation": "work", "space": "job"}, FERRY))
    assert [(chat.id, chat.space) for chat in result.chats] == [("trip", None), ("work", "job"), ("trip", None)]


def test_a_conversation_named_by_its_ref_has_no_id(save):
    (chat,) = read(SOURCE, save(FERRY | {"conversation_ref": "trip"})).chats
    assert (chat.id, chat.ref) == (None, "trip")


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (FERRY | {"conversation": None}, '"conversation" is missing'),
        (FERRY | {"text": 5}, '"text"'),
        (FERRY | {"role": "robot"}, '"role" must be one of'),
        (FERRY | {"kind": "photo"}, '"kind" must be one of'),
        (FERRY | {"time": "03/04/2024"}, "ISO 8601"),
        (FERRY | {"space": "../up"}, '"space"'),
        (FERRY | {"author": ["Ana"]}, '"author" must be a string'),
        ("[1]\n", "not a JSON object"),
        ('{"conversation": "trip", "te\n', "not valid JSON"),
        ("```json\n", "a code fence"),
        ("// saved on Monday\n", "a comment"),
    ],
)
def test_a_bad_line_costs_only_itself(save, bad, cause):
    result = read(SOURCE, save(FERRY, bad, FERRY))
    (problem,) = result.problems
    assert (len(result.turns), problem.line) == (2, 2)
    assert cause in problem.reason


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encodings(save, encoding):
    assert read(SOURCE, save(FERRY | {"text": "Olá"}, encoding=encoding)).texts == ["Olá"]


def test_joined_files_each_bring_a_mark(save):
    result = read(SOURCE, save("\ufeff", FERRY, "\ufeff", FERRY))
    assert (len(result.turns), result.problems) == (2, [])


def test_a_first_line_longer_than_the_head(save):
    assert read(SOURCE, save(FERRY | {"text": "a" * HEAD_BYTES})).texts == ["a" * HEAD_BYTES]


def test_other_records_are_not_claimed(save):
    assert not SOURCE.recognise(DiskFile(save({"role": "user", "content": "hello"})))
