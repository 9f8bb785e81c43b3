from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.site_content import START, numbered, stored

from quoth import Memory, NotFound
from quoth.chats.browsing import in_periods


@pytest.mark.parametrize("at", [0, 1, 3, 12, 23, 24])
def test_paging_both_ways_from_any_message_shows_each_once(memory, at):
    conversation, refs = numbered(memory, 25)
    browser = memory.browser()
    first = last = browser.window(conversation, "at", refs[at], size=6)
    seen = [each.ref for each in first.messages]
    assert refs[at] in seen
    while first.previous:
        first = browser.window(conversation, "before", seen[0], size=6)
        seen[:0] = [each.ref for each in first.messages]
    while last.has_later:
        last = browser.window(conversation, "after", seen[-1], size=6)
        seen += [each.ref for each in last.messages]
    assert seen == refs


def test_nothing_opens_in_another_space_another_conversation_or_the_trash(memory):
    conversation, refs = numbered(memory, 3)
    other = stored(memory, [{"conversation": "other", "text": "x", "time": "2030-01-01T00:00:00Z"}]).ref
    stored(memory, [{"text": "x"}], space="work")
    assert memory.browser().known([*refs, "m0000000000"]) == set(refs)
    with pytest.raises(NotFound):
        memory.browser().window(other, "at", refs[0])
    for browser in (memory.browser("work"), memory.browser()):
        assert browser.known(refs) == set()
        with pytest.raises(NotFound):
            browser.window(conversation)
        with pytest.raises(NotFound):
            browser.locate(refs[0])
        if not memory.conversations.list(trashed=True):
            memory.conversations.trash(conversation)
    assert sum(each.messages for each in memory.browser().activity().periods) == 1


def test_activity_is_counted_on_the_owners_days(home, monkeypatch):
    monkeypatch.setenv("QUOTH_TIMEZONE", "Asia/Tokyo")
    with Memory(home) as memory:
        stored(memory, [{"text": "late", "time": "2024-03-01T20:00:00Z"}, {"conversation": "undated", "text": "x"}])
        periods = memory.browser().activity().periods
    assert [(each.start, each.messages) for each in periods if each.messages] == [(date(2024, 3, 2), 1)]


def test_a_session_that_runs_past_midnight_counts_on_both_days(memory):
    times = ["2024-03-01T23:50:00Z", "2024-03-02T00:10:00Z", "2024-03-02T07:00:00Z"]
    stored(memory, [{"text": f"at {time}", "time": time} for time in times])
    counts = [(each.start, each.messages) for each in memory.browser().activity().periods if each.messages]
    assert counts == [(date(2024, 3, 1), 1), (date(2024, 3, 2), 2)]


@given(st.sampled_from([30, 500, 2500, 30_000, 2_000_000]), st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_each_day_is_in_one_of_few_periods(span, places):
    days = {date(1970, 1, 1) + timedelta(int(span * place)): 2 for place in places}
    periods = in_periods(days).periods
    assert len(periods) < 200 and sum(each.messages for each in periods) == sum(days.values())
    assert all(each.messages == sum(n for day, n in days.items() if each.start <= day < each.stop) for each in periods)


def test_folded_calls_take_less_of_a_page_and_paging_shows_each_once(memory):
    times = [(START + timedelta(seconds=n)).isoformat() for n in range(100)]
    records = [{"role": "assistant", "kind": "tool", "text": f"call {n}", "time": t} for n, t in enumerate(times)]
    conversation, browser = stored(memory, records).ref, memory.browser()
    first = browser.window(conversation, size=12)
    second = browser.window(conversation, "after", first.messages[-1].ref, size=12)
    assert (len(first.messages), first.has_later, second.has_later) == (60, True, False)
    assert [each.text for each in first.messages + second.messages] == [each["text"] for each in records]


def test_you_are_the_user_of_assistants_and_the_owner_in_chats(memory):
    bot = memory.agent()
    bot.record("ai", "which ferry?", role="user", title="ai")
    bot.record("ai", "the early ferry", role="assistant")
    for chat, name in (("mine", "Ana"), ("theirs", "Ben"), ("trashed", "Cy")):
        bot.record(chat, f"{name} takes the ferry", role="human", author_id=name, author_name=name, title=chat)
    memory.conversations.trash("trashed")
    memory.people.link("Ana", memory.people.add("Ana Ruiz").ref)
    memory.people.set_owner("Ana Ruiz")
    catalog = memory.browser().catalog
    assert {hit.text for hit in memory.search("ferry", author="you")} == {"which ferry?", "Ana takes the ferry"}
    assert [each.title for each in catalog.conversations(author="Assistant")] == ["ai"]
    assert {(row.participants, row.opening) for row in catalog.rows(catalog.conversations(author="You"))} == {
        (("You", "Assistant"), "which ferry?"),
        (("Ana Ruiz",), "Ana takes the ferry"),
    }
    assert catalog.authors() == ["Ana Ruiz", "Assistant", "Ben", "You"]
