import pytest
from support.graphs import Notes


@pytest.fixture
def notes(tmp_path):
    return Notes(tmp_path / "vault")


@pytest.fixture
def graph(memory, home, notes):
    home.mkdir()
    return memory.graph(folder=notes.folder)


@pytest.fixture
def pottery(graph, notes):
    notes.pottery()
    return graph
