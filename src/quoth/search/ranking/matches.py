"""Where a question's clauses occur among the candidates, and the BM25 scores that follow."""

from collections.abc import Sequence

import numpy as np

from quoth.search.arrays import Bools, Floats, Ints, distinct, find, product
from quoth.search.candidate_table import CandidateTable
from quoth.search.question import Clause
from quoth.search.words.packed_blocks import term_hash

SATURATION = 1.2
LENGTH_EFFECT = 0.6
PASSAGE_TERMS = 48
NEAR_TERMS = 3


class Matches:
    """How often each candidate holds each clause, and what each clause weighs."""

    def __init__(self, table: CandidateTable, clauses: Sequence[Clause], messages: int) -> None:
        self._table = table
        # For each occurrence: its place among the terms, its clause, the share that its form counts, and its row.
        self.places, self.clauses, self.shares = _occurrences(table, clauses)
        self.rows = np.searchsorted(table.term_ends, self.places, side="right")
        cells = np.bincount(self.rows * len(clauses) + self.clauses, self.shares, table.size * len(clauses))
        # How often each row holds each clause.
        self.counts: Floats = cells.astype(np.float32).reshape(table.size, len(clauses))
        # With the whole space at hand the frequencies are exact; the index's still count what was replaced.
        frequency = np.count_nonzero(self.counts, axis=0)
        if table.size < messages:
            frequency = np.maximum(frequency, [clause.frequency for clause in clauses])
        rarity = np.log1p((np.maximum(messages - frequency, 0) + 0.5) / (frequency + 0.5))
        self.weights: Floats = (rarity * [clause.weight for clause in clauses] * (frequency > 0)).astype(np.float32)
        self.lengths: Floats = table["topic_words"].astype(np.float32) + 1

    def holding(self, chosen: Sequence[bool]) -> Bools:
        """The rows that hold any of the chosen clauses."""
        return product(self.counts, np.array(chosen, np.float32)) > 0

    def in_row(self, row: int) -> tuple[Ints, Ints]:
        """For each occurrence in one row: its place among the row's terms, and its clause."""
        inside = self.rows == row
        return self.places[inside] - (self._table.term_ends[row] - self._table.term_counts[row]), self.clauses[inside]

    def bm25(self, counts: Floats, lengths: Floats) -> Floats:
        damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * lengths / lengths.mean())
        return product(counts / (counts + damping[:, None]), self.weights)

    def coverage(self, counts: Floats) -> Floats:
        """The share of the question, by weight, that is there at all."""
        return product(np.minimum(counts, 1), self.weights / max(self.weights.sum(), 1e-9))

    def best_passage(self) -> Floats:
        """The coverage of the best stretch of each row. Unlike BM25, it does not mind how long the rest is."""
        table = self._table
        starts = (table.term_ends - table.term_counts)[self.rows]
        stretches = self.places - (self.places - starts) % PASSAGE_TERMS
        stretch, clause = np.divmod(distinct(stretches * len(self.weights) + self.clauses), max(len(self.weights), 1))
        starts, which = np.unique(stretch, return_inverse=True)
        most = np.zeros(table.size)
        np.maximum.at(most, np.searchsorted(table.term_ends, starts, "right"), np.bincount(which, self.weights[clause]))
        return np.asarray(most / max(self.weights.sum(), 1e-9), np.float32)

    def nearness(self) -> Floats:
        """The weight of different clauses that stand close together."""
        order = np.argsort(self.places, kind="stable")
        places, clauses, rows = self.places[order], self.clauses[order], self.rows[order]
        near = (np.diff(places) <= NEAR_TERMS) & (np.diff(clauses) != 0) & (np.diff(rows) == 0)
        weights = np.minimum(self.weights[clauses[1:]], self.weights[clauses[:-1]])
        return np.log1p(np.bincount(rows[1:][near], weights[near], self._table.size)).astype(np.float32)


def _occurrences(table: CandidateTable, clauses: Sequence[Clause]) -> tuple[Ints, Ints, Floats]:
    """For each occurrence: its place among the table's terms, its clause, and the share that its form counts."""
    forms = sorted(
        (share, term_hash(term), number)
        for number, clause in enumerate(clauses)
        for term, share in clause.forms.items()
    )
    # A term that is a form of two clauses counts for the one that it is closest to.
    by_hash = dict(sorted({hashed: (number, share) for share, hashed, number in forms}.items()))
    places, which = find(np.array(list(by_hash), np.uint32), table.terms)
    owners = np.array([number for number, _ in by_hash.values()], np.intp)
    shares = np.array([share for _, share in by_hash.values()], np.float32)
    parts = [(places, owners[which], shares[which])]
    for number, clause in enumerate(clauses):
        if clause.run:
            starts = _run_starts(table, clause.run)
            parts.append((starts, np.full(len(starts), number), np.ones(len(starts), np.float32)))
    all_places, all_clauses, all_shares = map(np.concatenate, zip(*parts, strict=True))
    return all_places, all_clauses, all_shares


def _run_starts(table: CandidateTable, run: Sequence[str]) -> Ints:
    starts = np.flatnonzero(table.terms == term_hash(run[0]))
    starts = starts[starts + len(run) <= table.term_ends[np.searchsorted(table.term_ends, starts, "right")]]
    for offset, term in enumerate(run[1:], 1):
        starts = starts[table.terms[starts + offset] == term_hash(term)]
    return starts
