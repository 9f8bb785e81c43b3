"""The earlier work in one repository."""

from functools import cached_property
from itertools import islice

from quoth.chats.projects import checkout_of, project_of
from quoth.chats.sessions import Sessions
from quoth.core.names import folded
from quoth.core.profile import Handoff
from quoth.core.records import Conversation, Session
from quoth.derived.profile.handoffs import Handoffs
from quoth.store.scope import SpaceScope

# The newest hand-off is nearly always the one, so the others are read only if it is not.
_HANDOFFS_READ = (1, 500)


class Checkout:
    """The sessions and hand-offs of the repository that a folder is in.

    A project's name is only a label, which another repository may have too. What has the name and no folder at all
    counts as this checkout's.
    """

    def __init__(self, scope: SpaceScope, folder: str) -> None:
        self._scope = scope
        self._store = scope.store
        self._project = project_of(folder)
        self._path = checkout_of(folder)

    def sessions(self, limit: int) -> list[Session]:
        space_id, named = self._scope.space_id, self._named
        listed = self._store.sessions.listed(space_id, None, None)
        own = (each.id for each in listed if each.conversation_id in named and self._has(named[each.conversation_id]))
        return Sessions(self._store, self._scope.settings).manifests(space_id, list(islice(own, limit)))

    def handoff(self) -> Handoff | None:
        handoffs = Handoffs(self._scope, "hook")
        limits = _HANDOFFS_READ if self._project else ()
        listed = (each for limit in limits for each in handoffs.list(project=self._project, limit=limit))
        return next(filter(self._left, listed), None)

    @cached_property
    def _named(self) -> dict[int, Conversation]:
        stored, name = self._store.conversations.all(self._scope.space_id), folded(self._project or "")
        return {id: each for id, each in stored.items() if each.project and folded(each.project) == name}

    def _has(self, conversation: Conversation) -> bool:
        noted = self._store.captures.checkout("conversations", self._scope.space_id, conversation.ref)
        return (noted or (conversation.folder and checkout_of(conversation.folder))) in (None, self._path)

    def _left(self, handoff: Handoff) -> bool:
        if noted := self._store.captures.checkout("handoffs", self._scope.space_id, handoff.ref):
            return noted == self._path
        return all(self._has(each) for each in self._named.values() if each.ref == handoff.conversation_ref)
