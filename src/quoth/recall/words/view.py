"""One space's words at one moment: the index, and in memory the newest blocks, which it does not hold yet."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from tantivy import Query

from quoth.model.sharing import ALL_KINDS, SharedKind
from quoth.recall.folder import Mark
from quoth.recall.table import Table
from quoth.recall.words.cards import Card, analyse, name_words
from quoth.recall.words.searcher import Searcher, any_label, in_a_row, label
from quoth.store.feed import Block

# Up to this size every message is ranked, and the index is not asked for candidates.
SMALL_MESSAGES = 3000
SMALL_BLOCKS = 400


class Fresh(NamedTuple):
    """A block that changed since it was indexed. One that is gone has no card."""

    seq: int
    card: Card | None
    messages: int
    terms: Counter[str]
    names: Counter[str]
    shared_as: SharedKind | None

    @classmethod
    def of(cls, seq: int, block: Block | None) -> "Fresh":
        card, messages = analyse(block) if block else (None, [])
        terms = Counter(term for message in messages for term in set(message.terms.split()))
        names = Counter(word for message in messages for word in name_words(message.entry.author))
        return cls(seq, card, len(messages), terms, names, block.shared_as if block else None)


class View:
    """Never changes once made, so threads share it freely."""

    def __init__(self, searcher: Searcher, mark: Mark | None, head: int, tail: dict[int, Fresh], unseen: int) -> None:
        self.searcher = searcher
        self.mark = mark
        self.head = head
        self.tail = tail
        # Changes that neither the index nor the tail covers.
        self.unseen = unseen
        self._blocks = searcher.labelled("card")
        self.fields = ("speech", "tool") if searcher.labelled("kind:tool") else ("speech",)
        self._tail_terms: Counter[str] = Counter()
        for fresh in tail.values():
            self._tail_terms.update(fresh.terms)
        self.messages = max(searcher.documents - self._blocks, 0) + sum(fresh.messages for fresh in tail.values())
        self.is_small = self.messages <= SMALL_MESSAGES and self._blocks <= SMALL_BLOCKS
        self._shared: dict[frozenset[SharedKind], View] = {}

    def showing(self, kinds: frozenset[SharedKind]) -> "View":
        """The view that the space would have with only these kinds of conversation."""
        if kinds == ALL_KINDS:
            return self
        if kinds not in self._shared:
            tail = {id: each if each.shared_as in kinds else Fresh.of(each.seq, None) for id, each in self.tail.items()}
            self._shared[kinds] = View(self.searcher.showing(kinds), self.mark, self.head, tail, self.unseen)
        return self._shared[kinds]

    def frequencies(self, terms: Collection[str]) -> list[int]:
        """About how many messages hold each term."""
        counts = [self.searcher.frequencies(field, terms) for field in self.fields]
        if self._tail_terms:
            counts.append([self._tail_terms.get(term, 0) for term in terms])
        return counts[0] if len(counts) == 1 else list(map(sum, zip(*counts, strict=True)))

    def frequency_in_a_row(self, terms: Sequence[str]) -> int:
        if len(terms) == 1:
            return self.frequencies(terms)[0]
        return sum(self.searcher.count(in_a_row(field, terms)) for field in self.fields)

    def written_by(self, name_word: str) -> int:
        """About how many messages have an author with this word in their name."""
        indexed = self.searcher.labelled(f"name:{name_word}")
        return indexed + sum(fresh.names[name_word] for fresh in self.tail.values())

    def terms_starting(self, prefix: str, limit: int) -> list[str]:
        """The commonest terms that start so."""
        found = Counter({term: count for term, count in self._tail_terms.items() if term.startswith(prefix)})
        for field in self.fields:
            found.update(self.searcher.terms_starting(field, prefix, limit))
        return [term for term, _ in found.most_common(limit)]

    @cached_property
    def whole_table(self) -> Table:
        return self._table(label("card"), self._blocks)

    def table(self, block_ids: Collection[int]) -> Table:
        """These blocks, and the whole tail."""
        return self._table(any_label("card", block_ids), len(block_ids))

    def _table(self, cards: Query, count: int) -> Table:
        found = {id: card for id, card in self.searcher.cards(cards, count).items() if id not in self.tail}
        found |= {block_id: fresh.card for block_id, fresh in self.tail.items() if fresh.card}
        return Table([found[block_id] for block_id in sorted(found)])
