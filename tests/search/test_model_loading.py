"""The optimised copy of a model, and loading it ahead of a search."""

import json
import threading

import pytest
from support.search import SMALL_TALK, need_model

from quoth.search.vectors import model_parts
from quoth.search.vectors.embedder import Embedder
from quoth.search.vectors.model_files import locate

onnx_network = pytest.importorskip("quoth.search.vectors.onnx_network")


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_network, "copies_folder", lambda: tmp_path / "copies")
    return locate(need_model())


@pytest.fixture
def opened(monkeypatch):
    """The paths from which sessions were made."""
    paths, session = [], onnx_network._session
    monkeypatch.setattr(onnx_network, "_session", lambda path, options: (session(path, options), paths.append(path))[0])
    return paths


def test_the_copy_gives_the_same_vectors_and_replaces_an_outdated_one(files, opened):
    copy = onnx_network.copy_of(files)
    copy.with_name("onnxruntime-0.1-x86_64").mkdir(parents=True)
    original = Embedder(files).passages(SMALL_TALK)
    onnx_network.keep_optimised(files)
    assert (Embedder(files).passages(SMALL_TALK) == original).all()
    assert (opened[0], opened[-1].parent) == (files.weights, copy)
    assert list(copy.parent.iterdir()) == [copy]


@pytest.mark.parametrize("name", ["model.onnx", "weights"])
def test_a_damaged_copy_is_passed_over(files, opened, name):
    onnx_network.keep_optimised(files)
    (onnx_network.copy_of(files) / name).write_bytes(b"cut short")
    assert len(Embedder(files).passages(SMALL_TALK)) == len(SMALL_TALK)
    assert opened[-1] == files.weights


def test_a_cache_that_cannot_be_written_costs_only_time(files, meaning, tmp_path):
    (tmp_path / "copies").write_text("not a folder")
    assert not any(step.notice for step in meaning.index())
    assert meaning.texts("a broken office machine")[0] == SMALL_TALK[1]


def test_a_search_loads_the_model_on_another_thread_and_only_where_there_are_vectors(meaning, monkeypatch):
    threads, load = [], onnx_network.OnnxNetwork
    monkeypatch.setattr(onnx_network, "OnnxNetwork", lambda f: (threads.append(threading.current_thread()), load(f))[1])
    meaning.search("printer")
    assert threads == []
    meaning.index()
    meaning.recall.close()
    for _ in range(2):
        assert meaning.texts("a broken office machine")[0] == SMALL_TALK[1]
    assert [each is threading.main_thread() for each in threads] == [True, False]


def test_a_failure_ahead_of_the_search_is_told_by_it(meaning, monkeypatch):
    meaning.index()
    meaning.recall.close()
    monkeypatch.setattr(model_parts, "TOKENIZER", "missing.json")
    hits = meaning.search("printer")
    assert hits[0].text == SMALL_TALK[1] and "cannot be run" in hits.notices[-1]


def test_a_search_that_exits_at_once_has_printed_all_and_keeps_its_status(quoth, memory):
    memory.agent().record("trip", "The ferry leaves at nine.")
    found = quoth.process("search", "ferry", "--json")
    assert (found.status, json.loads(found.out)["hits"][0]["text"]) == (0, "The ferry leaves at nine.")
    refused = quoth.process("search", "ferry", "--conversation", "Nobody", "--json")
    assert refused.status == 2 and "Nobody" in json.loads(refused.out)["error"]
