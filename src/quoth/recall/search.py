"""One search, from the question to its hits."""

from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING

from quoth.model.hits import Filters, Hits
from quoth.recall.candidates import BY_MEANING, candidates
from quoth.recall.listing import newest_of
from quoth.recall.period import sessions_of
from quoth.recall.question import Question, read_question
from quoth.recall.ranking.eligible import eligible
from quoth.recall.ranking.model import rank
from quoth.recall.ranking.signals import Evidence
from quoth.recall.selection import Selection
from quoth.recall.words.view import View
from quoth.store import Store

if TYPE_CHECKING:
    from quoth.recall.vectors.scan import Scan

NOTHING = "Nothing matches."
NO_PHRASE = "No message holds that exact phrase. Try it without the quotes."
ONLY_PERIOD = "Nothing matches those words. These are the sessions of that period."
EMPTY_PERIOD = "Nothing was said in that period."


class Search:
    def __init__(
        self, store: Store, space_id: int, view: View, filters: Filters, scan: "Callable[[str], Scan | None]"
    ) -> None:
        self._store = store
        self._space_id = space_id
        self._view = view
        self._filters = filters
        self._scan = scan

    def question(self, text: str, now: datetime) -> Question:
        return read_question(text, now, self._view, self._store.people.names(self._space_id))

    def evidence(self, question: Question, limit: int) -> Evidence | None:
        view, scan = self._view, self._scan(question.gist)
        nearest = scan.nearest(4 * BY_MEANING) if scan and not view.is_small else []
        table = candidates(view, question, self._filters, nearest, limit)
        return Evidence(table, question, view.messages, scan.closeness(table) if scan else None) if table.size else None

    def hits(self, question: Question, limit: int, explain: bool) -> Hits:
        if self._filters.messages is not None and not question.text.strip():
            listed = newest_of(self._store, self._space_id, self._view, question, self._filters, limit)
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
        selection = Selection(self._store, self._space_id, evidence, allowed, rank(evidence, allowed, limit))
        return Hits(selection.hits(limit, explain))
