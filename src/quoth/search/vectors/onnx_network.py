"""Run an encoder from its ONNX file, or from an optimised copy of it, which loads several times faster."""

import os
import platform
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from quoth.core.errors import Busy
from quoth.core.files import private_folder
from quoth.core.locks import scratch_lock
from quoth.search.vectors.model_files import ModelFiles, copies_folder

# It reads this as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

_GRAPH = "model.onnx"
# Weights in a file of their own are mapped, not parsed.
_WEIGHTS = "weights"


class OnnxNetwork:
    def __init__(self, files: ModelFiles) -> None:
        try:
            options = _options(onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL)
            self._session = _session(copy_of(files) / _GRAPH, options)
        except Exception:  # There is no sound copy. onnxruntime's errors have no base of their own.
            self._session = _session(files.weights, _options())
        self._inputs = [given.name for given in self._session.get_inputs()]

    def __call__(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> NDArray[np.float32]:
        """One vector for each token."""
        known = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        return np.asarray(self._session.run(None, {name: known[name] for name in self._inputs})[0], np.float32)


def copy_of(files: ModelFiles) -> Path:
    """The folder of the optimised copy, which suits only the runtime and the kind of processor that made it."""
    return copies_folder() / files.fingerprint() / f"onnxruntime-{onnxruntime.__version__}-{platform.machine()}"


def keep_optimised(files: ModelFiles) -> None:
    """Make the copy if it is missing, in place of those of other runtimes. A failure costs only time."""
    folder = copy_of(files)
    scratch = folder.with_name("unfinished")
    if folder.is_dir():
        return
    with suppress(Busy, OSError):
        private_folder(folder.parent)
        with scratch_lock(scratch):
            if _write_copy(files, private_folder(scratch)):
                for outdated in set(folder.parent.glob("onnxruntime-*")) - {folder}:
                    shutil.rmtree(outdated)
                scratch.rename(folder)


def _write_copy(files: ModelFiles, folder: Path) -> bool:
    # The level above this one lays data out for the very processor, and a cache may move to another.
    options = _options(onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED)
    options.optimized_model_filepath = str(folder / _GRAPH)
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", _WEIGHTS)
    try:
        _session(files.weights, options)
    except Exception:
        return False
    for path in folder.iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    return True


def _options(
    level: onnxruntime.GraphOptimizationLevel = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL,
) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    # Batches run side by side on one thread each: faster than sharing a batch, and no idle thread spins.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = level
    return options


def _session(path: Path, options: onnxruntime.SessionOptions) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
