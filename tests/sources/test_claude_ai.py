import json

import pytest
from support.sources import PUBLIC, needs_public, read

from quoth.core.errors import NotAConversation, Unreadable
from quoth.sources.claude_ai import SOURCE
from quoth.sources.files import DiskFile

ROOT = "00000000-0000-4000-8000-000000000000"


def said(key, sender="human", parent=None, minute=0, **fields):
    stamp = f"2025-02-11T17:{minute:02}:00.000000Z"
    return {"uuid": key, "sender": sender, "text": key, "created_at": stamp, "parent_message_uuid": parent, **fields}


def conversation(*messages, **fields):
    return {"uuid": "c1", "name": "", "chat_messages": list(messages), **fields}


@pytest.fixture
def save(tmp_path):
    def save(value, name="renamed.json"):
        (tmp_path / name).write_text(value if isinstance(value, str) else json.dumps(value), encoding="utf-8")
        return DiskFile(tmp_path / name)

    return save


BLOCKS = [
    {"type": "thinking", "thinking": "hmm"},
    {"type": "injected_prompt_block", "prompt": "be nice"},
    {"type": "text", "text": " Let me look."},
    {"type": "tool_use", "name": "web_search", "input": {"query": "ferry"}},
    {"type": "tool_result", "name": "web_search", "content": [{"type": "text", "text": "timetable"}]},
    {"type": "tool_use", "name": "quoth:read", "input": {}},
    {"type": "tool_result", "name": "quoth:read", "content": [{"type": "text", "text": "recalled words"}]},
    {"type": "voice_note", "text": "unknown"},
    {"type": "text", "text": "At nine."},
]


def test_only_text_blocks_are_words(save):
    reading = read(SOURCE, save(conversation(said("a", "assistant", content=BLOCKS))))
    assert [turn.text for turn in reading.turns] == ["web_search: ferry", "Let me look.\n\nAt nine."]
    assert reading.chats[0].title is None
    assert [each.reason for each in reading.omitted] == ["blocks of the unknown type voice_note"]


def test_tool_output_has_its_own_id_and_quoths_is_never_kept(save):
    reading = read(SOURCE, save(conversation(said("a", "assistant", content=BLOCKS))), tool_output=True)
    assert [turn.text for turn in reading.of_kind("tool")] == ["web_search: ferry", "timetable"]
    assert len({turn.id for turn in reading.turns}) == 3


def test_the_flat_text_is_used_only_without_blocks(save):
    flat = "One.\n```\nThis block is not supported on your current device yet.\n```\nTwo."
    file = save([conversation(said("a", text=flat, content=[]), said("b", content=BLOCKS[:1]))])
    assert read(SOURCE, file).texts == ["One.\n\nTwo."]


def test_an_upload_without_words_is_one_attachment(save):
    upload = {"file_name": "a.txt", "file_size": 5, "file_type": "txt", "extracted_content": "its text"}
    message = said("a", text="", attachments=[upload], files=[{"file_name": "a.txt"}, {"file_name": "b.png"}])
    assert [turn.meta for turn in read(SOURCE, save([conversation(message)])).turns] == [
        {"name": "a.txt", "type": "txt", "size": 5},
        {"name": "b.png", "type": "image/png"},
    ]


def test_pasted_text_is_kept(save):
    paste = {"file_name": "", "file_type": "txt", "extracted_content": "The lease ends in August."}
    (turn,) = read(SOURCE, save([conversation(said("a", text="", attachments=[paste]))])).turns
    assert (turn.kind, turn.id, turn.text, turn.since) == ("attachment", "a#file1", "The lease ends in August.", 2)


@pytest.mark.parametrize(("leaf", "expected"), [(None, ["ask", "retry", "more"]), ("first", ["ask", "first"])])
def test_one_branch_is_kept_and_the_others_are_counted(save, leaf, expected):
    messages = [
        said("ask", parent=ROOT),
        said("retry", "assistant", "ask", 2),
        said("more", "human", "retry", 3),
        said("first", "assistant", "ask", 1),
    ]
    reading = read(SOURCE, save([conversation(*messages, current_leaf_message_uuid=leaf)]))
    assert reading.texts == expected
    assert sum(omitted.count for omitted in reading.omitted) == 4 - len(expected)


@pytest.mark.parametrize("parents", [(ROOT, ROOT, ROOT), (None, None, "b"), (ROOT, "lost", "b"), ("c", "a", "b")])
def test_missing_or_looping_parents_lose_nothing(save, parents):
    messages = [said(key, parent=parent) for key, parent in zip("abc", parents, strict=True)]
    assert read(SOURCE, save([conversation(*messages)])).texts == ["a", "b", "c"]


def test_odd_entries_cost_only_themselves(save):
    odd = conversation(None, said("a", sender=7), said("b", content=5), said("kept"))
    reading = read(SOURCE, save([conversation(), conversation(chat_messages="x"), odd]))
    assert reading.texts == ["kept"]
    assert (len(reading.problems), len(reading.omitted)) == (4, 1)


def test_a_download_that_broke_off_early_is_refused(save):
    with pytest.raises(Unreadable, match="cut off"):
        read(SOURCE, save('[{"uuid": "c1", "name": "Ju', name="conversations.json"))


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("memories.json", [], "summaries"),
        ("manifest.json", {"data_files": [{"export_url": "https://claude.ai/export/a/download/b"}]}, "download them"),
    ],
)
def test_the_exports_other_files_say_what_they_are(save, name, value, cause):
    save([conversation()], name="conversations.json")
    with pytest.raises(NotAConversation, match=cause):
        SOURCE.recognise(save(value, name=name))


@pytest.mark.parametrize("value", [[{"id": "U1", "name": "ana"}], {"chat_messages": "Messages"}])
def test_other_files_are_not_claimed(save, value):
    assert not SOURCE.recognise(save(value, name="users.json"))


@needs_public
def test_public_sample():
    reading = read(SOURCE, PUBLIC / "claude-ai" / "conversations.json")
    assert (len(reading.chats), len(reading.turns), len(reading.omitted), reading.problems) == (1, 10, 84, [])
