import pytest

from quoth.forgetting import verifying
from quoth.recall import Recall


@pytest.fixture
def without_indexing(monkeypatch):
    """Indexing and the search for copies take most of the time, and no marker depends on them."""
    monkeypatch.setattr(Recall, "index_words", lambda *_: ())
    monkeypatch.setattr(verifying, "_scan", lambda *_: ())
