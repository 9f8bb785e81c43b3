"""One space's words at one moment: the index, and in memory the newest blocks, which it does not hold yet."""

import math
import time
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from tantivy import Query

from quoth.core.errors import Busy, StoreError
from quoth.core.sharing import ALL_KINDS, SharedKind
from quoth.search.candidate_table import CandidateTable
from quoth.search.folder import Damaged, IndexPosition
from quoth.search.words.index import WordIndex
from quoth.search.words.packed_blocks import PackedBlock, analyse, name_words
from quoth.search.words.searcher import Searcher, any_label, label, phrase_query
from quoth.store import Store
from quoth.store.feed import Block, FeedState

# Up to this size every message is ranked, and the index is not asked for candidates.
SMALL_MESSAGES = 3000
SMALL_BLOCKS = 400
# A commit costs more than reading this many blocks, so a shorter tail is left unindexed.
SHORT_TAIL_BLOCKS = 8
SHORT_TAIL_CHARACTERS = 200_000
LONGEST_TAIL_BLOCKS = 128
CATCH_UP_SECONDS = 3.0
_TAIL_CHANGES = 4096


class UnindexedBlock(NamedTuple):
    """A block that changed since it was indexed. One that is gone has no packed block."""

    seq: int
    packed: PackedBlock | None
    messages: int
    terms: Counter[str]
    names: Counter[str]
    shared_as: SharedKind | None

    @classmethod
    def of(cls, seq: int, block: Block | None) -> "UnindexedBlock":
        packed, messages = analyse(block) if block else (None, [])
        terms = Counter(term for message in messages for term in set(message.terms.split()))
        names = Counter(word for message in messages for word in name_words(message.entry.author))
        return cls(seq, packed, len(messages), terms, names, block.shared_as if block else None)


class WordView:
    """A snapshot of the index and its unindexed tail. It never changes, so threads share it freely."""

    def __init__(
        self,
        searcher: Searcher,
        position: IndexPosition | None,
        head: int,
        tail: dict[int, UnindexedBlock],
        unseen: int,
    ) -> None:
        self.searcher = searcher
        self.position = position
        self.head = head
        self.tail = tail
        # Changes that neither the index nor the tail covers.
        self.unseen = unseen
        self._blocks = searcher.labelled("card")
        self.fields = ("speech", "tool") if searcher.labelled("kind:tool") else ("speech",)
        self._tail_terms: Counter[str] = Counter()
        for unindexed in tail.values():
            self._tail_terms.update(unindexed.terms)
        self.messages = max(searcher.documents - self._blocks, 0) + sum(
            unindexed.messages for unindexed in tail.values()
        )
        self.is_small = self.messages <= SMALL_MESSAGES and self._blocks <= SMALL_BLOCKS
        self._shared: dict[frozenset[SharedKind], WordView] = {}

    def showing(self, kinds: frozenset[SharedKind]) -> "WordView":
        """The view that the space would have with only these kinds of conversation."""
        if kinds == ALL_KINDS:
            return self
        if kinds not in self._shared:
            tail = {
                id: each if each.shared_as in kinds else UnindexedBlock.of(each.seq, None)
                for id, each in self.tail.items()
            }
            self._shared[kinds] = WordView(self.searcher.showing(kinds), self.position, self.head, tail, self.unseen)
        return self._shared[kinds]

    def frequencies(self, terms: Collection[str]) -> list[int]:
        """About how many messages hold each term."""
        counts = [self.searcher.frequencies(field, terms) for field in self.fields]
        if self._tail_terms:
            counts.append([self._tail_terms.get(term, 0) for term in terms])
        return counts[0] if len(counts) == 1 else list(map(sum, zip(*counts, strict=True)))

    def phrase_frequency(self, terms: Sequence[str]) -> int:
        if len(terms) == 1:
            return self.frequencies(terms)[0]
        return sum(self.searcher.count(phrase_query(field, terms)) for field in self.fields)

    def written_by(self, name_word: str) -> int:
        """About how many messages have an author with this word in their name."""
        indexed = self.searcher.labelled(f"name:{name_word}")
        return indexed + sum(unindexed.names[name_word] for unindexed in self.tail.values())

    def terms_starting(self, prefix: str, limit: int) -> list[str]:
        """The commonest terms that start so."""
        found = Counter({term: count for term, count in self._tail_terms.items() if term.startswith(prefix)})
        for field in self.fields:
            found.update(self.searcher.terms_starting(field, prefix, limit))
        return [term for term, _ in found.most_common(limit)]

    @cached_property
    def whole_table(self) -> CandidateTable:
        return self._table(label("card"), self._blocks)

    def table(self, block_ids: Collection[int]) -> CandidateTable:
        """These blocks, and the whole tail."""
        return self._table(any_label("card", block_ids), len(block_ids))

    def _table(self, packed_blocks: Query, count: int) -> CandidateTable:
        found = {
            id: packed
            for id, packed in self.searcher.packed_blocks(packed_blocks, count).items()
            if id not in self.tail
        }
        found |= {block_id: unindexed.packed for block_id, unindexed in self.tail.items() if unindexed.packed}
        return CandidateTable([found[block_id] for block_id in sorted(found)])


