"""Answers that are listed and not ranked: the messages that a filter names, and the sessions of a period."""

from itertools import islice

import numpy as np

from quoth.core.hits import Filters, Hit, Hits
from quoth.search.arrays import Ints
from quoth.search.candidate_table import CandidateTable
from quoth.search.candidates import blocks_of_period
from quoth.search.highlights import first_passage
from quoth.search.question import Question, QuestionPeriod
from quoth.search.ranking.evidence import by_named_authors
from quoth.search.words.packed_blocks import NO_TIME
from quoth.search.words.view import WordView
from quoth.store import Store

RAISE_LIMIT = "Raise the limit to see more."
_BATCH = 200
BLOCKS_AT_ONCE = 400
# A message with this many topic words says what a session is about as well as a longer one.
_ENOUGH_WORDS = 6


def newest_of(store: Store, space_id: int, view: WordView, filters: Filters, limit: int) -> Hits:
    """Those of `filters.messages` that pass the other filters too, the newest first."""
    placed = store.feed.newest_first(space_id, filters.messages or ())
    hits = Hits()
    for start in range(0, len(placed), _BATCH):
        batch = dict(placed[start : start + _BATCH])
        table = view.table(set(batch.values()))
        passing = set(table["id"][table.passing(filters)].tolist())
        loaded = store.messages.load_fields(space_id, passing & batch.keys())
        for fields in (loaded[id] for id in batch if id in loaded):
            if len(hits) == limit:
                hits.notices.append(f"Showing the latest {limit}. {RAISE_LIMIT}")
                hits.has_more = True
                return hits
            hits.append(Hit(**fields, score=0.0, passage=first_passage(fields["text"])))
    return hits


def sessions_of(store: Store, space_id: int, view: WordView, question: Question, filters: Filters, limit: int) -> Hits:
    """Each session's manifest, the latest first, and as hits the messages that open them."""
    meant = [period for period in question.periods if period.meant]
    # A date without a year is its latest occurrence that has any messages.
    for periods in [meant, *([period] for period in question.periods if not period.meant)]:
        finder = _SessionFinder(view, question, filters, periods)
        table = finder.table(limit)
        if sessions := finder.rows_by_session(table):
            return _listing(store, space_id, table, sessions, limit)
    return Hits()


class _SessionFinder:
    """Finds the messages of some periods that pass the filters, by the people that the question names."""

    def __init__(self, view: WordView, question: Question, filters: Filters, periods: list[QuestionPeriod]) -> None:
        self._view = view
        self._question = question
        self._filters = filters
        self._periods = periods

    def table(self, limit: int) -> CandidateTable:
        """Enough blocks to list the latest sessions, and to tell whether there are more."""
        view, periods = self._view, self._periods
        if view.is_small:
            return view.whole_table
        whole = QuestionPeriod(min(period.start for period in periods), max(period.end for period in periods), True)
        blocks, ends = blocks_of_period(view, whole, self._filters)
        if len(blocks) <= BLOCKS_AT_ONCE:
            return view.table(blocks)
        kept: set[int] = set()
        last_times: dict[int, int] = {}
        for start in range(0, len(blocks), BLOCKS_AT_ONCE):
            if sum(time > ends[start] for time in last_times.values()) > limit:
                break
            table = view.table(blocks[start : start + BLOCKS_AT_ONCE])
            for id, rows in islice(self.rows_by_session(table).items(), limit + 1):
                last = rows[table["time"][rows].argmax()]
                last_times[id] = max(table["time"][last], last_times.get(id, NO_TIME))
                kept.update(table["block"][[*rows[: limit + 1], last]].tolist())
        return view.table(kept)

    def rows_by_session(self, table: CandidateTable) -> dict[int, Ints]:
        """The latest session first, and in each the messages that say most of what it is about."""
        inside = np.any([table.written_between(period.start, period.end) for period in self._periods], axis=0)
        inside &= table.passing(self._filters) & (self._filters.kinds is not None or ~table.is_tool)
        if self._question.names and inside.any():
            inside &= by_named_authors(table, self._question)
        if not (rows := np.flatnonzero(inside)).size:
            return {}
        slight = table["topic_words"][rows] < _ENOUGH_WORDS
        keys = (rows, slight, table.is_role("assistant")[rows], table.is_kind("system")[rows], table["session"][rows])
        rows = rows[np.lexsort(keys)]
        ids, starts = np.unique(table["session"][rows], return_index=True)
        sessions = zip(ids.tolist(), np.split(rows, starts[1:]), strict=True)
        return dict(sorted(sessions, key=lambda each: table["time"][each[1]].max(), reverse=True))


def _listing(store: Store, space_id: int, table: CandidateTable, sessions: dict[int, Ints], limit: int) -> Hits:
    shown = list(sessions)[:limit]
    # One message of each session, then a second of each, and so on.
    turns = sorted(
        (turn, order, row) for order, id in enumerate(shown) for turn, row in enumerate(sessions[id][:limit])
    )
    ids = [int(table["id"][row]) for _, _, row in turns[:limit]]
    loaded = store.messages.load_fields(space_id, ids)
    hits = [Hit(**loaded[id], score=0.0, passage=first_passage(loaded[id]["text"])) for id in ids if id in loaded]
    manifests = (store.sessions.manifest(space_id, id, store.sessions.topic(id)) for id in shown)
    more = [f"Showing the latest {limit} sessions of that period. {RAISE_LIMIT}"]
    listing = Hits(hits, more if len(sessions) > limit else [], filter(None, manifests))
    listing.has_more_sessions = len(sessions) > limit
    listing.has_more = sum(map(len, sessions.values())) > limit
    return listing
