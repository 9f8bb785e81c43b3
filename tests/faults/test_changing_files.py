"""An import reads each file twice, and a hook reads one that is being written."""

import json
import zipfile
from contextlib import suppress
from random import Random

import pytest
from support.hosts import Live

from faults import facts
from faults.facts import said, sentence
from faults.works import write_native, write_whatsapp
from quoth import Unreadable
from quoth.ingest import export_writer
from quoth.sources.files import DiskFile

# More than a reader buffers.
TEXTS = [sentence(Random(number), "line", number) + " and so on" * 40 for number in range(240)]
FIRST = TEXTS[:200]
CHANGES = {
    "grows": TEXTS,
    "shrinks": TEXTS[:120],
    "is emptied": [],
    "loses its start": TEXTS[40:],
    "vanishes": None,
}


def write_zip(path, texts):
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(write_native(path.with_name("inner.jsonl"), texts, chats=1), "inner.jsonl")


def write_json(path, texts):
    path.write_text(json.dumps([{"role": "user", "content": text} for text in texts]), "utf-8")


def write_lines(path, texts):
    lines = (
        {"conversation": text[:5], "role": "human", "id": text.split()[0], "author": text[4], "text": text}
        for text in texts
    )
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), "utf-8")


FORMATS = {
    "a.jsonl": write_lines,
    "WhatsApp Chat with Ana.txt": write_whatsapp,
    "a.json": write_json,
    "a.zip": write_zip,
}


@pytest.mark.parametrize("phase", ["reading", "storing"])
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.sqlite_only
def test_a_file_that_changes_while_it_is_imported(memory, tmp_path, monkeypatch, name, change, phase):
    monkeypatch.setattr(export_writer, "BATCH_TURNS", 20)
    path, write, pending = tmp_path / name, FORMATS[name], [CHANGES[change]]
    write(path, FIRST)

    def meddle(step):
        if step.phase == phase and pending:
            write(path, texts) if (texts := pending.pop()) is not None else path.unlink()

    summary = memory.imports.run(path, unlinked=True, progress=meddle)
    held = facts.messages(memory)
    assert not pending and set(held) <= set(map(said, TEXTS)) and facts.compare(held, []) == []
    if facts.compare(held, map(said, FIRST)):
        assert summary.problems and all(str(path) in each.file for each in summary.problems)

    write(path, FIRST)
    assert not memory.imports.run(path, unlinked=True).problems
    assert facts.compare(facts.messages(memory), map(said, FIRST)) + facts.checked(memory) == []


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_that_vanishes_at_any_opening_is_named(memory, tmp_path, monkeypatch, name):
    path, real = tmp_path / name, DiskFile.open
    for spared in range(4):
        FORMATS[name](path, FIRST[:9])
        openings = iter(range(spared))
        with monkeypatch.context() as patch:
            patch.setattr(DiskFile, "open", lambda file, left=openings: vanishing(file, left, path, real))
            try:
                told = " ".join(each.file for each in memory.imports.run(path, unlinked=True).problems)
            except Unreadable as error:
                told = str(error)
        assert str(path) in told or len(facts.messages(memory)) == 9
    FORMATS[name](path, FIRST[:9])
    memory.imports.run(path, unlinked=True)
    assert facts.messages(memory) == [*map(said, FIRST[:9])]


def vanishing(file, spared, path, real):
    if next(spared, None) is None:
        path.unlink(missing_ok=True)
    return real(file)


@pytest.mark.parametrize("change", ["grows", "shrinks", "vanishes"])
def test_a_transcript_that_changes_while_it_is_captured(memory, tmp_path, monkeypatch, change):
    live, real = Live("claude-code", tmp_path), DiskFile.open
    live.say(*TEXTS[:2])
    memory.capture().take(live.state())
    live.say(*TEXTS[2:4])
    before = live.path.read_bytes()
    live.say(*TEXTS[4:6])
    whole = live.path.read_bytes()
    live.path.write_bytes(before)

    def opening(file):
        live.path.write_bytes(whole[:-100] if change == "grows" else before[:-100])
        if change == "vanishes":
            live.path.unlink()
        return real(file)

    with monkeypatch.context() as patch, suppress(FileNotFoundError):  # The hook logs that, with the file's name.
        patch.setattr(DiskFile, "open", opening)
        memory.capture().take(live.state())
    live.path.write_bytes(whole)
    memory.capture().take(live.state())
    assert facts.messages(memory) == [*map(said, TEXTS[:6])]
