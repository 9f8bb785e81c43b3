"""Recorded turns are embedded with no extra call. With the real model."""

import subprocess
import sys
import threading

import pytest
from support.hosts import eventually
from support.hub import serving_hub
from support.search import SMALL_TALK, Corpus, count_embedded, many_chats, need_model

from quoth import Memory
from quoth.search import follower
from quoth.search.vectors import batches
from quoth.search.vectors.embedder import Embedder
from quoth.text.passages import texts_to_embed

PEANUTS = "I can't eat peanuts"
SCRIPT = f"""
import sys
from quoth import Memory

bot = Memory(sys.argv[1]).agent()
for text in {[PEANUTS, *SMALL_TALK]!r}:
    bot.record("group", text, author_id="ana")
"""


@pytest.fixture(autouse=True)
def model(user_home, monkeypatch):
    monkeypatch.setenv("QUOTH_EMBEDDER", need_model())
    monkeypatch.setattr(follower, "PAUSE_SECONDS", 0.01)


def finds_the_allergy(memory, space=None):
    return [hit.text for hit in memory.search("food allergy", space=space, limit=1)] == [PEANUTS]


def run_script(home, env=None):
    return subprocess.run([sys.executable, "-c", SCRIPT, home], capture_output=True, text=True, env=env, timeout=120)


def test_a_bots_context_finds_a_turn_by_its_meaning(memory):
    bot = memory.agent("family")
    for text in [PEANUTS, *SMALL_TALK * 8]:
        bot.record("group", text, author_id="ana")
    assert "peanuts" not in bot.context("group", budget=400)
    bot.record("group", "@bot food allergy", author_id="ben")
    eventually(lambda: "peanuts" in bot.context("group", "food allergy", budget=400), 30)


def test_record_does_not_wait_for_the_model_and_many_spaces_share_one_thread(memory, monkeypatch):
    may_load, load = threading.Event(), Embedder.__init__
    monkeypatch.setattr(Embedder, "__init__", lambda *args: (may_load.wait(), load(*args))[1])
    for number in range(12):
        memory.agent(f"user{number}").record("thread", PEANUTS)
    assert [thread.name for thread in threading.enumerate()].count("quoth-follower") == 1
    may_load.set()
    eventually(lambda: "quoth-follower" not in [thread.name for thread in threading.enumerate()])
    assert all(finds_the_allergy(memory, f"user{number}") for number in range(12))


def test_a_new_turn_comes_before_a_backlog_for_which_close_does_not_wait(home, monkeypatch):
    monkeypatch.setattr(follower, "PAUSE_SECONDS", 60)
    with Corpus(home) as imported:
        many_chats(imported, 30)
    embedded = count_embedded(monkeypatch)
    with Memory(home) as memory:
        memory.agent().record("group", PEANUTS)
    assert PEANUTS in embedded and len(embedded) < 10
    monkeypatch.setattr(follower, "PAUSE_SECONDS", 0.01)
    with Memory(home) as memory:
        assert finds_the_allergy(memory)
        memory.agent().context("group", "kayak")
        eventually(lambda: (status := memory.indexes.status()[0].index).vectors == status.changes)
        assert len(embedded) == 31 and memory.check().agrees


def test_close_leaves_a_huge_text_for_later_and_keeps_the_rest(home, monkeypatch):
    monkeypatch.setattr(follower, "PAUSE_SECONDS", 60)
    monkeypatch.setattr(follower, "_LONG_CHARACTERS", 1000)
    monkeypatch.setattr(batches, "_LIVE_PASSAGES", 1)
    embedded = count_embedded(monkeypatch)
    with Memory(home) as memory:
        for text in (" ".join(SMALL_TALK * 10), PEANUTS):
            memory.agent().record("group", text)
    assert embedded == [PEANUTS]
    with Memory(home) as memory:
        memory.indexes.update()
        assert embedded.count(PEANUTS) == 1 and finds_the_allergy(memory) and memory.check().agrees


def test_a_new_turn_interrupts_a_huge_text_which_then_goes_on(memory, monkeypatch):
    monkeypatch.setattr(follower, "_LONG_CHARACTERS", 1000)
    monkeypatch.setattr(batches, "_LIVE_PASSAGES", 1)
    huge = " ".join(f"Crate {number} holds spare parts for the old harbour crane." for number in range(60))
    passages, embedded, embed = texts_to_embed(huge), [], Embedder.passages

    def interrupting(embedder, texts):
        embedded.extend(texts)
        if passages[1] in texts:
            memory.agent().record("group", PEANUTS)
        return embed(embedder, texts)

    monkeypatch.setattr(Embedder, "passages", interrupting)
    memory.agent().record("group", huge)
    eventually(lambda: (status := memory.indexes.status()[0].index).vectors == status.changes)
    assert embedded[embedded.index(passages[0]) :] == [*passages[:2], PEANUTS, *passages[2:]]
    assert finds_the_allergy(memory) and memory.check().agrees


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_a_short_script_on_a_new_machine_gets_the_model_and_ends_with_its_turns_embedded(home, tmp_path):
    with serving_hub() as hub:
        ended = run_script(home, hub.environment(tmp_path / "cache"))
    assert ended.returncode == 0 and "This happens once." in ended.stderr and "words only" not in ended.stderr
    with Memory(home) as memory:
        assert finds_the_allergy(memory)


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_a_script_that_cannot_get_the_model_says_so_and_loses_nothing(home, tmp_path):
    with serving_hub() as hub:
        hub.fault = 404
        ended = run_script(home, hub.environment(tmp_path / "cache"))
    assert ended.returncode == 0 and ended.stderr.count("by their words only") == 1 and "Traceback" not in ended.stderr
    with Memory(home) as memory:
        assert memory.search("peanuts")[0].text == PEANUTS
