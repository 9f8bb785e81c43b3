"""Where a host does not do as the others do."""

import json
import time

import pytest
from support.hosts import Live, context_in, eventually

from quoth.hooks import job, launcher
from quoth.hooks.hosts.catalogue import host_named


@pytest.fixture
def late(monkeypatch):
    """The conversations for which a job would have waited."""
    started = []
    monkeypatch.setattr(launcher, "start_late_capture", lambda home, space, live: started.append(live))
    return started


@pytest.fixture
def preference(memory):
    memory.agent().profile.add("tabs", "Indent with tabs", category="workflow", source="explicit")
    return "Indent with tabs"


@pytest.mark.parametrize(("source", "briefed"), [("startup", 0), ("resume", 0), ("clear", 1)])
def test_gemini_is_briefed_once_where_it_listens(fire, tmp_path, preference, source, briefed):
    live = Live("gemini-cli", tmp_path)
    events = [live.event("start", source=source), live.event("prompt"), live.event("stop"), live.event("prompt")]
    assert [at for at, event in enumerate(events) if preference in context_in(fire(event))] == [briefed]


def test_a_reply_that_is_written_after_the_last_event_is_stored(fire, quoth, tmp_path, memory):
    live = Live("claude-code", tmp_path)
    live.say("hello", "Let me look.")
    fire(live.event("stop", last_assistant_message="It is the gauge."))
    assert quoth.texts() == ["hello", "Let me look."]
    live.say(None, "It is the gauge.")
    eventually(lambda: quoth.texts() == ["hello", "Let me look.", "It is the gauge."])
    fire(live.event("prompt"))


@pytest.mark.parametrize("reply", ["Found it.", "Let me look.\n\nFound it.\n", "", None])
def test_no_job_waits_for_a_reply_that_is_there(fire, tmp_path, late, reply):
    live = Live("claude-code", tmp_path)
    live.say("hello", "Found it.")
    fire(live.event("stop", last_assistant_message=reply))
    assert late == []


def test_no_job_stores_a_turn_that_may_yet_be_excluded(fire, quoth, home, memory, tmp_path, late):
    live = Live("claude-code", tmp_path)
    live.say("hello")
    fire(live.event("stop", last_assistant_message="hi"))
    fire(live.event("prompt"))
    live.say("do not remember this")
    job.capture_late(home, "default", *late)
    job.work(home, "default")
    assert quoth.texts() == ["hello"]
    # The host was killed, and no end of the turn ever came.
    memory.capture().live_conversations.note(live.state("prompt")._replace(time=time.time() - 900))
    job.work(home, "default")
    assert quoth.texts() == ["hello", "do not remember this"]


@pytest.mark.parametrize(("host", "is_served"), [("claude-code", True), ("cursor", False)])
def test_claude_codes_hooks_serve_no_other_host(fire, quoth, tmp_path, preference, host, is_served):
    quoth("connect", "claude-code", "--yes")
    [group] = json.loads(host_named("claude-code").hooks_file.read_text())["hooks"]["Stop"]
    words, live = group["hooks"][0]["command"].partition(" hook ")[2].split(), Live(host, tmp_path)
    live.say("hello", "hi")
    assert (preference in context_in(fire(live.event("start"), *words))) == is_served
    fire(live.event("stop"), *words)
    assert bool(quoth.texts()) == is_served


def test_claude_code_is_still_served_if_its_events_come_to_look_like_anothers(fire, quoth, tmp_path, monkeypatch):
    live = Live("claude-code", tmp_path)
    live.say("hello", "hi")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", live.session)
    fire(live.event("stop", timestamp="2026-03-05T14:02:00Z"), "claude-code")
    assert quoth.texts() == ["hello", "hi"]
