"""A session's outline with what it did, and the history of a file."""

from contextlib import suppress

from starlette.responses import Response

from quoth.core.errors import InvalidInput, NotFound
from quoth.core.names import is_ref
from quoth.render.work import END_STATES
from quoth.web.pages.texts import prose, whole_number
from quoth.web.visit import Visit, get

_OUTLINE_LENGTH = 100
_STEP, _MOST = 20, 200
_WORK_FILTERS = ("file", "commit", "branch")


def session(visit: Visit) -> Response:
    ref, after = visit.path["ref"], visit.query.get("after") or None
    reading = resume = None
    with suppress(NotFound):
        if is_ref(ref, "s"):
            reading = visit.memory.read(ref, space=visit.space, view="outline", after=after, limit=_OUTLINE_LENGTH)
    if reading is None:
        raise NotFound("This link leads to no session of this space. It may be in the trash, or forgotten.")
    with suppress(InvalidInput):  # Only coding agents can reopen a conversation.
        resume = visit.memory.resume_command(ref, space=visit.space)
    return visit.render("session.html", reading=reading, resume=resume, endings=END_STATES, prose=prose(visit))


def files(visit: Visit) -> Response:
    """The sessions that changed a file, made a commit or were on a branch."""
    values = {name: value for name in (*_WORK_FILTERS, "project") if (value := visit.query.get(name, "").strip())}
    limit, found = min(whole_number(visit, "limit", _STEP), _MOST), None
    if values.keys() & _WORK_FILTERS:
        given = values.get
        found = visit.memory.sessions.list(
            space=visit.space,
            file=given("file"),
            commit=given("commit"),
            branch=given("branch"),
            project=given("project"),
            limit=limit,
        )
    return visit.render(
        "files.html",
        values=values,
        sessions=found,
        has_more=found is not None and found.has_more,
        more=limit + _STEP if limit < _MOST else None,
        projects=[each.name for each in visit.memory.conversations.projects(space=visit.space)],
    )


ROUTES = [get("/sessions/{ref}", session), get("/files", files)]
