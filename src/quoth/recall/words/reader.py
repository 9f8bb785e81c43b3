"""Keep a space's view up to date.

On one machine a search never waits for a writer, and reports a long lag. A worker must find what any other stored,
so it takes as long as that needs.
"""

import math
import time
from contextlib import suppress

from quoth.model.errors import Busy, StoreError
from quoth.recall.folder import Damaged, Mark
from quoth.recall.words.index import WordIndex
from quoth.recall.words.searcher import Searcher
from quoth.recall.words.view import Fresh, View
from quoth.store import Store
from quoth.store.feed import FeedState

# A commit costs more than reading this many blocks, so a shorter tail is left unindexed.
SHORT_TAIL_BLOCKS = 8
SHORT_TAIL_CHARACTERS = 200_000
LONGEST_TAIL_BLOCKS = 128
CATCH_UP_SECONDS = 3.0
_TAIL_CHANGES = 4096


class Reader:
    def __init__(self, store: Store, space_id: int, index: WordIndex) -> None:
        self._store = store
        self._space_id = space_id
        self._index = index
        self._view: View | None = None
        self._damaged: set[str] = set()

    def view(self, state: FeedState) -> View:
        mark, head, known = self._mark(state), state.head, self._view
        if known and not known.searcher.stamps.hold():
            known = None
        if known and (known.mark, known.head) == (mark, head) and len(known.tail) <= SHORT_TAIL_BLOCKS:
            return known
        changed, unseen = self._changed(mark, head)
        if unseen or not self._is_short(changed):
            self._catch_up(head, fully=bool(unseen) and self._store.is_shared)
            mark = self._mark(state)
            changed, unseen = self._changed(mark, head)
        if unseen and self._store.is_shared:  # The index cannot be written.
            changed, unseen = self._all_changed(mark, head), 0
        try:
            path = self._index.folder.data(mark) if mark else None
            searcher = known.searcher if known and known.mark == mark else Searcher(path)
            view = self._view = View(searcher, mark, head, self._tail(changed, known), unseen)
        except (Damaged, OSError):
            if mark is None:
                raise
            self.give_up_on(mark)
            return self.view(state)
        return view

    def give_up_on(self, mark: Mark) -> None:
        """Stop reading a damaged build, and have it replaced if nobody else is writing."""
        self._damaged.add(mark.build)
        with suppress(Busy, StoreError):
            self._index.folder.discard(mark.build, wait=False)

    def _is_short(self, changed: dict[int, int]) -> bool:
        if len(changed) > SHORT_TAIL_BLOCKS:
            return False
        return self._store.feed.characters(self._space_id, changed) <= SHORT_TAIL_CHARACTERS

    def _mark(self, state: FeedState) -> Mark | None:
        mark = self._index.folder.mark(state)
        return None if mark is None or mark.build in self._damaged else mark

    def _changed(self, mark: Mark | None, head: int) -> tuple[dict[int, int], int]:
        """The newest unindexed blocks, each with its last change; and how many older changes that leaves out."""
        indexed = mark.seq if mark else 0
        start = max(indexed, head - _TAIL_CHANGES)
        changed: dict[int, int] = {}
        for seq, block_id in reversed(self._store.feed.after(self._space_id, start, max(head - start, 0))):
            if block_id not in changed and len(changed) == LONGEST_TAIL_BLOCKS:
                return changed, seq - indexed
            changed.setdefault(block_id, seq)
        return changed, start - indexed

    def _all_changed(self, mark: Mark | None, head: int) -> dict[int, int]:
        indexed = mark.seq if mark else 0
        return {block_id: seq for seq, block_id in self._store.feed.after(self._space_id, indexed, head - indexed)}

    def _catch_up(self, head: int, fully: bool) -> None:
        deadline = time.monotonic() + (math.inf if fully else CATCH_UP_SECONDS)
        with suppress(Busy, StoreError, Damaged):
            if (mark := self._index.folder.mark()) and mark.build in self._damaged:
                self._index.folder.discard(mark.build, wait=fully)
            while time.monotonic() < deadline:
                if not self._store.feed.goes_on(self._space_id, self._index.write_batch(wait=fully).seq, head):
                    break

    def _tail(self, changed: dict[int, int], known: View | None) -> dict[int, Fresh]:
        tail = {id: fresh for id, fresh in (known.tail if known else {}).items() if changed.get(id) == fresh.seq}
        blocks = self._store.feed.blocks(self._space_id, changed.keys() - tail.keys())
        return {id: tail.get(id) or Fresh.of(seq, blocks.get(id)) for id, seq in changed.items()}
