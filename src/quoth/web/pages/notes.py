"""Notes: their list, and one note with its backlinks and the graph around it."""

import mimetypes
import sys
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import PurePosixPath
from typing import NamedTuple

from starlette.responses import FileResponse, Response

from quoth.core.errors import NotFound, Unreadable
from quoth.core.graph import Node
from quoth.core.names import folded
from quoth.notes.vault import Vault
from quoth.notes.vault.links import Resolver
from quoth.notes.vault.parser import texts, types_in
from quoth.notes.vault.word_filter import notes_holding
from quoth.web.pages.texts import CHARACTERS, part, prose
from quoth.web.pictures import around, neighbours
from quoth.web.templating import note_page
from quoth.web.visit import Visit, get

_MOST_NEIGHBOURS = 500
_MOST_VALUES = 50
# The page shows these in places of their own.
_SHOWN_ELSEWHERE = ("summary", "tags", "type", "ref")


class NoteNames(NamedTuple):
    types: tuple[str, ...]
    aliases: tuple[str, ...]


def notes(visit: Visit) -> Response:
    values = {name: value for name in ("title", "tag", "type") if (value := visit.query.get(name, "").strip())}
    graph, vault = visit.memory.graph(visit.space), visit.memory.vault(visit.space)
    answer = graph.hubs(sys.maxsize)
    every = sorted((node for node in answer.nodes if node.path), key=lambda node: folded(node.name))
    listed = {node.path: node for node in every}
    if kind := values.get("type"):
        # The graph knows only a note's first type.
        others = {path for path in notes_holding(vault, listed, kind) if kind in _names(vault, path).types}
        listed = {path: node for path, node in listed.items() if kind == node.type or path in others}
    if tag := values.get("tag"):
        tagged = {node.path for node in graph.tagged(tag, limit=sys.maxsize).nodes}
        listed = {path: node for path, node in listed.items() if path in tagged}
    paths = notes_holding(vault, listed, values["title"]) if "title" in values else list(listed)
    page = part(visit, paths)
    return visit.render(
        "notes.html",
        part=page,
        rows=[(listed[path], _names(vault, path)) for path in page.items],
        total=len(paths),
        values=values,
        types=sorted({node.type for node in every if node.type}, key=folded),
        tags=sorted({tag for node in every for tag in node.tags}),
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
    listing = vault.listing()
    try:
        found = vault.read(visit.path["ref"])
    except NotFound:
        raise NotFound("This link leads to no note of this space. It may have been renamed or archived.") from None
    notes, files = Resolver(listing.notes), Resolver(listing.attachments)
    answer = visit.memory.graph(visit.space).explain(found.path, limit=_MOST_NEIGHBOURS + 1)
    incoming, outgoing = neighbours(answer)
    properties = islice((each for each in found.properties.items() if each[0] not in _SHOWN_ELSEWHERE), _MOST_VALUES)
    return visit.render(
        "note.html",
        note=found,
        part=part(visit, found.body, CHARACTERS),
        types=list(islice(texts(found.properties.get("type")), _MOST_VALUES)),
        properties=_shown(dict(properties)),
        answer=answer,
        incoming=incoming,
        outgoing=outgoing,
        picture=around(answer.nodes[0], incoming, outgoing),
        address=partial(_address, visit),
        prose=prose(
            visit,
            lambda name: (path := notes.resolve(name, found.path)) and visit.url(note_page(path)),
            lambda name: name and (path := files.resolve(name, found.path)) and visit.url("/notes/file", path=path),
        ),
    )


def attachment(visit: Visit) -> Response:
    """A file of the vault. It is always a download, so it never runs as a page of this site; a picture still shows."""
    vault, path = visit.memory.vault(visit.space), visit.query.get("path", "")
    if path not in vault.listing().attachments:
        raise NotFound("The vault has no such attachment.")
    kind = mimetypes.guess_type(f"file{PurePosixPath(path).suffix}")[0] or ""
    media_type = kind if kind.startswith("image/") else "application/octet-stream"
    return FileResponse(vault.folder / path, media_type=media_type, filename=path.rpartition("/")[2])


def _names(vault: Vault, path: str) -> NoteNames:
    with suppress(NotFound, Unreadable):
        found = vault.load(path)
        return NoteNames(types_in(found.properties), found.aliases)
    return NoteNames((), ())


def _shown(value: object) -> object:
    """A property as text, in the lists and mappings that it was written in."""
    match value:
        case bool():
            return "Yes" if value else "No"
        case [[str() | int() as name]]:  # What YAML makes of a link without quotes.
            return f"[[{name}]]"
        case list():
            return [_shown(each) for each in value[:_MOST_VALUES]]
        case dict():
            return {key: _shown(each) for key, each in islice(value.items(), _MOST_VALUES)}
    return "" if value is None else str(value)


def _address(visit: Visit, node: Node) -> str:
    """Beside notes, the graph has the people and conversations that confirmed links join."""
    if node.path:
        return visit.url(note_page(node.path))
    return visit.url(f"/conversations/{node.ref}" if node.type == "conversation" else f"/people/{node.ref}")


ROUTES = [get("/notes", notes), get("/notes/named", named), get("/notes/file", attachment), get("/notes/{ref}", note)]
