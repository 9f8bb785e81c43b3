"""What `recall_on_prompt` adds to a prompt."""

import os
from itertools import count

import pytest
from support.hosts import Live, context_in

ASKED = "Which port does the staging database listen on?"
PORT = "The staging database listens on port 5433."


@pytest.fixture(autouse=True)
def _recalling(monkeypatch):
    monkeypatch.setenv("QUOTH_RECALL_ON_PROMPT", "on")


@pytest.fixture
def earlier(fire, tmp_path):
    """Stores a conversation, each a day after the last."""
    days = count(1)

    def stored(*exchanges, root=tmp_path, project="tides", session=None):
        day = next(days)
        live = Live("claude-code", root, session or f"day-{day}", project)
        for minute, exchange in enumerate(exchanges):
            live.say(*exchange, timestamp=f"2026-03-{day:02}T10:{minute:02}:00Z")
        fire(live.event("stop"))

    return stored


@pytest.fixture
def injected(fire, tmp_path):
    def text(prompt=ASKED, session="now", project="tides"):
        return context_in(fire(Live("claude-code", tmp_path, session, project).event("prompt", prompt=prompt)))

    return text


def test_it_keeps_to_the_project(earlier, injected, tmp_path):
    earlier(("Set it up.", PORT))
    earlier(("Set it up.", "The staging database listens on port 7001 behind the proxy."), project="shop")
    earlier(("Set it up.", "On this machine the staging database listens on port 7002."), root=tmp_path / "namesake")
    context = injected()
    assert PORT in context and "7001" not in context and "7002" not in context
    assert injected(session="elsewhere", project="garden") == ""


def test_other_projects_do_not_crowd_out_this_one(earlier, injected):
    earlier(("Set it up.", f"After a long look at the compose file and its overrides: {PORT}"))
    earlier(*((f"Step {n}.", f"Staging database {n} listens on port 7{n:03}.") for n in range(55)), project="shop")
    assert "5433" in injected()


@pytest.mark.parametrize(
    "prompt", ["yes", "commit this", "Yes, commit and push the changes, then open a PR", "looks good, thanks!", "go on"]
)
def test_it_is_silent_for_steering(earlier, injected, prompt):
    earlier((prompt, f"Since you said {prompt}, I tagged the harbour release."))
    assert injected(prompt) == ""


def test_a_question_of_how_is_answered_though_it_has_no_topic(earlier, injected):
    earlier(("Check it.", "Now let me run the tests:"), ("And?", "Run the tests with `just verify`."))
    context = injected("how do I run the tests?")
    assert "just verify" in context and "let me" not in context


def test_links_that_only_begin_alike_have_nothing_in_common(earlier, injected):
    link = "https://tracker.example/harbour-crew/tides/issue"
    earlier(("Set it up.", f"I closed {link}/SEA-12/gauge-rounding as a duplicate."))
    assert injected(f"Fix the ticket {link}/SEA-40/chart-legend") == ""
    assert "duplicate" in injected(f"Fix the ticket {link}/SEA-12/gauge-rounding")


def test_an_earlier_request_is_no_reminder(earlier, injected):
    earlier(("gradle harbour lint fails",), ("Please repair the gradle harbour wrapper",))
    assert injected("gradle harbour build is failing") == ""


def test_nothing_is_repeated_within_a_conversation(earlier, injected, fire, tmp_path, memory):
    earlier(("Set it up.", PORT))
    assert PORT in injected()
    earlier(("Once more.", PORT.replace("The", "Our")))
    assert injected() == ""
    # Nor after it has ended and was resumed.
    fire(Live("claude-code", tmp_path, "now").event("end"))
    for live in memory.capture().live_conversations.all():
        memory.capture().live_conversations.drop(live)
    earlier(("And the replica?", "A replica of the staging database listens on port 5434, and is read-only."))
    context = injected()
    assert "5434" in context and "5433" not in context
    assert "5433" in injected(session="another")


def test_the_note_of_what_was_shown_holds_no_words_and_goes_in_time(earlier, injected, home):
    earlier(("Set it up.", PORT))
    injected()
    (note,) = home.rglob("*.shown")
    assert "staging" not in note.read_text()
    note.write_text("[torn")
    assert PORT in injected()
    os.utime(note, (0, 0))
    injected(session="another")
    assert not note.exists()


def test_a_correction_in_another_conversation_stands_for_what_it_corrected(earlier, injected):
    earlier(("Set it up.", PORT))
    earlier(("No, that's wrong: the staging database listens on port 6000.", "Noted."))
    earlier(("Actually we moved the staging database to port 6543.", "Noted."))
    context = injected()
    assert "6543" in context and "5433" not in context and "6000" not in context
    assert injected() == ""


def test_a_correction_that_names_nothing_comes_before_what_it_answered(earlier, injected):
    earlier(("Set it up.", PORT), ("no, it's 6543", "Sorry."))
    context = injected()
    assert context.index("6543") < context.index("5433")


def test_a_correction_of_something_else_changes_nothing(earlier, injected):
    earlier(("No, the staging database is not on port 5432.", "Sorry."))
    earlier(("Set it up.", PORT), ("Draw the chart.", "It is blue."), ("No, make the chart orange.", "Done."))
    context = injected()
    assert PORT in context and "orange" not in context


def test_a_correction_that_touches_a_passage_in_passing_does_not_replace_it(earlier, injected):
    reply = f"{PORT[:-1]}, and its chart shows blue lines."
    aside = "No, the chart needs thicker lines, a legend, wider margins and larger labels."
    earlier(("Set it up.", reply), ("Go on.", "Done."), (aside, "Done."))
    context = injected()
    assert "5433" in context and "legend" not in context


def test_what_this_conversation_corrected_is_left_out(earlier, injected):
    earlier(("Set it up.", PORT))
    earlier(("No, the staging database listens on port 6543.", "Noted."), session="now")
    assert injected() == ""
