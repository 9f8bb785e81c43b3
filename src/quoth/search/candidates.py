"""Choose the blocks worth ranking in a large space, at a cost that hardly grows with its size."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from tantivy import FieldType, Occur, Query

from quoth.core.hits import Filters
from quoth.core.times import to_micros
from quoth.search.candidate_table import CandidateTable, time_limits
from quoth.search.question import Clause, Question, QuestionPeriod
from quoth.search.words.index import schema
from quoth.search.words.packed_blocks import DAY
from quoth.search.words.searcher import Searcher, SharedSearcher, any_label, label, phrase_query
from quoth.search.words.view import WordView

if TYPE_CHECKING:
    from quoth.search.vectors.index import VectorScan

# How many blocks each way of finding candidates adds at a limit of `USUAL_LIMIT` hits; half as many for one hit.
BY_WORDS = 96
BY_MEANING = 48
BY_NAME_OR_DATE = 32
BY_TOOL = 12
BY_LONG = 12
COPIES = 24
USUAL_LIMIT = 100
# Messages looked at for each block wanted: the best often share a block, or are copies of each other.
_DEPTH = 4
_MOST_DAYS = 4000
_MOST_FILTERED = 1000
# Listing more visible texts than this costs more than to check whether the closest of all are visible.
MOST_LISTED = 10_000


def candidates(
    view: WordView, question: Question, filters: Filters, nearest: Sequence[int], limit: int
) -> CandidateTable:
    """Load the blocks to rank. `nearest` are the digests of the texts closest in meaning, best first."""
    if view.is_small:
        return view.whole_table
    finder = _BlockFinder(view.searcher, _scale(limit))
    limits = _limits(filters)
    if question.phrases:
        limits.append((Occur.Must, _phrases(question)))
    words = _words(question, "speech")
    finder.take(_all(words, limits), BY_WORDS)
    if "tool" in view.fields:
        finder.take(_all(_words(question, "tool"), limits), BY_TOOL)
    if view.searcher.labelled("long"):
        # BM25 buries a fact in a long message, so those are also asked for by which words they hold at all.
        finder.take(_all(_coverage(question, view.messages), [*limits, (Occur.Must, label("long"))]), BY_LONG)
    narrowers = [(Occur.Must, query) for query in (_authors(question), _days(question.periods)) if query]
    matched = [finder.take(_all(words, [*limits, narrower]), BY_NAME_OR_DATE) for narrower in narrowers]
    if len(narrowers) > 1 or question.only_names or (question.is_sentence and not all(matched)):
        finder.take(Query.boolean_query([(Occur.Should, words), *limits, *narrowers]), BY_NAME_OR_DATE)
    if nearest:
        finder.take_texts(nearest, limits, BY_MEANING)
        if limits:  # the nearest of the whole space may all be filtered out
            finder.take_if_few(_all(Query.all_query(), limits))
    return view.table(finder.blocks)


def nearest_texts(view: WordView, scan: "VectorScan") -> list[int]:
    """The digests of the view's texts that are closest in meaning, best first. The scan has hidden texts too."""
    wanted = _DEPTH * BY_MEANING
    if not isinstance(view.searcher, SharedSearcher):
        return scan.nearest(wanted)
    if view.searcher.documents > MOST_LISTED:
        digests = scan.nearest(wanted)
        visible = set(view.searcher.best(_texts(digests), _DEPTH * wanted, "digest")[0])
        if len(visible) >= 2 * BY_MEANING:
            return [digest for digest in digests if digest in visible]
    return scan.nearest_among(view.searcher.digests, wanted)


def blocks_of_period(view: WordView, period: QuestionPeriod, filters: Filters) -> list[list[int]]:
    """The ids of the indexed blocks that reach into a period, the latest first, and the times at which they end."""
    start = max(period.start, to_micros(filters.since)) if filters.since else period.start
    end = min(period.end, to_micros(filters.before)) if filters.before else period.end
    reaching = [(Occur.Must, _between("end", start, None)), (Occur.Must, _between("start", None, end))]
    packed_blocks = _all(label("card"), [*reaching, *_conversation_limits(filters)])
    return view.searcher.best(packed_blocks, view.searcher.count(packed_blocks), "block", "end", by="end")


def _scale(limit: int) -> float:
    return 0.5 + limit / USUAL_LIMIT / 2


