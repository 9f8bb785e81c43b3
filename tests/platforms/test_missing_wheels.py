"""Where numkong, onnxruntime or PyStemmer has no wheel."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from support.search import DEFAULT_MODEL, SMALL_TALK, need_model

from quoth.search.vectors.cosines import _in_numpy
from quoth.search.vectors.model_files import EmbedderUnavailable, download, locate
from quoth.text.terms import fold, stem, words

ROOT = Path(__file__).parents[2]
WITHOUT = "import sys; sys.modules.update(numkong=None, onnxruntime=None, Stemmer=None); "


def without_wheels(code, *arguments, **options):
    command = [sys.executable, "-c", WITHOUT + code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


@pytest.mark.sqlite_only
def test_search_by_words_and_by_meaning_needs_none_of_them(home, tmp_path, monkeypatch):
    need_model("sentence-transformers/all-MiniLM-L6-v2")
    if locate("sentence-transformers/all-MiniLM-L6-v2").weights.suffix != ".safetensors":
        pytest.skip("the hub gave this model's ONNX file")
    monkeypatch.setenv("QUOTH_EMBEDDER", DEFAULT_MODEL)
    said, file = [*SMALL_TALK, "We adopted a puppy."], tmp_path / "chat.jsonl"
    file.write_text("\n".join(json.dumps({"conversation": text, "role": "user", "text": text}) for text in said))
    quoth = "from quoth.__main__ import main; main()"
    without_wheels(quoth, "import", file, "--home", home)
    for query in ("adopting", "who has a new dog?"):
        assert (
            json.loads(without_wheels(quoth, "search", query, "--home", home, "--json"))["hits"][0]["text"] == said[-1]
        )


def test_a_model_that_needs_onnxruntime_says_so(tmp_path, monkeypatch):
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).touch()
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(EmbedderUnavailable, match="onnxruntime is not installed"):
        download(str(tmp_path))


@pytest.mark.skipif(not find_spec("Stemmer"), reason="PyStemmer is not installed")
def test_both_stemmers_give_the_same_terms_so_that_an_index_serves_any_python():
    text = (ROOT / "docs/search.md").read_text() + " собаками гуляли σκύλους μαθητές المستشفيات يكتبون"
    folded = sorted(set(map(fold, words(text))))
    code = "import json; from quoth.text.terms import stem; print(json.dumps(list(map(stem, json.load(sys.stdin)))))"
    assert json.loads(without_wheels(code, input=json.dumps(folded))) == list(map(stem, folded))


def test_numpy_gives_the_cosines_that_numkong_gives():
    numkong = pytest.importorskip("numkong")
    rows = np.random.default_rng(0).integers(-127, 128, (1100, 384), np.int8)
    rows[7] = 0
    expected = 1 - np.asarray(numkong.angular(rows, rows[0], out_dtype="float32")).reshape(-1)
    assert np.allclose(_in_numpy(rows[0], rows), expected, atol=1e-4)
