"""Run an encoder from safetensors, where a model is published without an ONNX file."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
_TYPES = {"F32": "<f4", "F16": "<f2"}


class BertNetwork:
    """Runs a BERT encoder in numpy, from its safetensors file."""

    def __init__(self, path: Path, config: dict[str, Any]) -> None:
        if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
            raise ValueError("only BERT models run without an ONNX file and onnxruntime")
        self._layers = int(config["num_hidden_layers"])
        self._heads = int(config["num_attention_heads"])
        self._epsilon = float(config.get("layer_norm_eps", 1e-12))
        self._weights = _map_tensors(path)

    def __call__(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> Floats:
        """One vector for each token."""
        batch, length = ids.shape
        state = (
            self._weights["embeddings.word_embeddings.weight"][ids].astype(np.float32)
            + self._weights["embeddings.position_embeddings.weight"][:length]
            + self._weights["embeddings.token_type_embeddings.weight"][0]
        )
        state = self._norm("embeddings", state.reshape(batch * length, -1))
        padding = np.where(mask, 0, -1e9).astype(np.float32)[:, None, None, :]
        for number in range(self._layers):
            layer = f"encoder.layer.{number}"
            attended = self._attend(f"{layer}.attention.self", state, padding)
            state = self._norm(
                f"{layer}.attention.output", state + self._dense(f"{layer}.attention.output.dense", attended)
            )
            wide = _gelu(self._dense(f"{layer}.intermediate.dense", state))
            state = self._norm(f"{layer}.output", state + self._dense(f"{layer}.output.dense", wide))
        return state.reshape(batch, length, -1)

    def _attend(self, name: str, state: Floats, padding: Floats) -> Floats:
        by_head = (len(padding), padding.shape[-1], self._heads, -1)
        query, key, value = (
            self._dense(f"{name}.{part}", state).reshape(by_head).swapaxes(1, 2) for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) / math.sqrt(query.shape[-1]) + padding
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed: Floats = shares / shares.sum(axis=-1, keepdims=True) @ value
        return mixed.swapaxes(1, 2).reshape(state.shape)

    def _dense(self, name: str, state: Floats) -> Floats:
        return state @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _norm(self, name: str, state: Floats) -> Floats:
        centred = state - state.mean(axis=-1, keepdims=True)
        scaled: Floats = centred / np.sqrt(np.square(centred).mean(axis=-1, keepdims=True) + self._epsilon)
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def _gelu(x: Floats) -> Floats:
    # The tanh form: numpy has no erf.
    return np.asarray(0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))), np.float32)


def _map_tensors(path: Path) -> dict[str, Floats]:
    """The file's tensors, memory-mapped, so that a large vocabulary costs only the rows that are used."""
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    tensors = {}
    for name, entry in json.loads(data[8:start].tobytes()).items():
        if entry.get("dtype") in _TYPES:
            first, last = entry["data_offsets"]
            tensor = data[start + first : start + last].view(_TYPES[entry["dtype"]]).reshape(entry["shape"])
            # Matrix products are many times slower on unaligned or half-precision data.
            usable = tensor if "word_embeddings" in name else np.require(tensor, np.float32, "A")
            tensors[name.removeprefix("bert.")] = usable
    return tensors
