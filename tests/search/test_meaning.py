import shutil
import subprocess
import sys

import pytest
from support.hub import serving_hub
from support.search import SMALL_TALK, Corpus, need_model, passage

from quoth.search.vectors.cosines import cosines
from quoth.search.vectors.embedder import Embedder
from quoth.search.vectors.model_files import locate
from quoth.search.words import view

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PUPPY = "We adopted a puppy from the shelter."


def vector_bytes(corpus):
    return sum(path.stat().st_size for path in (corpus.home / "index").rglob("vectors"))


@pytest.mark.parametrize("small_up_to", [0, 1000])
def test_a_message_is_found_by_meaning_alone(meaning, monkeypatch, small_up_to):
    monkeypatch.setattr(view, "SMALL_MESSAGES", small_up_to)
    meaning.say(PUPPY)
    assert "words only" in meaning.search("who has a new dog?").notices[-1]
    meaning.index()
    hits = meaning.search("who has a new dog?")
    assert (hits[0].text, hits.notices) == (PUPPY, [])


def test_the_end_of_a_long_message_is_found_by_meaning_and_shown(meaning):
    filler = " ".join(f"Step {number} of the migration went through without trouble." for number in range(400))
    fact = "My daughter is allergic to peanuts, so keep them out of the cake."
    meaning.say(f"{filler} {fact}")
    meaning.index()
    assert fact in passage(meaning.search("which food makes a child ill?")[0])


@pytest.mark.parametrize("query", ["xqzvtk", "asdf qwerty zxcv", "what is the capital of Mongolia?", "ERR_CONN_RESET"])
def test_vectors_bring_no_noise(meaning, query):
    meaning.index()
    hits = meaning.search(query)
    assert (list(hits), hits.notices) == ([], ["Nothing matches."])


def test_a_message_without_a_vector_competes_fairly(meaning):
    meaning.say("The kayak needs a new paddle.", "We should go boating more often.", chat="old")
    meaning.index()
    meaning.say("I keep the kayak key under the flowerpot.", chat="new")
    assert meaning.search("where is the kayak key?")[0].conversation == "new"
    assert meaning.search("does the kayak need a paddle?")[0].conversation == "old"


def test_equal_text_is_embedded_once(meaning):
    meaning.index()
    size = vector_bytes(meaning)
    meaning.say(*SMALL_TALK, *SMALL_TALK, chat="again")
    meaning.index()
    status = meaning.recall.status(meaning.space)
    assert (vector_bytes(meaning), status.vectors) == (size, status.changes)


def test_an_english_model_leaves_other_scripts_to_words(meaning):
    meaning.index()
    size = vector_bytes(meaning)
    meaning.say("我今天买了咖啡豆。", "Я гулял с собакой.")
    meaning.index()
    assert vector_bytes(meaning) == size
    assert meaning.texts("собака") == ["Я гулял с собакой."]


def test_a_model_may_be_a_folder(tmp_path):
    folder = shutil.copytree(
        locate(need_model()).folder, tmp_path / "model", ignore=shutil.ignore_patterns("model.onnx")
    )
    with Corpus(tmp_path / "home", embedder=str(folder)) as corpus:
        corpus.say(*SMALL_TALK, PUPPY)
        corpus.index()
        assert corpus.texts("who has a new dog?")[0] == PUPPY


@pytest.mark.parametrize("files", [[], ["tokenizer.json", "model.onnx"]])
def test_an_unusable_model_leaves_search_on_words_and_says_so(tmp_path, files):
    for name in files:
        (tmp_path / name).write_text("broken")
    with Corpus(tmp_path / "home", embedder=str(tmp_path)) as corpus:
        corpus.say(PUPPY)
        assert str(tmp_path) in corpus.index()[-1].notice
        hits = corpus.search("puppy")
        assert hits[0].text == PUPPY
        assert "words only" in hits.notices[0]


@pytest.mark.slow
def test_another_model_starts_afresh_and_the_multilingual_one_crosses_languages(meaning):
    said = {
        "who has a new dog?": "Wir haben einen Welpen aus dem Tierheim geholt.",
        "when does the train leave?": "Поезд отправляется в семь утра.",
        "¿quién compró café?": "我今天买了咖啡豆。",
        "someone is in hospital": "أخي في المستشفى منذ أمس",
    }
    for text in said.values():
        meaning.say(text, chat=text)
    meaning.index()
    with Corpus(meaning.home, embedder=need_model(MULTILINGUAL)) as changed:
        assert changed.recall.status(changed.space).vectors == 0
        assert "words only" in changed.search("soup").notices[0]
        changed.index()
        assert {question: changed.texts(question)[0] for question in said} == said


def test_safetensors_give_the_vectors_that_onnx_gives():
    original = locate(need_model("sentence-transformers/all-MiniLM-L6-v2"))
    if original.weights.suffix != ".safetensors":
        pytest.skip("the hub gave this model's ONNX file")
    ours, theirs = (Embedder(files).passages(SMALL_TALK) for files in (original, locate(need_model())))
    assert min(cosines(ours[row : row + 1], theirs)[row] for row in range(len(ours))) > 0.97


USE_MODEL = """
import sys
from pathlib import Path
from support.hub import serving_hub
from support.search import Corpus
with Corpus(Path(sys.argv[1]), embedder="acme/tiny") as corpus:
    corpus.say("We adopted a puppy.")
    if sys.argv[2] == "index":
        print([step.notice for step in corpus.index() if step.notice])
    hits = corpus.search("puppy")
    print(len(hits), hits.notices)
"""


@pytest.fixture
def hub(tmp_path, request):
    """A stand-in for the hub that serves the real model's files, and a way to run Quoth against it."""

    def run(action):
        environment = server.environment(tmp_path / "cache") | {"PYTHONPATH": str(request.path.parent.parent)}
        command = [sys.executable, "-c", USE_MODEL, tmp_path / "home", action]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout

    with serving_hub() as server:
        server.run = run
        yield server


@pytest.mark.slow
def test_only_indexing_downloads_the_model_and_only_once(hub):
    assert "is not on this machine" in hub.run("search")
    assert hub.requests == []

    hub.fault = 500
    output = hub.run("index")
    assert "could not be downloaded" in output
    assert "1 ['Searching by words only" in output

    hub.fault = None
    assert hub.run("index") == "['Downloading the embedding model acme/tiny. This happens once.']\n1 []\n"
    assert all(path.startswith("/acme/tiny/resolve/") for path in hub.requests)

    hub.requests.clear()
    assert hub.run("index") == "[]\n1 []\n"
    assert hub.requests == []
