"""Notes that answer a question come first, with their passage, and those that only share words do not."""

import json

import pytest

from quoth.render.graph import answer_text
from quoth.render.results import found_for_model

NOTES = {
    "Staging": """The second copy of the shop, for trying releases.

## Database

- It listens on 5433, behind the bastion. (Ana, 2026-02-03)
- Backups are kept for 14 days. (Ben, 2026-01-09)

## Superseded

- Until 2026-02-03: The staging database listens on port 5432. (Ana, 2025-11-01)
""",
    "Billing cache": """Invoices are cached in Redis.

We chose Redis over Memcached because the counters must survive a restart.

Eviction is allkeys-lru.
""",
    "Releasing": """Releases go out every Tuesday.

To roll back a release:

1. Run `ship revert`.
2. Tell the support channel.
""",
    "Allergies": "Melanie cannot eat peanuts or sesame.\n\nBen avoids dairy.",
}


@pytest.fixture
def filled(memory):
    for title, body in NOTES.items():
        memory.vault().create(title, body, summary=f"About {title.lower()}.", type="Entity", tags=["domain/shop"])
    for number in range(12):
        memory.agent().record(f"chat-{number}", f"The staging database port is 5432, I said {number} times")
    return memory


def test_the_note_that_answers_is_found_with_the_passage(filled):
    answers = {
        "what port does the staging database listen on?": "5433",
        "Which port is staging on?": "5433",
        "how long do we keep staging backups": "14 days",
        "Why did we choose Redis for the billing cache?": "survive a restart",
        "billing cache eviction": "allkeys-lru",
        "how do I roll back a release?": "ship revert",
        "When do releases go out?": "Tuesday",
        "what can't Melanie eat?": "peanuts",
        "staging": "second copy",
    }
    best = {question: filled.search(question).notes[0] for question in answers}
    assert [q for q, words in answers.items() if not (best[q].answers and words in best[q].passage)] == []


def test_a_note_that_shares_words_and_does_not_answer_is_not_first(filled):
    questions = [
        "what port does the production database listen on?",
        "who has the password for staging?",
        "why is staging slow?",
        "Why did we choose Redis for the session cache?",
        "how big is the billing cache?",
        "what did Ana say about the staging database?",
        "where does Melanie live?",
        "why is the release failing?",
        "bastion",
    ]
    assert [each for each in questions if any(note.answers for note in filled.search(each).notes)] == []


def test_every_front_end_puts_it_before_the_messages(filled, quoth):
    question = "what port does the staging database listen on?"
    for text in (found_for_model(filled.search(question), filled.agent().zone, 400), quoth("search", question).out):
        assert text.index("5433") < text.index("5432")
    assert list(json.loads(quoth("search", question, "--json").out))[:2] == ["notes", "hits"]
    other = found_for_model(filled.search("why is the staging database slow?"), filled.agent().zone, 900)
    assert other.index("I said") < other.index("Notes:")


def test_a_superseded_note_is_no_answer(filled):
    edges = {"supersedes": ["Billing cache"]}
    filled.vault().create("No more cache", "Gone.", summary="Gone.", type="Decision", tags=["domain/shop"], edges=edges)
    assert not any(each.answers for each in filled.search("billing cache eviction").notes)


def test_query_and_explain_show_the_passage(filled):
    graph, zone = filled.graph(), filled.agent().zone
    assert "| - Backups are kept for 14 days" in answer_text(graph.query("staging backups"), zone)
    explained = answer_text(graph.explain("Staging"), zone)
    assert "5433" in explained and "5432" not in explained


def test_a_plain_fact_is_saved_in_one_call_and_stays_with_its_project(filled):
    notes = filled.agent().notes
    first = notes.remember("the queue listens on 7001", project="Tide Pool")
    assert (first.title, first.tags) == (
        "The queue listens on 7001",
        ("scope/project", "type/fact", "project/tide-pool"),
    )
    assert notes.remember("the queue listens on 7001", project="Tide Pool").ref == first.ref
    assert notes.remember("the queue listens on 7001", project="ferry").title == "The queue listens on 7001 (2)"
    assert (
        "conflicts with 'The queue listens on 7001'"
        in notes.remember("The queue listens on 7002.", project="Tide Pool").notice
    )
    assert [each.kind for each in filled.vault().lint().findings if each.kind != "orphan"] == []

    hits = filled.search("which port is the queue on?")
    hits.prefer_notes_of("ferry")
    assert [each.projects for each in hits.notes if each.answers] == [("ferry",)]


def test_a_purpose_is_a_reason(memory):
    memory.vault().remember("The billing cache moves to Redis, to survive a deploy.")
    assert [note.answers for note in memory.search("why does the billing cache move to Redis?").notes] == [True]
