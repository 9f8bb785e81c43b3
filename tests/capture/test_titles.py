"""Coding conversations are named after their work, however they came in, and only by words that they still hold."""

import sqlite3
from contextlib import closing

import pytest
from support import assistants as a
from support.hosts import HOSTS, Live

from quoth.render.answers import reading_for_model
from quoth.store.migrations import derive

PROMPT = "the tide table skips a day in leap years"
PLAN = "# Plan: Cache the harbour forecasts\n\n## Context\n\nThey are fetched on every request."
COMMIT = "git add -A && git commit -m \"$(cat <<'EOF'\nRound gauge readings to centimetres\n\nThey flickered.\nEOF\n)\""
KEY = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dF3hJ5"


def titles(memory):
    return [each.title for each in memory.conversations.list()]


def call(live, name, **arguments):
    live.add([live.record("assistant", [a.tool_use(f"call{live.turns}", name, **arguments)])])


@pytest.fixture
def session(tmp_path):
    return Live("claude-code", tmp_path)


@pytest.fixture(params=["import", "hook"])
def take(request, memory):
    """Stores what a transcript holds so far, and returns its title."""

    def taken(live):
        if request.param == "hook":
            memory.capture().take(live.state())
        else:
            memory.imports.run(live.path)
        return titles(memory)[0]

    return taken


@pytest.mark.parametrize("host", HOSTS)
def test_the_first_telling_prompt_is_the_title_and_stays(host, tmp_path, take):
    live = Live(host, tmp_path)
    live.say("hi", "Hello.")
    live.say("yes, go ahead", "With what?")
    assert take(live).split(" · ")[0] == host
    live.say(f"Can you have a look at {PROMPT}?", "It does.")
    assert take(live) == f"{PROMPT}?"
    live.say("Now paint the buoy markers on the chart in orange", "Done.")
    assert take(live) == f"{PROMPT}?"


def test_each_better_source_takes_over(session, take):
    session.say("fix the failing tests please", "Done.", gitBranch="ana/gauges")
    assert take(session) == "fix the failing tests please · ana/gauges"
    call(session, "Bash", command=COMMIT)
    assert take(session) == "Round gauge readings to centimetres"
    session.say(PROMPT, "It does.")
    assert take(session) == PROMPT
    call(session, "ExitPlanMode", plan=PLAN)
    assert take(session) == "Cache the harbour forecasts"
    session.add([{"type": "custom-title", "customTitle": "tides", "sessionId": a.SESSION}])
    session.say("thanks")
    assert take(session) == "tides"


@pytest.mark.parametrize("more", [{}, {"planContent": PLAN}])
def test_a_plan_that_was_handed_over_gives_its_heading(session, take, more):
    session.say(f"Implement the following plan:\n\n{PLAN}", **more)
    session.add([{"type": "ai-title", "aiTitle": "Implement the following plan", "sessionId": a.SESSION}])
    assert take(session) == "Cache the harbour forecasts"


def test_a_session_that_a_bare_command_began_is_named_by_its_reply(session, take):
    session.say("<command-name>/init</command-name>", "I'll describe the gauge importer and its chart layers.")
    assert take(session) == "describe the gauge importer and its chart layers"


def test_a_slight_title_gains_the_branch_that_is_made_later(session, take):
    session.say("fix the login test", "Done.", gitBranch="main")
    assert take(session) == "fix the login test"
    session.say(None, "I moved it to a branch.", gitBranch="ana/gauges")
    assert take(session) == "fix the login test · ana/gauges"


def test_codex_names_its_threads_in_a_list_beside_them(tmp_path, take):
    live = Live("codex", tmp_path)
    live.say(PROMPT, "It does.")
    live.path = a.write(tmp_path / "dot/sessions/2026/03/05" / live.path.name, live.path.read_bytes())
    names = [{"id": a.SESSION, "thread_name": "Leap"}, "{torn", {"id": a.SESSION, "thread_name": "Leap days"}]
    a.write(tmp_path / "dot/session_index.jsonl", [*names, {"id": "another", "thread_name": "Buoys"}])
    assert take(live) == "Leap days"


def test_a_title_goes_with_its_source_and_does_not_come_back(session, take, quoth, memory, home):
    session.say(PROMPT, "It does.")
    call(session, "ExitPlanMode", plan=PLAN)
    call(session, "Bash", command=COMMIT)
    take(session)
    for words, title in (("harbour forecasts", PROMPT), ("leap years", "Round gauge readings to centimetres")):
        quoth("forget", "--matching", words, "--yes")
        session.say("ok")
        assert titles(memory) == [title] and take(session) == title
    quoth("forget", "--matching", "gauge readings", "--yes")
    assert titles(memory)[0].startswith("claude-code · tides")
    quoth("check")


def test_the_hosts_title_goes_with_the_plan_that_opened_the_session(session, take, quoth, memory):
    session.say(f"Implement the following plan:\n\n{PLAN}", planContent=PLAN)
    session.add([{"type": "ai-title", "aiTitle": "Weather caching", "sessionId": a.SESSION}])
    session.say(PROMPT, "It does.")
    assert take(session) == "Weather caching"
    quoth("forget", "--matching", "harbour forecasts", "--yes")
    session.say("ok")
    assert take(session) == PROMPT


def test_a_reworded_prompt_rewords_the_title(tmp_path, take):
    live = Live("gemini-cli", tmp_path)
    live.add([a.gemini("user", PROMPT, "m1"), a.gemini("gemini", "It does.", "m2")])
    take(live)
    live.add([a.gemini("user", "the moon phase is off by one", "m1")])
    assert take(live) == "the moon phase is off by one"


@pytest.mark.parametrize(
    ("question", "prompt", "secret"),
    [
        (None, f"deploy the gauge service to the staging cluster with {KEY}", KEY[:12]),
        ("What is the database password?", "kelp-Anchor-77 for the staging gauge", "kelp-Anchor"),
    ],
)
def test_no_part_of_a_secret_is_in_a_title(session, take, question, prompt, secret):
    session.say("hi", question)
    session.say(prompt, "Done.")
    title = take(session)
    assert "staging" in title and secret not in title


def test_a_secret_in_the_hosts_title_is_masked_for_models(session, take, memory):
    session.say(PROMPT, "It does.")
    session.add([{"type": "custom-title", "customTitle": f"Rotate {KEY}", "sessionId": a.SESSION}])
    assert take(session) == f"Rotate {KEY}"
    shown = reading_for_model(memory.read(a.SESSION), memory.settings.zone, 500)
    assert "Rotate [masked" in shown and KEY[:12] not in shown


def test_a_conversation_is_named_by_its_title(session, take, quoth):
    session.say(PROMPT, "It does.")
    take(session)
    assert "It does." in quoth("read", PROMPT).out
    assert quoth.json("trash", "leap years")["title"] == PROMPT


def test_a_chat_keeps_its_description(memory):
    memory.agent("family").record("errands", PROMPT)
    assert memory.conversations.list(space="family")[0].title.startswith("live · ")


@pytest.mark.sqlite_only
def test_stored_conversations_gain_titles_without_their_transcripts(session, memory, home):
    session.say(PROMPT, "It does.")
    memory.imports.run(session.path)
    session.path.unlink()
    with closing(sqlite3.connect(home / "memory.db")) as db, db:
        db.execute("UPDATE conversations SET title = 'claude-code · tides', title_rank = 0")
        derive(12, lambda sql, params: db.execute(sql, params).fetchall())
    assert titles(memory) == [PROMPT]
