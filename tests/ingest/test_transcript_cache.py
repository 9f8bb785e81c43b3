"""An import parses a transcript once, a large one has a second process, and neither changes what is stored."""

import json
import os
import sys
from collections import Counter
from contextlib import ExitStack, closing

import pytest
from support.cli import Cli

from quoth import Memory
from quoth.ingest import import_job, transcript_cache, worker
from quoth.ingest.request import ImportRequest
from quoth.sources import claude_code, files

SESSIONS = 6


def line(session, number, text=None):
    role = "assistant" if number % 2 else "user"
    record = {"parentUuid": None, "isSidechain": False, "type": role, "uuid": f"{session}-{number}"}
    record |= {"sessionId": session, "cwd": "/work/shop", "timestamp": f"2026-03-02T10:{number:02}:00Z"}
    content = text or f"The basket of {session} rounds price {number} wrongly."
    return json.dumps(record | {"message": {"role": role, "content": content}}) + "\n"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "transcripts"
    folder.mkdir()
    for session in (f"s{number}" for number in range(SESSIONS)):
        (folder / f"{session}.jsonl").write_text("".join(line(session, number) for number in range(8)))
    return folder


@pytest.fixture
def parsed(monkeypatch):
    """How often this process has parsed each file."""
    counts, read_whole = Counter(), claude_code.read_whole

    def counted(kind, file, options):
        counts[file.name] += 1
        return read_whole(kind, file, options)

    monkeypatch.setattr(claude_code, "read_whole", counted)
    return counts


@pytest.fixture
def results(monkeypatch):
    """Every import counts as large, and its worker reads all. This lists the worker's functions and their results."""
    results, call, read_ahead = [], worker.WorkerProcess.call, transcript_cache.TranscriptCache.read_ahead

    def noted(self, function, *arguments):
        results.append((function.__name__, result := call(self, function, *arguments)))
        return result

    def awaited(self, exports, process):
        read_ahead(self, exports, process)
        process.queue(int).result()

    monkeypatch.setattr(import_job, "WORKER_BYTES", 1)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    monkeypatch.setattr(worker.WorkerProcess, "call", noted)
    monkeypatch.setattr(transcript_cache.TranscriptCache, "read_ahead", awaited)
    return results


def stored(quoth):
    return [{key: value for key, value in each.items() if not key.endswith("ref")} for each in quoth.records()]


def test_a_transcript_is_parsed_once(memory, folder, parsed):
    assert memory.imports.run(folder).added == 8 * SESSIONS
    assert list(parsed.values()) == [1] * SESSIONS


def test_transcripts_beyond_the_room_are_streamed(memory, folder, parsed, monkeypatch):
    monkeypatch.setattr(transcript_cache, "ROOM", 12_000)
    assert memory.imports.run(folder).added == 8 * SESSIONS
    assert parsed["s0.jsonl"] == 1 and parsed["s5.jsonl"] == 2


def test_a_transcript_that_is_rewritten_before_it_is_stored_is_reported(memory, folder):
    with memory.imports.start(ImportRequest(paths=(folder,), settings=memory.settings)) as (job, _):
        list(job.plan())
        (folder / "s0.jsonl").write_text(line("s0", 0, "Other words."))
        list(job.run())
        assert [each.reason for each in job.summary().problems] == ["it changed while it was read. Import it again"]
    assert memory.imports.run(folder).added == 1


def test_short_transcripts_share_a_commit_that_is_reported_once_it_is_made(home, memory, folder, monkeypatch):
    monkeypatch.setattr(import_job, "BATCH_TURNS", 32)
    seen = []

    def look(step):
        if step.phase == "storing":
            with Memory(home) as other:
                seen.append((step.messages, sum(each.messages for each in other.sessions.list())))

    memory.imports.run(folder, progress=look)
    assert seen == [(32, 32), (48, 48)]


def test_only_a_changed_transcript_is_opened_again(memory, folder, monkeypatch):
    monkeypatch.setattr(files, "_LONGEST_TICK_SECONDS", -1)
    memory.imports.run(folder)
    (folder / "s1.jsonl").write_text(json.dumps({"conversation": "trip", "role": "user", "text": "A ferry."}) + "\n")
    opened, open_file = set(), files.DiskFile.open
    monkeypatch.setattr(files.DiskFile, "open", lambda file: opened.add(file.name) or open_file(file))
    summary = memory.imports.run(folder)
    assert opened == {"s1.jsonl"}
    assert (summary.added, summary.known, summary.files[1].source) == (1, 8 * (SESSIONS - 1), "native")


@pytest.mark.parametrize("tick", [-1, 3600])
def test_a_rewrite_of_the_same_size_and_date_is_noticed(memory, folder, monkeypatch, tick):
    monkeypatch.setattr(files, "_LONGEST_TICK_SECONDS", tick)
    memory.imports.run(folder)
    before = (path := folder / "s1.jsonl").stat()
    path.write_text(path.read_text().replace("s1-7", "s1-9"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert memory.imports.run(folder).added == 1


def test_an_untouched_transcript_is_read_again_after_a_forget(quoth, memory, folder, monkeypatch):
    monkeypatch.setattr(files, "_LONGEST_TICK_SECONDS", -1)
    memory.imports.run(folder)
    quoth("forget", "--matching", "s1 rounds price 3", "--yes")
    assert [memory.imports.run(folder).added for _ in range(2)] == [0, 0]
    assert memory.imports.run(folder, include_forgotten=True).added == 1


def test_the_worker_stores_and_indexes_the_same(quoth, folder, results, parsed, tmp_path, capsys, monkeypatch):
    with (folder / "s2.jsonl").open("a") as file:
        file.write("not a record\n")
    summary = quoth.json("import", folder, status=1)
    assert not parsed and [name for name, _ in results] == ["_parse_all", "_index_words"]
    assert [each["line"] for each in summary["problems"]] == [9]
    assert len(quoth.json("search", "basket s3")["hits"]) > 1
    quoth("check")
    together = stored(quoth)

    monkeypatch.delenv("QUOTH_DATABASE_URL", raising=False)
    monkeypatch.setattr(import_job, "WORKER_BYTES", 1 << 40)
    alone = Cli(tmp_path / "other", capsys)
    alone("import", folder, status=1)
    assert stored(alone) == together


def test_the_worker_can_index_a_home(home, memory, folder):
    request = ImportRequest(paths=(folder,), settings=memory.settings)
    with memory.imports.start(request) as (job, _), closing(worker.WorkerProcess()) as process:
        list(job.plan()), list(job.run())
        process.call(import_job._index_words, home, memory.settings.database_url, ["default"])
    [status] = memory.indexes.status()
    assert status.index.words == status.index.changes > 0


def test_an_import_does_without_a_worker_that_dies(quoth, folder, results, monkeypatch):
    monkeypatch.setattr(worker, "_PROGRAM", "raise SystemExit(1)")
    assert quoth.json("import", folder)["added"] == 8 * SESSIONS
    assert results == [("_parse_all", None), ("_index_words", None)]
    quoth("check")


def test_a_worker_outlasts_a_call_that_raises_and_ends_with_its_input():
    with closing(worker.WorkerProcess()) as process:
        assert (process.call(int, "many"), process.call(int, "7")) == (None, 7)
        process._process.stdin.close()
        assert process._process.wait(60) == 0


def test_no_worker_starts_without_a_python(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    assert worker.start_worker(ExitStack()) is None


def test_the_library_starts_no_process(memory, folder, results):
    assert memory.imports.run(folder).added == 8 * SESSIONS
    assert results == []
