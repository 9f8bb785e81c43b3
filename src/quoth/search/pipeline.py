"""The steps of one search: read the question, find candidates, rank them and select the hits."""

from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from quoth.core.hits import NOTHING, Filters, Hit, Hits
from quoth.core.times import to_micros
from quoth.search.arrays import Bools
from quoth.search.candidates import candidates, nearest_texts
from quoth.search.listings import newest_of, sessions_of
from quoth.search.passage_selection import PassageSelector
from quoth.search.question import Question, read_question
from quoth.search.ranking.eligibility import eligible, eligible_passages, misses_period, missing_words
from quoth.search.ranking.evidence import QueryEvidence
from quoth.search.ranking.model import rank
from quoth.search.ranking.passage_model import PassageEvidence, rank_passages
from quoth.search.relevance import UNRELATED, merged, support
from quoth.search.selection import HitSelector, RowHits
from quoth.search.words.forms import texts_holding
from quoth.search.words.view import WordView
from quoth.store import Store

if TYPE_CHECKING:
    from quoth.search.vectors.index import VectorScan


_NO_PHRASE = "No message holds that exact phrase. Try it without the quotes."
_ONLY_PERIOD = "Nothing matches those words. These are the sessions of that period."
_PERIOD_FIRST = "Nothing in that period matches those words. Its sessions come first, then matches from other times."
_OTHER_TIMES = "Nothing that was said in that period matches. These hits are from other times."
_MISSING = "No message holds {}, so these hits may be beside the point."
_NO_ANSWER = "Nothing seems to answer this. These hits are only the nearest."
_EMPTY_PERIOD = "Nothing was said in that period."
_MOST_NAMED = 5
_MOST_UNRELATED = 3


