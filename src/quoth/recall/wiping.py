"""Remove from a space's indexes all that was there before text was erased."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from quoth.model.errors import Busy, StoreError
from quoth.recall.folder import VECTORS, WAIT_SECONDS, IndexFolder, Mark, entries, stored_mark
from quoth.recall.vectors.meaning import LAYOUT
from quoth.store import Store

_POLL_SECONDS = 0.02


class Wiper:
    """The word index is deleted, since tantivy keeps the terms of deleted documents. Vectors are sifted."""

    def __init__(self, store: Store, space_id: int, path: Path, vectors_in_use: Callable[[], str | None]) -> None:
        self._store = store
        self._space_id = space_id
        self._path = path
        self._vectors_in_use = vectors_in_use

    def leftovers(self) -> list[Path]:
        return [path for folder in self._folders() for path in self._left_in(folder)]

    def is_clean(self, erasures: int) -> bool:
        """Without asking the record, since a worker asks this of many spaces each time that it starts."""
        marks = ((folder, stored_mark(folder.path)) for folder in self._folders())
        return not any(folder.besides(mark if mark and mark.erasures == erasures else None) for folder, mark in marks)

    def is_ours(self, identity: str) -> bool:
        return any((mark := stored_mark(path)) and mark.store == identity for path in entries(self._path))

    def wipe(self, wait: bool) -> None:
        for folder in self._folders():
            deadline = time.monotonic() + (WAIT_SECONDS if wait else 0)
            # A busy writer seldom lets go of the lock, but it wipes its own index before its next batch.
            while self._left_in(folder):
                try:
                    with folder.writing(wait=False):
                        self._wipe(folder)
                    break
                except Busy:
                    if time.monotonic() >= deadline:
                        raise
                    time.sleep(_POLL_SECONDS)

    def _wipe(self, folder: IndexFolder) -> None:
        kept = self._current(folder)
        if kept is None and self._is_worth_sifting(folder):
            from quoth.recall.vectors.index import VectorIndex

            kept = VectorIndex(self._store, self._space_id, folder).without_erased()
        folder.clear(kept)
        if stuck := folder.besides(kept):
            raise StoreError(f"{stuck[0]} may hold erased text and cannot be deleted. Delete it by hand.")

    def _is_worth_sifting(self, folder: IndexFolder) -> bool:
        """A worker copies its vectors again. A process that has no model cannot tell which the others use."""
        name = folder.path.name
        return not self._store.is_shared and name.startswith(VECTORS) and self._vectors_in_use() in (None, name)

    def _left_in(self, folder: IndexFolder) -> list[Path]:
        return folder.besides(self._current(folder))

    def _current(self, folder: IndexFolder) -> Mark | None:
        if mark := stored_mark(folder.path):
            state = self._store.feed.state(self._space_id)
            return mark if (mark.store, mark.erasures) == (state.store, state.erasures) else None
        return None

    def _folders(self) -> Iterator[IndexFolder]:
        return (IndexFolder(path, LAYOUT, self._store, self._space_id) for path in entries(self._path))
