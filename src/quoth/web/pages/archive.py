"""The archived notes, which can be read and restored."""

from starlette.responses import Response

from quoth.core.errors import QuothError
from quoth.render.plain import label
from quoth.web.failures import HttpFailure
from quoth.web.pages.texts import part, prose
from quoth.web.templating import note_page
from quoth.web.visit import Visit, get, post


def archive(visit: Visit, failure: HttpFailure | None = None) -> Response:
    # Of those with one path the newest comes last, and is the one that is restored.
    newest = {note.path: note for note in visit.memory.vault(visit.space).notes(archived=True)}
    return visit.render("archive.html", failure=failure, part=part(visit, list(newest.values())), prose=prose(visit))


def restore(visit: Visit) -> Response:
    try:
        note = visit.memory.vault(visit.space).restore(visit.field("path"))
    except QuothError as error:
        return archive(visit, HttpFailure.of(error))
    return visit.redirect(note_page(note.path), f"“{label(note.title)}” is back from the archive.")


ROUTES = [get("/archive", archive), post("/archive/restore", restore)]