class WordReader:
    """Keeps a space's `WordView` up to date.

    On one machine a search never waits for a writer, and reports a long lag. A worker must find what any other
    stored, so it takes as long as that needs.
    """

    def __init__(self, store: Store, space_id: int, index: WordIndex) -> None:
        self._store = store
        self._space_id = space_id
        self._index = index
        self._view: WordView | None = None
        self._damaged: set[str] = set()

    def view(self, state: FeedState) -> WordView:
        position, head, known = self._position(state), state.head, self._view
        if known and not known.searcher.stamps.are_unchanged():
            known = None
        if known and (known.position, known.head) == (position, head) and len(known.tail) <= SHORT_TAIL_BLOCKS:
            return known
        changed, unseen = self._changed(position, head)
        if unseen or not self._is_short(changed):
            self._catch_up(head, fully=bool(unseen) and self._store.is_shared)
            position = self._position(state)
            changed, unseen = self._changed(position, head)
        if unseen and self._store.is_shared:  # The index cannot be written.
            changed, unseen = self._all_changed(position, head), 0
        try:
            path = self._index.folder.data(position) if position else None
            searcher = known.searcher if known and known.position == position else Searcher(path)
            view = self._view = WordView(searcher, position, head, self._tail(changed, known), unseen)
        except (Damaged, OSError):
            if position is None:
                raise
            self.discard_damaged(position)
            return self.view(state)
        return view

    def discard_damaged(self, position: IndexPosition) -> None:
        """Stop reading a damaged build, and have it replaced if nobody else is writing."""
        self._damaged.add(position.build)
        with suppress(Busy, StoreError):
            self._index.folder.discard(position.build, wait=False)

    def _is_short(self, changed: dict[int, int]) -> bool:
        if len(changed) > SHORT_TAIL_BLOCKS:
            return False
        return self._store.feed.characters(self._space_id, changed) <= SHORT_TAIL_CHARACTERS

    def _position(self, state: FeedState) -> IndexPosition | None:
        position = self._index.folder.position(state)
        return None if position is None or position.build in self._damaged else position

    def _changed(self, position: IndexPosition | None, head: int) -> tuple[dict[int, int], int]:
        """The newest unindexed blocks, each with its last change; and how many older changes that leaves out."""
        indexed = position.seq if position else 0
        start = max(indexed, head - _TAIL_CHANGES)
        changed: dict[int, int] = {}
        for seq, block_id in reversed(self._store.feed.after(self._space_id, start, max(head - start, 0))):
            if block_id not in changed and len(changed) == LONGEST_TAIL_BLOCKS:
                return changed, seq - indexed
            changed.setdefault(block_id, seq)
        return changed, start - indexed

    def _all_changed(self, position: IndexPosition | None, head: int) -> dict[int, int]:
        indexed = position.seq if position else 0
        return {block_id: seq for seq, block_id in self._store.feed.after(self._space_id, indexed, head - indexed)}

    def _catch_up(self, head: int, fully: bool) -> None:
        deadline = time.monotonic() + (math.inf if fully else CATCH_UP_SECONDS)
        with suppress(Busy, StoreError, Damaged):
            if (position := self._index.folder.position()) and position.build in self._damaged:
                self._index.folder.discard(position.build, wait=fully)
            while time.monotonic() < deadline:
                if not self._store.feed.goes_on(self._space_id, self._index.write_batch(wait=fully).seq, head):
                    break

    def _tail(self, changed: dict[int, int], known: WordView | None) -> dict[int, UnindexedBlock]:
        tail = {
            id: unindexed for id, unindexed in (known.tail if known else {}).items() if changed.get(id) == unindexed.seq
        }
        blocks = self._store.feed.blocks(self._space_id, changed.keys() - tail.keys())
        return {id: tail.get(id) or UnindexedBlock.of(seq, blocks.get(id)) for id, seq in changed.items()}
