"""The fitted ranker: a weighted sum picks a shortlist, and a small network orders it.

`weights.json` is written by `bench/fit_ranker.py`. It holds one ranker for words only and one with vectors.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from quoth.search.arrays import Bools, Floats, Ints, best, product
from quoth.search.ranking.evidence import QueryEvidence, Signals
from quoth.search.ranking.signals import discount_length, second_round_signals

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
SHORTLIST = 200
_STRONG = ("words: coverage", "meaning: best passage")
_ALWAYS_SHORTLISTED = 4
_EXPLANATION_STEPS = 32

# Each signal's weight in the first round: with words only, and with vectors.
FIRST_ROUND = {
    "words: bm25": (2.0, 1.5),
    "words: coverage": (2.0, 1.5),
    "words nearby: window": (3.3, 3.2),
    "words nearby: previous": (-0.6, -1.1),
    "words nearby: next": (-0.9, -0.9),
    "words nearby: second previous": (-0.3, -0.3),
    "words nearby: second next": (-0.6, -0.6),
    "words in session: bm25": (2.1, 0.9),
    "author: named": (2.5, 2.6),
    "date: around": (3.2, 3.0),
    "length: words": (1.1, 1.3),
    "length: excess": (-1.2, -1.2),
    "role: assistant": (-0.9, -1.4),
    "meaning: best passage": (0, 2.2),
    "meaning nearby: previous": (0, 1.7),
    "meaning nearby: next": (0, 0.8),
    "meaning in session: best": (0, 2.1),
}


@dataclass(frozen=True)
class Ranker:
    inputs: list[str]
    # The second round's score is `x @ direct + relu(x @ hidden + bias) @ output`.
    direct: Floats
    hidden: Floats
    bias: Floats
    output: Floats

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "Ranker":
        arrays = (np.array(stored[name], np.float32) for name in ("direct", "hidden", "bias", "output"))
        return cls(stored["inputs"], *arrays)

    def second_round(self, inputs: Floats) -> Floats:
        active = np.maximum(product(inputs, self.hidden) + self.bias, 0)
        return product(inputs, self.direct) + product(active, self.output)

    def explain(self, inputs: Floats) -> dict[str, float]:
        """Each group's part in one score, by integrated gradients from a message that has no signal at all."""
        blank = np.where([name.startswith("question") for name in self.inputs], inputs, 0)
        steps = (np.arange(_EXPLANATION_STEPS)[:, None] + 0.5) / _EXPLANATION_STEPS
        active = ((blank + steps * (inputs - blank)) @ self.hidden + self.bias > 0).mean(axis=0)
        parts = (inputs - blank) * (self.direct + self.hidden @ (active * self.output))
        groups: dict[str, float] = {}
        for name, part in zip(self.inputs, parts.tolist(), strict=True):
            group = name.partition(":")[0]
            groups[group] = groups.get(group, 0) + part
        return groups


@dataclass(frozen=True)
class Ranking:
    """A shortlist, in no order."""

    ranker: Ranker
    rows: Ints
    inputs: Floats
    scores: Floats


def stacked(signals: Signals, names: Sequence[str]) -> Floats:
    return np.array([signals[name] for name in names], np.float32)


@cache
def load_ranker(with_vectors: bool) -> Ranker:
    return Ranker.of(json.loads(WEIGHTS_FILE.read_bytes())["vectors" if with_vectors else "words"])


def first_round(evidence: QueryEvidence) -> Floats:
    weights = {name: both[evidence.similarity is not None] for name, both in FIRST_ROUND.items()}
    used = [name for name, weight in weights.items() if weight]
    return product(stacked(evidence.signals, used).T, np.array([weights[name] for name in used], np.float32))


def shortlist(evidence: QueryEvidence, first: Floats, eligible: Bools, count: int) -> Ints:
    """The best rows of the first round, best first. Copies of a text by one author take one place."""
    allowed = np.flatnonzero(eligible)
    rows = allowed[best(first[allowed], 8 * count)]
    # Whatever else is against them, these get a second look.
    strongest = [
        allowed[best(evidence.signals[name][allowed], _ALWAYS_SHORTLISTED)]
        for name in _STRONG
        if name in evidence.signals
    ]
    rows = np.concatenate([rows[: count // 2], *strongest, rows[count // 2 :]])
    copies = evidence.table["digest"][rows] ^ evidence.table["handle"][rows].astype(np.uint64)
    return rows[np.sort(np.unique(copies, return_index=True)[1])[:count]]


def rank(evidence: QueryEvidence, eligible: Bools, limit: int) -> Ranking:
    ranker = load_ranker(evidence.similarity is not None)
    first = first_round(evidence)
    rows = shortlist(evidence, first, eligible, min(max(SHORTLIST, 2 * limit), 0xFFFF))
    inputs = stacked(discount_length(second_round_signals(evidence, first, rows)), ranker.inputs).T
    return Ranking(ranker, rows, inputs, ranker.second_round(inputs))