class SearchPipeline:
    """One search of one space. `scan` compares a text with its vectors, or gives None if there are none."""

    def __init__(
        self, store: Store, space_id: int, view: WordView, filters: Filters, scan: "Callable[[str], VectorScan | None]"
    ) -> None:
        self._store = store
        self._space_id = space_id
        self._view = view.showing(store.kinds)
        self._filters = filters
        self._scan = scan

    def question(self, text: str, now: datetime, asker: Collection[int] | None = None) -> Question:
        holding = partial(texts_holding, self._store, self._space_id, self._view)
        return read_question(text, now, self._view, self._store.people.names(self._space_id), holding, asker)

    def evidence(self, question: Question, limit: int) -> QueryEvidence | None:
        """Find the candidates and compute their first signals. None if there are no candidates."""
        view, scan = self._view, self._scan(question.text_to_embed)
        topic = [clause for clause in question.clauses if clause.is_topic]
        # Only meaning could match these, and the vector of nonsense is close to that of any other nonsense.
        unseen = [] if any(clause.frequency for clause in topic) else [clause.word for clause in topic]
        if scan and not scan.knows(unseen, question.language):
            scan = None
        nearest = nearest_texts(view, scan) if scan and not view.is_small else []
        table = candidates(view, question, self._filters, nearest, limit)
        return (
            QueryEvidence(table, question, view.messages, scan.similarity(table) if scan else None)
            if table.size
            else None
        )

    def hits(self, question: Question, limit: int, explain: bool) -> Hits:
        """Rank messages by the topic, or list them if the question has only filters or a period."""
        if self._filters.messages is not None and not question.text.strip():
            listed = newest_of(self._store, self._space_id, self._view, self._filters, limit)
            return listed or Hits(notices=[NOTHING])
        if question.has_topic and (ranked := self._ranked(question, limit, explain)):
            return ranked
        if question.phrases:
            return Hits(notices=[_NO_PHRASE])
        if not question.periods or (question.has_topic and not question.is_sentence):
            return Hits(notices=[NOTHING])
        listing = sessions_of(self._store, self._space_id, self._view, question, self._filters, limit)
        if question.has_topic:
            listing.notices.insert(0, _ONLY_PERIOD if listing else NOTHING)
            return listing
        if listing:
            return listing
        # Someone who was silent then may have told of it a little later.
        later = self._ranked(question, limit, explain) if question.names else Hits()
        later.notices, later.sessions = [_EMPTY_PERIOD], []
        return later

    def _ranked(self, question: Question, limit: int, explain: bool) -> Hits:
        evidence = self.evidence(question, limit)
        if evidence is None:
            return Hits()
        rows, passing = eligible(evidence), evidence.table.passing(self._filters)
        # One more tells whether the limit cuts the list.
        chats, chat_support = self._from_chats(evidence, rows & passing & ~evidence.table.is_work, limit + 1, explain)
        work, work_support = self._from_work(evidence, rows, passing, limit + 1, explain)
        if not (hits := Hits(merged(evidence, chats, work)[:limit])):
            return hits
        hits.has_more = len(chats) + len(work) > limit
        if misses_period(evidence) and (combined := self._period_first(question, hits, limit)):
            return combined
        if _is_off_period(evidence, rows & passing, hits):
            hits.notices.append(_OTHER_TIMES)
            hits.from_other_times = list(hits)
        if missing := ", ".join(f'"{word}"' for word in missing_words(evidence)[:_MOST_NAMED]):
            hits.notices.append(_MISSING.format(missing))
        # Questions about chats are looser: they paraphrase more, and often need several messages.
        elif work_support < 1 and chat_support < UNRELATED:
            hits.notices.append(_NO_ANSWER)
        return hits

    def _from_chats(self, evidence: QueryEvidence, allowed: Bools, limit: int, explain: bool) -> tuple[RowHits, float]:
        """The hits, and their support."""
        if not allowed.any():
            return {}, 0
        selector = HitSelector(self._store, self._space_id, evidence, allowed, rank(evidence, allowed, limit))
        return selector.hits(limit, explain), support(evidence, evidence.window[allowed], self._view.messages)

    def _from_work(
        self, evidence: QueryEvidence, rows: Bools, passing: Bools, limit: int, explain: bool
    ) -> tuple[RowHits, float]:
        """The hits, and their support."""
        if not (passing & evidence.table.is_work).any():
            return {}, 0
        passages = PassageEvidence(evidence)
        if not (allowed := eligible_passages(passages, rows) & passing[passages.table.row]).any():
            return {}, 0
        if (supported := support(evidence, passages.window[allowed], self._view.messages)) < UNRELATED:
            limit = min(limit, _MOST_UNRELATED)
        selector = PassageSelector(self._store, self._space_id, passages, passing)
        return selector.hits(rank_passages(passages, allowed, limit), limit, explain), supported

    def _period_first(self, question: Question, hits: Hits, limit: int) -> Hits:
        """The period's sessions, with a third of the places left for the hits from other times."""
        room = limit - min(len(hits), limit // 3)
        listing = sessions_of(self._store, self._space_id, self._view, question, self._filters, room)
        if not listing:
            return listing
        listed = {hit.ref: replace(hit, score=hits[0].score) for hit in listing}
        others = [hit for hit in hits if hit.ref not in listed]
        both = Hits([*listed.values(), *others][:limit], [_PERIOD_FIRST], listing.sessions)
        both.has_more_sessions = listing.has_more_sessions
        both.has_more = hits.has_more or listing.has_more or len(listed) + len(others) > limit
        # The date alone can make a hit of a message.
        both.from_other_times = [hit for hit in others if not _is_within(hit, question)]
        return both


def _is_off_period(evidence: QueryEvidence, allowed: Bools, hits: Hits) -> bool:
    """Whether the question names a period, and neither a hit nor a match past the limit is from it."""
    question = evidence.question
    if not question.periods or (allowed & (evidence.signals["date: inside"] > 0)).any():
        return False
    return any(hit.time for hit in hits) and not any(_is_within(hit, question) for hit in hits)


def _is_within(hit: Hit, question: Question) -> bool:
    return hit.time is not None and any(each.start <= to_micros(hit.time) < each.end for each in question.periods)
