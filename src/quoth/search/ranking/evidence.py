"""The first round's signals, which are cheap enough to compute for every candidate.

A signal's name starts with its group, which is what an explanation shows.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from quoth.search.arrays import Bools, Floats, share_of_best
from quoth.search.candidate_table import CandidateTable
from quoth.search.question import Question
from quoth.search.ranking.matches import Matches
from quoth.search.words.packed_blocks import DAY, NAME_WORDS, term_hash

if TYPE_CHECKING:
    from quoth.search.vectors.index import Similarity

Signals = dict[str, NDArray[Any]]

# Past this a message is shown by its best passage, so being longer costs the reader nothing more.
LONGEST_TOKENS = 800
OTHER_YEAR = 0.8
# Below this, the closest message is not close, and is not scaled up as if it were.
WEAK_SIMILARITY = 0.25


class QueryEvidence:
    """The candidates of one question, with their matches, their similarity in meaning and their signals."""

    def __init__(
        self, table: CandidateTable, question: Question, messages: int, similarity: "Similarity | None"
    ) -> None:
        self.table = table
        self.question = question
        self.matches = Matches(table, question.clauses, messages)
        self.similarity = similarity if similarity and similarity.embedded.any() else None
        self.tokens = np.minimum(table["tokens"], LONGEST_TOKENS).astype(np.float32)
        # Each row's counts together with those of two messages either side.
        self.window = self._with_neighbours(self.matches.counts)
        self.signals: Signals = self._words() | self._metadata()
        if self.similarity:
            self.signals |= self._meaning(self.similarity)

    def _with_neighbours(self, values: Floats) -> Floats:
        total = values
        for side in (self.table.previous, self.table.next):
            total = total + self.table.beside(values + self.table.beside(values, side), side)
        return total

    def _words(self) -> Signals:
        table, matches = self.table, self.matches
        own = share_of_best(matches.bm25(matches.counts, matches.lengths))
        previous, following = table.beside(own, table.previous), table.beside(own, table.next)
        block_counts = np.add.reduceat(matches.counts, table.block_starts)
        block = matches.bm25(block_counts, np.add.reduceat(matches.lengths, table.block_starts))
        return {
            "words: bm25": own,
            "words: coverage": matches.coverage(matches.counts),
            "words nearby: window": share_of_best(matches.bm25(self.window, self._with_neighbours(matches.lengths))),
            "words nearby: previous": previous,
            "words nearby: next": following,
            "words nearby: second previous": table.beside(previous, table.previous),
            "words nearby: second next": table.beside(following, table.next),
            "words in session: bm25": share_of_best(block)[table.block_of],
            "words in session: best": table.best_in_block(own),
        }

    def _metadata(self) -> Signals:
        return {
            "author: named": by_named_authors(self.table, self.question),
            "date: around": self.dated(DAY, 7 * DAY),
            "date: inside": self.dated(0, 0),
            "length: words": np.log(np.minimum(self.matches.lengths, LONGEST_TOKENS / 2)) / 5,
            "length: excess": np.maximum(0, np.log((self.tokens + 1) / 100)),
            "role: assistant": self.table.is_role("assistant"),
        }

    def _meaning(self, similarity: "Similarity") -> Signals:
        table = self.table
        own = share_of_best(similarity.best, WEAK_SIMILARITY)
        if not similarity.embedded.all():
            # With no vector yet, a message is taken to be as close in meaning as its words suggest.
            usual = float(own[similarity.embedded].mean())
            own = np.where(similarity.embedded, own, usual + (1 - usual) * self.signals["words: bm25"])
        return {
            "meaning: best passage": own,
            "meaning nearby: previous": table.beside(own, table.previous),
            "meaning nearby: next": table.beside(own, table.next),
            "meaning in session: best": table.best_in_block(own),
        }

    def dated(self, before: int, after: int) -> Floats:
        """Written in a period that the question names, or this long before or after it."""
        found = np.zeros(self.table.size, np.float32)
        if self.question.periods:
            time = np.ascontiguousarray(self.table["time"])
            for start, end, meant in sorted(self.question.periods, key=lambda period: period.meant):
                found[(time >= start - before) & (time < end + after)] = 1 if meant else OTHER_YEAR
        return found


def by_named_authors(table: CandidateTable, question: Question) -> Bools:
    """The rows whose author the question names, or means by "I"."""
    named = question.names_owner & table.is_role("user")
    if question.asker and (own := table.is_in("handle", question.asker)).any():
        # Their turns to an assistant must not lose by it. In a coding session, "I" means the work of both.
        named |= (own | (question.is_asked_by_owner & table.is_role("user"))) & ~table.is_work
    if question.handles:
        named |= table.is_in("handle", question.handles)
    if not question.names:
        return named
    hashes = np.array([term_hash(name) for name in question.names], np.uint32)
    name_words = np.stack([table[f"name{number}"] for number in range(NAME_WORDS)])
    shared = np.isin(name_words, hashes).sum(axis=0)
    # "Ana Ruiz" does not name Ana Silva; "Ana Ruiz and Ben" names both.
    fits = (shared == shared.max()) | (shared == np.count_nonzero(name_words, axis=0))
    if question.namesakes:
        fits &= ~table.is_in("handle", question.namesakes)
    return np.asarray(named | ((shared > 0) & fits))
