"""Vectors are made newest first, and a large import leaves them to the background."""

import json
import shutil
import subprocess
import sys
from datetime import timedelta
from itertools import islice

import pytest
from support.search import START, Corpus, count_embedded, need_model

from quoth.derived import indexes
from quoth.hooks import failures, job, launcher
from quoth.search.vectors import batches

PUPPY = "We adopted a puppy from the shelter."
# The order in which they are stored is not that of their days.
DAYS = [3, 0, 5, 11, 1, 7, 2, 9, 4, 10, 6, 8]


def text_of(day):
    return PUPPY if day == 11 else f"The invoice of day {day} is paid."


@pytest.fixture
def backlog(tmp_path, database_url, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 1)
    monkeypatch.setattr(batches, "_BACKLOG_BLOCKS", 1)
    with Corpus(tmp_path, embedder=need_model()) as corpus:
        for day in DAYS:
            corpus.say(text_of(day), chat=f"day {day}", at=START + timedelta(days=day))
        list(corpus.recall.index_words(corpus.space))
        yield corpus


def begin(corpus, batches):
    steps = corpus.recall.embed(corpus.space)
    list(islice(steps, batches + 1))
    return steps


def is_complete(corpus):
    status = corpus.recall.status(corpus.space)
    return status.vectors == status.changes


def test_the_newest_are_embedded_first_and_searched_at_once(backlog, monkeypatch):
    given = count_embedded(monkeypatch)
    begin(backlog, 2)
    # Each batch also takes the next change in the order of storing.
    assert set(given) == set(map(text_of, [11, 10, *DAYS[:2]]))
    assert backlog.texts("who has a new dog?")[0] == PUPPY
    assert not is_complete(backlog)


def test_a_run_that_was_stopped_loses_no_batch(backlog, monkeypatch):
    given = count_embedded(monkeypatch)
    begin(backlog, 3)
    backlog.index()
    assert sorted(given) == sorted(map(text_of, DAYS))
    assert is_complete(backlog)


def test_two_runs_share_the_work(backlog, monkeypatch):
    given = count_embedded(monkeypatch)
    runs = [begin(backlog, 0), begin(backlog, 0)]
    while runs := [run for run in runs if next(run, None)]:
        pass
    assert sorted(given) == sorted(map(text_of, DAYS))
    assert is_complete(backlog)


def test_what_is_stored_meanwhile_is_left_for_the_next_run(backlog, monkeypatch):
    given = count_embedded(monkeypatch)
    steps = begin(backlog, 2)
    backlog.say("The kayak needs a paddle.", chat="day 11", at=START + timedelta(days=11, minutes=5))
    list(steps)
    backlog.index()
    assert sorted(given) == sorted([*map(text_of, DAYS), "The kayak needs a paddle."])


def test_vectors_that_are_deleted_meanwhile_are_made_again(backlog, monkeypatch):
    monkeypatch.setattr(batches, "_BACKLOG_BLOCKS", 4)
    steps = begin(backlog, 1)
    backlog.recall.discard(backlog.space, "vectors")
    list(steps)
    assert is_complete(backlog)
    assert backlog.texts("who has a new dog?")[0] == PUPPY


@pytest.fixture
def export(tmp_path, monkeypatch):
    monkeypatch.setenv("QUOTH_EMBEDDER", need_model())
    records = [{"conversation": f"day {day}", "role": "user", "text": text_of(day)} for day in DAYS]
    path = tmp_path / "export.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture
def started(monkeypatch):
    """The jobs that would have started, where every import counts as large."""
    jobs = []
    monkeypatch.setattr(indexes, "QUICK_CHARACTERS", 0)
    monkeypatch.setattr(launcher, "start_embedding", lambda *args: jobs.append(args))
    return jobs


def is_embedded(quoth):
    [space] = quoth.json("status")["spaces"]
    return space["index"]["vectors"] == space["index"]["changes"]


def test_a_small_import_is_embedded_before_it_returns(quoth, export):
    assert quoth.json("import", export)["notices"] == []
    assert is_embedded(quoth)


def test_a_large_import_says_that_the_job_goes_on(quoth, export, started, home):
    assert "in the background" in quoth("import", export).err
    assert quoth.json("search", "shelter")["hits"][0]["text"] == PUPPY
    assert started == [(home, ["default"])] and not is_embedded(quoth)
    job.embed(*started[0])
    assert is_embedded(quoth) and not failures.recent_failures(home)
    assert quoth.json("import", export)["notices"] == []


@pytest.mark.parametrize(("flag", "embedded"), [("--wait", True), ("--no-embed", False)])
def test_a_flag_keeps_the_job_from_starting(quoth, export, started, flag, embedded):
    quoth("import", export, flag)
    assert (started, is_embedded(quoth)) == ([], embedded)


def test_the_library_embeds_before_it_returns(export, started, memory):
    memory.imports.run(export)
    [status] = memory.indexes.status()
    assert (started, status.index.vectors) == ([], status.index.changes)


def test_a_model_that_cannot_run_is_told_and_starts_no_job(quoth, export, started, monkeypatch, tmp_path):
    monkeypatch.setenv("QUOTH_EMBEDDER", str(tmp_path))
    assert "no usable model" in quoth("import", export).err
    assert started == []


def test_a_second_job_leaves_the_space_to_the_first(quoth, export, started, home, memory):
    quoth("import", export)
    first = memory.indexes.embed_backlog("default")
    next(first)
    job.embed(home, ["default"])
    assert not is_embedded(quoth)
    list(first)
    assert is_embedded(quoth)


def test_the_job_does_not_bring_a_deleted_home_back(quoth, export, started, home):
    quoth("import", export)
    shutil.rmtree(home)
    job.embed(home, ["default"])
    assert not home.exists()


def test_the_job_runs_as_a_process_and_ends(quoth, export, home):
    quoth("import", export, "--no-embed")
    command = [sys.executable, "-m", "quoth.hooks.job", launcher.EMBED_FLAG, home, "default"]
    subprocess.run(command, check=True, timeout=120)
    assert is_embedded(quoth)
