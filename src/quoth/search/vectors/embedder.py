"""Turn texts into vectors with a local model."""

import os
import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from quoth.search.vectors.model_files import POOLING, PROMPTS, EmbedderUnavailable, ModelFiles
from quoth.search.vectors.model_parts import ModelParts
from quoth.store.codec import digest

Vectors = NDArray[np.int8]

MOST_TOKENS = 128
BATCH_TOKENS = 512  # small enough to stay in the processor's cache
MOST_THREADS = 8
_REMEMBERED_QUESTIONS = 256
# The tokenizer cuts a real word into pieces of at least this many letters, on average.
_KNOWN_PIECE = 3

_ENGLISH_ONLY = re.compile(r"(all|multi-qa)-(minilm|mpnet)|-en\b|\be5-(small|base|large)-v2", re.IGNORECASE)
_NEEDS_PREFIXES = re.compile(r"\be5-", re.IGNORECASE)
_LATIN = re.compile("[A-Za-z\u00c0-\u024f]")
_OTHER_LETTER = re.compile("[^\\W\\d_A-Za-z\u00c0-\u024f]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_UNRELATED = ("the bus was late", "add salt to the soup", "a compiler error", "she plays the violin")


class Embedder:
    """Safe to share between threads."""

    def __init__(self, files: ModelFiles, parts: ModelParts | None = None) -> None:
        """`parts` may have been loaded ahead."""
        import tokenizers

        parts = parts or ModelParts(files)
        # An assistant searches for the turn that it has just recorded, so that one need not be embedded twice.
        self._asked: dict[int, Vectors] = {}
        self._english_only = _ENGLISH_ONLY.search(files.name) is not None
        try:
            self._network = parts.network()
            self._tokenizer = parts.tokenizer()
            self._cut = tokenizers.Truncation(MOST_TOKENS)
            self._first_token_only = bool(files.config(POOLING).get("pooling_mode_cls_token"))
            self._question_prefix, self._passage_prefix = _prefixes(files)
            probes = self.passages(_UNRELATED).astype(np.float32)
        except Exception as error:  # onnxruntime's errors have no base of their own
            cause = str(error).strip().partition("\n")[0]
            raise EmbedderUnavailable(f"The model in {files.folder} cannot be run ({cause}).") from error
        probes /= np.linalg.norm(probes, axis=1, keepdims=True)
        self.width: int = probes.shape[1]
        # The cosine of unrelated texts: about 0 for some models and 0.7 for others.
        self.chance = max(0.0, float((probes @ probes.T)[np.triu_indices(len(probes), 1)].mean()))

    def reads(self, text: str) -> bool:
        """Whether a vector of this text would mean anything: an English model makes noise of other scripts."""
        if not self._english_only or text.isascii():
            return True
        return len(_LATIN.findall(text)) >= 2 * len(_OTHER_LETTER.findall(text))

    def knows(self, words: Sequence[str], language: str | None) -> bool:
        """Whether the model can make anything of one of these words. What it has to spell out means nothing to it."""
        if not self._english_only:
            return True
        if language not in (None, "english"):
            return False
        return not words or any(self._pieces(word) <= max(len(word) / _KNOWN_PIECE, 1) for word in words)

    def _pieces(self, word: str) -> int:
        with_word, without = (self._tokenizer.encode(text, padding=None, truncation=self._cut) for text in (word, ""))
        return len(with_word.ids) - len(without.ids)

    def questions(self, texts: Sequence[str]) -> Vectors:
        vectors = self._embed(asked := [self._question_prefix + text for text in texts])
        if len(self._asked) >= _REMEMBERED_QUESTIONS:
            self._asked = {}
        self._asked.update(zip(map(digest, asked), vectors, strict=True))
        return vectors

    def passages(self, texts: Sequence[str]) -> Vectors:
        given, asked = [self._passage_prefix + text for text in texts], self._asked
        known = {text: vector for text in given if asked and (vector := asked.pop(digest(text), None)) is not None}
        if not known:
            return self._embed(given)
        if new := [text for text in given if text not in known]:
            known.update(zip(new, self._embed(new), strict=True))
        return np.stack([known[text] for text in given])

    def _embed(self, texts: list[str]) -> Vectors:
        encoded = {
            text: self._tokenizer.encode(_SURROGATE.sub(" ", text), padding=None, truncation=self._cut).ids
            for text in dict.fromkeys(texts)
        }
        by_length = sorted(encoded, key=lambda text: len(encoded[text]))
        batches = list(_batches([encoded[text] for text in by_length]))
        if len(batches) == 1:
            vectors = self._run(batches[0])
        else:
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
                vectors = np.concatenate(list(pool.map(self._run, batches)))
        row = {text: number for number, text in enumerate(by_length)}
        return vectors[[row[text] for text in texts]]

    def _run(self, batch: list[list[int]]) -> Vectors:
        lengths = np.array([len(tokens) for tokens in batch])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(batch)
        states = self._network(ids, mask.astype(np.int64))
        pooled = states[:, 0] if self._first_token_only else np.einsum("bt,btw->bw", mask.astype(np.float32), states)
        return quantize(pooled)


def quantize(vectors: NDArray[np.floating]) -> Vectors:
    """Only the direction is kept, so each vector is stretched to use the whole range of a byte."""
    reach = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-9)
    return np.asarray(np.rint(vectors * (127 / reach)), np.int8)


def _batches(by_length: list[list[int]]) -> Iterator[list[list[int]]]:
    batch: list[list[int]] = []
    for tokens in by_length:
        if batch and (len(batch) + 1) * len(tokens) > BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(tokens)
    yield batch


def _prefixes(files: ModelFiles) -> tuple[str, str]:
    """What the model was trained to see before a question, and before a passage."""
    if _NEEDS_PREFIXES.search(files.name):
        return "query: ", "passage: "
    prompts = files.config(PROMPTS).get("prompts") or {}
    return prompts.get("query", ""), prompts.get("passage", prompts.get("document", ""))
