import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from support.groups import ANA
from support.search import need_model, once_idle

from quoth.notes.graph import refresh
from quoth.search.vectors import batches
from quoth.search.words import index as word_index

SPOILINGS = {
    "cut": once_idle(lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])),
    "garbled": once_idle(lambda path: path.write_bytes(bytes(byte ^ 0x55 for byte in path.read_bytes()))),
    "deleted": lambda path: path.unlink(),
}


@pytest.fixture
def embedded(unfilled, tmp_path, monkeypatch):
    monkeypatch.setenv("QUOTH_EMBEDDER", need_model())
    unfilled.fill(tmp_path / "chat.jsonl")
    return unfilled


@pytest.fixture
def graph_index(unfilled, tmp_path, monkeypatch):
    """An index that trusts its stamps, as it does once the notes are a few seconds old."""
    monkeypatch.setattr(refresh, "TICK_NS", 0)
    unfilled.fill(tmp_path / "chat.jsonl")
    return unfilled.home / "index" / "graph" / "+work" / "own.db"


def test_an_index_that_lags_or_is_gone_is_no_fault(checked, quoth, memory):
    assert checked.agrees() == []
    memory.agent().record("crew", "I will book the bus", id="1", **ANA)
    memory.agent().record("other", "Hello")
    quoth("trash", "chat")
    (checked.vault / "Bus.md").write_text("See [[Ferry]].")
    assert "behind" in checked.agrees()[0]
    shutil.rmtree(checked.home / "index")
    assert "no word index" in checked.agrees()[0]
    assert quoth.json("check", "--repair")["notices"] == checked.agrees() == []


@pytest.mark.parametrize(
    ("spoiling", "kind"),
    [
        ("UPDATE messages SET text = 'other words' WHERE source_id = 'm3'", "different"),
        ("UPDATE messages SET author = 'Zoe' WHERE source_id = 'm3'", "different"),
        ("UPDATE conversations SET trashed_at = 1 WHERE id = 1", "extra"),
    ],
)
def test_a_change_that_bypassed_the_feed_is_a_difference(checked, quoth, spoiling, kind):
    (ref,) = [each["ref"] for each in quoth.records() if each["id"] == "m3"]
    checked.sql(spoiling)
    assert checked.kinds() == {("default", "words", kind)}
    assert kind == "extra" or [each["detail"][-12:-1] for each in checked.found] == [ref]
    assert checked.is_mended()


@pytest.mark.parametrize(
    ("fault", "kind"),
    [(lambda all: all[1:], "missing"), (lambda all: all[:-1], "missing"), (lambda all: [all[0], *all], "extra")],
    ids=["a message", "a card", "a copy"],
)
def test_an_indexer_that_drops_or_doubles_is_found_out(unfilled, memory, monkeypatch, fault, kind):
    memory.agent().record("crew", "I will book the ferry")
    with monkeypatch.context() as patch:
        documents = word_index._documents
        patch.setattr(word_index, "_documents", lambda block: fault(list(documents(block))))
        memory.indexes.update()
    assert unfilled.kinds() == {("default", "words", kind)} and unfilled.is_mended()


@pytest.mark.slow
@pytest.mark.sqlite_only
@pytest.mark.parametrize("how", SPOILINGS)
def test_any_spoilt_file_of_an_index_is_named_or_harmless_and_is_rebuilt(embedded, quoth, memory, how):
    def files():
        """One of each kind. Those of a word index's segments go by their endings."""
        paths = (path for folder in ("2", "graph") for path in sorted((embedded.home / "index" / folder).rglob("*")))
        held = (path for path in paths if path.is_file() and path.stat().st_size)
        return {path if path.name == "mark.json" else re.sub(r"^\w{32}.*\.", "", path.name): path for path in held}

    def found():
        hits = quoth.json("search", "ferry boat", "--space", "Work")["hits"]
        return [(hit["ref"], hit["score"]) for hit in hits], quoth("graph", "hubs", "--space", "Work").out

    expected, kinds = found(), files()
    assert len(kinds) >= 12
    for kind in kinds:
        SPOILINGS[how](path := files()[kind])
        report = memory.check(space="Work", repair=True)
        is_harmless = how == "deleted" and path.name in ("mark.json", "own.db", ".managed.json")
        assert [each.kind for each in report.repaired] == ([] if is_harmless else ["damaged"]), path
        assert report.agrees and not report.notices
    assert found() == expected


def test_a_text_without_its_vectors_is_a_difference(embedded, memory, monkeypatch):
    memory.agent().record("other", "Паром уходит в девять")
    memory.indexes.update()
    assert embedded.agrees() == []
    memory.agent().record("other", "The café opens at ten")
    memory.agent().record("other", "The bus leaves at noon")
    with monkeypatch.context() as patch:
        patch.setattr(batches, "texts_to_embed", lambda text: [] if "café" in text else [text, text])
        memory.indexes.update()
    memory.search("bus")  # With a shared record, this is what copies the vectors.
    assert embedded.kinds() == {("default", "vectors", "missing"), ("default", "vectors", "different")}
    assert embedded.is_mended()


@pytest.mark.postgres_only
def test_shared_vectors_are_compared_though_this_worker_has_no_copy(embedded):
    shutil.rmtree(embedded.home / "index")
    embedded.sql("DELETE FROM vectors WHERE space_id = 2")
    assert embedded.kinds() == {("Work", "vectors", "missing")} and embedded.is_mended()


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("spoiling", "kind"),
    [
        ("UPDATE texts SET body = 'It leaves at ten.'", "different"),
        ("DELETE FROM terms", "different"),
        ("DELETE FROM links", "different"),
        ("DELETE FROM notes; DELETE FROM texts; DELETE FROM terms; DELETE FROM links", "missing"),
        ("INSERT INTO notes VALUES (7, 'Ghost.md', '', 0, 'n0000000000', NULL, NULL, '', 0)", "extra"),
    ],
)
def test_the_graph_index_is_compared_with_the_notes(unfilled, graph_index, spoiling, kind):
    assert unfilled.agrees() == []
    with closing(sqlite3.connect(graph_index)) as db:
        db.executescript(spoiling)
    assert unfilled.kinds() == {("Work", "graph", kind)} and unfilled.is_mended()
