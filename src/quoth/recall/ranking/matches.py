"""Where a question's clues occur in a table, and the BM25 scores that follow."""

from collections.abc import Sequence

import numpy as np

from quoth.recall.arrays import Bools, Floats, Ints, distinct, find, product
from quoth.recall.question import Clue
from quoth.recall.table import Table
from quoth.recall.words.cards import term_hash

SATURATION = 1.2
LENGTH_EFFECT = 0.6
PASSAGE_TERMS = 48
NEAR_TERMS = 3


class Matches:
    def __init__(self, table: Table, clues: Sequence[Clue], messages: int) -> None:
        self._table = table
        self._places, self._clues, shares = _occurrences(table, clues)
        self._rows = np.searchsorted(table.term_ends, self._places, side="right")
        cells = np.bincount(self._rows * len(clues) + self._clues, shares, table.size * len(clues))
        # How often each row holds each clue.
        self.counts: Floats = cells.astype(np.float32).reshape(table.size, len(clues))
        # With the whole space at hand the frequencies are exact; the index's still count what was replaced.
        frequency = np.count_nonzero(self.counts, axis=0)
        if table.size < messages:
            frequency = np.maximum(frequency, [clue.frequency for clue in clues])
        rarity = np.log1p((np.maximum(messages - frequency, 0) + 0.5) / (frequency + 0.5))
        self.weights: Floats = (rarity * [clue.weight for clue in clues] * (frequency > 0)).astype(np.float32)
        self.lengths: Floats = table["topic_words"].astype(np.float32) + 1

    def holding(self, chosen: Sequence[bool]) -> Bools:
        """The rows that hold any of the chosen clues."""
        return product(self.counts, np.array(chosen, np.float32)) > 0

    def in_row(self, row: int) -> tuple[Ints, Ints]:
        """For each occurrence in one row: its place among the row's terms, and its clue."""
        inside = self._rows == row
        return self._places[inside] - (self._table.term_ends[row] - self._table.term_counts[row]), self._clues[inside]

    def bm25(self, counts: Floats, lengths: Floats) -> Floats:
        damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * lengths / lengths.mean())
        return product(counts / (counts + damping[:, None]), self.weights)

    def coverage(self, counts: Floats) -> Floats:
        """The share of the question, by weight, that is there at all."""
        return product(np.minimum(counts, 1), self.weights / max(self.weights.sum(), 1e-9))

    def best_passage(self) -> Floats:
        """The coverage of the best stretch of each row. Unlike BM25, it does not mind how long the rest is."""
        table = self._table
        starts = (table.term_ends - table.term_counts)[self._rows]
        stretches = self._places - (self._places - starts) % PASSAGE_TERMS
        stretch, clue = np.divmod(distinct(stretches * len(self.weights) + self._clues), max(len(self.weights), 1))
        starts, which = np.unique(stretch, return_inverse=True)
        most = np.zeros(table.size)
        np.maximum.at(most, np.searchsorted(table.term_ends, starts, "right"), np.bincount(which, self.weights[clue]))
        return np.asarray(most / max(self.weights.sum(), 1e-9), np.float32)

    def nearness(self) -> Floats:
        """The weight of different clues that stand close together."""
        order = np.argsort(self._places, kind="stable")
        places, clues, rows = self._places[order], self._clues[order], self._rows[order]
        near = (np.diff(places) <= NEAR_TERMS) & (np.diff(clues) != 0) & (np.diff(rows) == 0)
        weights = np.minimum(self.weights[clues[1:]], self.weights[clues[:-1]])
        return np.log1p(np.bincount(rows[1:][near], weights[near], self._table.size)).astype(np.float32)


def _occurrences(table: Table, clues: Sequence[Clue]) -> tuple[Ints, Ints, Floats]:
    """For each occurrence: its place among the table's terms, its clue, and the share that its form counts."""
    forms = sorted(
        (share, term_hash(term), number) for number, clue in enumerate(clues) for term, share in clue.forms.items()
    )
    # A term that is a form of two clues counts for the one that it is closest to.
    by_hash = dict(sorted({hashed: (number, share) for share, hashed, number in forms}.items()))
    places, which = find(np.array(list(by_hash), np.uint32), table.terms)
    owners = np.array([number for number, _ in by_hash.values()], np.intp)
    shares = np.array([share for _, share in by_hash.values()], np.float32)
    parts = [(places, owners[which], shares[which])]
    for number, clue in enumerate(clues):
        if clue.run:
            starts = _run_starts(table, clue.run)
            parts.append((starts, np.full(len(starts), number), np.ones(len(starts), np.float32)))
    all_places, all_clues, all_shares = map(np.concatenate, zip(*parts, strict=True))
    return all_places, all_clues, all_shares


def _run_starts(table: Table, run: Sequence[str]) -> Ints:
    starts = np.flatnonzero(table.terms == term_hash(run[0]))
    starts = starts[starts + len(run) <= table.term_ends[np.searchsorted(table.term_ends, starts, "right")]]
    for offset, term in enumerate(run[1:], 1):
        starts = starts[table.terms[starts + offset] == term_hash(term)]
    return starts
