"""Search. The address holds the query and the filters."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Any

from starlette.responses import Response

from quoth.chats.identities import ASSISTANT
from quoth.core.errors import Ambiguous, InvalidInput, NotFound
from quoth.core.graph import NoteHit
from quoth.core.hits import NOTHING, SORTS, Hit, Sort
from quoth.core.insights import LABELS
from quoth.core.records import Session
from quoth.core.turns import KINDS, ROLES
from quoth.search.listings import RAISE_LIMIT
from quoth.web.pages.filters import PageFilters
from quoth.web.pages.texts import match_address, prose, whole_number
from quoth.web.visit import Visit, get

_FILTERS = ("author", "conversation", "project", "source", "role", "kind", "label")
_STEP, _MOST = 20, 200
# How many of the best matches are put in order of time. It is fixed, so that showing more changes nothing above.
_POOL = 1000
_POOL_CUT = "Only the {:,} best matches are put in order of time. Add words or a period to reach the rest."


@dataclass
class Results:
    """What the page lists. The hits are grouped by conversation."""

    notes: Sequence[NoteHit] = ()
    sessions: Sequence[Session] = ()
    groups: Sequence[Sequence[Hit]] = ()
    notices: list[str] = field(default_factory=list)
    has_more: bool = False
    # Whether the hits are from outside the period that the question names.
    is_off_period: bool = False


def search(visit: Visit) -> Response:
    query, filters = visit.query.get("q", ""), PageFilters(visit, _FILTERS)
    sort: Sort = next((each for each in SORTS if each == visit.query.get("sort")), "relevance")
    most = _MOST if sort == "relevance" else _POOL
    limit = min(whole_number(visit, "limit", _STEP), most)
    results, problem = None, None
    try:
        results = _found(visit, query, dict(filters.given), limit, sort)
    except (InvalidInput, NotFound, Ambiguous) as error:  # The form must stay.
        problem = str(error)
    return visit.render(
        "search.html",
        query=query,
        filters=filters,
        sort=None if sort == "relevance" else sort,
        results=results,
        problem=problem,
        more=limit + _STEP if limit < most else None,
        choices={"role": ROLES, "kind": KINDS, "label": LABELS},
        prose=prose(visit),
        address=partial(match_address, visit),
    )


def _found(visit: Visit, query: str, given: dict[str, Any], limit: int, sort: Sort) -> Results | None:
    """Search. With filters and no words, list the matching sessions."""
    is_assistant, has_words = given.get("author") == ASSISTANT, bool(query.strip())
    if is_assistant and given.pop("role", "assistant") != "assistant":
        raise InvalidInput("The author “Assistant” has no other role. Clear Author or Role.")
    if not has_words and "label" not in given:
        return _sessions(visit, given, limit, sort) if given else None
    if is_assistant:
        given |= {"author": None, "role": "assistant"}
    # One more tells of more. Twice the pool leaves room for loose matches. A label's messages come newest first.
    asked = limit + 1 if sort == "relevance" else 2 * _POOL if has_words or sort == "newest" else sys.maxsize
    hits = visit.memory.search(query, space=visit.space, limit=asked, **given)
    notices = [each for each in hits.notices if each != NOTHING and RAISE_LIMIT not in each]
    is_off_period = bool(hits.sessions or hits.from_other_times)
    if is_off_period:  # The other hits only open the sessions.
        hits[:] = hits.from_other_times
    if sort != "relevance" and has_words:
        # Far down, hits that hold none of the words are noise, which an order of time would bring to the top.
        hits[_STEP:] = [hit for hit in hits[_STEP:] if hit.marks]
        if len(hits) > _POOL or (hits.has_more and not hits.sessions):
            del hits[_POOL:]
            notices.append(_POOL_CUT.format(len(hits)))
    hits.sort_by(sort)
    sessions = hits.sessions[:: -1 if sort == "oldest" else 1]
    has_more = hits.has_more_sessions or max(len(sessions), len(hits)) > limit
    return Results(
        hits.notes, sessions[:limit], _grouped(hits[:limit], hits.is_by_time), notices, has_more, is_off_period
    )


def _sessions(visit: Visit, given: dict[str, Any], limit: int, sort: Sort) -> Results:
    if given.keys() & {"role", "kind"}:
        raise InvalidInput("Type some words to search for among these messages.")
    name = given.pop("conversation", None)
    found = visit.memory.sessions.list(name, space=visit.space, oldest_first=sort == "oldest", limit=limit, **given)
    return Results(sessions=found, has_more=found.has_more)


def _grouped(hits: Sequence[Hit], is_by_time: bool) -> list[list[Hit]]:
    """A conversation stands where its best hit does. In order of time, only neighbours are joined."""
    if not is_by_time:
        order = {ref: at for at, ref in enumerate(dict.fromkeys(hit.conversation_ref for hit in hits))}
        hits = sorted(hits, key=lambda hit: order[hit.conversation_ref])
    return [list(group) for _, group in groupby(hits, lambda hit: hit.conversation_ref)]


ROUTES = [get("/search", search)]
