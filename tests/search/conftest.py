import pytest
from support.search import SMALL_TALK, Corpus, need_model

from quoth.search.words import view


@pytest.fixture(params=["unindexed", "small", "large"])
def corpus(request, tmp_path, monkeypatch, database_url):
    """Words only, with some small talk, once for each way that a search reaches its messages."""
    if request.param == "large":
        monkeypatch.setattr(view, "SMALL_MESSAGES", 0)
    with Corpus(tmp_path) as corpus:
        corpus.say(*SMALL_TALK, chat="small talk", author="Zoe")
        if request.param != "unindexed":
            search = corpus.search
            corpus.search = lambda query, **options: (corpus.index(), search(query, **options))[1]
        yield corpus


@pytest.fixture
def words(tmp_path, database_url):
    with Corpus(tmp_path) as corpus:
        yield corpus


@pytest.fixture
def meaning(tmp_path, database_url):
    with Corpus(tmp_path, embedder=need_model()) as corpus:
        corpus.say(*SMALL_TALK, chat="small talk", author="Zoe")
        yield corpus
