"""Opening any ref: it belongs to the archive, the vault, the hand-offs or the queue."""

from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

from quoth.chats.reading import ConversationReader
from quoth.chats.sessions import Sessions
from quoth.core.errors import NotFound, QuothError
from quoth.core.names import is_ref
from quoth.core.records import Reading
from quoth.store.scope import SpaceScope

if TYPE_CHECKING:
    from quoth.derived.review import Review
    from quoth.notes.graph import Graph
    from quoth.notes.vault import Vault


class Topics(Protocol):
    @property
    def sessions(self) -> Sessions: ...
    def vault(self, space: str) -> "Vault": ...
    def graph(self, space: str) -> "Graph": ...
    def review(self, space: str) -> "Review": ...


def open_ref(
    topics: Topics, scope: SpaceScope, ref: str, around: int | None, after: str | None, limit: int | None
) -> Reading:
    """A name that is no ref means a conversation if there is one, else a note."""
    try:
        return ConversationReader(scope.store, topics.sessions, scope.space_id).read(ref, around, after, limit)
    except NotFound:
        with suppress(NotFound):
            return _outside_the_archive(topics, scope, ref)
        raise


def _outside_the_archive(topics: Topics, scope: SpaceScope, ref: str) -> Reading:
    if is_ref(ref, "f"):
        from quoth.derived.profile import Handoffs

        return Reading(title="Hand-off", messages=(), handoff=Handoffs(scope, "reader").get(ref))
    if is_ref(ref, "r"):
        return Reading(title="Proposal", messages=(), proposal=topics.review(scope.space).get(ref))
    note, successors = topics.vault(scope.space).read(ref), None
    with suppress(QuothError):  # The note can be read even where the graph cannot be had.
        successors = topics.graph(scope.space).explain(note.path, limit=1).nodes[0].superseded_by
    return Reading(title=note.title, messages=(), note=note, superseded_by=successors or ())
