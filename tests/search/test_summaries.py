"""What summaries add to a search, and the filter by message."""

from datetime import timedelta

import pytest
from support.search import START

from quoth.core.hits import Filters
from quoth.derived.summaries.model_chunks import Topic, chunks_of
from quoth.llm import Page, messages_of

TRIP = ["The boat leaves at nine.", "Which pier?", "Number four."]


def summarize(corpus, chat, summary, *keywords, replace=False):
    store = corpus.store
    page = Page(tuple(messages_of(store, corpus.space, corpus.conversation(chat))), "")
    with store.transaction():
        chunks = chunks_of(page, [Topic(start=1, summary=summary, keywords=list(keywords))])
        assert store.summaries.save(corpus.space, chunks, "model", replace)


@pytest.mark.parametrize("query", ["crossing", "crossings", "When is the crossing?", "logistics", "交通"])
def test_a_word_that_only_a_summary_has_finds_the_chunks_messages(corpus, query):
    corpus.say(*TRIP)
    assert corpus.texts(query) == []
    summarize(corpus, "chat", "Ana plans the crossing by boat.", "logistics", "海上交通")
    assert sorted(corpus.texts(query)) == sorted(TRIP)


def test_the_words_themselves_come_first(corpus):
    corpus.say(*TRIP)
    corpus.say(said := "After a long day at the office I nearly fell at the zebra crossing by the bank.", chat="other")
    summarize(corpus, "chat", "Ana plans the crossing by boat.")
    first, *rest = corpus.texts("crossing")
    assert (first, sorted(rest)) == (said, sorted(TRIP))
    assert corpus.texts('"crossing"') == [said]
    assert corpus.texts("boat") == TRIP[:1]


def test_a_replaced_summary_no_longer_finds_anything(corpus):
    corpus.say(*TRIP)
    summarize(corpus, "chat", "The crossing")
    assert corpus.texts("crossing")
    summarize(corpus, "chat", "The boat", replace=True)
    assert corpus.texts("crossing") == []


def test_erasing_one_message_takes_the_summary_from_all_its_blocks(corpus):
    last = corpus.say(*(f"Line {number}" for number in range(70)))
    summarize(corpus, "chat", "Zanzibar")
    assert len(corpus.search("Zanzibar")) == 10
    with corpus.store.transaction():
        corpus.store.editor.erase(corpus.space, corpus.conversation("chat"), [last])
    assert corpus.texts("Zanzibar") == []


def test_a_search_can_be_kept_to_some_messages(corpus):
    for number in range(120):
        corpus.say(f"ferry ferry {number}", chat=str(number))
    wanted = corpus.say("After all that talk we missed the last ferry home", chat="late")
    assert corpus.texts("ferry", filters=Filters(messages=frozenset([wanted])), limit=1)[0].startswith("After")
    assert corpus.texts("ferry", filters=Filters(messages=frozenset())) == []


def test_with_no_query_those_messages_are_listed_newest_first(corpus):
    ids = frozenset(
        [
            corpus.say("undated", chat="a", at=None),
            corpus.say("new", chat="b", at=START + timedelta(days=2), author="Ben"),
            corpus.say("left out", "old", chat="c"),
        ]
    )
    assert corpus.texts("", filters=Filters(messages=ids)) == ["new", "old", "undated"]
    assert "Raise the limit" in corpus.search(" ", filters=Filters(messages=ids), limit=2).notices[0]
    assert corpus.texts("", filters=Filters(messages=ids, handles=frozenset([corpus.handle("Ben")]))) == ["new"]
    with corpus.store.transaction():
        corpus.store.conversations.set_trashed(corpus.space, corpus.conversation("b"), True)
    assert corpus.texts("", filters=Filters(messages=ids)) == ["old", "undated"]
