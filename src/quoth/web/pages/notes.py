"""Notes: their list, and one note with its backlinks and the graph around it."""

import sys
from functools import partial
from itertools import islice

from starlette.responses import Response

from quoth.core.errors import NotFound
from quoth.core.graph import Node
from quoth.core.names import folded
from quoth.notes.vault.links import Resolver
from quoth.notes.vault.parser import texts
from quoth.web.pages.texts import CHARACTERS, part, prose
from quoth.web.pictures import around, neighbours
from quoth.web.templating import note_page
from quoth.web.visit import Visit, get

_MOST_NEIGHBOURS = 500
_MOST_VALUES = 50
# The page shows these in places of their own.
_SHOWN_ELSEWHERE = ("summary", "tags", "type", "ref")


def notes(visit: Visit) -> Response:
    graph, tag, title = (
        visit.memory.graph(visit.space),
        visit.query.get("tag", "").strip(),
        visit.query.get("title", ""),
    )
    answer = graph.tagged(tag, limit=sys.maxsize) if tag else graph.hubs(sys.maxsize)
    wanted = folded(title)
    listed = [node for node in answer.nodes if node.path and wanted in folded(node.name)]
    listed.sort(key=lambda node: folded(node.name))
    return visit.render(
        "notes.html",
        part=part(visit, listed),
        total=len(listed),
        tag=tag,
        title=title,
        notices=answer.notices,
    )


def named(visit: Visit) -> Response:
    """Where a wikilink in a message leads."""
    name = visit.query.get("name", "")
    try:
        found = visit.memory.vault(visit.space).read(name)
    except NotFound:
        raise NotFound(f"This link names the note “{name[:300]}”, which nobody has written in this space.") from None
    return visit.redirect(note_page(found.path))


def note(visit: Visit) -> Response:
    vault = visit.memory.vault(visit.space)
    found, resolver = vault.read(visit.path["ref"]), Resolver(vault.listing().notes)
    answer = visit.memory.graph(visit.space).explain(found.path, limit=_MOST_NEIGHBOURS + 1)
    incoming, outgoing = neighbours(answer)
    properties = islice((each for each in found.properties.items() if each[0] not in _SHOWN_ELSEWHERE), _MOST_VALUES)
    return visit.render(
        "note.html",
        note=found,
        part=part(visit, found.body, CHARACTERS),
        properties={key: values for key, value in properties if (values := list(islice(texts(value), _MOST_VALUES)))},
        answer=answer,
        incoming=incoming,
        outgoing=outgoing,
        picture=around(answer.nodes[0], incoming, outgoing),
        address=partial(_address, visit),
        prose=prose(visit, lambda name: (path := resolver.resolve(name, found.path)) and visit.url(note_page(path))),
    )


def _address(visit: Visit, node: Node) -> str:
    """Beside notes, the graph has the people and conversations that confirmed links join."""
    if node.path:
        return visit.url(note_page(node.path))
    return visit.url(f"/conversations/{node.ref}" if node.type == "conversation" else f"/people/{node.ref}")


ROUTES = [get("/notes", notes), get("/notes/named", named), get("/notes/{ref}", note)]
