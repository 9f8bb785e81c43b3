import re
from dataclasses import replace
from datetime import UTC

import pytest
from support.groups import ANA, BEN, parsed, words

from quoth import Hits, InvalidInput
from quoth.render.answers import hits_for_model, reading_for_model
from quoth.render.plain import tokens

KEY = "sk" + "-" + "Zq9x" * 10


def turns(text):
    return list(parsed(text).iter("turn"))


def test_hits_have_refs_and_count_what_was_left_out(bot):
    refs = {bot.record("g", f"ferry <b>{n}</b> 渡船", title="Trip & co", **ANA).ref for n in range(8)}
    hits = bot.search("ferry")
    assert {turn.get("ref") for turn in turns(hits_for_model(hits, UTC, 2000))} == refs
    for budget in range(0, 300, 7):
        text = hits_for_model(hits, UTC, budget)
        assert tokens(text) <= budget
        if 0 < len(turns(text)) < 8:
            assert f"{8 - len(turns(text))} more did not fit" in text
        assert turns(text) or budget < 70


def test_notices_and_sessions_are_shown_without_a_password_as_keyword(bot, memory):
    bot.record("g", "the wifi password is swordfish", **ANA)
    memory.indexes.update()
    text = hits_for_model(bot.search("what happened today?"), UTC, 500)
    assert parsed(text).find("session").get("about") and "swordfish" not in text
    assert hits_for_model(bot.search("zeppelin"), UTC, 500) == "Nothing matches.\n"


def test_a_passage_that_cuts_through_a_secret_shows_none_of_it(bot):
    bot.record("g", f"ferry {KEY} and my password is Zq9x-Zq9x ok", **ANA)
    [hit] = bot.search("ferry")
    for edge in range(1, len(hit.text)):
        for passage in ((0, edge), (edge, len(hit.text))):
            [turn] = turns(hits_for_model(Hits([replace(hit, passage=passage)]), UTC, 500))
            assert not set("Zq9x") & set(words(turn))


def test_following_the_hints_reads_everything_once(bot):
    written = ["short", "<long> 长 " * 150, *(f"turn {n}" for n in range(12))]
    for text in written:
        bot.record("g", text, **BEN)

    def pages(ref, after=None, start=0):
        text = reading_for_model(bot.read(ref, after=after, limit=5), UTC, 150, start)
        assert tokens(text) <= 150
        yield from (words(turn).replace("[…] ", "").replace(" […]", "") for turn in turns(text))
        if rest := re.search(r'read ref="(\w+)" start=(\d+)', text):
            yield from pages(rest[1], start=int(rest[2]))
        if more := re.search(r'after="(\w+)"', text):
            yield from pages(ref, after=more[1])

    assert "".join(pages("g")) == "".join(written)


def test_a_message_comes_before_its_wordings_and_neighbours(bot):
    for number in range(7):
        bot.record("g", f"turn {number} " * (200 if number == 4 else 3), id=number, reply_to=number - 1, **ANA)
    reading = bot.read(bot.record("g", "the one", id=3, **ANA).ref)
    whole = reading_for_model(reading, UTC, 2000)
    assert len(turns(whole)) == 7 and parsed(whole).find("earlier-wording").text.startswith("turn 3")
    assert turns(whole)[4].get("reply-to") == reading.focus.ref
    for budget in range(0, 800, 11):
        text = reading_for_model(reading, UTC, budget)
        assert tokens(text) <= budget
        if budget > 90:
            assert "the one" in map(words, turns(text))
            assert len(turns(text)) == 7 or "did not fit" in text
    with pytest.raises(InvalidInput):
        reading_for_model(reading, UTC, 500, start=99)


def test_a_session_shows_its_manifest_and_the_end_says_so(bot):
    ref = bot.record("g", "hello", project="summer", **ANA).ref
    session = bot.read(ref).focus.session_ref
    assert parsed(reading_for_model(bot.read(session), UTC, 500)).find("session").get("project") == "summer"
    assert reading_for_model(bot.read("g", after=ref), UTC, 500) == "There are no more messages.\n"
