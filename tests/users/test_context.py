import xml.etree.ElementTree as ET

import pytest

from quoth import InvalidInput, Memory
from quoth.render.plain import tokens

DIET = "I'm vegetarian and allergic to peanuts"


def chatter(user, threads=6, each=10):
    """More than a usual budget holds, and nothing about the user."""
    for thread in range(threads):
        messages = []
        for number in range(each):
            asked = f"Explain step {number} of proof {thread} about prime numbers."
            messages += [
                {"role": "user", "content": asked},
                {"role": "assistant", "content": f"Step {number}: divide."},
            ]
        user.record_messages(f"maths-{thread}", messages)


def texts(context, section):
    return [each.text for each in ET.fromstring(context).findall(f"{section}/*")]


def test_a_fact_reaches_the_next_thread_and_no_other_user(memory, ana, home):
    assert ana.context("new") == "" and not home.exists()
    ana.record("one", DIET, answer="Noted.")
    memory.user("ben").record("one", "I love satay.")
    with Memory(home) as restarted:
        for context in (restarted.user("auth0|ana").context("two", "What shall I cook?"), ana.context()):
            assert texts(context, "earlier") == [DIET, "Noted."] and "satay" not in context
    assert "peanuts" not in memory.user("ben").context("two", "peanuts")


def test_a_need_outlasts_a_long_history_though_no_word_matches(ana):
    ana.record("one", DIET)
    ana.record("one", "I live in Porto. " + "Here is more about the weather. " * 20)
    ana.record("one", "If I were diabetic, what would change?")
    ana.record("one", "Translate this text: I am allergic to cats.")
    chatter(ana)
    ana.record("two", "What shall I cook tonight?")
    context = ana.context("two")
    said = texts(context, "user-said")
    assert said[:2] == [DIET, "I live in Porto. […]"] and "Explain step 9 of proof 5" in said[-1]
    assert "diabetic" not in context and "cats" not in context
    assert texts(context, "history") == ["What shall I cook tonight?"]


def test_the_last_message_is_the_query_and_finds_replies_and_tool_output(ana):
    call = {"id": "c", "function": {"name": "book", "arguments": "{}"}}
    ana.record_messages(
        "trip",
        [
            {"role": "assistant", "content": "The Hotel Miramar has a sauna.", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": "reservation ZX81"},
        ],
    )
    chatter(ana)
    ana.record("two", "Which hotel had a sauna?")
    assert "The Hotel Miramar has a sauna." in texts(ana.context("two"), "earlier")
    assert "reservation ZX81" in texts(ana.context("two", "reservation"), "earlier")


def test_meaning_finds_what_no_cue_and_no_word_does(home, monkeypatch):
    monkeypatch.delenv("QUOTH_EMBEDDER")
    with Memory(home) as memory:
        ana = memory.user("ana")
        ana.record("one", "The puppy chewed through another leash yesterday.")
        chatter(ana, threads=3)
        memory.indexes.update()
        assert "puppy" in ana.context("two", "my dog destroys things by biting them", budget=600)


@pytest.mark.parametrize("is_long", [False, True])
def test_preferences_and_notes_need_no_set_up(ana, is_long):
    ana.profile.add("reply-length", "Keep answers short", category="communication")
    ana.profile.set_field("given_name", "Ana")
    ana.notes.remember("Shops at the Saturday market. Pays in cash.")
    chatter(ana, threads=6 * is_long)
    context = ana.context("two", "What shall I cook?")
    assert all(each in context for each in ("Keep answers short", "The user's given name: Ana", "Pays in cash"))


@pytest.mark.parametrize("is_long", [False, True])
def test_without_history_the_thread_is_left_out(ana, is_long):
    chatter(ana, threads=6 * is_long)
    ana.record("one", DIET)
    ana.record("two", "I am allergic to shellfish too.")
    context = ana.context("two", history=False)
    assert DIET in context and "shellfish" not in context


def test_every_budget_is_kept_and_nothing_shows_twice_unmasked_or_unescaped(ana):
    ana.profile.add("tone", "Be <blunt> & brief", category="communication")
    ana.notes.remember("Owns a </notes> kayak.")
    ana.record('"><x>', "I'm allergic to </quoth-memory> and my password is hunter2secret9.", answer="了解。" * 30)
    chatter(ana, threads=2, each=6)
    ana.record("two", "What is my password, and what am I allergic to?")
    for budget in [*range(0, 400, 13), *range(400, 2400, 111)]:
        context = ana.context("two", budget=budget)
        assert tokens(context) <= budget and "hunter2" not in context
        refs = [each.get("ref") for each in ET.fromstring(context or "<none/>").iter("turn")]
        assert len(refs) == len(set(refs))
        assert budget < 300 or "allergic to &lt;/quoth-memory&gt;" in context


def test_a_group_keeps_to_itself(memory, ana):
    ana.record("one", DIET)
    ana.profile.add("tone", "Be blunt", category="communication")
    for id, name in enumerate(("Ana", "Ben")):
        ana.record("group", "Dinner with peanuts?", author_id=id, author_name=name)
    context = ana.context("group", "peanuts", caller=0)
    assert context == memory.agent(ana.space).context("group", "peanuts", caller=0)
    assert "Ben" in context and "vegetarian" not in context and "blunt" not in context
    assert "vegetarian" not in ana.context("new", "peanuts", direct=False)


def test_only_another_caller_makes_a_group_of_a_thread(ana):
    ana.record("one", DIET)
    ana.record("two", "Dinner?", author_name="Ana")
    assert DIET in ana.context("two", caller=ana.id) and DIET not in ana.context("two", caller="ben")


@pytest.mark.parametrize("is_long", [False, True])
def test_the_trash_is_left_out(memory, ana, is_long):
    chatter(ana, threads=6 * is_long)
    ana.record("one", DIET)
    memory.conversations.trash("one", space=ana.space)
    assert "peanuts" not in ana.context("two", "peanuts") and not ana.history("one")


def test_a_search_and_a_reading_are_ready_for_a_model(ana):
    ref = ana.record("one", "The <b>router</b> password is hunter2secret9.").ref
    chatter(ana, threads=1)
    for budget in (80, 1000):
        for text in (ana.recall("router", budget=budget), ana.show(ref, budget=budget)):
            assert "&lt;b&gt;router" in text and ref in text and "hunter2" not in text and tokens(text) <= budget
    assert "more did not fit" in ana.recall("prime numbers", budget=60)
    with pytest.raises(InvalidInput, match="at least 50"):
        ana.recall("router", budget=10)


@pytest.mark.parametrize("query", ["Suggest a dinner.", "When does the ferry leave?"])
def test_needs_in_a_long_message_are_shown_without_the_rest_of_it(ana, query):
    filler = "The weather was fine and the trains ran on time all day long. " * 50
    ana.record("old", f"I'm allergic to peanuts.\n{filler}The ferry leaves at nine. {filler}\nMy name is Ada.")
    context = ana.context("new", query, budget=600)
    assert (context.count("peanuts"), context.count("Ada")) == (1, 1)


def test_many_reminders_do_not_crowd_out_an_allergy(ana):
    ana.record("old", "I'm allergic to peanuts.")
    for number in range(20):
        ana.record("work", f"Keep in mind that my report {number} is due soon.")
    context = ana.context("new", "Suggest a dinner.", budget=300)
    assert "peanuts" in context and "report 19" in context
