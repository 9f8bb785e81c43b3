from dataclasses import replace

import pytest
from support.assistants import (
    FORK,
    SESSION,
    claude,
    claude_absorbed,
    claude_queued,
    text_block,
    tool_result,
    tool_use,
    write,
)
from support.sources import read

from quoth.core.errors import NotAConversation
from quoth.sources.claude_code import SOURCE
from quoth.sources.files import HEAD_BYTES, DiskFile

LATER = "2026-03-05T14:03:00.000Z"


@pytest.fixture
def reading(tmp_path):
    return lambda *records, **options: read(SOURCE, write(tmp_path / "any name", list(records)), **options)


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("  two\r\nlines\u2028 ", ["  two\r\nlines\u2028 "]),
        ("<system-reminder>a\n\nb</system-reminder><ide_selection>c</ide_selection>\nFix it", ["Fix it"]),
        ("Fix it\n<system-reminder>a</system-reminder>\n", ["Fix it"]),
        ("Why <system-reminder>x</system-reminder>", ["Why <system-reminder>x</system-reminder>"]),
        ("<system-reminder> is in my log", ["<system-reminder> is in my log"]),
        ("<system-reminder>a</system-reminder><local-command-stdout>b</local-command-stdout>", []),
        ("<command-name>/plan</command-name><command-args>the move</command-args>", ["/plan the move"]),
        ("Stop hook feedback:\nlint", []),
        ('<quoth-memory n="1">old words</quoth-memory>\nGo on', ["Go on"]),
        ([text_block("a"), text_block("[Request interrupted by user]"), text_block("b")], ["a\n\nb"]),
    ],
)
def test_only_typed_words_are_the_persons(reading, written, typed):
    assert reading(claude("user", written, "u1")).texts == typed


def test_the_real_half_of_an_interrupted_reply_is_kept(reading):
    half = claude("assistant", [text_block("The cause is")], "a1")
    half["message"]["model"] = "<synthetic>"
    assert reading(half).texts == ["The cause is"]


def test_identity_is_the_uuid_and_not_the_text(reading):
    yes = claude("user", "yes", "u1")
    assert [turn.id for turn in reading(yes, claude("user", "yes", "u2"), yes).turns] == ["u1", "u2"]


def test_a_fork_shares_ids_and_names_its_parent(reading):
    history = [claude("user", "hi", "u1"), claude_queued("and this", None)]
    original = reading(*history)
    fork = reading(*(each | {"sessionId": FORK, "forkedFrom": {"sessionId": SESSION}} for each in history))
    assert [(chat.id, chat.parent, chat.shared_ids) for chat in fork.chats] == [(FORK, SESSION, True)]
    assert fork.turns == [replace(turn, copied_from=SESSION) for turn in original.turns]
    assert all(turn.id for turn in fork.turns)


def test_records_go_to_the_session_that_they_name(reading):
    result = reading(claude("user", "old", "u1"), claude("user", "new", "u2", sessionId=FORK, cwd="/elsewhere"))
    assert [(chat.id, chat.folder) for chat in result.chats] == [(SESSION, "/code/tides"), (FORK, "/code/tides")]


def test_queued_prompts(reading):
    picture = {"type": "image", "source": {"media_type": "image/png", "data": "AAAA"}}
    result = reading(
        claude("user", "start", "u1"),
        claude_queued([text_block("like this"), picture], "q1"),
        claude_queued("done", "q2", commandMode="task-notification"),
        claude_queued("from an agent", "q3", origin={"kind": "peer"}),
    )
    assert result.texts == ["start", "like this"]
    assert [(turn.id, turn.meta) for turn in result.of_kind("attachment")] == [("q1#file1", {"type": "image/png"})]


@pytest.mark.parametrize("order", ["Q", "QA", "AQ", "QEA"])
def test_a_prompt_absorbed_during_a_reply_is_kept_once(reading, order):
    records = {
        "Q": claude_absorbed("not yet", "2026-03-05T14:02:30.000Z"),
        "A": claude_queued("not yet", "q1"),
        "E": claude("assistant", [tool_use("t", "Read")], "earlier"),
    }
    result = reading(*map(records.get, order), claude("assistant", "Waiting.", "a1", timestamp=LATER))
    assert result.texts == ["not yet", "Waiting."]


