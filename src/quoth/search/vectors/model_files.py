"""Find a model's files, in a folder or in the hub's cache, and download them when asked to."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from quoth.core.errors import QuothError
from quoth.core.files import expanded

# The first of these that a model has is used: small and fast ones first.
WEIGHTS = (
    "onnx/model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model_quantized.onnx",
    "model.onnx",
    "model.safetensors",
)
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
    folder = expanded(name) if is_folder(name) else _cached_folder(name)
    if folder is None or not (folder / TOKENIZER).is_file():
        return None
    return next((ModelFiles(name, folder, folder / file) for file in WEIGHTS if (folder / file).is_file()), None)


def download(name: str) -> ModelFiles:
    """Fetch a model from the hub into its cache. The weights come last, so that having them means having it all."""
    if not is_folder(name):
        try:
            if _fetch(name, TOKENIZER):
                for file in (CONFIG, POOLING, PROMPTS):
                    _fetch(name, file)
                any(_fetch(name, file) for file in WEIGHTS)
        except Exception as error:  # the hub client raises its HTTP library's errors as well as its own
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise EmbedderUnavailable(f"The model {name} could not be downloaded ({cause}).") from error
    if files := locate(name):
        return files
    raise EmbedderUnavailable(
        f"There is no usable model at {name}: it needs {TOKENIZER}, and onnx/model.onnx or model.safetensors."
    )


def _fetch(name: str, file: str) -> bool:
    """Download one file; False if the model has no such file."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError

    try:
        # Asking first fails within seconds when offline, where a download would retry.
        get_hf_file_metadata(hf_hub_url(name, file), timeout=CONNECT_SECONDS)
    except HfHubHTTPError as error:
        if error.response.status_code in (401, 403, 404):
            return False
        raise
    hf_hub_download(name, file)
    return True


def _hub_constants() -> ModuleType:
    # The hub client's own look-up imports its HTTP stack, which would double the time of a search by command.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants

    return constants


def _cached_folder(name: str) -> Path | None:
    repository = Path(_hub_constants().HF_HUB_CACHE, "--".join(["models", *name.split("/")]))
    try:
        return repository / "snapshots" / (repository / "refs" / "main").read_text().strip()
    except OSError:
        return None
