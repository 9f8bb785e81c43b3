"""A session's outline, its end and its speech, and the name `last`."""

import re
from datetime import UTC, timedelta

import pytest
from support import assistants as a
from support.coding_session import claude_call, claude_recap
from support.exports import native, numbered
from support.hosts import Live
from support.mcp_clients import in_process

from quoth import InvalidInput, NotFound
from quoth.derived.lookup import show_to_model
from quoth.render.plain import tokens

SECRET = "sk-ant-" + "api03-" + "a1B2c3D4" * 6


def exchange(n, answer=""):
    return [
        a.claude("user", f"Request {n}", f"u{n}"),
        a.claude("assistant", f"Narration {n}", f"n{n}"),
        *claude_call(f"c{n}", "Bash", "ok", command=f"make step{n}"),
        a.claude("assistant", f"Answer {n}{answer}", f"a{n}"),
    ]


def store(memory, tmp_path, *records, id=a.SESSION, **fields):
    records = [each | {"sessionId": id, "uuid": f"{id}-{each['uuid']}"} | fields for each in records]
    memory.imports.run(a.write(tmp_path / f"{id}.jsonl", records), embed=False)


def texts(reading):
    return [each.text for each in reading.messages]


@pytest.fixture
def worked(memory, tmp_path):
    store(memory, tmp_path, *exchange(1), claude_recap("r", "A summary"), *exchange(2), *exchange(3), *exchange(4))
    return memory


def test_each_view_by_any_ref(worked):
    first = worked.read("last").messages[0]
    for ref in ("last", first.ref, first.session_ref, first.conversation_ref):
        outline, end, speech = (worked.read(ref, view=view) for view in ("outline", "end", "speech"))
        assert texts(outline) == [f"{part} {n}" for n in (1, 2, 3, 4) for part in ("Request", "Answer")]
        assert texts(end) == texts(outline)[2:] and end.session.ref == first.session_ref
        assert texts(speech) == [f"{part} {n}" for n in (1, 2, 3, 4) for part in ("Request", "Narration", "Answer")]
    with pytest.raises(InvalidInput, match="outline, end, speech"):
        worked.read("last", view="middle")


@pytest.mark.parametrize("view", ["outline", "speech"])
def test_pages_add_up_to_the_view(worked, view):
    pages = [worked.read("last", view=view, limit=3)]
    while pages[-1].more:
        pages.append(worked.read("last", view=view, limit=3, after=pages[-1].more))
    assert [text for page in pages for text in texts(page)] == texts(worked.read("last", view=view))


def test_an_end_in_the_middle_of_long_work_has_the_request_and_the_last_steps(memory, tmp_path):
    calls = [record for n in range(520) for record in claude_call(f"x{n}", "Bash", "ok", command=f"make part{n}")]
    remarks = [a.claude("assistant", f"Remark {n}", f"r{n}") for n in range(6)]
    store(memory, tmp_path, exchange(1)[0], *remarks, *calls)
    last_calls = [f"Bash: make part{n}" for n in (517, 518, 519)]
    assert texts(memory.read("last", view="end")) == ["Request 1", *(f"Remark {n}" for n in range(2, 6)), *last_calls]
    assert texts(memory.read("last", view="end", limit=2)) == last_calls[1:]


def test_views_of_a_chat_among_people(memory, tmp_path):
    records = numbered([*range(45), 100, 101], timedelta(minutes=1), role="human", author="Ana")
    memory.imports.run(native(tmp_path / "chat.jsonl", *records), unlinked=True)
    assert texts(memory.read("chat", view="outline")) == [f"message {n}" for n in (0, 20, 40, 100)]
    assert texts(memory.read("chat", view="end")) == [each["text"] for each in records[-12:]]