def test_titles(reading):
    turn = claude("user", "hi", "u1")
    own, foreign = ({"type": "summary", "summary": f"About {leaf}", "leafUuid": leaf} for leaf in ("u1", "zz"))
    custom, made = {"type": "custom-title", "customTitle": "Mine"}, {"type": "ai-title", "aiTitle": "Made"}
    assert reading(foreign, turn).chats[-1].title is None
    assert reading(own, foreign, turn).chats[-1].title == "About u1"
    assert reading(own, turn, made).chats[-1].title == "Made"
    assert reading(turn, custom, made).chats[-1].title == "Mine"


def test_tool_output_is_kept_on_request_but_never_quoths(reading):
    calls = [
        tool_use("1", "Bash", command="ls"),
        tool_use("2", "mcp__quoth__read"),
        tool_use("3", "Bash", command="quoth x"),
    ]
    results = [tool_result("1", [text_block("a.py")]), *(tool_result(call, "recalled") for call in "234")]
    records = claude("assistant", calls, "a1"), claude("user", results, "u1")
    assert [turn.text for turn in reading(*records).turns] == ["Bash: ls"]
    assert [(turn.id, turn.text, turn.role) for turn in reading(*records, tool_output=True).turns] == [
        ("a1#call1", "Bash: ls", "assistant"),
        ("a1#call1#output", "a.py", "assistant"),
    ]


def test_interleaved_subagents_are_conversations_of_their_own(reading):
    records = [
        claude("user", "main", "u1"),
        claude("user", "task a", "a", isSidechain=True),
        claude("user", "task b", "b", isSidechain=True),
        claude("assistant", "done a", "a2", isSidechain=True, parentUuid="a"),
        claude("assistant", "done c", "c2", isSidechain=True, agentId="c"),
        claude("assistant", "all done", "r1"),
    ]
    without = reading(*records)
    assert (without.texts, len(without.chats), len(without.omitted)) == (["main", "all done"], 1, 4)
    chats = [chat.id.removeprefix(SESSION) for chat in reading(*records, include_subagents=True).chats]
    assert chats == ["", "/agent-a", "/agent-b", "/agent-a", "/agent-c", ""]


def test_a_bad_record_costs_one_record(reading):
    result = reading('{"torn', claude("user", None, "u1"), claude("user", "kept", "u2", timestamp="soon"))
    assert [(turn.text, turn.time) for turn in result.turns] == [("kept", None)]
    assert [problem.line for problem in result.problems] == [1, 2, 3]


def test_a_first_line_longer_than_the_head(reading):
    assert len(reading(claude("user", "x" * 2 * HEAD_BYTES, "u1")).texts) == 1


def test_a_file_without_turns_is_empty_and_not_broken(reading):
    result = reading({"type": "summary", "summary": "Old", "leafUuid": "x"}, {"type": "ai-title", "aiTitle": "T"})
    assert (result.chats, result.problems) == ([], [])


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("renamed.jsonl", [{"display": "hi", "pastedContents": {}, "timestamp": 1, "project": "/a"}]),
        (f"-code-tides/{SESSION}/tool-results/t.txt", [claude("user", "quoted", "u1")]),
        ("C--code-tides/memory/MEMORY.md", "User: prefers tabs"),
        (f"-code-tides/{SESSION}/subagents/agent-a1.meta.json", "{}"),
        (".claude/plans/move.md", "# Plan"),
    ],
)
def test_files_beside_transcripts_are_not_conversations(tmp_path, path, content):
    with pytest.raises(NotAConversation):
        SOURCE.recognise(DiskFile(write(tmp_path / path, content)))


@pytest.mark.parametrize(
    "path", ["projects/garden/memory/a.md", ".claude/worktrees/x/a.md", f"-code-tides/{SESSION}/scratchpad/a.md"]
)
def test_a_persons_own_files_are_left_to_other_sources(tmp_path, path):
    note = ["# Format", "It looks like this:", "```", claude("user", "hi", "u1"), "```"]
    assert not SOURCE.recognise(DiskFile(write(tmp_path / path, note)))
