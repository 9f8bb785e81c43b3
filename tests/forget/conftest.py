import pytest

from quoth.admin.forget import verification
from quoth.search import SearchEngine


@pytest.fixture
def without_indexing(monkeypatch):
    """Indexing and the search for copies take most of the time, and no marker depends on them."""
    monkeypatch.setattr(SearchEngine, "index_words", lambda *_: ())
    monkeypatch.setattr(verification, "_scan", lambda *_: ())
