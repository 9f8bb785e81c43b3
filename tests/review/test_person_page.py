"""A person's page: by command, by library, and as the answer to a question."""

import pytest

from quoth import Ambiguous, Entity, NotFound
from quoth.render.plain import tokens
from quoth.render.results import found_for_model, found_text

NEWS = "I ran a marathon in Porto last week."
QUESTION = "What do I know about Ana?"


@pytest.fixture
def known(desk, memory):
    desk.say(f"Hey Bo, good to see you! {NEWS} How are you?", author="Ana", time="2024-03-01T10:00Z", title="Run")
    desk.say("Well done, Ana!", author="Bo", time="2024-03-01T10:01Z")
    desk.say("That is so kind of you, thanks!", author="Ana", time="2024-03-09T10:00Z")
    desk.say("Ana has the keys to the boat.", author="Cy", chat="club", time="2024-03-02T10:00Z")
    for name, handle in (("Ana Ruiz", "ana"), ("Bo", "bo")):
        memory.people.link(handle, memory.people.add(name).ref)
    memory.people.set_owner("Bo")
    return desk


def accepted(desk, proposed):
    return desk.queue.accept(desk.queued(proposed)).result


def test_the_page(known, memory, quoth):
    accepted(known, known.preference("I like green tea", author="Ana", time="2024-03-10T10:00Z"))
    settled = {"Ana": "Ana Ruiz", "Acme": Entity("Acme", "organisation")}
    known.queue.accept(known.queued(known.relationship()), entities=settled)
    page = memory.people.page("Ana")
    assert (page.name, page.person.ref) == ("Ana Ruiz", memory.people.get("Ana Ruiz").ref)
    assert [(each.messages, each.start.day, each.end.day) for each in page.talks] == [(3, 1, 10)]
    assert [hit.text[slice(*hit.passage)] for hit in page.quotes] == [NEWS]
    shown = quoth("people", "show", "Ana Ruiz").out
    assert all(part in shown for part in ("2024-03-10 · I like green tea", "Ana Ruiz works at Acme", NEWS))
    assert "kind of you" not in shown


def test_promises_in_both_directions(known, memory):
    hers = accepted(known, known.task("I will book the ferry by Friday", author="Ana"))
    mine = accepted(known, known.task("Then I will book the ferry back", author="Bo"))
    accepted(known, known.task("I will book the ferry for the club", author="Bo", chat="club"))
    page = memory.people.page("Ana Ruiz")
    assert ([each.ref for each in page.promised], [each.ref for each in page.owed]) == ([hers], [mine])
    memory.tasks().close(hers)
    assert memory.people.page("Ana Ruiz").promised == ()


def test_a_question_gives_the_page_her_words_and_what_others_said(known, memory):
    hits = memory.agent().search(QUESTION)
    assert hits.person == memory.people.page("Ana Ruiz")
    assert [hit.text[slice(*hit.passage)] for hit in hits] == [NEWS, "Ana has the keys to the boat."]
    assert '<person name="Ana Ruiz"' in found_for_model(hits, memory.settings.zone, 500)
    for budget in range(1, 300, 7):
        assert tokens(found_for_model(hits, memory.settings.zone, budget)) <= budget
        assert tokens(found_text(hits, memory.settings.zone, budget, None)[0]) <= budget
    assert memory.search("What do I know about boats?").person is memory.search(QUESTION, author="Cy").person is None


def test_nothing_hidden_is_on_it(known, memory):
    hits = memory.showing(frozenset(["coding"])).agent().search(QUESTION)
    assert hits.person is None and not hits
    assert memory.showing(frozenset(["bots"])).agent().search(QUESTION).person.quotes
    memory.conversations.trash("Run")
    page = memory.people.page("Ana Ruiz")
    assert page.talks == page.quotes == ()


def test_unlinked_senders(known, memory, quoth):
    memory.agent().record("other", "I sold my kayak yesterday.", author_id="a2", author_name="Ana Ruiz")
    person, page = memory.people.get("Ana Ruiz"), memory.people.page("Ana Ruiz")
    assert [each.author_id for each in page.unlinked] == ["a2"] and len(page.quotes) == 1
    assert memory.search("kayak", author="Ana Ruiz") and memory.search("kayak", author="Ana")
    assert not memory.search("kayak", author=person.ref)
    memory.people.link("a2", memory.people.add("Her Cousin").ref)
    assert not memory.search("kayak", author="Ana Ruiz")
    assert memory.people.page("cy").person is None and "not confirmed" in quoth("people", "show", "Cy").out


def test_names_that_fit_nobody_or_several(known, memory):
    memory.people.add("Ana Silva")
    with pytest.raises(Ambiguous, match="Ana Ruiz, Ana Silva"):
        memory.people.page("Ana")
    hits = memory.search(QUESTION)
    assert hits.person is None and "Ana Silva" in hits.notices[-1]
    for name in ("Zed", "", " "):
        with pytest.raises(NotFound):
            memory.people.page(name)
