"""Read a message among its neighbours, or a session or a conversation by pages."""

from dataclasses import replace
from typing import NamedTuple

from quoth.chats import conversations
from quoth.chats.latest import ProjectName
from quoth.chats.sessions import Sessions
from quoth.chats.views import chosen_ids
from quoth.core.errors import InvalidInput, NotFound
from quoth.core.names import is_ref
from quoth.core.records import VIEWS, Message, Reading, Session, View
from quoth.store import Store
from quoth.store.messages import END, MessagePosition

# A long agentic exchange is shown as its opening turn and this many records on each side of the message.
_EXCHANGE_REACH = 20


class ReadRequest(NamedTuple):
    """The arguments of `Memory.read` beside the ref."""

    around: int | None
    after: str | None
    limit: int | None
    view: View | None
    project: ProjectName | None


class ConversationReader:
    """The part of `Memory.read` that opens messages, sessions and conversations."""

    def __init__(self, store: Store, sessions: Sessions, space_id: int) -> None:
        self._store = store
        self._sessions = sessions
        self._space_id = space_id

    def read(self, ref: str, request: ReadRequest) -> Reading:
        around, limit, view = request.around, request.limit, request.view
        if (around or 0) < 0 or (limit is not None and limit < 1):
            raise InvalidInput("`around` cannot be negative, and `limit` must be at least 1.")
        if view is not None and view not in VIEWS:
            raise InvalidInput(f"`view` must be one of {', '.join(VIEWS)}, not {view!r}.")
        store, space_id = self._store, self._space_id
        with store.snapshot():
            if place := store.messages.place(space_id, ref.lower()):
                return self._session(place.session_id, request) if view else self._message(place, around)
            if session_id := store.sessions.by_ref(space_id, ref.lower()):
                return self._session(session_id, request)
            if any(is_ref(ref, letter) for letter in "msnfr") and not conversations.conversations_named(
                store, space_id, ref
            ):
                raise unknown_ref(ref)
            conversation_id, conversation = conversations.conversation_named(store, space_id, ref)
            page = self._page(conversation.title, conversation_id, -END, END, request)
            if view == "end" and page.messages:
                page = replace(page, session=self._manifest(self._position(page.messages[-1].ref).session_id))
            return replace(page, parent=conversation.parent)

    def _session(self, session_id: int, request: ReadRequest) -> Reading:
        conversation_id, start, stop = self._store.sessions.extent(session_id)
        session = self._manifest(session_id)
        parent = None if session.previous else self._store.conversations.get(conversation_id).parent
        return replace(self._page(session.title, conversation_id, start, stop, request), session=session, parent=parent)

    def _manifest(self, session_id: int) -> Session:
        [session] = self._sessions.manifests(self._space_id, [session_id])
        return session

    def _position(self, ref: str) -> MessagePosition:
        if place := self._store.messages.place(self._space_id, ref):
            return place
        raise unknown_ref(ref)

    def _page(self, title: str, conversation_id: int, start: int, stop: int, request: ReadRequest) -> Reading:
        limit, view, table = request.limit, request.view, self._store.messages
        after = self._position(request.after).position if request.after else -END
        # One more tells whether there is another page. The end has none.
        most = limit and limit + (view != "end")
        if view:
            ids = chosen_ids(self._store, view, (conversation_id, start, stop), after, most)
            loaded = table.load(self._space_id, ids)
            messages = [loaded[id] for id in ids]
        else:
            messages = table.forward(self._space_id, conversation_id, most or END, max(start, after + 1), stop)
        more = messages[-2].ref if limit and len(messages) > limit else None
        return Reading(title=title, messages=tuple(messages[:limit]), view=view, after=request.after, more=more)

    def _message(self, place: MessagePosition, around: int | None) -> Reading:
        messages, where = self._store.messages, (self._space_id, place.conversation_id)
        focus = messages.load(self._space_id, [place.id])[place.id]
        start, stop, reach = -END, END, 3 if around is None else around
        opening: list[Message] = []
        if around is None and focus.role != "human":
            (start, stop), reach = messages.exchange(place), _EXCHANGE_REACH
            opening = messages.forward(*where, 1, start, place.position)
        before = messages.backward(*where, reach, start, place.position)
        shown = [*(each for each in opening if each not in before), *before]
        shown += messages.forward(*where, reach + 1, place.position, stop)
        earlier = tuple(self._store.editor.earlier(place.id))
        return Reading(title=focus.title, messages=tuple(shown), focus=focus, earlier=earlier)


def unknown_ref(ref: str) -> NotFound:
    return NotFound(f"Nothing in this space has the ref {ref!r}, or it is in the trash. Search to get a current ref.")
