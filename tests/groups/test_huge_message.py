"""What an answer costs follows its budget, and not the size of the messages that it draws on."""

import random
import sys
from collections import Counter
from contextlib import contextmanager

import pytest
from support.search import SMALL_TALK, marked

from quoth import Memory
from quoth.render.markup import escaped
from quoth.render.results import found_for_model, opened_for_model
from quoth.search.copies import copy_key, without_numbers
from quoth.search.words import packed_blocks
from quoth.text.passages import passages
from quoth.text.secrets import secrets_in
from quoth.text.terms import fold, words

FACT = "The zeppelin hangar is in Lyon."
SIZE = 1_000_000
# The functions that do slow work for each character of their text.
READERS = {each.__code__ for each in (words, fold, passages, copy_key, without_numbers, secrets_in, escaped)}


def filler(length, seed=0):
    return " ".join(random.Random(seed).choices(SMALL_TALK, k=length // 10))[:length].rpartition(" ")[0] + ". "


@contextmanager
def reading_little():
    read = Counter()

    def count(frame, event, _):
        if event == "call" and frame.f_code in READERS:
            read[frame.f_code.co_name] += len(frame.f_locals["text"])

    sys.setprofile(count)
    try:
        yield
    finally:
        sys.setprofile(None)
    assert 0 < max(read.values()) < SIZE / 4, read


def test_context_search_and_read_do_not_go_through_a_huge_message(memory, home):
    bot, zone = memory.agent(), memory.settings.zone
    bot.record("group", "Hello", author_id="ben")
    huge = bot.record("group", f"{filler(SIZE // 2)}{FACT} {filler(SIZE // 2, 1)}", id="huge", author_id="ana").ref
    bot.context("group", "zeppelin")  # Indexes it, once.
    reply = bot.record("group", "That is long.", author_id="ben", reply_to="huge").ref
    with reading_little():
        assert huge in bot.context("group", "what is long?")
    for text in SMALL_TALK * 2:
        bot.record("group", text, author_id="ben")
    # Like a hook, which has nothing in memory.
    with Memory(home) as fresh:
        bot = fresh.agent()
        for query in ("where is the zeppelin hangar?", '"zeppelin hangar"'):
            with reading_little():
                assert FACT in bot.context("group", query, budget=400)
                assert FACT in found_for_model(bot.search(query), zone, 400)
        with reading_little():
            assert [hit.ref for hit in bot.search("what happened today?") if hit.ref == huge]
        for ref, start in ((huge, 0), (huge, 5000), (reply, 0), (bot.read(huge).focus.session_ref, 0)):
            with reading_little():
                assert "<turn" in opened_for_model(bot.read(ref), zone, 400, start)


def test_reading_an_edited_huge_message_does_not_go_through_its_earlier_wording(memory):
    bot = memory.agent()
    for text in (filler(SIZE), "Sorry, wrong chat."):
        ref = bot.record("group", text, id=1, author_id="ana").ref
    with reading_little():
        assert "<earlier-wording>" in opened_for_model(bot.read(ref), memory.settings.zone, 400, 0)


@pytest.mark.parametrize(
    ("padding", "fact", "query", "marks"),
    [
        (filler(9000), FACT, "zeppelin hangars", ["zeppelin", "hangar"]),
        (filler(9000), "We bought a zeppelin.", "buy", ["bought"]),
        (filler(9000), "Call getZeppelinById first.", "zeppelin", ["getZeppelinById"]),
        (filler(9000) + "Two zeppelins hangars. " + filler(900), FACT, '"zeppelin hangar"', ["zeppelin hangar"]),
        (filler(9000), "a zeppelin" + "\n-" * 600 + " hangar ", '"zeppelin hangar"', None),
        ("Übermorgen fährt die Straßenbahn früher. " * 250, "Le café est à Lyon.", "cafe", ["café"]),
        ("今天天气很好我们去公园散步" * 700, "飞艇库在里昂", "飞艇", ["飞艇"]),
    ],
    ids=["words", "irregular", "part", "phrase", "spread phrase", "accents", "one run"],
)
def test_the_card_leads_to_the_passage_that_reading_all_would_find(memory, monkeypatch, padding, fact, query, marks):
    found = []
    for space, length in (("located", packed_blocks.VERY_LONG_CHARACTERS), ("read", SIZE)):
        monkeypatch.setattr(packed_blocks, "VERY_LONG_CHARACTERS", length)
        for text in (filler(20_000), padding + fact + padding, "Short."):
            memory.agent(space).record("group", text)
        memory.indexes.update(space=space)
        found.append(memory.search(query, space=space)[0])
    located, read = found
    assert located.passage == read.passage and fact.strip() in located.text[slice(*located.passage)]
    assert marks is None or marked(located) == marks


def test_very_long_messages_fold_only_if_they_are_the_same(memory):
    text = filler(20_000)
    for author, ending in (("ana", FACT), ("ben", FACT), ("ana", "The zeppelin hangar is in Graz.")):
        memory.agent().record("group", text + ending, author_id=author)
    assert sorted(hit.folded for hit in memory.search("zeppelin")) == [0, 1]
