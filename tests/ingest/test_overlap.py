"""Exports that overlap, in any order, give what one import of the whole gives."""

import tempfile
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.exports import START, lines, native, numbered, whatsapp

from quoth import Memory
from quoth.ingest import export_writer, import_job
from quoth.store import blocks

RUN = 2


@st.composite
def cut_chats(draw):
    """A chat full of repeats, and slices of it that each share a distinctive run with the ones before."""
    time, messages, marks = START, [], []
    for part in range(draw(st.integers(2, 5))):
        common = draw(st.lists(st.sampled_from(["ok", "ok", "yes", "see you"]), max_size=5))
        for text in [*common, *(f"distinctive sentence {part}.{n}" for n in range(RUN)), *common[:2]]:
            time += timedelta(minutes=draw(st.sampled_from([0, 0, 0, 1, 300, 480, 3000])))
            if text.endswith(".0"):
                marks.append(len(messages))
            messages.append((time, draw(st.sampled_from(["Ana", "Ben"])), text))
    size = len(messages)

    def around(mark):
        return max(0, mark - draw(st.integers(0, 12))), min(size, mark + RUN + draw(st.integers(0, 12)))

    slices = [around(draw(st.sampled_from(marks)))]
    low, high = slices[0]
    for _ in range(draw(st.integers(1, 5))):
        start, end = around(draw(st.sampled_from([mark for mark in marks if low <= mark <= high - RUN])))
        slices.append((start, end))
        low, high = min(low, start), max(high, end)
    return messages, slices, (low, high)


def write(form, folder, messages, first):
    if form == "whatsapp":
        return whatsapp(folder, messages)
    records = [
        {"author": who, "text": text}
        | ({"id": str(first + n)} if "ids" in form else {})
        | ({"time": f"{time}Z"} if "times" in form else {})
        for n, (time, who, text) in enumerate(messages)
    ]
    return native(folder / "chat.jsonl", *records)


def shape(memory):
    """The messages in order, and the sizes of the sessions."""
    [conversation] = memory.conversations.list()
    messages = memory.read(conversation.ref).messages
    sessions = list(dict.fromkeys(message.session_ref for message in messages))
    sizes = [memory.read(ref).session.messages for ref in sessions]
    assert len(memory.sessions.list(limit=None)) == len(sessions)
    return [(m.time, m.author, m.text, sessions.index(m.session_ref)) for m in messages], sizes


@pytest.mark.slow
@pytest.mark.parametrize("form", ["whatsapp", "ids and times", "ids", "times", "bare"])
@settings(max_examples=30)
@given(cut_chats(), st.sampled_from([3, 2000]), st.booleans())
def test_overlapping_exports_in_any_order_equal_the_whole(form, chat, batch, in_one_run):
    messages, slices, (low, high) = chat
    with (
        tempfile.TemporaryDirectory() as scratch,
        Memory(Path(scratch, "pieces")) as pieces,
        Memory(Path(scratch, "whole")) as whole,
        patch.object(export_writer, "BATCH_TURNS", batch),
        patch.object(import_job, "BATCH_TURNS", batch),
        patch.multiple(blocks, BLOCK_SIZE=2, BLOCK_LIMIT=4),
    ):
        options = {"unlinked": True, "date_order": "dmy"}
        paths = [write(form, Path(scratch, str(n)), messages[a:b], a) for n, (a, b) in enumerate(slices)]
        for some in [paths] if in_one_run else [[path] for path in paths]:
            pieces.imports.run(*some, **options)
        whole.imports.run(write(form, Path(scratch, "all"), messages[low:high], low), **options)
        assert shape(pieces) == shape(whole)


def test_ok_twice_in_a_minute_stays_two(quoth, tmp_path):
    talk = [*lines(3), (START + timedelta(hours=1), "Ana", "ok")]
    quoth("import", whatsapp(tmp_path / "1", talk), "--unlinked")
    assert quoth.json("import", whatsapp(tmp_path / "2", [*talk, talk[-1]]))["added"] == 1
    assert quoth.texts()[-2:] == ["ok", "ok"]


def test_a_filled_gap_joins_two_sessions_and_the_old_ref_redirects(memory, tmp_path):
    step = timedelta(hours=5)
    memory.imports.run(native(tmp_path / "ends.jsonl", *numbered([0, 2], step)))
    later, earlier = (session.ref for session in memory.sessions.list())
    memory.imports.run(native(tmp_path / "all.jsonl", *numbered(range(3), step)))
    assert [session.ref for session in memory.sessions.list()] == [earlier]
    assert [message.text for message in memory.read(later).messages] == ["message 0", "message 1", "message 2"]


def test_eight_hours_exactly_starts_a_session(memory, tmp_path):
    memory.imports.run(native(tmp_path / "a.jsonl", *numbered(range(2), timedelta(hours=8), conversation="a")))
    memory.imports.run(
        native(tmp_path / "b.jsonl", *numbered(range(2), timedelta(hours=8, seconds=-1), conversation="b"))
    )
    assert (len(memory.sessions.list("a")), len(memory.sessions.list("b"))) == (2, 1)


def test_insertion_at_one_spot_never_runs_out_of_room(memory, tmp_path):
    for count in range(1, 20):
        memory.imports.run(native(tmp_path / "a.jsonl", *numbered([*range(count), 99], None)))
    assert [record["id"] for record in memory.export()] == [f"m{n}" for n in [*range(19), 99]]


def test_exports_that_share_nothing_merge_by_time_when_they_have_ids(memory, tmp_path):
    for name, numbers in (("a", [2, 3, 6]), ("b", [0, 4, 5, 8]), ("c", [1, 7])):
        memory.imports.run(native(tmp_path / f"{name}.jsonl", *numbered(numbers)))
    assert [record["id"] for record in memory.export()] == [f"m{n}" for n in range(9)]


def test_a_common_word_does_not_tie_two_untimed_stretches_together(memory, tmp_path):
    memory.imports.run(native(tmp_path / "a.jsonl", "the first question", "ok", "the first answer"))
    memory.imports.run(native(tmp_path / "b.jsonl", "another question", "ok", "another answer"))
    assert len(list(memory.export())) == 6


def test_transcripts_that_only_open_alike_stay_apart(memory, tmp_path):
    for number, topic in enumerate(["ferries", "soup"]):
        path = tmp_path / f"{number}.txt"
        path.write_text(
            f"User: Hi\nAssistant: Hello! How can I help?\nUser: Tell me of {topic}\nAssistant: On {topic}.\n"
        )
        memory.imports.run(path)
    assert [conversation.messages for conversation in memory.conversations.list()] == [4, 4]
