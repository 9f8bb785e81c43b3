"""The indexes follow the record, whatever happens to either."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.search import Corpus, many_chats

from quoth.core.turns import Turn
from quoth.search.words import view
from quoth.store.timeline import MessageDraft


def lock_of(corpus):
    return corpus.recall._word_index(corpus.space).folder.writing()


def test_an_empty_space_is_searched_without_writing_anything(words):
    assert words.texts("anything") == words.recall.search(0, "anything") == words.index() == []
    assert not (words.home / "index").exists()


def test_status_and_progress_count_changes(words):
    many_chats(words, 3)
    before = words.recall.status(words.space)
    assert (before.changes, before.words, before.vectors) == (3, 0, None)
    assert [(step.done, step.total) for step in words.index()] == [(0, 3), (3, 3)]
    assert words.recall.status(words.space).words == 3
    assert words.index() == []


def test_a_live_turn_is_found_without_a_commit(words):
    words.say("first")
    words.index()
    words.say("the kayak")
    assert words.texts("kayak") == ["the kayak"]
    assert words.texts("first") == ["first"]
    assert words.recall.status(words.space).words == 1


def test_edits_and_the_trash_show_at_once(corpus):
    message_id = corpus.say("the kayak")
    assert corpus.texts("kayak") == ["the kayak"]
    with corpus.store.transaction():
        corpus.store.editor.reword(corpus.space, message_id, MessageDraft(Turn("the canoe", "human"), *[None] * 5))
    assert (corpus.texts("kayak"), corpus.texts("canoe")) == ([], ["the canoe"])
    for trashed, wanted in [(True, []), (False, ["the canoe"])]:
        with corpus.store.transaction():
            corpus.store.conversations.set_trashed(corpus.space, corpus.conversation("chat"), trashed)
        assert corpus.texts("canoe") == wanted


@pytest.mark.sqlite_only
def test_a_search_does_not_wait_for_a_writer_and_reports_a_long_lag(words, monkeypatch):
    monkeypatch.setattr(view, "LONGEST_TAIL_BLOCKS", 10)
    many_chats(words)
    with lock_of(words):
        hits = words.search("kayak", limit=20)
    assert {hit.text for hit in hits} == {f"kayak number {number}" for number in range(2, 12)}
    assert "2 of 12 changes behind" in hits.notices[0]
    hits = words.search("kayak", limit=20)
    assert (len(hits), hits.notices) == (12, [])


def test_a_space_sees_nothing_of_another_and_ranks_the_same(words):
    words.say("the kayak", "a red kayak in the shed")
    words.index()
    alone = [(hit.text, hit.score) for hit in words.search("red kayak")]
    with Corpus(words.home, space="other") as other:
        many_chats(other)
        other.index()
    assert [(hit.text, hit.score) for hit in words.search("red kayak")] == alone


def test_an_index_deleted_under_an_open_memory_is_built_again(words):
    many_chats(words)
    assert words.texts("7") == ["kayak number 7"]
    shutil.rmtree(words.home / "index")
    words.say("kayak number 77")
    assert len(words.search("kayak", limit=20)) == 13


def test_another_records_index_is_not_used(tmp_path):
    with Corpus(tmp_path / "one") as one, Corpus(tmp_path / "two") as two:
        one.say("the kayak")
        one.index()
        two.say("the canoe")
        shutil.copytree(one.home / "index", two.home / "index")
        assert (two.texts("kayak"), two.texts("canoe")) == ([], ["the canoe"])


def test_an_index_that_is_ahead_of_a_restored_record_is_not_used(tmp_path):
    with Corpus(tmp_path) as corpus:
        corpus.say("the kayak")
    backup = (tmp_path / "memory.db").read_bytes()
    with Corpus(tmp_path) as corpus:
        corpus.say("the canoe", chat="later")
        corpus.index()
    (tmp_path / "memory.db").write_bytes(backup)
    with Corpus(tmp_path) as corpus:
        corpus.say("the raft")
        assert corpus.texts("raft") == ["the raft"]


def test_search_works_where_the_index_cannot_be_written(words):
    many_chats(words)
    (words.home / "index").write_text("not a folder")
    assert len(words.search("kayak", limit=20)) == 12


WORKER = """
import sys
from pathlib import Path
sys.path.insert(0, sys.argv[2])
from test_following import work
from support.search import Corpus
work(Corpus(Path(sys.argv[1])), "process")
"""


def work(corpus, name):
    for number in range(12):
        corpus.say(f"kayak {name} {number}", chat=f"{name} {number}")
        assert corpus.texts(f'"{name} {number}"') == [f"kayak {name} {number}"]
        if number % 4 == 0:
            corpus.index()


def test_threads_and_processes_write_and_search_at_once(words, request, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(request.path.parent.parent))
    with subprocess.Popen([sys.executable, "-c", WORKER, words.home, request.path.parent]) as process:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda name: work(words, name), ["left", "right"]))
        assert process.wait() == 0
    words.index()
    assert [hit.folded for hit in words.search("kayak", limit=50)] == [0] * 36


@pytest.mark.sqlite_only
def test_words_only_loads_no_model_code_and_indexing_no_numpy(words):
    words.say("the kayak")
    script = """
import sys
from pathlib import Path
from quoth.search import SearchEngine
from quoth.core.settings import Settings
from quoth.store import Store
home = Path(sys.argv[1])
recall = SearchEngine(Store(home), home / "index", Settings(embedder="none"))
assert not {"numpy", "tantivy"} & set(sys.modules)
list(recall.index_words(1))
assert "numpy" not in sys.modules
assert recall.search(1, "kayak")
assert not {"onnxruntime", "tokenizers", "huggingface_hub", "numkong"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script, words.home], check=False).returncode == 0