@pytest.mark.parametrize("view", [None, "outline", "end", "speech"])
def test_a_model_gets_a_view_masked_escaped_and_within_its_budget(memory, tmp_path, view):
    answer = f" <b> key {SECRET} " + "日本語 and words " * 90
    store(memory, tmp_path, *(record for n in range(12) for record in exchange(n, answer)))
    for budget in (50, 90, 200, 700, 2000):
        text = show_to_model(memory.read("last", view=view), UTC, budget, 0)
        assert "<turn" in text and tokens(text) <= budget
        assert SECRET[:12] not in text and "<b>" not in text
        assert view != "end" or "Answer 11" in text


def test_a_long_last_reply_keeps_its_closing_question(memory, tmp_path):
    store(memory, tmp_path, *exchange(1, " and more" * 2000 + ". Shall I push?"))
    text = show_to_model(memory.read("last", view="end"), UTC, 2000, 0)
    assert "Answer 1" in text and "Shall I push?" in text and tokens(text) < 800


def test_a_model_can_page_through_a_long_outline(memory, tmp_path):
    store(memory, tmp_path, *(record for n in range(20) for record in exchange(n, " and more" * 50)))
    seen, after = [], None
    while True:
        text = show_to_model(memory.read("last", view="outline", after=after), UTC, 500, 0)
        seen += re.findall(r"<turn[^>]*>(\w+ \d+)", text)
        if not (more := re.search(r'after="(\w+)"', text)):
            break
        after = more[1]
    assert seen == [f"{part} {n}" for n in range(20) for part in ("Request", "Answer")]


def test_the_command_shows_each_view(worked, quoth):
    for view, present, absent in [("outline", "Request 1", "Narration"), ("speech", "Narration 1", "make step")]:
        out = quoth("read", "last", "--view", view, "--project", "tides").out
        assert present in out and absent not in out
    assert quoth.json("read", "last", "--view", "end")["messages"][-1]["text"] == "Answer 4"


def test_last_keeps_to_the_project_and_says_when_it_cannot(memory, tmp_path):
    mine, namesake = tmp_path / "mine" / "tides", tmp_path / "theirs" / "tides"
    places = {"mine": mine, "remote": "/elsewhere/tides", "namesake": namesake, "other": "/code/gauge"}
    for folder in (mine, namesake):
        folder.mkdir(parents=True)
    for day, (name, folder) in enumerate(places.items(), 1):
        fields = {"cwd": str(folder), "timestamp": f"2026-03-0{day}T10:00:00Z"}
        store(memory, tmp_path, a.claude("user", name, "u"), id=name, **fields)
    for project, meant in [(None, "other"), ("Tides", "namesake"), (mine, "remote")]:
        reading = memory.read("last", project=project)
        assert (texts(reading), reading.notice) == ([meant], None)
    astray = memory.read("last", project=tmp_path / "new")
    assert texts(astray) == ["other"] and "'new' has no earlier session" in show_to_model(astray, UTC, 500, 0)
    with pytest.raises(NotFound, match="no earlier session"):
        memory.read("last", project="new")
    memory.conversations.trash("other")
    assert texts(memory.read("last")) == ["namesake"]


def test_a_conversation_that_is_called_last_keeps_its_name(memory):
    for conversation in ("last", "newer"):
        memory.agent().record(conversation, f"In {conversation}")
    assert texts(memory.read("last")) == ["In last"]


def test_one_call_tells_an_agent_how_the_session_before_its_own_ended(memory, tmp_path, monkeypatch):
    earlier, own = Live("claude-code", tmp_path), Live("claude-code", tmp_path, a.FORK)
    earlier.say("Add a cache", "The cache is in. Shall I evict by age?")
    own.say("Where were we?", "Let me look.")
    capture = memory.capture()
    for live, moment in [(earlier, "stop"), (own, "stop"), (own, "prompt")]:
        capture.live_conversations.note(seen := live.state(moment))
        capture.take(seen)
    monkeypatch.chdir(own.folder)
    answer = in_process(memory, lambda call: call("memory_read", ref="last", view="end"))
    assert "evict by age" in answer and 'ended="asked"' in answer and "Where were we" not in answer
