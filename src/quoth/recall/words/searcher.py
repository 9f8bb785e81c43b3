"""Read one commit of a word index. Every call into tantivy is here, so that only its faults count as damage."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import tantivy
from tantivy import Query

from quoth.recall.checksums import Stamps
from quoth.recall.words.cards import Card
from quoth.recall.words.index import damage_explained, open_index, schema
from quoth.recall.words.segments import verified_files


def label(text: str) -> Query:
    return Query.term_query(schema(), "labels", text, "basic")


def any_label(kind: str, values: Iterable[object]) -> Query:
    return Query.term_set_query(schema(), "labels", [f"{kind}:{value}" for value in values])


def in_a_row(field: str, terms: Sequence[str]) -> Query:
    if len(terms) == 1:
        return Query.term_query(schema(), field, terms[0], "freq")
    return Query.phrase_query(schema(), field, list(terms))


class Searcher:
    @damage_explained()
    def __init__(self, path: Path | None) -> None:
        """With no path, an empty index."""
        self.stamps = Stamps(verified_files(path) if path else ())
        self._searcher = (open_index(path) if path else tantivy.Index(schema())).searcher()
        self.documents = self._searcher.num_docs

    @damage_explained()
    def frequencies(self, field: str, terms: Iterable[str]) -> list[int]:
        """Documents that were replaced still count, until their segment is merged."""
        return [self._searcher.doc_freq(field, term) for term in terms]

    def labelled(self, text: str) -> int:
        return self.frequencies("labels", [text])[0]

    @damage_explained()
    def count(self, query: Query) -> int:
        return int(self._searcher.search(query, 1).count)  # type: ignore[attr-defined]

    @damage_explained()
    def terms_starting(self, field: str, prefix: str, limit: int) -> dict[str, int]:
        return dict(self._searcher.terms_with_prefix(field, prefix, limit=limit))

    @damage_explained()
    def best(self, query: Query, count: int, *fields: str, by: str | None = None) -> list[list[int]]:
        """A column for each field, of the best documents by score, or by a field of theirs."""
        addresses = self._addresses(query, count, by)
        return [self._searcher.fast_field_values(field, addresses) for field in fields]  # type: ignore[misc]

    @damage_explained()
    def cards(self, query: Query, count: int) -> dict[int, Card]:
        addresses = sorted(self._addresses(query, count, None))  # type: ignore[type-var]
        blocks = self._searcher.fast_field_values("block", addresses)
        return {int(block or 0): self._card(address) for block, address in zip(blocks, addresses, strict=True)}

    @damage_explained()
    def places(self, query: Query) -> list[tuple[int, int]]:
        """The segment's number and the document's, for every match."""
        return [(each.segment_ord, each.doc) for each in self._addresses(query, self.count(query), None)]

    @damage_explained()
    def column(self, field: str, segment: int, documents: int) -> list[int | None]:
        """A field of a segment's first documents, the deleted ones included."""
        addresses = [tantivy.DocAddress(segment, document) for document in range(documents)]
        return self._searcher.fast_field_values(field, addresses)  # type: ignore[return-value]

    @damage_explained()
    def card_at(self, segment: int, document: int) -> Card:
        """Even a deleted one."""
        return self._card(tantivy.DocAddress(segment, document))

    def _card(self, address: tantivy.DocAddress) -> Card:
        return Card.from_bytes(self._searcher.doc(address).get_first("card") or b"")

    def _addresses(self, query: Query, count: int, by: str | None) -> list[tantivy.DocAddress]:
        found = self._searcher.search(query, max(min(count, self.documents), 1), count=False, order_by_field=by)
        return [address for _, address in found.hits]
