"""One space's words at one moment: the index, and in memory the newest blocks, which it does not hold yet."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import tantivy
from tantivy import Query

from quoth.recall.folder import Mark
from quoth.recall.table import Table
from quoth.recall.words.cards import Card, analyse, name_words
from quoth.recall.words.index import schema
from quoth.store.feed import Block

# Up to this size every message is ranked, and the index is not asked for candidates.
SMALL_MESSAGES = 3000
SMALL_BLOCKS = 400
_TEXT_FIELDS = ("speech", "tool")


class Fresh(NamedTuple):
    """A block that changed since it was indexed. One that is gone has no card."""

    seq: int
    card: Card | None
    messages: int
    terms: Counter[str]
    names: Counter[str]

    @classmethod
    def of(cls, seq: int, block: Block | None) -> "Fresh":
        card, messages = analyse(block) if block else (None, [])
        terms = Counter(term for message in messages for term in set(message.terms.split()))
        names = Counter(word for message in messages for word in name_words(message.entry.author))
        return cls(seq, card, len(messages), terms, names)


def label(text: str) -> Query:
    return Query.term_query(schema(), "labels", text, "basic")


def any_label(kind: str, values: Iterable[object]) -> Query:
    return Query.term_set_query(schema(), "labels", [f"{kind}:{value}" for value in values])


def in_a_row(field: str, terms: Sequence[str]) -> Query:
    if len(terms) == 1:
        return Query.term_query(schema(), field, terms[0], "freq")
    return Query.phrase_query(schema(), field, list(terms))


class View:
    """Never changes once made, so threads share it freely."""

    def __init__(
        self, searcher: tantivy.Searcher, mark: Mark | None, head: int, tail: dict[int, Fresh], unseen: int
    ) -> None:
        self.searcher = searcher
        self.mark = mark
        self.head = head
        self.tail = tail
        # Changes that neither the index nor the tail covers.
        self.unseen = unseen
        self._blocks = searcher.doc_freq("labels", "card")
        self.has_tools = searcher.doc_freq("labels", "kind:tool") > 0
        self._tail_terms: Counter[str] = Counter()
        for fresh in tail.values():
            self._tail_terms.update(fresh.terms)
        self.messages = max(searcher.num_docs - self._blocks, 0) + sum(fresh.messages for fresh in tail.values())
        self.is_small = self.messages <= SMALL_MESSAGES and self._blocks <= SMALL_BLOCKS

    def frequency(self, term: str) -> int:
        """About how many messages hold a term."""
        found = self.searcher.doc_freq("speech", term) + self._tail_terms.get(term, 0)
        return found + self.searcher.doc_freq("tool", term) if self.has_tools else found

    def frequency_in_a_row(self, terms: Sequence[str]) -> int:
        return sum(self.searcher.search(in_a_row(field, terms), 1).count for field in _TEXT_FIELDS)  # type: ignore[attr-defined]

    def written_by(self, name_word: str) -> int:
        """About how many messages have an author with this word in their name."""
        indexed = self.searcher.doc_freq("labels", f"name:{name_word}")
        return indexed + sum(fresh.names[name_word] for fresh in self.tail.values())

    def terms_starting(self, prefix: str, limit: int) -> list[str]:
        """The commonest terms that start so."""
        found = Counter({term: count for term, count in self._tail_terms.items() if term.startswith(prefix)})
        for field in _TEXT_FIELDS:
            found.update(dict(self.searcher.terms_with_prefix(field, prefix, limit=limit)))
        return [term for term, _ in found.most_common(limit)]

    @cached_property
    def whole_table(self) -> Table:
        return self._table(label("card"), self._blocks)

    def table(self, block_ids: Collection[int]) -> Table:
        """These blocks, and the whole tail."""
        return self._table(any_label("card", block_ids), len(block_ids))

    def _table(self, cards: Query, count: int) -> Table:
        addresses = sorted(address for _, address in self.searcher.search(cards, max(count, 1), count=False).hits)  # type: ignore[type-var]
        found = {
            int(block_id or 0): Card.from_bytes(self.searcher.doc(address).get_first("card") or bytes(9))
            for block_id, address in zip(self.searcher.fast_field_values("block", addresses), addresses, strict=True)
            if block_id not in self.tail
        }
        found |= {block_id: fresh.card for block_id, fresh in self.tail.items() if fresh.card}
        return Table([found[block_id] for block_id in sorted(found)])
