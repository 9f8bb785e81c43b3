"""What a space holds, and the switch between spaces."""

from collections import Counter
from collections.abc import Iterable

from starlette.responses import Response

from quoth.hooks.launcher import start_embedding
from quoth.web.failures import HttpFailure
from quoth.web.pages.texts import part
from quoth.web.pictures import bars
from quoth.web.visit import Visit, get, post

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


def catch_up(visit: Visit) -> Response:
    indexes = visit.memory.indexes
    indexes.update(space=visit.space, embed=False)
    failure = None
    # The first step that is no notice comes once the model runs. Without one, the last notice says why.
    for step in indexes.embed([visit.space]):
        if not (failure := step.notice):
            start_embedding(visit.memory.home, [visit.space])
            return visit.redirect("/", "Search by words is up to date. Search by meaning follows in the background.")
    if failure:
        raise HttpFailure(503, failure)
    return visit.redirect("/", "The indexes are up to date.")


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


ROUTES = [get("/", overview), post("/index", catch_up), get("/spaces", spaces)]
