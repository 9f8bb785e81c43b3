import pytest
from support.model_server import serving

from quoth import Memory


@pytest.fixture
def folder(home):
    """Quoth's own vault."""
    return home / "spaces" / "default" / "vault"


@pytest.fixture
def own_folder(tmp_path, monkeypatch):
    """The user's vault, without git."""
    (tmp_path / "Obsidian").mkdir()
    monkeypatch.setenv("QUOTH_VAULT", str(tmp_path / "Obsidian"))
    return tmp_path / "Obsidian"


@pytest.fixture
def server(monkeypatch, request):
    with serving(monkeypatch, getattr(request, "param", "openai")) as running:
        yield running


@pytest.fixture
def curate(home, monkeypatch):
    def run(*arguments, threshold=None, **options):
        monkeypatch.setenv("QUOTH_CURATOR_THRESHOLD", "" if threshold is None else str(threshold))
        with Memory(home) as memory:
            return memory.curator().curate(*arguments, **options)

    return run
