"""Answers that are listed and not ranked: the messages that a filter names, and the sessions of a period."""

import numpy as np

from quoth.core.hits import Filters, Hit, Hits
from quoth.search.arrays import Ints
from quoth.search.candidates import blocks_of_period
from quoth.search.highlights import first_passage
from quoth.search.question import Question, QuestionPeriod
from quoth.search.ranking.evidence import QueryEvidence
from quoth.search.words.view import WordView
from quoth.store import Store

RAISE_LIMIT = "Raise the limit to see more."
_BATCH = 200
_MOST_BLOCKS = 400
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
        whole = QuestionPeriod(min(period.start for period in periods), max(period.end for period in periods), True)
        table = blocks_of_period(view, whole, filters, _MOST_BLOCKS)
        if not table.size:
            continue
        inside = np.any([table.written_between(period.start, period.end) for period in periods], axis=0)
        inside &= table.passing(filters) & (filters.kinds is not None or ~table.is_tool)
        evidence = QueryEvidence(table, question, view.messages, None)
        if question.names:
            inside &= evidence.signals["author: named"]
        if inside.any():
            return _listing(store, space_id, evidence, np.flatnonzero(inside), limit)
    return Hits()


def _listing(store: Store, space_id: int, evidence: QueryEvidence, rows: Ints, limit: int) -> Hits:
    table = evidence.table
    slight = table["topic_words"][rows] < _ENOUGH_WORDS
    rows = rows[np.lexsort((rows, slight, table.is_role("assistant")[rows], table.is_kind("system")[rows]))]
    by_session: dict[int, list[int]] = {}
    for session_id, row in zip(table["session"][rows].tolist(), rows.tolist(), strict=True):
        by_session.setdefault(session_id, []).append(row)
    latest_first = sorted(by_session, key=lambda id: table["time"][by_session[id]].max(), reverse=True)
    shown = latest_first[:limit]
    # One message of each session, then a second of each, and so on.
    turns = sorted(
        (turn, order, row) for order, id in enumerate(shown) for turn, row in enumerate(by_session[id][:limit])
    )
    ids = [int(table["id"][row]) for _, _, row in turns[:limit]]
    loaded = store.messages.load_fields(space_id, ids)
    hits = [Hit(**loaded[id], score=0.0, passage=first_passage(loaded[id]["text"])) for id in ids if id in loaded]
    manifests = (store.sessions.manifest(space_id, id, store.sessions.topic(id)) for id in shown)
    more = [f"Showing the latest {limit} sessions of that period. {RAISE_LIMIT}"]
    listing = Hits(hits, more if len(latest_first) > limit else [], filter(None, manifests))
    listing.has_more_sessions = len(latest_first) > limit
    listing.has_more = len(rows) > limit
    return listing
