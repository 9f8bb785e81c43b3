"""Projects: their list, and each with its latest sessions and the briefing that an agent gets in it."""

from starlette.responses import Response

from quoth.core.errors import NotFound
from quoth.core.names import folded
from quoth.hooks.injection import briefing_in
from quoth.render.plain import tokens
from quoth.web.pages.texts import part
from quoth.web.visit import Visit, get

_SESSIONS = 8


def projects(visit: Visit) -> Response:
    """With `name`, that project. A name can hold slashes and dots, so it is not part of the path."""
    listed = visit.memory.conversations.projects(space=visit.space)
    if not (name := visit.query.get("name")):
        return visit.render("projects/list.html", part=part(visit, listed))
    found = next((each for each in listed if folded(each.name) == folded(name)), None)
    if found is None:
        raise NotFound("No conversation in this space belongs to that project.")
    asked = visit.query.get("folder")
    folder = asked if asked in found.folders else next(iter(found.folders), None)
    briefing = briefing_in(visit.memory, visit.space, folder or found.name)
    return visit.render(
        "projects/project.html",
        project=found,
        folder=folder,
        briefing=briefing,
        tokens=tokens(briefing),
        sessions=visit.memory.sessions.list(space=visit.space, project=found.name, limit=_SESSIONS),
    )


ROUTES = [get("/projects", projects)]
