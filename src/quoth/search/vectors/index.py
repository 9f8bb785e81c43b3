"""One space's vectors from one model: a row for each passage, labelled with the digest of the whole text.

The rows know nothing of messages. So equal text is embedded once, an edit or a move makes nothing stale, and both
files only ever grow at the end, which lets any number of processes read while one writes.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from quoth.search.arrays import Bools, Floats, Ints, best, find
from quoth.search.candidate_table import CandidateTable
from quoth.search.folder import VECTORS, Damaged, FileStamps, IndexFolder, IndexPosition, checksum_of, is_suspect
from quoth.search.vectors.batches import (
    Backlog,
    LiveBatchOptions,
    digests_in,
    next_batch,
    shared_name,
    vectors_of,
)
from quoth.search.vectors.cosines import cosines
from quoth.search.vectors.embedder import Vectors
from quoth.store import Store

if TYPE_CHECKING:
    from quoth.search.vectors.embedder import Embedder


_DIGEST = np.dtype("<u8")
_ROWS_AT_ONCE = 16_384

T = TypeVar("T")


class Rows(NamedTuple):
    """Memory-mapped. The passages of one text are next to each other, in order."""

    digests: NDArray[np.uint64]
    vectors: NDArray[np.int8]

    def by_text(self) -> Iterator[tuple[int, bytes]]:
        starts = [0, *(np.flatnonzero(self.digests[1:] != self.digests[:-1]) + 1).tolist()]
        for start, end in zip(starts, [*starts[1:], len(self.digests)], strict=True):
            yield int(self.digests[start]), self.vectors[start:end].tobytes()


def open_rows(data: Path, position: IndexPosition, thorough: bool = False) -> Rows:
    """Map a build's files, which must have rows. Raises `Damaged`."""
    width = position.size // position.rows - _DIGEST.itemsize
    try:
        digests = np.memmap(data / "digests", _DIGEST, "r", shape=(position.rows,))
        vectors = np.memmap(data / "vectors", np.int8, "r", shape=(position.rows, width))
        for name, mapped, checksum in (
            ("digests", digests, position.digests_checksum),
            ("vectors", vectors, position.checksum),
        ):
            if (thorough or is_suspect(data / name)) and checksum_of(data / name, mapped.nbytes) != checksum:
                raise ValueError(f"the file `{name}` does not match its checksum")
    except (OSError, ValueError) as error:
        raise Damaged(f"The vectors in {data} are damaged: {error}") from error
    return Rows(np.asarray(digests), np.asarray(vectors))


