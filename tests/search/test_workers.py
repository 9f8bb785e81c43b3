"""Workers with homes of their own, on one record in PostgreSQL."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.search import SMALL_TALK, START, Corpus, count_embedded, holders_of_digest, many_chats, need_model

from quoth import Memory
from quoth.search import engine, folder, follower
from quoth.search.vectors import batches, exchange
from quoth.search.words import index, view
from quoth.search.words import view as reader

PUPPY = "We adopted a puppy."


@pytest.fixture
def worker(tmp_path, new_database):
    """Starts one more worker, with an empty home."""
    url, homes = new_database(), (tmp_path / f"worker {number}" for number in range(99))
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Corpus(next(homes), url=url, **options))


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def far_behind(worker, monkeypatch):
    monkeypatch.setattr(reader, "LONGEST_TAIL_BLOCKS", 10)
    monkeypatch.setattr(reader, "CATCH_UP_SECONDS", 0)
    monkeypatch.setattr(index.WordIndex.write_batch, "__defaults__", (1,))
    many_chats(worker(), 80)
    return worker()


def test_a_new_workers_first_search_is_complete_and_it_indexes_no_other_space(far_behind, worker):
    many_chats(worker(space="other"))
    hits = far_behind.search("kayak", limit=99)
    assert (len(hits), hits.notices) == (80, [])
    assert [path.name for path in far_behind.home.glob("index/*")] == [str(far_behind.space)]


def test_a_worker_that_is_far_behind_waits_for_its_own_writer(far_behind):
    with ThreadPoolExecutor() as pool:
        with far_behind.recall._word_index(far_behind.space).folder.writing():
            search = pool.submit(far_behind.search, "kayak", limit=99)
            time.sleep(0.2)
            assert not search.done()
        assert len(search.result()) == 80


def test_a_worker_that_cannot_write_its_home_misses_nothing(far_behind):
    far_behind.home.write_text("not a folder")
    assert len(far_behind.search("kayak", limit=99)) == 80


@pytest.mark.postgres_only
def test_the_feed_skips_nothing_when_transactions_commit_out_of_order(memory, tmp_path):
    """The first to begin commits after a later one in another space. In its own space, a later one waits."""
    with ThreadPoolExecutor() as pool, Memory(tmp_path / "reader") as reading:
        memory.agent().record("a", "hello")
        with memory._store.transaction("default"):
            memory.agent().record("a", "kayak first")
            later = pool.submit(memory.agent().record, "b", "kayak second")
            pool.submit(memory.agent("other").record, "c", "kayak elsewhere").result()
            assert [hit.text for hit in reading.search("kayak", space="other")] == ["kayak elsewhere"]
            list(reading._services.engine.index_words(reading._space_id("default")))
            assert (later.done(), reading.search("kayak")) == (False, [])
        later.result()
        reading.indexes.update()
        assert sorted(hit.text for hit in reading.search("kayak")) == ["kayak first", "kayak second"]


@pytest.mark.postgres_only
def test_an_index_that_follows_many_writers_closely_ends_up_whole(memory, tmp_path):
    def write(name):
        pace = random.Random(name)
        for number in range(10):
            with memory._store.transaction("default"):
                memory.agent().record(f"{name} {number}", f"kayak {name}{'abcdefghij'[number]}")
                time.sleep(pace.random() / 100)

    with ThreadPoolExecutor() as pool, Corpus(tmp_path / "reader") as reading:
        writers = [pool.submit(write, name) for name in ("one", "two", "three", "four")]
        while not all(writer.done() for writer in writers):
            reading.index()
        reading.index()
        assert len(reading.search("kayak", limit=99)) == 40
        assert [seq for seq, _ in reading.store.feed.after(reading.space, 0, 99)] == list(range(1, 41))


def test_each_text_is_embedded_once_and_every_worker_uses_it(worker, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 1)
    monkeypatch.setattr(exchange, "TEXTS_AT_ONCE", 5)
    workers = [worker(embedder=need_model()) for _ in range(3)]
    many_chats(workers[0], 70)
    workers[1].say(PUPPY, "kayak number 1")
    embedded, start = count_embedded(monkeypatch), threading.Barrier(3)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda each: (each.recall.embedding_model(), start.wait(), each.index()), workers))
    hits = worker(embedder=need_model()).search("a young dog")
    assert (hits[0].text, hits.notices) == (PUPPY, [])
    assert len(embedded) == len(set(embedded)) == 71


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("has_model", [False, True])
def test_hits_and_scores_are_those_of_sqlite(worker, tmp_path, monkeypatch, has_model, is_large):
    if is_large:
        monkeypatch.setattr(view, "SMALL_MESSAGES", 0)
    embedder = need_model() if has_model else "none"
    long = "The boat leaves the harbour at dawn. " * 30 + "Bring your passport\0."

    def recalled(writer, searcher):
        many_chats(writer, 40)
        writer.say(*SMALL_TALK, PUPPY, long, PUPPY, "Éclair für Zoë", author="Zoe")
        writer.index()
        searcher.index()
        writer.say("A kayak for the dog?", chat="later")
        questions = [
            "a young dog",
            "kayak 7",
            "what did Zoe bring?",
            "travel documents",
            "eclair",
            "what happened today",
        ]
        found = [searcher.search(question, now=START, explain=True) for question in questions]
        return [([(hit.text, hit.score, hit.passage, hit.explanation) for hit in hits], hits.notices) for hits in found]

    with Corpus(tmp_path / "alone", embedder=embedder) as alone:
        wanted = recalled(alone, alone)
    assert recalled(worker(embedder=embedder), worker(embedder=embedder)) == wanted
    assert sum(len(hits) for hits, _ in wanted) > 15


def test_an_erasure_is_hidden_at_once_and_wiped_after_a_search_of_any_space(worker, monkeypatch):
    monkeypatch.setattr(engine, "LOOK_SECONDS", 0)
    one, other, idle = (worker(embedder=need_model()) for _ in range(3))
    message_id = one.say(*SMALL_TALK, PUPPY)
    for each in (one, other, idle):
        each.index()
        assert each.texts("puppy")[0] == PUPPY
    one.erase(message_id)
    assert PUPPY not in other.texts("puppy")
    assert idle.recall.indexed_words(idle.space, ["puppy"]) and holders_of_digest(idle, PUPPY)
    idle.recall.search(worker(space="other").space, "soup")
    for each in (other, idle):
        each.recall.close()
        assert not each.recall.indexed_words(each.space, ["puppy"]) and not holders_of_digest(each, PUPPY)


def test_the_indexes_of_a_homes_own_record_are_left_alone(worker, tmp_path):
    with Corpus(tmp_path / "worker 0") as first, Corpus(first.home, space="second") as own:
        many_chats(own)
        own.index()
        worker().search("kayak")
        assert own.recall.indexed_words(own.space, ["kayak"])


def test_vectors_are_handed_to_a_shared_copy(worker, tmp_path, monkeypatch):
    monkeypatch.setattr(exchange, "TEXTS_AT_ONCE", 3)
    shared = worker(embedder=need_model())
    with Corpus(tmp_path / "alone", embedder=need_model()) as alone:
        for each in (alone, shared):
            each.say(*SMALL_TALK, "The boat leaves at dawn. " * 30)
            each.say(PUPPY, chat="pets")
        alone.index()
        embedded = count_embedded(monkeypatch)
        for _ in range(2):
            alone.recall.hand_over(alone.space, shared.store)
        shared.index()
        for question in ("a young dog", "when does the ship depart?"):
            ours, theirs = ([(hit.text, hit.score) for hit in each.search(question)] for each in (alone, shared))
            assert ours and ours == theirs
    assert embedded == []


@pytest.mark.postgres_only
@pytest.mark.parametrize("what", [["--matching", "zanzibar"], ["--everything", "--space", "default"]])
def test_a_forget_on_one_worker_reaches_another(quoth, tmp_path, monkeypatch, what):
    monkeypatch.setenv("QUOTH_EMBEDDER", need_model())
    with Corpus(tmp_path / "other", embedder=need_model()) as other:
        other.say(*SMALL_TALK, "We fly to Zanzibar.")
        other.index()
        assert other.texts("zanzibar") and len(holders_of_digest(other, "We fly to Zanzibar.")) == 2
        quoth("forget", *what, "--yes")
        assert other.texts("zanzibar") == []
        monkeypatch.setattr(other.recall, "_next_look", 0)
        other.search("soup")
        other.recall.close()
        assert not other.recall.indexed_words(other.space, ["zanzibar"])
        assert not holders_of_digest(other, "We fly to Zanzibar.")


def test_a_program_that_runs_long_embeds_what_it_records(home, monkeypatch):
    monkeypatch.setenv("QUOTH_EMBEDDER", need_model())
    monkeypatch.setattr(follower, "PAUSE_SECONDS", 0.01)
    with Memory(home) as memory, Memory(home) as other:
        with Corpus(home, space="other") as elsewhere:
            elsewhere.say("Not this program's.")
        with memory.indexes.following():
            for text, question in [(PUPPY, "a young dog"), ("I bought a violin.", "musical instrument")]:
                memory.agent().record("chat", text)
                until(lambda: (status := other.indexes.status()[0].index).vectors == status.changes)
                assert other.search(question)[0].text == text
        assert other.indexes.status(space="other")[0].index.vectors == 0
    assert "quoth-follower" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.postgres_only
def test_an_idle_server_wipes_by_itself(memory, monkeypatch):
    monkeypatch.setattr(follower, "PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(engine, "LOOK_SECONDS", 0)
    monkeypatch.setattr(engine, "DELAY_SECONDS", 0)
    with Corpus(memory.home) as local, memory.indexes.following():
        message_id = local.say(PUPPY)
        local.index()
        assert local.recall.indexed_words(local.space, ["puppy"])
        local.erase(message_id)
        until(lambda: not local.recall.indexed_words(local.space, ["puppy"]))


@pytest.mark.postgres_only
@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs /proc")
def test_only_the_spaces_used_last_stay_open(memory, monkeypatch):
    monkeypatch.setattr(folder, "OPEN_SPACES", 3)
    for number in range(10):
        memory.agent(f"s{number}").record("chat", "the kayak")
        memory.indexes.update(space=f"s{number}")
        assert memory.search("kayak", space=f"s{number}")
    mapped = [line.partition(f"{memory.home}/index/")[2] for line in Path("/proc/self/maps").read_text().splitlines()]
    assert {path.partition("/")[0] for path in mapped if path} == {"8", "9", "10"}
