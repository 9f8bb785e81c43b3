"""Remove from a space's indexes all that was erased from its record. They stay searchable meanwhile."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from quoth.model.errors import StoreError
from quoth.recall.folder import VECTORS, WORDS, Damaged, IndexFolder, Mark, entries, stored_mark
from quoth.recall.vectors.meaning import LAYOUT
from quoth.store import Store

# How long erasures are collected for one wipe. The rest of a minute is left for the work.
DELAY_SECONDS = 45.0


class Wiper:
    """The indexes in use lose the erased texts. Those of other models, layouts and records are deleted."""

    def __init__(self, store: Store, space_id: int, path: Path, vectors_in_use: Callable[[], str | None]) -> None:
        self._store = store
        self._space_id = space_id
        self._path = path
        self._vectors_in_use = vectors_in_use

    def leftovers(self) -> list[Path]:
        return [path for folder in self._folders() for path in folder.besides(self._current(folder))]

    def is_clean(self, erasures: int) -> bool:
        """Without asking the record, since a worker asks this of many spaces each time that it starts."""
        marks = ((folder, stored_mark(folder.path)) for folder in self._folders())
        return not any(folder.besides(mark if mark and mark.erasures == erasures else None) for folder, mark in marks)

    def is_ours(self, identity: str) -> bool:
        return any((mark := stored_mark(path)) and mark.store == identity for path in entries(self._path))

    def wipe(self) -> None:
        for folder in self._folders():
            if folder.besides(self._current(folder)):
                with folder.writing():
                    kept = self._current(folder) or self._without_erased(folder)
                    folder.clear(kept)
                    if stuck := folder.besides(kept):
                        raise StoreError(f"{stuck[0]} may hold erased text and cannot be deleted. Delete it by hand.")

    def _without_erased(self, folder: IndexFolder) -> Mark | None:
        """None if nothing in the folder is worth keeping."""
        name = folder.path.name
        if name == WORDS:
            return self._scrubbed_words(folder.path)
        # A process that has no model cannot tell which one the others use.
        if name.startswith(VECTORS) and self._vectors_in_use() in (None, name):
            from quoth.recall.vectors.index import VectorIndex

            return VectorIndex(self._store, self._space_id, folder).without_erased()
        return None

    def _scrubbed_words(self, path: Path) -> Mark | None:
        from quoth.recall.words.index import WordIndex
        from quoth.recall.words.scrubbing import scrub

        index, state = WordIndex(self._store, self._space_id, path), self._store.feed.state(self._space_id)
        with suppress(Damaged):
            if mark := index.folder.mark(state):
                mark = scrub(index, mark, state.head)._replace(erasures=state.erasures)
                index.folder.advance(mark)
                return mark
        return None

    def _current(self, folder: IndexFolder) -> Mark | None:
        if mark := stored_mark(folder.path):
            state = self._store.feed.state(self._space_id)
            return mark if (mark.store, mark.erasures) == (state.store, state.erasures) else None
        return None

    def _folders(self) -> Iterator[IndexFolder]:
        return (IndexFolder(path, LAYOUT, self._store, self._space_id) for path in entries(self._path))
