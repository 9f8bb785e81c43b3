"""Compare a question with every vector of a space."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numkong
import numpy as np
from numpy.typing import NDArray

from quoth.recall.arrays import Bools, Floats, Ints, best, find
from quoth.recall.table import Table
from quoth.recall.vectors.embedder import Vectors
from quoth.recall.vectors.index import Rows


class Closeness(NamedTuple):
    """For each row of a table, how close it is in meaning: 0 is as close as unrelated text, 1 is the same."""

    embedded: Bools
    best: Floats
    mean: Floats
    # The best passage: which one of the message it is, and its row among the vectors.
    passage: Ints
    vector_row: Ints
    vectors: Vectors


def cosines(question: Vectors, others: Vectors) -> Floats:
    """Of the one vector in `question` with each of the others. `cdist` would copy them all first."""
    return 1 - np.asarray(numkong.angular(others, question[0], out_dtype="float32"), np.float32).reshape(-1)


class Scan:
    def __init__(
        self, rows: Rows, question: Vectors, chance: float, knows: Callable[[Sequence[str], str | None], bool]
    ) -> None:
        self.knows = knows
        self._rows = rows
        self._chance = chance
        self._cosines = cosines(question, rows.vectors)

    def nearest(self, count: int) -> list[int]:
        """The digests of the closest texts, best first."""
        # The best of a sample are a floor for the best of all, which saves sorting them all.
        sample = self._cosines[::16]
        floor = np.partition(sample, -count)[-count] if len(sample) > count else -np.inf
        above = np.flatnonzero(self._cosines >= floor)
        return list(dict.fromkeys(self._rows.digests[above[best(self._cosines[above], count)]].tolist()))

    def nearest_among(self, digests: NDArray[np.uint64], count: int) -> list[int]:
        """The same, of these sorted and distinct texts alone."""
        places, _ = find(digests, self._rows.digests)
        return list(dict.fromkeys(self._rows.digests[places[best(self._cosines[places], count)]].tolist()))

    def closeness(self, table: Table) -> Closeness:
        digests, text_of_row = np.unique(table["digest"], return_inverse=True)
        places, texts = find(digests, self._rows.digests)
        values = (self._cosines[places] - self._chance) / (1 - self._chance)
        counts = np.bincount(texts, minlength=len(digests))
        top = np.full(len(digests), -np.inf, np.float32)
        np.maximum.at(top, texts, values)
        is_top = values == top[texts]
        top_row, first_row = np.zeros(len(digests), np.intp), np.zeros(len(digests), np.intp)
        top_row[texts[is_top]] = places[is_top]
        first_row[texts[::-1]] = places[::-1]
        mean: NDArray[np.floating] = np.bincount(texts, values, len(digests)) / np.maximum(counts, 1)
        return Closeness(
            embedded=(counts > 0)[text_of_row],
            best=np.maximum(top, 0)[text_of_row],
            mean=np.maximum(mean, 0).astype(np.float32)[text_of_row],
            passage=(top_row - first_row)[text_of_row],
            vector_row=top_row[text_of_row],
            vectors=self._rows.vectors,
        )
