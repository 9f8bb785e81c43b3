"""Load a model's tokenizer and network, when they are needed or ahead of that. Importing this loads no numpy."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from quoth.search.vectors.model_files import CONFIG, TOKENIZER, ModelFiles

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Network = Callable[["NDArray[np.int64]", "NDArray[np.int64]"], "NDArray[np.float32]"]

T = TypeVar("T")


class ModelParts:
    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        self._is_onnx = files.weights.suffix == ".onnx"
        self.tokenizer = _Part(self._tokenizer_loader)
        self.network = _Part(self._network_loader)

    def load_ahead(self) -> None:
        """Both load in compiled code, beside Python. The tokenizer starts first, while numpy is imported."""
        self.tokenizer.start()
        self.network.start()

    def keep_optimised(self) -> None:
        """Have the network load faster from now on."""
        if self._is_onnx:
            from quoth.search.vectors.onnx_network import keep_optimised

            keep_optimised(self._files)

    def _tokenizer_loader(self) -> Callable[[], Any]:
        from tokenizers import Tokenizer

        return lambda: Tokenizer.from_file(self._files.folder / TOKENIZER).compile()

    def _network_loader(self) -> Callable[[], Network]:
        if self._is_onnx:
            from quoth.search.vectors.onnx_network import OnnxNetwork

            return partial(OnnxNetwork, self._files)
        from quoth.search.vectors.bert_network import BertNetwork

        return partial(BertNetwork, self._files.weights, self._files.config(CONFIG))


class _Part(Generic[T]):
    """`loader` does the imports on the caller's thread, since two threads that import can see half a package."""

    def __init__(self, loader: Callable[[], Callable[[], T]]) -> None:
        self._loader = loader
        self._thread: threading.Thread | None = None
        self._loaded: T | None = None

    def start(self) -> None:
        """A failure is left for the call, which tries again and raises it."""
        with suppress(Exception):
            thread = threading.Thread(target=self._load, args=[self._loader()], name="quoth-model")
            thread.start()
            self._thread = thread

    def __call__(self) -> T:
        if self._thread:
            self._thread.join()
        return self._loader()() if self._loaded is None else self._loaded

    def _load(self, load: Callable[[], T]) -> None:
        with suppress(Exception):
            self._loaded = load()
