import shutil

import pytest
from support.graphs import names
from support.search import need_model

from quoth import Memory
from quoth.notes.graph import embeddings
from quoth.search.vectors.model_files import locate


@pytest.fixture
def with_model(home, notes, monkeypatch):
    home.mkdir()
    notes.write("Ferry", "The boat to the island departs at nine.")
    notes.write("Invoices", "Bills are paid at the end of each month.")
    notes.write("Dog", "Our puppy sees the vet in May.")

    def graph(model):
        monkeypatch.setenv("QUOTH_EMBEDDER", str(model))
        return Memory(home).graph(folder=notes.folder)

    return graph


def test_notes_are_found_by_meaning_and_follow_edits(with_model, notes):
    graph = with_model(need_model())
    assert names(graph.query("ship timetable")) == ["Ferry"]
    assert not graph.search("segmentation fault in the compiler")
    (notes.folder / "Ferry.md").unlink()
    notes.write("Dog", "Sailing times for vessels leaving the harbour.")
    hits = graph.search("ship timetable")
    assert ([hit.title for hit in hits], hits.notices) == (["Dog"], [])


def test_a_question_embeds_little_and_says_so(with_model, monkeypatch):
    graph = with_model(need_model())
    monkeypatch.setattr(embeddings, "SHORT_BACKLOG", 2)
    assert "none is embedded yet" in graph.query("boat").notices[0]
    monkeypatch.setattr(embeddings, "SHORT_BACKLOG", 3)
    monkeypatch.setattr(embeddings, "PASSAGES_A_QUESTION", 1)
    assert graph.query("boat").notices[0].startswith("2 of 3 notes are not embedded yet")
    monkeypatch.setattr(embeddings, "SHORT_BACKLOG", 0)
    assert graph.query("boat").notices[0].startswith("2 of 3")
    assert [(step.done, step.total) for step in graph.update() if step.phase == embeddings.PHASE] == [(2, 2)]
    graph.rebuild(embed=False)
    assert not graph.query("boat").notices


def test_another_models_vectors_are_not_used(with_model, tmp_path, monkeypatch):
    files = locate(need_model())
    with_model(files.name).rebuild()
    other = locate(str(shutil.copytree(files.folder, tmp_path / "model")))
    with other.weights.open("ab") as weights:
        weights.write(b"\xc0\x3e\x01")  # A field that ONNX does not know, and skips.
    monkeypatch.setattr(embeddings, "SHORT_BACKLOG", 0)
    answer = with_model(other.folder).query("ship timetable")
    assert not answer.nodes and answer.notices[0].startswith("3 of 3")


def test_an_absent_model_is_a_notice(with_model, tmp_path):
    graph = with_model(tmp_path / "no model")
    answer = graph.query("boat")
    assert names(answer) == ["Ferry"] and "there is no model in the folder" in answer.notices[0]
    assert "no usable model" in list(graph.update())[-1].notice
