import json
import random

import pytest
import zstandard
from support.assistants import (
    FORK,
    SESSION,
    TIME,
    codex,
    codex_call,
    codex_completed,
    codex_event,
    codex_item,
    codex_output,
    codex_session,
    codex_turn,
    lines,
    write,
)
from support.sources import read

from quoth.chats.live_conversations import LiveConversation
from quoth.core.errors import NotAConversation
from quoth.sources.codex import SOURCE
from quoth.sources.files import HEAD_BYTES, DiskFile

LAYERS = {"I": codex_item, "E": codex_event, "C": codex_completed}


@pytest.fixture
def reading(tmp_path):
    return lambda *records, **options: read(SOURCE, write(tmp_path / "any name", list(records)), **options)


def ids(result):
    return [turn.id for turn in result.turns]


@pytest.mark.parametrize("layers", ["I", "E", "C", "IE", "IC", "IEC"])
def test_each_turn_is_read_once_whichever_layers_there_are(reading, layers):
    said = [("user", "continue"), ("user", "continue"), ("assistant", "ok"), ("assistant", "ok"), ("user", "continue")]
    records = [LAYERS[layer](role, text) for role, text in said for layer in layers[:: 1 if role == "user" else -1]]
    result = reading(codex_session(), *records)
    assert [(turn.role, turn.text) for turn in result.turns] == said
    assert ids(result) == ids(reading(codex_session(), *(codex_item(*each) for each in said)))


def test_copies_that_come_in_batches_are_paired(reading):
    records = [layer("assistant", text) for layer in (codex_event, codex_item) for text in ("one", "two")]
    assert reading(codex_session(), *records).texts == ["one", "two"]


def test_copies_that_differ_are_one_message(reading):
    result = reading(
        codex_session(),
        *(codex_item("user", "plan it", "added by the client"), codex_event("user", "plan it")),
        *(codex_event("assistant", "Here:"), codex_item("assistant", "Here:<proposed_plan>a</proposed_plan>")),
        *(codex_event("assistant", "Done"), codex_item("assistant", "Done\n<oai-mem-citation>x</oai-mem-citation>")),
    )
    assert result.texts == ["plan it", "Here:<proposed_plan>a</proposed_plan>", "Done"]


def test_injected_context_is_not_the_persons(reading):
    result = reading(
        codex_session(),
        codex_item("developer", "Be careful"),
        codex_item("user", "# AGENTS.md instructions for /a", "<skill>\nx", "real words"),
        codex("compacted", replacement_history=[codex_item("user", "again")["payload"]]),
        codex("event_msg", type="task_complete", last_agent_message="again"),
        codex_item("user", "<kind_from_a_later_version>x</kind_from_a_later_version>"),
        codex_event("assistant", "ok"),
        *(codex_item("user", "<task>typed</task>"), codex_event("user", "<task>typed</task>")),
        codex_event("user", "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nFix\n"),
    )
    assert result.texts == ["real words", "ok", "<task>typed</task>", "Fix"]


def test_a_picture_is_one_attachment_after_its_caption(reading):
    item = codex_item("user", "<image name=[Image #1]>", "</image>", "See this")
    item["payload"]["content"].insert(1, {"type": "input_image", "image_url": "data:image/png;base64,AAAA"})
    result = reading(codex_session(), item, codex_event("user", "See this", local_images=["/shots/a.png"]))
    assert [(turn.text, turn.meta) for turn in result.turns] == [
        ("See this", None),
        ("a.png", {"name": "a.png", "type": "image/png", "path": "/shots/a.png"}),
    ]


@pytest.mark.parametrize("turns", [[codex_turn(1)], []], ids=["with turn ids", "without"])
def test_a_fork_shares_only_the_history_that_it_copied(reading, turns):
    history = [codex_session(), *turns, codex_item("user", "hi"), codex_call("c", "shell", {"cmd": "ls"})]
    parent = reading(*history, codex_item("user", "left"), codex_item("user", "yes"))
    copy = [each | {"timestamp": "2026-04-01T00:00:00Z"} for each in history]
    fork = reading(
        codex_session(FORK, forked_from_id=SESSION), *copy, codex_item("user", "right"), codex_item("user", "yes")
    )
    assert [(chat.id, chat.parent, chat.shared_ids) for chat in fork.chats] == [(FORK, SESSION, True)]
    assert [a == b for a, b in zip(ids(parent), ids(fork), strict=True)] == [True, True, False, False]


def test_strangers_that_say_the_same_share_nothing(reading):
    same = codex("turn_context", turn_id="1"), codex_item("user", "hi")
    assert ids(reading(codex_session(), *same)) != ids(reading(codex_session(FORK), *same))