class VectorIndex:
    """Reads and appends to one space's vector files."""

    def __init__(self, store: Store, space_id: int, folder: IndexFolder) -> None:
        self.folder = folder
        self._store = store
        self._space_id = space_id
        self._mapped: tuple[IndexPosition, FileStamps, Rows] | None = None

    def rows(self, position: IndexPosition) -> Rows | None:
        """None if there are none, or if they are damaged."""
        if (mapped := self._mapped) and mapped[0] == position and mapped[1].are_unchanged():
            return mapped[2]
        if not position.rows:
            return None
        data = self.folder.data(position)
        stamps = FileStamps([data / "digests", data / "vectors"])
        try:
            rows = open_rows(data, position)
        except Damaged:
            return None
        self._mapped = position, stamps, rows
        return rows

    def intact(self, position: IndexPosition | None) -> IndexPosition | None:
        return position if position and (not position.rows or self.rows(position)) else None

    def write_batch(
        self, embedder: "Embedder", wait: bool, live: LiveBatchOptions | None = None, backlog: Backlog | None = None
    ) -> tuple[int, int]:
        """Embed the next changes. Returns how far that got, and through how many messages."""
        with self.folder.writing(wait):
            position = self.intact(self.folder.position()) or self.folder.start_afresh()
            if backlog:
                batch = backlog.next_batch(position.seq, position.block, position.build)
            else:
                batch = next_batch(self._store, self._space_id, position.seq, position.block, live)
            vectors, is_whole = vectors_of(self.without_rows(position, batch.texts), embedder, live)
            position = self.append(position, vectors, embedder.width)
            if is_whole:
                position = position._replace(seq=batch.seq, block=batch.block)
            self.folder.advance(position)
            if backlog:
                backlog.written()
            return position.seq, batch.messages

    def without_rows(self, position: IndexPosition, by_digest: Mapping[int, T]) -> dict[int, T]:
        """The texts that have no vectors yet."""
        wanted, known = np.array(sorted(by_digest), np.uint64), self.rows(position)
        held = set(wanted[find(wanted, known.digests)[1]].tolist()) if known else ()
        return {digest: value for digest, value in by_digest.items() if digest not in held}

    def without_erased(self) -> IndexPosition | None:
        """Copy the rows of the texts that remain into a new build, if there is a sound one to copy. Needs the lock."""
        old = self.folder.position()
        if not old or not old.rows:
            return None
        try:
            rows = open_rows(self.folder.data(old), old, thorough=True)
        except Damaged:
            return None
        self.folder.clear(old)
        position, remaining = self._remaining(self.folder.new_build()._replace(seq=old.seq, block=old.block))
        kept = find(np.sort(np.fromiter(remaining, np.uint64)), rows.digests)[0]
        for start in range(0, len(kept), _ROWS_AT_ONCE):
            places = kept[start : start + _ROWS_AT_ONCE]
            position = self._write(position, rows.digests[places].tobytes(), rows.vectors[places].tobytes())
        del rows
        self._mapped = None
        self.folder.advance(position)
        return position

    def _remaining(self, position: IndexPosition) -> tuple[IndexPosition, set[int]]:
        """The digests to keep. A worker's files are a copy of the shared vectors, and only as clean as those."""
        if not (shared := self._store.vectors):
            return position, digests_in(self._store, self._space_id)
        model = shared_name(self.folder.path.name.removeprefix(VECTORS))
        if head := shared.heads(self._space_id).get(model):
            return position._replace(erasures=head.erasures), shared.digests(self._space_id, model)
        return position._replace(seq=0, block=0), set()

    def append(self, position: IndexPosition, vectors: Mapping[int, bytes], width: int) -> IndexPosition:
        """Needs the lock. Readers see the rows once the position that is returned has been written."""
        if not vectors:
            return position
        digests = np.repeat(np.array(list(vectors), _DIGEST), [len(rows) // width for rows in vectors.values()])
        return self._write(position, digests.tobytes(), b"".join(vectors.values()))

    def _write(self, position: IndexPosition, digests: bytes, vectors: bytes) -> IndexPosition:
        data, labels = self.folder.data(position), position.rows * _DIGEST.itemsize
        _write_at(data / "vectors", position.size - labels, vectors)
        _write_at(data / "digests", labels, digests)
        return position._replace(
            rows=position.rows + len(digests) // _DIGEST.itemsize,
            size=position.size + len(digests) + len(vectors),
            digests_checksum=crc32(digests, position.digests_checksum),
            checksum=crc32(vectors, position.checksum),
        )


def _write_at(path: Path, offset: int, content: bytes) -> None:
    """Overwrites whatever a killed writer left past the position."""
    path.touch(0o600)
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


class Similarity(NamedTuple):
    """For each row of a table, how close it is in meaning: 0 is as close as unrelated text, 1 is the same."""

    embedded: Bools
    best: Floats
    mean: Floats
    # The best passage: which one of the message it is, and its row among the vectors.
    passage: Ints
    vector_row: Ints
    vectors: Vectors
    # The cosine of each row of the vectors, and that of unrelated text.
    cosines: Floats
    chance: float

    def of_passages(self, rows: Ints, numbers: Ints) -> Floats:
        """The same for single passages, each given by its embedded message and its number there."""
        cosines = self.cosines[(self.vector_row - self.passage)[rows] + numbers]
        return np.asarray(np.maximum(cosines - self.chance, 0) / (1 - self.chance), np.float32)


class VectorScan:
    """A question's cosine with every vector of a space."""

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
        """`nearest`, among these sorted and distinct digests alone."""
        places, _ = find(digests, self._rows.digests)
        return list(dict.fromkeys(self._rows.digests[places[best(self._cosines[places], count)]].tolist()))

    def similarity(self, table: CandidateTable) -> Similarity:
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
        return Similarity(
            embedded=(counts > 0)[text_of_row],
            best=np.maximum(top, 0)[text_of_row],
            mean=np.maximum(mean, 0).astype(np.float32)[text_of_row],
            passage=(top_row - first_row)[text_of_row],
            vector_row=top_row[text_of_row],
            vectors=self._rows.vectors,
            cosines=self._cosines,
            chance=self._chance,
        )
