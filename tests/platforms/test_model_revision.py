import os
import subprocess
import sys

import pytest
from support.hub import serving_hub
from support.search import DEFAULT_MODEL

from quoth.search.vectors.model_files import REVISIONS, locate

pytest.importorskip("onnxruntime")


def test_the_default_model_is_downloaded_at_its_pinned_revision(tmp_path):
    code = f"from quoth.search.vectors.model_files import download; print(download({DEFAULT_MODEL!r}).folder)"
    with serving_hub() as hub:
        folder = subprocess.check_output([sys.executable, "-c", code], env=hub.environment(tmp_path), text=True)
    assert folder.strip().endswith(os.sep + REVISIONS[DEFAULT_MODEL])
    assert {path.split("/")[4] for path in hub.requests if "/resolve/" in path} == {REVISIONS[DEFAULT_MODEL]}


def test_another_revision_in_the_cache_is_used_until_the_pinned_one_is_there(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    repository = tmp_path / f"models--{DEFAULT_MODEL.replace('/', '--')}"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs/main").write_text("b" * 40)
    for revision in ("b" * 40, REVISIONS[DEFAULT_MODEL]):
        (folder := repository / "snapshots" / revision).mkdir(parents=True)
        (folder / "tokenizer.json").touch()
        assert (found := locate(DEFAULT_MODEL)) is None or found.folder != folder
        (folder / "model.onnx").touch()
        assert locate(DEFAULT_MODEL).folder == folder
