"""One search, from the question to its hits."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from quoth.core.hits import NOTHING, Filters, Hit, Hits
from quoth.search.candidates import blocks_of_period, candidates, nearest_texts
from quoth.search.highlights import first_passage
from quoth.search.question import Question, QuestionPeriod, read_question
from quoth.search.ranking.model import eligible, misses_period, missing_words, rank
from quoth.search.ranking.signals import QueryEvidence
from quoth.search.selection import HitSelector
from quoth.search.table import Ints
from quoth.search.words.forms import texts_holding
from quoth.search.words.view import WordView
from quoth.store import Store

if TYPE_CHECKING:
    from quoth.search.vectors.index import Scan


# Answer an empty question with the messages that the filters name.

_BATCH = 200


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
                hits.notices.append(f"Showing the latest {limit}. Raise the limit to see more.")
                return hits
            hits.append(Hit(**fields, score=0.0, passage=first_passage(fields["text"])))
    return hits


# Answer a question that names a period and no topic with that period's sessions.

MOST_BLOCKS = 400
# A message with this many topic words says what a session is about as well as a longer one.
_ENOUGH_WORDS = 6


def sessions_of(store: Store, space_id: int, view: WordView, question: Question, filters: Filters, limit: int) -> Hits:
    """Each session's manifest, the latest first, and as hits the messages that open them."""
    meant = [period for period in question.periods if period.meant]
    # A date without a year is its latest occurrence that has any messages.
    for periods in [meant, *([period] for period in question.periods if not period.meant)]:
        whole = QuestionPeriod(min(period.start for period in periods), max(period.end for period in periods), True)
        table = blocks_of_period(view, whole, filters, MOST_BLOCKS)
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
    more = [f"Showing the latest {limit} sessions of that period. Raise the limit to see more."]
    return Hits(hits, more if len(latest_first) > limit else [], filter(None, manifests))


# One search, from the question to its hits.

NO_PHRASE = "No message holds that exact phrase. Try it without the quotes."
ONLY_PERIOD = "Nothing matches those words. These are the sessions of that period."
PERIOD_FIRST = "Nothing in that period matches those words. Its sessions come first, then matches from other times."
MISSING = "No message holds {}, so these hits may be beside the point."
EMPTY_PERIOD = "Nothing was said in that period."
_MOST_NAMED = 5


class SearchPipeline:
    def __init__(
        self, store: Store, space_id: int, view: WordView, filters: Filters, scan: "Callable[[str], Scan | None]"
    ) -> None:
        self._store = store
        self._space_id = space_id
        self._view = view.showing(store.kinds)
        self._filters = filters
        self._scan = scan

    def question(self, text: str, now: datetime) -> Question:
        holding = partial(texts_holding, self._store, self._space_id, self._view)
        return read_question(text, now, self._view, self._store.people.names(self._space_id), holding)

    def evidence(self, question: Question, limit: int) -> QueryEvidence | None:
        view, scan = self._view, self._scan(question.gist)
        topic = [clue for clue in question.clues if clue.telling]
        # Only meaning could match these, and the vector of nonsense is close to that of any other nonsense.
        unseen = [] if any(clue.frequency for clue in topic) else [clue.word for clue in topic]
        if scan and not scan.knows(unseen, question.language):
            scan = None
        nearest = nearest_texts(view, scan) if scan and not view.is_small else []
        table = candidates(view, question, self._filters, nearest, limit)
        return (
            QueryEvidence(table, question, view.messages, scan.closeness(table) if scan else None)
            if table.size
            else None
        )

    def hits(self, question: Question, limit: int, explain: bool) -> Hits:
        if self._filters.messages is not None and not question.text.strip():
            listed = newest_of(self._store, self._space_id, self._view, self._filters, limit)
            return listed or Hits(notices=[NOTHING])
        if question.has_topic and (ranked := self._ranked(question, limit, explain)):
            return ranked
        if question.phrases:
            return Hits(notices=[NO_PHRASE])
        if not question.periods or (question.has_topic and not question.is_worded):
            return Hits(notices=[NOTHING])
        listing = sessions_of(self._store, self._space_id, self._view, question, self._filters, limit)
        if question.has_topic:
            return Hits(listing, [ONLY_PERIOD if listing else NOTHING, *listing.notices], listing.sessions)
        if listing:
            return listing
        # Someone who was silent then may have told of it a little later.
        return Hits(self._ranked(question, limit, explain) if question.names else [], [EMPTY_PERIOD])

    def _ranked(self, question: Question, limit: int, explain: bool) -> Hits:
        evidence = self.evidence(question, limit)
        if evidence is None or not (allowed := eligible(evidence) & evidence.table.passing(self._filters)).any():
            return Hits()
        selection = HitSelector(self._store, self._space_id, evidence, allowed, rank(evidence, allowed, limit))
        hits = selection.hits(limit, explain)
        if hits and misses_period(evidence) and (led := self._after_period(question, hits, limit)):
            return led
        missing = ", ".join(f'"{word}"' for word in missing_words(evidence)[:_MOST_NAMED])
        return Hits(hits, [MISSING.format(missing)] if hits and missing else [])

    def _after_period(self, question: Question, hits: list[Hit], limit: int) -> Hits:
        """The period's sessions, with a third of the places left for the hits from other times."""
        room = limit - min(len(hits), limit // 3)
        listing = sessions_of(self._store, self._space_id, self._view, question, self._filters, room)
        if not listing:
            return listing
        listed = {hit.ref: replace(hit, score=hits[0].score) for hit in listing}
        both = [*listed.values(), *(hit for hit in hits if hit.ref not in listed)]
        return Hits(both[:limit], [PERIOD_FIRST], listing.sessions)
