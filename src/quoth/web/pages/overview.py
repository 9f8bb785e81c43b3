"""What a space holds, and the switch between spaces."""

from collections import Counter
from collections.abc import Iterable

from starlette.responses import Response

from quoth.web.pages.texts import part
from quoth.web.pictures import bars
from quoth.web.visit import Visit, get

_MOST_RECENT = 5
_MOST_LABELS = 8
_SPACES_A_PAGE = 30


def overview(visit: Visit) -> Response:
    memory, space = visit.memory, visit.space
    conversations = memory.conversations.list(space=space)
    activity = memory.browser(space).activity()
    return visit.render(
        "overview.html",
        held=memory.indexes.status(space=space)[0],
        chart=bars(activity) if activity.periods else None,
        recent=conversations[:_MOST_RECENT],
        sources=_largest((each.source, each.messages) for each in conversations),
        projects=_largest((each.project, each.messages) for each in conversations if each.project),
        waiting=memory.review(space).list(),
    )


def spaces(visit: Visit) -> Response:
    names = part(visit, visit.memory.browser(visit.space).spaces(), _SPACES_A_PAGE)
    held = [visit.memory.indexes.status(space=name)[0] for name in names.items]
    return visit.render("spaces.html", part=names, spaces=held)


def _largest(sizes: Iterable[tuple[str, int]]) -> tuple[list[tuple[str, int]], int]:
    """The labels with the most messages, and how many others there are."""
    totals: Counter[str] = Counter()
    for label, messages in sizes:
        totals[label] += messages
    return totals.most_common(_MOST_LABELS), max(len(totals) - _MOST_LABELS, 0)


ROUTES = [get("/", overview), get("/spaces", spaces)]
