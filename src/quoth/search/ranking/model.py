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

from quoth.search.ranking.signals import QueryEvidence, Signals, closer_look, excuse_length
from quoth.search.table import Bools, Floats, Ints, best, product
from quoth.text.terms import is_unspaced

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
SHORTLIST = 200
_STRONG = ("words: coverage", "meaning: best passage")
_WILD_CARDS = 4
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
def shipped(with_vectors: bool) -> Ranker:
    return Ranker.of(json.loads(WEIGHTS_FILE.read_bytes())["vectors" if with_vectors else "words"])


def first_round(evidence: QueryEvidence) -> Floats:
    weights = {name: both[evidence.closeness is not None] for name, both in FIRST_ROUND.items()}
    used = [name for name, weight in weights.items() if weight]
    return product(stacked(evidence.signals, used).T, np.array([weights[name] for name in used], np.float32))


def shortlist(evidence: QueryEvidence, first: Floats, eligible: Bools, count: int) -> Ints:
    """The best rows of the first round, best first. Copies of a text by one author take one place."""
    allowed = np.flatnonzero(eligible)
    rows = allowed[best(first[allowed], 8 * count)]
    # Whatever else is against them, these get a second look.
    strongest = [
        allowed[best(evidence.signals[name][allowed], _WILD_CARDS)] for name in _STRONG if name in evidence.signals
    ]
    rows = np.concatenate([rows[: count // 2], *strongest, rows[count // 2 :]])
    copies = evidence.table["digest"][rows] ^ evidence.table["handle"][rows].astype(np.uint64)
    return rows[np.sort(np.unique(copies, return_index=True)[1])[:count]]


def rank(evidence: QueryEvidence, eligible: Bools, limit: int) -> Ranking:
    ranker = shipped(evidence.closeness is not None)
    first = first_round(evidence)
    rows = shortlist(evidence, first, eligible, min(max(SHORTLIST, 2 * limit), 0xFFFF))
    inputs = stacked(excuse_length(closer_look(evidence, first, rows)), ranker.inputs).T
    return Ranking(ranker, rows, inputs, ranker.second_round(inputs))


# Which rows may be hits at all. Ranking orders anything it is given, so this is what keeps noise out.

# How close in meaning a message must be with no word in common; and once something else in the space has matched.
CLOSE = 0.3
RELATED = 0.12
# The share of the question's weight that a tool record must hold, unless it holds its rarest word.
TOOL_COVERAGE = 0.6
# With no more than this share of a question's words in the space, a match is taken for chance.
STRAY = 1 / 3


def eligible(evidence: QueryEvidence) -> Bools:
    question, table, matches = evidence.question, evidence.table, evidence.matches
    if question.phrases:
        each = matches.counts[:, [clue.is_phrase for clue in question.clues]] > 0
        return np.asarray(each.all(axis=1) if question.needs_every_phrase else each.any(axis=1))
    if not question.has_topic:
        return np.asarray(evidence.signals["author: named"] & (evidence.signals["date: around"] > 0) & ~table.is_tool)
    telling = [clue.telling for clue in question.clues]
    by_words = matches.holding(telling) | _holds_all_parts(evidence)
    speech = by_words | _close(evidence) | (question.only_names & evidence.signals["author: named"])
    if question.is_worded and speech.any():
        speech |= evidence.signals["author: named"]
        if not missing_words(evidence):
            # The answer to a question often stands beside its words, and shares none of them.
            speech |= evidence.window[:, telling].any(axis=1) | _close(evidence, RELATED)
        then = evidence.signals["date: around"] > 0
        speech |= then & ~(then & speech).any()
    if not table.is_tool.any():
        return np.asarray(speech)
    covered = evidence.signals["words: coverage"] >= TOOL_COVERAGE
    return np.where(table.is_tool, (by_words & covered) | _holds_rarest(evidence) | names_record(evidence), speech)


def missing_words(evidence: QueryEvidence) -> list[str]:
    """A question's words that no message holds, if those are most of it and nothing is close in meaning either."""
    question = evidence.question
    topic = [
        (clue.word, bool(weight or clue.frequency))
        for clue, weight in zip(question.clues, evidence.matches.weights.tolist(), strict=True)
        if clue.telling and not clue.run and not is_unspaced(clue.word)
    ]
    missing = [word for word, held in topic if not held]
    is_stray = question.is_worded and len(topic) - len(missing) <= STRAY * len(topic)
    return missing if is_stray and not question.phrases and not _close(evidence).any() else []


def misses_period(evidence: QueryEvidence) -> bool:
    """Whether a question about a period has just one topic word, and nothing of that time matches it."""
    question = evidence.question
    telling = [clue.telling for clue in question.clues]
    if not (question.is_worded and question.periods) or question.phrases or sum(telling) != 1:
        return False
    matching = evidence.matches.holding(telling) | _close(evidence)
    return not (matching & (evidence.signals["date: around"] > 0)).any()


def names_record(evidence: QueryEvidence) -> Bools:
    """The rows that hold an identifier of the question, or a word of it that only tool records hold."""
    clues, matches = evidence.question.clues, evidence.matches
    said = np.flatnonzero(matches.counts[~evidence.table.is_tool].any(axis=0)).tolist()
    return matches.holding([clue.identifier or (clue.telling and at not in said) for at, clue in enumerate(clues)])


def _holds_rarest(evidence: QueryEvidence) -> Bools:
    weights = evidence.matches.weights * [clue.telling for clue in evidence.question.clues]
    return evidence.matches.holding(((weights > 0) & (weights == weights.max())).tolist())


def _close(evidence: QueryEvidence, least: float = CLOSE) -> Bools:
    question = evidence.question
    # An identifier means itself, whatever it resembles.
    only_identifiers = all(
        clue.identifier or clue.is_piece or any(map(str.isdigit, clue.word)) for clue in question.clues if clue.telling
    )
    if not evidence.closeness or only_identifiers:
        return np.zeros(evidence.table.size, np.bool_)
    return evidence.closeness.best >= least


def _holds_all_parts(evidence: QueryEvidence) -> Bools:
    """`getUserById` finds "get the user by id", but not every message about a user."""
    parts = [not clue.word for clue in evidence.question.clues]
    return np.asarray((evidence.matches.counts[:, parts] > 0).all(axis=1) & (sum(parts) > 1))
