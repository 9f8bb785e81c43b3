import json
from hashlib import sha256

import pytest
from support.assistants import SESSION, gemini, gemini_call, gemini_header, write
from support.sources import read

from quoth.core.errors import NotAConversation
from quoth.sources.files import DiskFile
from quoth.sources.gemini_cli import SOURCE

FILES = ["\n--- Content from referenced files ---", "\nContent from @a.md:\n", "salt", "\n--- End of content ---"]


@pytest.fixture
def reading(tmp_path):
    return lambda *records, **options: read(SOURCE, write(tmp_path / "chat", [gemini_header(), *records]), **options)


def snapshot(*messages):
    return {"$set": {"messages": list(messages)}}


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        ({"text": "one part"}, ["one part"]),
        (["Read @a.md", *FILES], ["Read @a.md"]),
        ("Read @a.md" + "".join(FILES), ["Read @a.md"]),
        ([{"text": "Go"}, {"text": "<hook_context>rules</hook_context>"}], ["Go"]),
        ("<hook_context>rules</hook_context>\n\nGo", ["Go"]),
        ("<scratchpad>a</scratchpad><state_snapshot>b</state_snapshot>", []),
        ("What is <state_snapshot> for?", ["What is <state_snapshot> for?"]),
        ([{"functionResponse": {}}, {"text": "a file's text"}], []),
        ("/chat save soup", ["/chat save soup"]),
        ("/etc/hosts is wrong", ["/etc/hosts is wrong"]),
    ],
)
def test_only_typed_words_are_the_persons(reading, content, typed):
    assert reading(gemini("user", content, "u1")).texts == typed


def test_what_was_shown_wins_over_what_was_sent(reading):
    assert reading(gemini("user", "A long template", "u1", displayContent="/review a.py")).texts == ["/review a.py"]


def test_thoughts_are_dropped_and_media_noted(reading):
    parts = [{"text": "hm", "thought": True}, {"text": "A "}, " ", "pot", {"inlineData": {"mimeType": "image/png"}}]
    assert [turn.text for turn in reading(gemini("gemini", parts, "g1")).turns] == ["A  pot", "image/png"]


def test_a_rewritten_message_replaces_the_earlier_in_its_place(reading):
    assert reading(gemini("gemini", "Ha", "g1"), gemini("user", "b", "u1"), gemini("gemini", "Half", "g1")).texts == [
        "Half",
        "b",
    ]


def test_compression_and_rewinds_neither_lose_nor_double(reading):
    result = reading(
        *(gemini("user", "one", "u1"), gemini("user", "two", "u2")),
        *(snapshot(gemini("user", "two", "new id")), {"$rewindTo": "u2"}),
        *(gemini("user", "three", "u3"), {"$set": {"summary": "Counting"}}),
    )
    assert (result.texts, result.chats[-1].title) == (["one", "two", "three"], "Counting")


def test_a_history_that_the_chat_starts_with_is_kept(reading):
    start = snapshot(gemini("gemini", "Got it. Thanks for the additional context!", "g0"), gemini("user", "old", "u0"))
    assert reading(start, gemini("user", "new", "u1")).texts == ["old", "new"]


def test_calls_and_outputs(reading):
    own = gemini_call("read", "recalled") | {"displayName": "read (quoth MCP Server)"}
    calls = [gemini_call("read_file", "salt", file_path="a.md"), gemini_call("mcp_quoth_read", "recalled"), own]
    reply = gemini("gemini", "", "g1", toolCalls=calls)
    assert [turn.text for turn in reading(reply, reply).turns] == ["read_file: a.md"]
    assert [turn.text for turn in reading(reply, reply, tool_output=True).turns] == ["read_file: a.md", "salt"]


@pytest.mark.parametrize("indent", [None, 2])
def test_the_old_form_and_its_copy_are_one_chat(reading, tmp_path, indent):
    messages = [gemini("user", "hi", "u1"), gemini("gemini", "hello", "g1")]
    old = read(SOURCE, write(tmp_path / "a", json.dumps(gemini_header(messages=messages, summary="Hi"), indent=indent)))
    assert old.turns == reading(*messages).turns
    assert [(chat.id, chat.title) for chat in old.chats] == [(SESSION, "Hi")]


def test_a_cut_off_old_chat_keeps_its_whole_messages(tmp_path):
    text = json.dumps(gemini_header(messages=[gemini("user", "hi", "u1"), gemini("gemini", "hello", "g1")]), indent=2)
    result = read(SOURCE, write(tmp_path / "a", text[:-20]))
    assert (result.texts, [problem.reason for problem in result.problems]) == (["hi"], ["the JSON is cut off"])


def test_a_subagent_is_left_out_unless_asked_for(tmp_path):
    path = write(tmp_path / "a", [gemini_header(kind="subagent"), gemini("user", "look", "u1")])
    assert (read(SOURCE, path).chats, len(read(SOURCE, path).omitted)) == ([], 1)
    assert read(SOURCE, path, include_subagents=True).texts == ["look"]


def test_the_folder_comes_from_the_best_place_that_has_it(tmp_path):
    context = gemini("user", "<session_context>\n- **Workspace Directories:**\n  - /context\n</session_context>", "c")
    header = gemini_header(projectHash=sha256(b"/listed").hexdigest())
    path = write(tmp_path / "tmp/soup/chats/a.jsonl", [header, snapshot(context), gemini("user", "hi", "u1")])
    assert read(SOURCE, path).chats[0].folder == "/context"
    write(tmp_path / "projects.json", json.dumps({"projects": {"/other": "other", "/listed": "renamed"}}))
    assert read(SOURCE, path).chats[0].folder == "/listed"
    write(tmp_path / "tmp/soup/.project_root", "/marked\n")
    assert read(SOURCE, path).chats[0].folder == "/marked"


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("logs.json", json.dumps([{"sessionId": SESSION, "messageId": 0, "type": "user", "message": "hi"}], indent=2)),
        ("checkpoint-soup.json", json.dumps([{"role": "user", "parts": [{"text": "hi"}]}])),
        ("session-1.jsonl.unreadable-17", [gemini_header()]),
        ("session-1.jsonl.tmp-17", [gemini_header()]),
        (".gemini/tmp/soup/shell_history", "ls"),
    ],
)
def test_files_beside_chats_are_not_conversations(tmp_path, path, content):
    with pytest.raises(NotAConversation):
        SOURCE.recognise(DiskFile(write(tmp_path / path, content)))


@pytest.mark.parametrize(
    ("error", "outcome"),
    [('Tool "run_shell_command" was canceled by the user.', "refused"), ("No such tool", "failed")],
)
def test_in_an_editor_only_the_response_tells_what_came_of_a_call(quoth, tmp_path, error, outcome):
    call = {"id": "c1", "name": "run_shell_command", "args": {"command": "mv a.csv b.csv"}, "status": "scheduled"}
    response = {"functionResponse": {"id": "c1", "name": "run_shell_command", "response": {"error": error}}}
    records = [gemini("user", "Tidy up", "1"), gemini("gemini", "", "2", toolCalls=[call])]
    quoth("import", write(tmp_path / "chat.jsonl", [gemini_header(), *records, gemini("user", [response], "3")]))
    assert quoth.records()[1]["meta"] == {"tool": "run_shell_command", "outcome": outcome}
