"""An answer is masked wherever it is shown without its question."""

from datetime import UTC

import pytest
from support.groups import ANA

from quoth.core.insights import Claim
from quoth.llm import messages_of, pages
from quoth.llm.run import without_repeats
from quoth.render.answers import hits_for_model, reading_for_model
from quoth.render.review import proposal_text

BEN = {"author_id": "wa:2", "author_name": "Ben"}
QUESTION, ANSWER = "What's the wifi password?", "sunflower, all lowercase"
MASKED = "[masked password], all lowercase"


@pytest.fixture
def bot(memory):
    bot = memory.agent("family")
    bot.record("home", QUESTION, id="question", **ANA)
    bot.record("home", "one sec", **BEN)
    bot.record("home", ANSWER, id="answer", **BEN)
    return bot


def chatter(bot, count):
    for number in range(count):
        bot.record("home", f"We are on our way, stop {number}", **ANA)


def test_in_a_hit_and_in_a_reading_but_not_for_the_owner(bot):
    (hit,) = hits = bot.search("lowercase")
    assert hit.text == ANSWER and MASKED in hits_for_model(hits, UTC, 500)
    reading = bot.read(hit.ref, around=0)
    assert MASKED in reading_for_model(reading, UTC, 500)
    assert "flower" not in reading_for_model(reading, UTC, 500, start=3)


def test_in_an_earlier_wording(bot):
    bot.record("home", "moonflower", id="answer", **BEN)
    shown = reading_for_model(bot.read(bot.search("moonflower")[0].ref, around=0), UTC, 500)
    assert "earlier-wording" in shown and "flower" not in shown


def test_in_a_quote_and_among_earlier_turns(bot):
    chatter(bot, 30)
    bot.record("home", "That worked", reply_to="answer", **ANA)
    context = bot.context("home", "lowercase", budget=500)
    assert context.count(MASKED) == 2 and "sunflower" not in context and QUESTION not in context


def test_a_late_reply_to_the_question_is_an_answer_and_other_late_words_are_not(bot):
    chatter(bot, 3)
    bot.record("home", "moonflower", reply_to="question", **BEN)
    bot.record("home", "cauliflower", **BEN)
    context = bot.context("home")
    assert "moonflower" not in context and "cauliflower" in context


def test_in_what_a_language_model_is_sent(bot, memory):
    bot.record("home", "Is that sunflower as in the oil", **ANA)
    messages = list(messages_of(memory._store, memory._space_id("family"), 1))[2:]
    (page,) = pages(messages, 500, UTC)
    assert MASKED in page.text and "sunflower" not in without_repeats(page.text, [], messages)


def test_in_keywords(bot, memory):
    for _ in range(3):
        bot.record("home", QUESTION, **ANA)
        bot.record("home", ANSWER, **BEN)
    (session,) = memory.sessions.list(space="family")
    assert "lowercase" in session.keywords and "sunflower" not in session.keywords


def test_it_is_no_evidence(bot):
    (fate,) = bot.propose(Claim(ref=bot.search("lowercase")[0].ref, quote=ANSWER, kind="task", text="Log in"))
    assert (fate.outcome, fate.reason) == ("dropped", "secret")


def test_evidence_from_before_its_question_was_known(bot):
    bot.record("home", "Which flower?", id="question", **ANA)
    (fate,) = bot.propose(Claim(ref=bot.search("lowercase")[0].ref, quote=ANSWER, kind="task", text="Log in"))
    bot.record("home", QUESTION, id="question", edited=True, **ANA)
    assert MASKED in proposal_text(bot.read(fate.ref).proposal, UTC, for_model=True)


def test_a_members_id_is_not_taken_for_a_card(bot):
    bot.record("home", "Mine is 4539148803436467", author_id="fb:4539148803436467", author_name="Cem")
    context = bot.context("home")
    assert 'id="fb:4539148803436467"' in context and "Mine is [masked card number]" in context


@pytest.mark.parametrize("how", ["retract", "forget"])
def test_it_stays_masked_once_its_question_is_erased(bot, memory, quoth, tmp_path, how):
    chatter(bot, 3)
    bot.record("home", "moonflower", reply_to="question", **BEN)
    if how == "retract":
        bot.retract(author_id=ANA["author_id"])
    else:
        quoth("forget", "--matching", "wifi", "--yes", "--space", "family")
    (exported := tmp_path / "export.jsonl").write_text(quoth("export").out, "utf-8")
    quoth("import", exported, "--space", "copy", "--unlinked")
    for agent in (bot, memory.agent("copy")):
        context = agent.context("home")
        assert MASKED in context and "one sec" in context and "flower" not in context and "wifi" not in context
