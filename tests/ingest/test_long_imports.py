"""Commits, kills, the lock and the progress file."""

import re
import subprocess
import sys
from datetime import timedelta

import pytest
from support.exports import lines, native, numbered, whatsapp

from quoth import Memory

# Imports a file and stops for good after its first commit, holding the lock.
STALLING = """
import sys, time
from quoth import Memory
def stall(step):
    if step.phase == "storing":
        print("committed", flush=True)
        time.sleep(120)
Memory(sys.argv[1]).imports.run(sys.argv[2], unlinked=True, progress=stall)
"""


def test_commits_fall_between_sessions_and_are_bounded(memory, tmp_path):
    sizes = [900, 900, 900, 4500]
    records = [
        r
        for day, size in enumerate(sizes)
        for r in numbered(range(day * 10**5, day * 10**5 + size), timedelta(seconds=1))
    ]
    seen = []

    def count_from_outside(step):
        if step.phase == "storing":
            with Memory(memory.home) as other:
                seen.append(other.indexes.status()[0].counts.messages)

    memory.imports.run(native(tmp_path / "a.jsonl", *records), progress=count_from_outside)
    assert seen == [1800, 2700, 4700, 6700, 7200]


@pytest.mark.slow
def test_a_killed_import_frees_the_lock_and_carries_on(quoth, home, database_url, tmp_path):
    talk = lines(4500, step=timedelta(minutes=1))
    path = whatsapp(tmp_path, talk)
    with subprocess.Popen([sys.executable, "-c", STALLING, home, path], stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "committed\n"
            error = quoth("import", path, status=2).err
            assert f"process {child.pid}" in error and (database_url or path.name in error)
            assert quoth.json("import", path, "--dry-run")["known"] == 2000
            assert quoth.json("search", '"number 7 of"')["hits"][0]["text"] == talk[7][2]
        finally:
            child.kill()
    refs = [record["ref"] for record in quoth.records()]
    summary = quoth.json("import", path)
    assert (summary["added"], summary["known"]) == (2500, 2000)
    records = quoth.records()
    assert [record["text"] for record in records] == [text for _, _, text in talk]
    assert [record["ref"] for record in records[:2000]] == refs


def test_the_progress_file_follows_every_phase(quoth, tmp_path):
    log = tmp_path / "progress.log"
    path = native(
        tmp_path / "a.jsonl", *numbered(range(1500), conversation="a"), *numbered(range(1500), conversation="b")
    )
    quoth("import", path, "--progress-file", log)
    written = [re.sub(r", [\d.]+ s elapsed$", "", line) for line in log.read_text().splitlines()]
    assert [line for line in written if line.startswith("storing")] == [
        "storing: session 1 of 2, 50%, 1500 messages",
        "storing: session 2 of 2, 100%, 3000 messages",
    ]
    assert {"indexing", "manifests"} <= {line.partition(":")[0] for line in written}
    assert written[-1] == "done: first import, 3,000 added, 0 known"


def test_the_progress_file_names_the_phase_that_failed(quoth, home, tmp_path):
    log = tmp_path / "progress.log"
    path = whatsapp(tmp_path, lines(2))
    quoth("import", path, "--progress-file", log, status=2)
    assert re.match("failed in settling: .*not settled", log.read_text().splitlines()[-1])
    home.mkdir(exist_ok=True)
    (home / "index").write_text("in the way")
    assert "same command carries on" in quoth("import", path, "--unlinked", "--progress-file", log, status=1).err
    assert log.read_text().splitlines()[-1].startswith("failed in indexing: ")
    (home / "index").unlink()
    assert quoth.json("import", path)["known"] == 2


@pytest.mark.parametrize("change", ["grows", "vanishes"])
def test_a_file_that_changes_between_the_two_readings(memory, tmp_path, change):
    path = whatsapp(tmp_path, lines(3))

    def meddle(step):
        if step.phase == "reading":
            whatsapp(tmp_path, lines(3) + lines(1, 3, ["Stranger"])) if change == "grows" else path.unlink()

    summary = memory.imports.run(path, unlinked=True, progress=meddle)
    assert (summary.added, len(summary.problems)) == ((3, 0) if change == "grows" else (0, 1))
    assert memory.imports.run(whatsapp(tmp_path, lines(4)), unlinked=True).added == 4 - summary.added
