"""Remove from a space's indexes all that was erased from its record. They stay searchable meanwhile."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from quoth.core.errors import StoreError
from quoth.search.folder import (
    VECTORS,
    WORDS,
    Damaged,
    IndexFolder,
    IndexPosition,
    entries,
    remove_entry,
    stored_position,
)
from quoth.search.vectors.batches import LAYOUT
from quoth.search.words.index import WordIndex
from quoth.search.words.packed_blocks import PackedBlock
from quoth.search.words.segments import Segment, segments_in, unlisted_files
from quoth.store import Store

if TYPE_CHECKING:
    from quoth.search.words.searcher import Searcher

# Windows deletes no file that a process has mapped. A server lets go of them well within this time.
RELEASE_SECONDS = 10.0


class IndexEraser:
    """The indexes in use lose the erased texts. Those of other models, layouts and records are deleted."""

    def __init__(self, store: Store, space_id: int, path: Path, vectors_in_use: Callable[[], str | None]) -> None:
        self._store = store
        self._space_id = space_id
        self._path = path
        self._vectors_in_use = vectors_in_use

    def leftovers(self) -> list[Path]:
        return [path for folder in self._folders() for path in folder.other_entries(self._current(folder))]

    def is_clean(self, erasures: int) -> bool:
        """Whether nothing is left to wipe. It reads only files, since a starting worker asks this of many spaces."""
        marks = ((folder, stored_position(folder.path)) for folder in self._folders())
        return not any(
            folder.other_entries(position if position and position.erasures == erasures else None)
            for folder, position in marks
        )

    def is_ours(self, identity: str) -> bool:
        return any((position := stored_position(path)) and position.store == identity for path in entries(self._path))

    def wipe(self) -> None:
        for folder in self._folders():
            if folder.other_entries(self._current(folder)):
                with folder.writing():
                    kept = self._current(folder) or self._without_erased(folder)
                    _delete(folder.other_entries(kept))

    def _without_erased(self, folder: IndexFolder) -> IndexPosition | None:
        """Remove erased texts from one index. None if nothing in its folder is worth keeping."""
        name = folder.path.name
        if name == WORDS:
            return self._scrubbed_words(folder.path)
        # A process that has no model cannot tell which one the others use.
        if name.startswith(VECTORS) and self._vectors_in_use() in (None, name):
            from quoth.search.vectors.index import VectorIndex

            return VectorIndex(self._store, self._space_id, folder).without_erased()
        return None

    def _scrubbed_words(self, path: Path) -> IndexPosition | None:
        index, state = WordIndex(self._store, self._space_id, path), self._store.feed.state(self._space_id)
        with suppress(Damaged):
            if position := index.folder.position(state):
                position = _scrub(index, position, state.head)._replace(erasures=state.erasures)
                index.folder.advance(position)
                return position
        return None

    def _current(self, folder: IndexFolder) -> IndexPosition | None:
        if position := stored_position(folder.path):
            state = self._store.feed.state(self._space_id)
            return position if (position.store, position.erasures) == (state.store, state.erasures) else None
        return None

    def _folders(self) -> Iterator[IndexFolder]:
        return (IndexFolder(path, LAYOUT, self._store, self._space_id) for path in entries(self._path))


def _scrub(index: WordIndex, position: IndexPosition, head: int) -> IndexPosition:
    """Remove from a word index all that the changes up to `head` removed. Needs the lock. Raises `Damaged`.

    tantivy keeps the terms of a deleted document until its segment is gone, and drops a segment once all its
    documents are deleted. So the segments that hold erased text, and only those, have their blocks indexed again.
    """
    path, rewritten = index.folder.data(position), set[str]()
    while position.seq < head and (extended := index.extend(position)).seq > position.seq:
        position = extended
    while stale := _segments_to_rewrite(path):
        if rewritten & stale.keys():
            raise Damaged("A segment outlived its documents.")
        rewritten |= stale.keys()
        blocks = deque(sorted(set().union(*stale.values())))
        while blocks:
            position = index.rewrite(position, blocks)
    _delete(unlisted_files(path))
    return position


def _delete(paths: list[Path]) -> None:
    """Delete these in order, waiting for other processes to close them."""
    deadline = time.monotonic() + RELEASE_SECONDS
    for path in paths:
        while not remove_entry(path):
            if time.monotonic() > deadline:
                raise StoreError(
                    f"{path} may hold erased text and cannot be deleted. Close the programs that use this memory, or"
                    " delete it by hand."
                )
            time.sleep(0.1)


def _segments_to_rewrite(path: Path) -> dict[str, set[int]]:
    """The segments whose deleted documents may hold what the index no longer does, each with its blocks."""
    from quoth.search.words.searcher import Searcher, label  # It loads numpy, which an import does not need.

    segments = segments_in(path)
    if not any(segment.deleted for segment in segments):
        return {}
    searcher, live = Searcher(path), defaultdict(set)
    for segment_number, document in searcher.places(label("card")):
        live[segment_number].add(document)
    found = {}
    for number, segment in enumerate(segments):
        if segment.deleted:
            blocks = searcher.column("block", number, segment.documents)
            if _superseded(searcher, number, segment, blocks, live[number]) != segment.deleted:
                found[segment.id] = set(filter(None, blocks))
    return found


def _superseded(searcher: "Searcher", number: int, segment: Segment, blocks: list[int | None], live: set[int]) -> int:
    """How many documents were deleted only because their block grew. A block's packed form follows its messages."""
    from quoth.search.words.searcher import label

    count = start = 0
    for document, digest in enumerate(searcher.column("digest", number, segment.documents)):
        if digest is None:
            block, run = blocks[document], blocks[start : document + 1]
            if document not in live:
                present = searcher.packed_blocks(label(f"card:{block}"), 1).get(block or 0, PackedBlock(b"", b""))
                old = searcher.packed_block_at(number, document)
                if present.records.startswith(old.records) and present.terms.startswith(old.terms):
                    count += run.count(block) * (run.count(block) == old.messages + 1)
            start = document + 1
    return count