def test_a_subagent_is_left_out_unless_asked_for(reading):
    records = codex_session(source={"subagent": "review"}), codex_item("user", "check"), codex_event("user", "check")
    assert (reading(*records).chats, len(reading(*records).omitted)) == ([], 1)
    assert reading(*records, include_subagents=True).texts == ["check"]


def test_calls_and_outputs(reading):
    records = [
        codex_session(),
        *(codex_call("1", "shell", {"command": ["ls"]}), codex_output("1", '{"output":"a.py","metadata":{}}')),
        *(codex_call("2", "read", {}, namespace="mcp__quoth__"), codex_output("2", "recalled")),
        codex("response_item", type="web_search_call", action={"query": "tides"}),
        codex("response_item", type="custom_tool_call", name="apply_patch", input="*** Add File: b.py\n+x"),
    ]
    result = reading(*records, tool_output=True)
    assert [turn.text for turn in result.turns] == ["shell: ls", "a.py", "web_search: tides", "apply_patch: b.py"]
    assert ids(reading(*records)) == [each for each in ids(result) if not each.endswith("#output")]


def test_a_header_that_is_long_or_torn(reading, tmp_path):
    assert reading(codex_session(instructions="x" * 2 * HEAD_BYTES), codex_item("user", "hi")).texts == ["hi"]
    torn = read(SOURCE, write(tmp_path / f"rollout-{SESSION}.jsonl", ['{"timest', codex_item("user", "hi")]))
    assert (torn.chats[0].id, torn.texts, len(torn.problems)) == (SESSION, ["hi"], 1)


def test_the_first_clients_document(tmp_path):
    items = [codex_item("user", "hi")["payload"], codex_item("assistant", "hello")["payload"]]
    document = {"session": {"timestamp": TIME, "id": "abc", "instructions": ""}, "items": items}
    result = read(SOURCE, write(tmp_path / "a.json", json.dumps(document, indent=2)))
    assert (result.chats[0].id, result.texts) == ("abc", ["hi", "hello"])


@pytest.fixture(scope="module")
def long_rollout():
    noise = random.Random(1)
    return lines([codex_session(), *(codex_item("user", noise.randbytes(500).hex()) for _ in range(400))])


def test_a_compressed_rollout_reads_like_a_plain_one(tmp_path, long_rollout):
    frames = zstandard.compress(long_rollout[:5000]) + zstandard.compress(long_rollout[5000:])
    assert read(SOURCE, write(tmp_path / "a", frames)) == read(SOURCE, write(tmp_path / "b", long_rollout))


def test_a_damaged_compressed_rollout_keeps_what_is_whole(tmp_path, long_rollout):
    packed = zstandard.compress(long_rollout)
    cut = read(SOURCE, write(tmp_path / "a", packed[:-9]))
    assert 300 < len(cut.texts) < 400
    assert "compressed file is cut off" in cut.problems[-1].reason
    ruined = read(SOURCE, write(tmp_path / "rollout-1.jsonl.zst", packed[:4] + b"\xff" * 99))
    assert ["damaged" in problem.reason for problem in ruined.problems] == [True]
    assert not SOURCE.recognise(DiskFile(write(tmp_path / "notes.zst", zstandard.compress(b"notes"))))


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("a.jsonl", [{"session_id": SESSION, "ts": 1, "text": "hi"}]),
        ("b.jsonl", [{"id": SESSION, "thread_name": "Gauge", "updated_at": TIME}]),
        (".codex/auth.json", "{}"),
    ],
)
def test_files_beside_rollouts_are_not_conversations(tmp_path, path, content):
    with pytest.raises(NotAConversation):
        SOURCE.recognise(DiskFile(write(tmp_path / path, content)))


SUMMARY = "The gauge reads in centimetres now."
COMPACTED = codex("compacted", message=f"Another language model started to solve this problem:\n{SUMMARY}")


def test_the_models_summary_is_no_reply(reading):
    result = reading(codex_session(), codex_item("user", "go on"), codex_item("assistant", SUMMARY), COMPACTED)
    assert [(turn.kind, turn.text) for turn in result.turns] == [("message", "go on"), ("system", SUMMARY)]
    shown = reading(codex_session(), codex_event("assistant", SUMMARY), codex_item("assistant", SUMMARY), COMPACTED)
    assert shown.texts == [SUMMARY]


def test_a_summary_that_a_hook_took_for_a_reply_is_replaced(memory, tmp_path):
    records = [codex_session(), codex_item("user", "go on"), codex_item("assistant", SUMMARY)]
    for more in ([], [COMPACTED]):
        path = write(tmp_path / "rollout.jsonl", records + more)
        memory.capture().take(LiveConversation("codex", "stop", SESSION, str(path), None, 0))
    assert [(each["kind"], each["text"]) for each in memory.export()] == [("message", "go on"), ("system", SUMMARY)]
