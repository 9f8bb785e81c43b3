"""Whose a task is, when it is due, and what a decision's note is called."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone

import pytest

from quoth.chats.promises import dated, due_date
from quoth.core.review import ProposedTask
from quoth.derived.insights import todos
from quoth.text.cues import Sentence
from quoth.text.titles import title_of

TUESDAY = datetime(2024, 3, 5, 14, tzinfo=UTC)


@pytest.mark.parametrize(
    ("due", "day"),
    [
        ("tomorrow at 5pm", "2024-03-06"),
        ("tonight", "2024-03-05"),
        ("by Friday", "2024-03-08"),
        ("before Monday", "2024-03-11"),
        ("this Monday", "2024-03-11"),
        ("next week", "2024-03-17"),
        ("by March 20", "2024-03-20"),
        ("on 2 January", "2025-01-02"),
        ("by the 3rd", "2024-04-03"),
        ("by the end of the month", "2024-03-31"),
        ("within two weeks", "2024-03-19"),
        ("by 5pm", "2024-03-05"),
        ("mañana", "2024-03-06"),
        ("2024-03-01", "2024-03-01"),
        ("yesterday", "2024-03-04"),
        ("4/5/2024", None),
        ("by the 45th", None),
        ("next sprint", None),
    ],
)
def test_a_due_hint_becomes_a_day(due, day):
    assert due_date(due, TUESDAY) == day


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Send it by tomorrow", "Send it by 2024-03-06"),
        ("Call Ana tomorrow morning", "Call Ana on 2024-03-06 (morning)"),
        ("Ship the day after tomorrow", "Ship on 2024-03-07"),
        *((same, same) for same in ("Read USA Today", "Fix the today view", "Check today's build", "Call date.today")),
    ],
)
def test_tomorrow_is_spelled_out(text, expected):
    assert dated(text, TUESDAY) == expected


def test_tomorrow_counts_on_its_authors_clock(desk):
    late = datetime(2024, 3, 5, 23, 30, tzinfo=timezone(timedelta(hours=-8)))
    quote = desk.say("I'll send it tomorrow", time=late)
    desk.queue.accept(desk.queued(ProposedTask(quote=quote, text="Send it tomorrow")))
    [task] = desk.memory.tasks().list()
    assert (task.text, task.due, task.due_date) == ("Send it on 2024-03-06", "tomorrow", date(2024, 3, 6))


def test_a_task_is_of_whoever_is_to_do_it(desk):
    said = [
        ("Ana", "I'll book the ferry", "Ana"),
        ("Noor", "I'll pay the deposit", None),
        ("Noor", "Ben will bring the tent", "Ben"),
        ("Noor", "Action item: Ben to draft the plan", "Ben"),
        ("Noor", "Reply to everyone by Friday", None),
        ("Noor", "Can you send the slides?", "Ana"),
        ("Ana", "Please sign the form", None),
        ("Ana", "Noor will call the hotel", None),
    ]
    quotes = [desk.say(text, author=author, role="human") for author, text, _ in said]
    for quote in quotes:
        desk.queue.accept(desk.queued(ProposedTask(quote=quote, text=quote.text)))
    tasks, people = desk.memory.tasks(), desk.memory.people
    assert tasks.list(mine=True) == []
    people.link("noor", people.add("Noor Haddad").ref)
    people.set_owner("Noor Haddad")
    assert [(each.who, each.mine) for each in tasks.list()] == [(who, who is None) for *_, who in said]
    page = people.page("Ana")
    assert [each.text for each in page.promised] == ["I'll book the ferry", "Can you send the slides?"]
    assert "Please sign the form" in [each.text for each in page.owed]


@pytest.mark.parametrize(
    ("statement", "title"),
    [
        (
            "We decided to use Redis for the billing cache, but not for sessions",
            "Use Redis for the billing cache, but not for sessions",
        ),
        (
            "Keep the monorepo, e.g. for tools, because two repositories would double the work of every release",
            "Keep the monorepo, e.g. for tools",
        ),
        (
            "Move " + "all the old invoices and " * 4 + "receipts",
            "Move " + "all the old invoices and " * 4 + "receipts",
        ),
        ("Move " + "invoices and " * 20 + "receipts", None),
    ],
)
def test_a_title_ends_with_a_clause(statement, title):
    assert title_of(statement) == title


def test_a_note_says_who_decided(desk):
    theirs, own = (
        desk.decision(author="Ana", role="human"),
        replace(desk.decision("We chose oak", chat="ai"), title="Oak"),
    )
    notes = [desk.vault.read(desk.queue.accept(desk.queued(each)).result) for each in (theirs, own)]
    assert "Decided by Ana, " in notes[0].body and "Decided by the owner, " in notes[1].body


@pytest.mark.parametrize(
    ("quote", "verb"),
    [
        ("The board decided to close the office", "Reported"),
        ("It was agreed that the office closes", "Reported"),
        ("Ben and I have decided to close the office", "Decided"),
        ("OK, decided to close the office", "Decided"),
    ],
)
def test_who_tells_of_a_decision_did_not_make_it(desk, quote, verb):
    accepted = desk.queue.accept(desk.queued(desk.decision(quote, author="Ana", role="human")))
    assert f"{verb} by Ana, " in desk.vault.read(accepted.result).body


@pytest.mark.parametrize(
    ("promise", "day"),
    [
        ("I'll call the landlord the day after tomorrow.", "2024-03-07"),
        ("I'll review the notes from Monday tomorrow.", "2024-03-06"),
        ("I'll pay the rent by Friday next week.", "2024-03-15"),
        ("I'll pay the rent next week on Friday.", "2024-03-15"),
        ("I'll book the room for Friday by tomorrow.", "2024-03-06"),
        ("I'll pay the rent a week from tomorrow.", None),
    ],
)
def test_a_promise_is_due_on_the_day_that_its_whole_phrase_names(promise, day):
    assert due_date(todos.task(Sentence(promise))[1], TUESDAY) == day
