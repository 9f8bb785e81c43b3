"""Search. The address holds the query and the filters."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Any

from starlette.responses import Response

from quoth.chats.catalog import ASSISTANT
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


@dataclass
class Results:
    """What the page lists. The hits are grouped by conversation."""

    notes: Sequence[NoteHit] = ()
    sessions: Sequence[Session] = ()
    groups: Sequence[Sequence[Hit]] = ()
    notices: list[str] = field(default_factory=list)
    has_more: bool = False


def search(visit: Visit) -> Response:
    query, filters = visit.query.get("q", ""), PageFilters(visit, _FILTERS)
    limit = min(whole_number(visit, "limit", _STEP), _MOST)
    sort: Sort = next((each for each in SORTS if each == visit.query.get("sort")), "relevance")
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
        more=limit + _STEP if limit < _MOST else None,
        choices={"role": ROLES, "kind": KINDS, "label": LABELS},
        prose=prose(visit),
        address=partial(match_address, visit),
    )


def _found(visit: Visit, query: str, given: dict[str, Any], limit: int, sort: Sort) -> Results | None:
    """Search. With filters and no words, list the matching sessions. One more is asked for, to know of more."""
    if given.get("author") == ASSISTANT:
        given |= {"author": None, "role": "assistant"}
    if not query.strip() and "label" not in given:
        return _sessions(visit, given, limit, sort) if given else None
    hits = visit.memory.search(query, space=visit.space, limit=limit + 1, **given)
    notices = [each for each in hits.notices if each != NOTHING and RAISE_LIMIT not in each]
    has_more = hits.has_more_sessions or len(hits.sessions) > limit
    if hits.sessions:  # The other hits only open these.
        hits[:] = hits.from_other_times
    has_more = has_more or len(hits) > limit
    del hits[limit:]
    hits.sort_by(sort)
    sessions = hits.sessions[:limit][:: -1 if sort == "oldest" else 1]
    return Results(hits.notes, sessions, _grouped(hits, hits.is_by_time), notices, has_more)


def _sessions(visit: Visit, given: dict[str, Any], limit: int, sort: Sort) -> Results:
    if given.keys() & {"role", "kind"}:
        return Results(notices=["Type some words to search for among these messages."])
    found = visit.memory.sessions.list(given.pop("conversation", None), space=visit.space, limit=limit, **given)
    return Results(sessions=found[:: -1 if sort == "oldest" else 1], has_more=found.has_more)


def _grouped(hits: Sequence[Hit], is_by_time: bool) -> list[list[Hit]]:
    """A conversation stands where its best hit does. In order of time, only neighbours are joined."""
    if not is_by_time:
        order = {ref: at for at, ref in enumerate(dict.fromkeys(hit.conversation_ref for hit in hits))}
        hits = sorted(hits, key=lambda hit: order[hit.conversation_ref])
    return [list(group) for _, group in groupby(hits, lambda hit: hit.conversation_ref)]


ROUTES = [get("/search", search)]
