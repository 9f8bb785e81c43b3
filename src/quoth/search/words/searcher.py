"""Read one commit of a word index. Every call into tantivy is here, so that only its faults count as damage."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import tantivy
from numpy.typing import NDArray
from tantivy import Occur, Query

from quoth.core.sharing import ALL_KINDS, SharedKind
from quoth.search.arrays import distinct
from quoth.search.folder import FileStamps
from quoth.search.words.index import damage_explained, open_index, schema
from quoth.search.words.packed_blocks import PackedBlock
from quoth.search.words.segments import verified_files

_REMEMBERED_TERMS = 1 << 16
_MOST_COMPLETIONS = 1000


def label(text: str) -> Query:
    return Query.term_query(schema(), "labels", text, "basic")


def any_label(kind: str, values: Iterable[object]) -> Query:
    return Query.term_set_query(schema(), "labels", [f"{kind}:{value}" for value in values])


def phrase_query(field: str, terms: Sequence[str]) -> Query:
    if len(terms) == 1:
        return Query.term_query(schema(), field, terms[0], "freq")
    return Query.phrase_query(schema(), field, list(terms))


class Searcher:
    """Queries one commit of a word index."""

    @damage_explained()
    def __init__(self, path: Path | None) -> None:
        """With no path, an empty index."""
        self.stamps = FileStamps(verified_files(path) if path else ())
        self._searcher = (open_index(path) if path else tantivy.Index(schema())).searcher()
        self.documents = self._searcher.num_docs
        self._shared: dict[frozenset[SharedKind], Searcher | None] = {}

    def showing(self, kinds: frozenset[SharedKind]) -> "Searcher":
        """The same commit with only these kinds of conversation."""
        if kinds not in self._shared:
            hides = any(self.labelled(f"shared:{kind}") for kind in ALL_KINDS - kinds)
            self._shared[kinds] = SharedSearcher(self, kinds) if hides else None
        return self._shared[kinds] or self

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
    def packed_blocks(self, query: Query, count: int) -> dict[int, PackedBlock]:
        addresses = sorted(self._addresses(query, count, None))  # type: ignore[type-var]
        blocks = self._searcher.fast_field_values("block", addresses)
        return {int(block or 0): self._packed_block(address) for block, address in zip(blocks, addresses, strict=True)}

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
    def packed_block_at(self, segment: int, document: int) -> PackedBlock:
        """Even a deleted one."""
        return self._packed_block(tantivy.DocAddress(segment, document))

    def _packed_block(self, address: tantivy.DocAddress) -> PackedBlock:
        return PackedBlock.from_bytes(self._searcher.doc(address).get_first("card") or b"")

    def _addresses(self, query: Query, count: int, by: str | None) -> list[tantivy.DocAddress]:
        found = self._searcher.search(query, max(min(count, self.documents), 1), count=False, order_by_field=by)
        return [address for _, address in found.hits]


class SharedSearcher(Searcher):
    """Finds and counts only the documents of some kinds of conversation."""

    def __init__(self, whole: Searcher, kinds: frozenset[SharedKind]) -> None:
        self.stamps, self._searcher = whole.stamps, whole._searcher
        labels = [(Occur.Should, label(f"shared:{kind}")) for kind in kinds]
        self._visible = Query.const_score_query(Query.boolean_query(labels), 0)
        self._counted: dict[tuple[str, str], int] = {}
        self.documents = super().count(self._visible)

    @cached_property
    def digests(self) -> NDArray[np.uint64]:
        """Those of all the visible texts, sorted and distinct."""
        (found,) = self.best(Query.all_query(), self.documents, "digest")
        return distinct(np.array([digest for digest in found if digest is not None], np.uint64))

    def frequencies(self, field: str, terms: Iterable[str]) -> list[int]:
        terms = list(terms)
        anywhere = super().frequencies(field, terms)
        return [count and self._frequency(field, term) for term, count in zip(terms, anywhere, strict=True)]

    def count(self, query: Query) -> int:
        return super().count(self._narrowed(query))

    def terms_starting(self, field: str, prefix: str, limit: int) -> dict[str, int]:
        counts = {
            term: self._frequency(field, term) for term in super().terms_starting(field, prefix, _MOST_COMPLETIONS)
        }
        return dict((+Counter(counts)).most_common(limit))

    def _frequency(self, field: str, term: str) -> int:
        if (count := self._counted.get((field, term))) is None:
            if len(self._counted) >= _REMEMBERED_TERMS:
                self._counted.clear()
            count = self._counted[field, term] = self.count(Query.term_query(schema(), field, term, "basic"))
        return count

    def _addresses(self, query: Query, count: int, by: str | None) -> list[tantivy.DocAddress]:
        return super()._addresses(self._narrowed(query), count, by)

    def _narrowed(self, query: Query) -> Query:
        return Query.boolean_query([(Occur.Must, query), (Occur.Must, self._visible)])
