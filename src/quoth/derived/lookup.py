"""Opening any ref: it belongs to the archive, the vault, the hand-offs or the queue."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from quoth.chats.reading import ConversationReader
from quoth.chats.sessions import Sessions
from quoth.core.errors import NotFound, QuothError
from quoth.core.names import is_ref
from quoth.core.records import Reading
from quoth.store.scope import SpaceScope

if TYPE_CHECKING:
    from quoth.search import SearchEngine


def open_ref(
    scope: SpaceScope,
    engine: "Callable[[], SearchEngine]",
    ref: str,
    around: int | None,
    after: str | None,
    limit: int | None,
) -> Reading:
    """A name that is no ref means a conversation if there is one, else a note."""
    try:
        return ConversationReader(scope.store, Sessions(scope.store, scope.settings), scope.space_id).read(
            ref, around, after, limit
        )
    except NotFound:
        with suppress(NotFound):
            return _outside_the_archive(scope, engine, ref)
        raise


def _outside_the_archive(scope: SpaceScope, engine: "Callable[[], SearchEngine]", ref: str) -> Reading:
    from quoth.derived.profile import Handoffs
    from quoth.derived.review import Review
    from quoth.notes.graph import Graph
    from quoth.notes.vault import Vault

    if is_ref(ref, "f"):
        return Reading(title="Hand-off", messages=(), handoff=Handoffs(scope, "reader").get(ref))
    vault = Vault(scope, None)
    if is_ref(ref, "r"):
        return Reading(title="Proposal", messages=(), proposal=Review(scope, vault).get(ref))
    note, successors = vault.read(ref), None
    with suppress(QuothError):  # The note can be read even where the graph cannot be had.
        successors = Graph(scope, vault, engine).explain(note.path, limit=1).nodes[0].superseded_by
    return Reading(title=note.title, messages=(), note=note, superseded_by=successors or ())