class _BlockFinder:
    def __init__(self, searcher: Searcher, scale: float) -> None:
        self.blocks: set[int] = set()
        self._searcher = searcher
        self._scale = scale

    def take(self, query: Query, count: int) -> bool:
        """Add the blocks of the best matches. Returns whether anything matched."""
        count = int(count * self._scale)
        found = self._blocks_by_text(query, _DEPTH * count)
        self._add(found.values(), count)
        return bool(found)

    def take_texts(self, digests: Sequence[int], limits: list[tuple[Occur, Query]], count: int) -> None:
        count = int(count * self._scale)
        # Each look-up costs, so the rest are asked for only if filters or the trash removed many of the closest.
        for some in (digests[:count], digests):
            found = self._blocks_by_text(_all(_texts(some), limits), 2 * _DEPTH * len(some))
            if 4 * len(found) >= 3 * len(some):
                break
        self._add([found[digest] for digest in digests if digest in found], count)

    def take_if_few(self, query: Query) -> None:
        blocks = set(self._searcher.best(query, _MOST_FILTERED, "block")[0])
        if len(blocks) <= BY_WORDS + BY_MEANING:
            self.blocks |= blocks

    def _blocks_by_text(self, query: Query, depth: int) -> dict[int, list[int]]:
        by_text: dict[int, list[int]] = {}
        for digest, block in zip(*self._searcher.best(query, depth, "digest", "block"), strict=True):
            by_text.setdefault(digest, []).append(block)
        return by_text

    def _add(self, blocks_of_texts: Iterable[list[int]], count: int) -> None:
        """The latest block of each text, and for the best texts their other blocks too, so that copies are counted."""
        latest: set[int] = set()
        copies: set[int] = set()
        for blocks in blocks_of_texts:
            blocks.sort()
            latest.add(blocks.pop())
            while blocks and len(copies) < COPIES:
                copies.add(blocks.pop())
            if len(latest) >= count:
                break
        self.blocks |= latest | copies


def _texts(digests: Iterable[int]) -> Query:
    return any_label("text", (f"{digest:x}" for digest in digests))


def _any(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _all(query: Query, limits: list[tuple[Occur, Query]]) -> Query:
    return Query.boolean_query([(Occur.Must, query), *limits]) if limits else query


def _spellings(clause: Clause, field: str) -> Iterator[tuple[Query, float]]:
    if clause.frequency:
        yield from [(phrase_query(field, clause.run), 1)] if clause.run else []
        yield from ((phrase_query(field, [term]), share) for term, share in clause.forms.items())


def _words(question: Question, field: str) -> Query:
    return _any(
        Query.boost_query(query, clause.weight * share)
        for clause in question.clauses
        for query, share in _spellings(clause, field)
    )


def _coverage(question: Question, messages: int) -> Query:
    return _any(
        Query.const_score_query(query, clause.weight * share * math.log1p(messages / clause.frequency))
        for clause in question.clauses
        for query, share in _spellings(clause, "speech")
    )


def _phrases(question: Question) -> Query:
    runs = [clause.run for clause in question.clauses if clause.is_phrase]
    occur = Occur.Must if question.needs_every_phrase else Occur.Should
    return Query.boolean_query(
        [(occur, _any(phrase_query(field, run) for field in ("speech", "tool"))) for run in runs]
    )


def _authors(question: Question) -> Query | None:
    if not question.names:
        return any_label("handle", question.asker) if question.asker else None
    # One query for each name, so that an author who says little counts for more than one who is everywhere.
    return _any([*(label(f"name:{name}") for name in set(question.names)), any_label("handle", question.handles)])


def _days(periods: Sequence[QuestionPeriod]) -> Query | None:
    spans = [range(period.start // DAY - 1, period.end // DAY + 2) for period in periods]
    return any_label("day", {day for span in spans for day in span}) if 0 < sum(map(len, spans)) <= _MOST_DAYS else None


def _between(field: str, start: int | None, end: int | None) -> Query:
    return Query.range_query(schema(), field, FieldType.Integer, start, end, include_upper=end is None)


def _conversation_limits(filters: Filters) -> list[tuple[Occur, Query]]:
    limits = []
    if filters.conversations is not None:
        limits.append((Occur.Must, any_label("conversation", filters.conversations)))
    if filters.excluded_conversations:
        limits.append((Occur.MustNot, any_label("conversation", filters.excluded_conversations)))
    return limits


def _limits(filters: Filters) -> list[tuple[Occur, Query]]:
    needed = [
        any_label(kind, values)
        for kind, values in (("role", filters.roles), ("kind", filters.kinds))
        if values is not None
    ]
    if filters.handles is not None:
        needed.append(_any([any_label("handle", filters.handles), any_label("role", ["user"] * filters.owner)]))
    if filters.messages is not None:
        needed.append(Query.term_set_query(schema(), "message", list(filters.messages)))
    if filters.since or filters.before:
        needed.append(_between("time", *time_limits(filters)))
    return [*_conversation_limits(filters), *((Occur.Must, Query.const_score_query(query, 0)) for query in needed)]
