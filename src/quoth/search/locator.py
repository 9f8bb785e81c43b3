"""Find a question's clauses in a very long message from its packed block, without reading the text."""

from collections.abc import Iterator, Sequence

import numpy as np

from quoth.core.hits import Span
from quoth.search.arrays import Ints, distinct
from quoth.search.ranking.evidence import QueryEvidence

# What a passage gains by holding a quoted phrase, and by being the closest in meaning. All the clauses together give 1.
PHRASE_WORTH = 2
CLOSEST_WORTH = 0.3


class PassageLocator:
    """Finds the passages to read in one message whose packed block lists them."""

    def __init__(self, evidence: QueryEvidence, row: int) -> None:
        self._question = evidence.question
        self._weights = evidence.matches.weights
        ends, self._main_ends, extra_ends = evidence.table.passages(row).T
        self._bounds: list[int] = [0, *ends.tolist()]
        self._term_ends: Ints = np.concatenate([self._main_ends, self._main_ends[-1] + extra_ends])
        places, clauses = evidence.matches.in_row(row)
        in_text = places < self._term_ends[-1]  # A summary's terms come last.
        self._places, self._clauses = places[in_text], clauses[in_text]

    def phrase_windows(self, phrase: str) -> Iterator[Span]:
        """The stretches that hold the phrase's terms in a row, and so may hold its words."""
        for number, clause in enumerate(self._question.clauses):
            if clause.is_phrase and clause.word == phrase:
                starts = self._places[self._clauses == number]
                firsts, lasts = self._passages_at(starts), self._passages_at(starts + len(clause.run) - 1)
                for first, last in dict.fromkeys(zip(firsts.tolist(), lasts.tolist(), strict=True)):
                    yield self._bounds[max(first - 1, 0)], self._bounds[min(last + 2, len(self._main_ends))]

    def passages(self, phrases: Sequence[Span], closest: int | None) -> dict[int, Span]:
        """By number: the passage that is most worth showing, and its neighbours, into which a word may reach."""
        count, clauses = len(self._main_ends), max(len(self._weights), 1)
        numbers, held = np.divmod(distinct(self._passages_at(self._places) * clauses + self._clauses), clauses)
        worth = np.bincount(numbers, self._weights[held], count) / (self._weights.sum() or 1)
        worth += CLOSEST_WORTH * (np.arange(count) == closest)
        worth[np.searchsorted(self._bounds, [start for start, _ in phrases], "right") - 1] += PHRASE_WORTH
        best = int(worth.argmax())
        return {at: (self._bounds[at], self._bounds[at + 1]) for at in range(max(best - 1, 0), min(best + 2, count))}

    def _passages_at(self, places: Ints) -> Ints:
        return np.asarray(np.searchsorted(self._term_ends, places, "right") % len(self._main_ends))
