"""Search. The address holds the query and the filters."""

from datetime import datetime
from typing import Any

from starlette.responses import Response

from quoth.core.errors import Ambiguous, InvalidInput, NotFound
from quoth.core.hits import Hits
from quoth.core.insights import LABELS
from quoth.core.turns import KINDS, ROLES
from quoth.search.dates import parse_bound
from quoth.web.pages.texts import whole_number
from quoth.web.rendering import marked
from quoth.web.visit import Visit, get

_FILTERS = ("author", "conversation", "project", "source", "role", "kind", "label", "since", "before")
_STEP, _MOST = 20, 200


def search(visit: Visit) -> Response:
    query = visit.query.get("q", "")
    filters = {name: value for name in _FILTERS if (value := visit.query.get(name, "").strip())}
    limit = min(whole_number(visit, "limit", _STEP), _MOST)
    hits, problem = None, None
    try:
        hits = _found(visit, query, filters, limit)
    except (InvalidInput, NotFound, Ambiguous) as error:  # A half-typed filter: the form must stay.
        problem = str(error)
    conversations = visit.memory.conversations.list(space=visit.space)
    is_full = hits is not None and max(len(hits), len(hits.sessions)) >= limit
    return visit.render(
        "search.html",
        query=query,
        filters=filters,
        hits=hits,
        problem=problem,
        more=limit + _STEP if is_full and limit < _MOST else None,
        choices={
            "source": sorted({each.source for each in conversations}),
            "project": sorted({each.project for each in conversations if each.project}),
            "role": ROLES,
            "kind": KINDS,
            "label": LABELS,
        },
        marked=marked,
    )


def _found(visit: Visit, query: str, filters: dict[str, str], limit: int) -> Hits | None:
    """Search. With filters and no words, list the matching sessions."""
    now = datetime.now(visit.zone)
    given: dict[str, Any] = {
        name: parse_bound(value, now) if name in ("since", "before") else value for name, value in filters.items()
    }
    if query.strip() or "label" in given:
        return visit.memory.search(query, space=visit.space, limit=limit, **given)
    if not given:
        return None
    if given.keys() & {"role", "kind"}:
        raise InvalidInput("Role and Kind need words to search for. Type some, or set both to Any to list sessions.")
    name = given.pop("conversation", None)
    return Hits(sessions=visit.memory.sessions.list(name, space=visit.space, limit=limit, **given))


ROUTES = [get("/search", search)]
