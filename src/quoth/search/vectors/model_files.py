"""Find a model's files, in a folder or in the hub's cache, and download them when asked to."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from quoth.core.errors import QuothError
from quoth.core.files import expanded

_ORIGINAL, _ONNX_EXPORT = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
# The default model is downloaded as it was measured, whatever its publishers upload later.
REVISIONS = {
    _ORIGINAL: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    _ONNX_EXPORT: "751bff37182d3f1213fa05d7196b954e230abad9",
}
# The first of these that a model has is used: small and fast ones first.
_ONNX_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model_quantized.onnx",
    "model.onnx",
)
_SAFETENSORS = "model.safetensors"
TOKENIZER = "tokenizer.json"
CONFIG = "config.json"
POOLING = "1_Pooling/config.json"
PROMPTS = "config_sentence_transformers.json"
CONNECT_SECONDS = 5
_SAMPLE_BYTES = 1 << 14


class EmbedderUnavailable(QuothError):
    """The embedding model cannot be downloaded or run. Search carries on with words."""


@dataclass(frozen=True, slots=True)
class ModelFiles:
    name: str
    folder: Path
    weights: Path

    def config(self, file: str) -> dict[str, Any]:
        """One of the model's optional JSON files."""
        path = self.folder / file
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}

    def fingerprint(self) -> str:
        """Tells models apart by their content, so that one swapped in under the same name is noticed."""
        size = self.weights.stat().st_size
        digest = hashlib.blake2b(str(size).encode(), digest_size=8)
        with self.weights.open("rb") as file:
            for eighth in range(8):
                file.seek(size * eighth // 8)
                digest.update(file.read(_SAMPLE_BYTES))
        return digest.hexdigest()


def copies_folder() -> Path:
    """Where files that are made from models are kept: beside the hub's cache, outside any home."""
    return Path(_hub_constants().HF_ASSETS_CACHE, "quoth")


def is_folder(name: str) -> bool:
    return name.startswith((".", "~")) or Path(name).is_absolute() or Path(name).is_dir()


def locate(name: str) -> ModelFiles | None:
    """The model's files if they are on this machine. Never uses the network."""
    repository, weights = _runnable(name)
    for folder in [expanded(name)] if is_folder(name) else _cached_folders(repository):
        for file in weights:
            if (folder / file).is_file() and (folder / TOKENIZER).is_file():
                return ModelFiles(name, folder, folder / file)
    return None


def download(name: str) -> ModelFiles:
    """Fetch a model from the hub into its cache. The weights come last, so that having them means having it all."""
    repository, weights = _runnable(name)
    if not is_folder(name):
        try:
            if _fetch(repository, TOKENIZER):
                for file in (CONFIG, POOLING, PROMPTS):
                    _fetch(repository, file)
                any(_fetch(repository, file) for file in weights)
        except Exception as error:  # the hub client raises its HTTP library's errors as well as its own
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise EmbedderUnavailable(f"The model {name} could not be downloaded ({cause}).") from error
    if files := locate(name):
        return files
    needed = (
        f"onnx/model.onnx or {_SAFETENSORS}" if weights[1:] else f"{_SAFETENSORS}, since onnxruntime is not installed"
    )
    raise EmbedderUnavailable(f"There is no usable model at {name}: it needs {TOKENIZER}, and {needed}.")


def _runnable(name: str) -> tuple[str, tuple[str, ...]]:
    """The repository and the kinds of weights that this Python can run. onnxruntime has no wheel for some."""
    if find_spec("onnxruntime"):
        return name, (*_ONNX_WEIGHTS, _SAFETENSORS)
    return _ORIGINAL if name == _ONNX_EXPORT else name, (_SAFETENSORS,)


def _fetch(name: str, file: str) -> bool:
    """Download one file; False if the model has no such file."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError

    revision = REVISIONS.get(name)
    try:
        # Asking first fails within seconds when offline, where a download would retry.
        get_hf_file_metadata(hf_hub_url(name, file, revision=revision), timeout=CONNECT_SECONDS)
    except HfHubHTTPError as error:
        if error.response.status_code in (401, 403, 404):
            return False
        raise
    hf_hub_download(name, file, revision=revision)
    return True


def _hub_constants() -> ModuleType:
    # The hub client's own look-up imports its HTTP stack, which would double the time of a search by command.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants

    return constants


def _cached_folders(name: str) -> list[Path]:
    """The pinned revision, then the one that was downloaded as `main`, from which a home may have its vectors."""
    repository = Path(_hub_constants().HF_HUB_CACHE, "--".join(["models", *name.split("/")]))
    revisions = [REVISIONS.get(name)]
    with suppress(OSError):
        revisions.append((repository / "refs" / "main").read_text().strip())
    return [repository / "snapshots" / revision for revision in revisions if revision]
