import pytest
from support.cli import Cli
from support.full_memory import fill

from quoth import Memory


@pytest.fixture
def filled(home, tmp_path):
    with Memory(home) as memory:
        fill(memory, tmp_path)
        # As a restore does, which stores the sessions' topics.
        memory.indexes.update()


@pytest.fixture
def use(monkeypatch):
    """Points the environment at a database, or with None, at SQLite."""
    return lambda url: monkeypatch.setenv("QUOTH_DATABASE_URL", url or "")


@pytest.fixture
def elsewhere(tmp_path, store_kind, request, use, capsys):
    """Turns to a new, empty home on the test's kind of store, and gives its commands."""

    def turn(name="other"):
        use(request.getfixturevalue("new_database")() if store_kind == "postgres" else None)
        return Cli(tmp_path / name, capsys)

    return turn
