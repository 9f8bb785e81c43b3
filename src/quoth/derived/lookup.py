"""`read`: opens any ref, be it of a conversation, of a kind of derived data or of a note, and shows what it opened."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

from quoth.chats.latest import resolve_last
from quoth.chats.reading import ConversationReader, ReadRequest
from quoth.chats.sessions import Sessions
from quoth.core.errors import NotFound, QuothError
from quoth.core.names import is_ref
from quoth.core.records import Reading
from quoth.derived import kinds
from quoth.derived.declaration import RefReader
from quoth.render import results, views
from quoth.store.scope import SpaceScope

if TYPE_CHECKING:
    from quoth.search import SearchEngine


def open_ref(scope: SpaceScope, engine: Callable[[], "SearchEngine"], ref: str, request: ReadRequest) -> Reading:
    """A name that is no ref means a conversation if there is one, else a note."""
    conversations = ConversationReader(scope.store, Sessions(scope.store, scope.settings), scope.space_id)
    try:
        meant, notice = resolve_last(scope, ref, request.project)
        return replace(conversations.read(meant, request), notice=notice)
    except NotFound:
        with suppress(NotFound):
            return _open_derived(scope, ref) or _open_note(scope, engine, ref)
        raise


def show(reading: Reading, zone: tzinfo) -> str:
    """A reading as text for a terminal."""
    for reader, item in _derived_in(reading):
        return reader.show(item, zone)
    if reading.view == "outline":
        return views.outline_text(reading, zone)
    return results.reading_text(reading, zone)


def show_to_model(reading: Reading, zone: tzinfo, budget: int, start: int) -> str:
    """A reading for a model, in at most `budget` tokens. `start` is where a long text was cut the last time."""
    for reader, item in _derived_in(reading):
        return reader.show_to_model(item, zone, budget)
    if (reading.view or reading.session) and reading.messages and not start:
        return views.view_for_model(reading, zone, budget)
    return results.opened_for_model(reading, zone, budget, start)


def _open_derived(scope: SpaceScope, ref: str) -> Reading | None:
    for kind in kinds.KINDS:
        if kind.reader and kind.table.letter and is_ref(ref, kind.table.letter):
            return kind.reader.load(scope, ref)
    return None


def _open_note(scope: SpaceScope, engine: Callable[[], "SearchEngine"], name: str) -> Reading:
    from quoth.notes.graph import Graph
    from quoth.notes.vault import Vault

    vault = Vault(scope)
    note, successors = vault.read(name), None
    with suppress(QuothError):  # The note can be read even where the graph cannot be had.
        successors = Graph(scope, vault, engine).explain(note.path, limit=1).nodes[0].superseded_by
    return Reading(title=note.title, messages=(), note=note, superseded_by=successors or ())


def _derived_in(reading: Reading) -> Iterator[tuple[RefReader, Any]]:
    for kind in kinds.KINDS:
        if kind.reader and (item := getattr(reading, kind.reader.field, None)) is not None:
            yield kind.reader, item
