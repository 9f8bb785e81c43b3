"""The passages of the coding sessions among the candidates, each in its message, exchange and session."""

import numpy as np
from numpy.typing import NDArray

from quoth.search.arrays import Bools, Floats, Ints
from quoth.search.candidate_table import CandidateTable
from quoth.search.genres import NARRATION_CHARACTERS, Genre
from quoth.search.ranking.matches import Matches

_PROSE = (Genre.PROMPT, Genre.REPLY, Genre.PLAN, Genre.SUMMARY, Genre.REPORT, Genre.COMMAND)


class PassageTable:
    """An entry for each passage, in the order of the conversations. `row` is its message in the candidate table."""

    def __init__(self, table: CandidateTable) -> None:
        self.messages = table
        listed = table["passages"].astype(np.intp)
        row = np.repeat(np.arange(table.size), listed)
        number = np.arange(len(row)) - (np.cumsum(listed) - listed)[row]
        kept = table.is_work[row]
        self.row: Ints = row[kept]
        self.number: Ints = number[kept]
        self.size = len(self.row)
        end, main_end, extra_end, self.flags = table.all_passages[kept].astype(np.intp).T
        self.end: Ints = end
        self.start: Ints = np.where(self.number, np.roll(end, 1), 0)
        self.genre: Ints = table["genre"][self.row].astype(np.intp)
        self.is_prose: Bools = self.is_genre(*_PROSE)

        last = np.arange(self.size) - self.number + listed[self.row] - 1
        self.message_length: Ints = end[last]
        # Places in the table's terms. A message has its main terms first, then its extra ones.
        first_term = (table.term_ends - table.term_counts)[self.row]
        self.main_end: Ints = first_term + main_end
        self.main_terms: Ints = main_end - np.where(self.number, np.roll(main_end, 1), 0)
        self._extra_end: Ints = self.main_end[last] + extra_end
        self._last: Ints = last

        self.session: Ints = _runs(np.diff(table["session"][self.row]) != 0)
        opens = self.is_genre(Genre.PROMPT) & (self.number == 0)
        self.exchange: Ints = _runs((np.diff(self.session) > 0) | opens[1:])

    def is_genre(self, *genres: Genre) -> Bools:
        chosen = np.zeros(len(Genre), np.bool_)
        chosen[list(genres)] = True
        return chosen[self.genre]

    def genre_beside(self, step: int) -> Ints:
        """The genre of the message just before (-1) or after (1) each passage's, within its session."""
        table = self.messages
        row = np.clip(self.row + step, 0, table.size - 1)
        is_beside = (row != self.row) & (table["session"][row] == table["session"][self.row])
        return np.where(is_beside, table["genre"][row], Genre.NONE)

    def is_narration(self) -> Bools:
        announces = self.is_genre(Genre.REPLY) & (self.genre_beside(1) >= Genre.COMMAND)
        return announces & (self.message_length <= NARRATION_CHARACTERS)

    def is_correction(self) -> Bools:
        """The user's words at a refusal, at a plan, or in answer to a question."""
        before = self.genre_beside(-1)
        return np.asarray(self.is_genre(Genre.PROMPT) & ((before == Genre.STOPPED_CALL) | (before == Genre.PLAN)))

    def counts(self, matches: Matches) -> Floats:
        """How often each passage holds each clause."""
        in_work = self.messages.is_work[matches.rows]
        places, clauses, shares = matches.places[in_work], matches.clauses[in_work], matches.shares[in_work]
        last = self._last[np.searchsorted(self.row, matches.rows[in_work])]
        passage = np.where(
            places < self.main_end[last],
            np.searchsorted(self.main_end, places, "right"),
            np.searchsorted(self._extra_end, places, "right"),
        )
        # The words that a summary adds come last, and count for the last passage.
        width = len(matches.weights)
        cells = np.bincount(np.minimum(passage, last) * width + clauses, shares, self.size * width)
        return cells.astype(np.float32).reshape(self.size, width)


def totals(values: Floats, group: Ints) -> Floats:
    """The sums over runs of entries. `group` numbers the runs from 0, as `session` and `exchange` do."""
    return np.add.reduceat(values, np.flatnonzero(np.diff(group, prepend=-1)))


def best_in(values: Floats, group: Ints) -> Floats:
    """For each entry, the highest value of its run."""
    return np.asarray(np.maximum.reduceat(values, np.flatnonzero(np.diff(group, prepend=-1)))[group], np.float32)


def _runs(breaks: NDArray[np.bool_]) -> Ints:
    return np.concatenate([[0], np.cumsum(breaks)])
