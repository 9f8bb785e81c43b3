"""One space's vectors from one model: a row for each passage, labelled with the digest of the whole text.

The rows know nothing of messages. So equal text is embedded once, an edit or a move makes nothing stale, and both
files only ever grow at the end, which lets any number of processes read while one writes.
"""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quoth.recall.arrays import find
from quoth.recall.feed import changes_after
from quoth.recall.folder import IndexFolder, Mark
from quoth.recall.text.passages import texts_to_embed
from quoth.recall.vectors.embedder import Embedder, Vectors
from quoth.recall.words.cards import text_digest
from quoth.store import Store

BATCH_CHARACTERS = 200_000
_EMBEDDED_KINDS = ("message", "attachment")
_DIGEST = np.dtype("<u8")


class Rows(NamedTuple):
    """Memory-mapped. The passages of one text are next to each other, in order."""

    digests: NDArray[np.uint64]
    vectors: Vectors


class VectorIndex:
    def __init__(self, store: Store, space_id: int, folder: IndexFolder) -> None:
        self.folder = folder
        self._store = store
        self._space_id = space_id
        self._mapped: tuple[Mark, Rows] | None = None

    def rows(self, mark: Mark, width: int) -> Rows | None:
        """None if there are none, or if the files are shorter than the mark says."""
        if (mapped := self._mapped) and mapped[0] == mark:
            return mapped[1]
        data = self.folder.data(mark)
        try:
            digests = np.memmap(data / "digests", _DIGEST, "r", shape=(mark.rows,))
            vectors = np.memmap(data / "vectors", np.int8, "r", shape=(mark.rows, width))
        except (OSError, ValueError):
            return None
        rows = Rows(np.asarray(digests), np.asarray(vectors))
        self._mapped = mark, rows
        return rows

    def sound_mark(self, width: int) -> Mark | None:
        mark = self.folder.mark()
        return mark if mark and (not mark.rows or self.rows(mark, width)) else None

    def write_batch(self, embedder: Embedder) -> tuple[Mark, int]:
        """Embed the next changes. Returns how far that got, and through how many messages."""
        with self.folder.writing():
            mark = self.sound_mark(embedder.width) or self.folder.start_afresh()
            known = self.rows(mark, embedder.width)
            texts: dict[int, str] = {}
            messages = 0
            for changes in changes_after(self._store, self._space_id, mark.seq, BATCH_CHARACTERS):
                entries = [entry for block in changes.present for entry in block.entries]
                texts |= {text_digest(entry.text): entry.text for entry in entries if entry.kind in _EMBEDDED_KINDS}
                messages += len(entries)
                mark = mark._replace(seq=changes.seq, block=changes.block)
            if known:
                wanted = np.array(sorted(texts), np.uint64)
                for digest in set(wanted[find(wanted, known.digests)[1]].tolist()):
                    del texts[digest]
            mark = self._append(mark, texts, embedder)
            self.folder.advance(mark)
            return mark, messages

    def _append(self, mark: Mark, texts: dict[int, str], embedder: Embedder) -> Mark:
        passages = [
            (digest, passage)
            for digest, text in texts.items()
            if embedder.reads(text)
            for passage in texts_to_embed(text)
        ]
        if not passages:
            return mark
        digests, pieces = zip(*passages, strict=True)
        data = self.folder.data(mark)
        _write_at(data / "vectors", mark.rows * embedder.width, embedder.passages(pieces).tobytes())
        _write_at(data / "digests", mark.rows * _DIGEST.itemsize, np.array(digests, _DIGEST).tobytes())
        rows = mark.rows + len(passages)
        return mark._replace(rows=rows, size=rows * (embedder.width + _DIGEST.itemsize))


def _write_at(path: Path, offset: int, content: bytes) -> None:
    """Overwrites whatever a killed writer left past the mark."""
    path.touch(0o600)
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
