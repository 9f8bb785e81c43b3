"""Read a message among its neighbours, or a session or a conversation by pages."""

from quoth.chats import conversations
from quoth.chats.sessions import Sessions
from quoth.core.errors import InvalidInput, NotFound
from quoth.core.names import is_ref
from quoth.core.records import Message, Reading
from quoth.store import Store
from quoth.store.messages import END, MessagePosition

# A long agentic exchange is shown as its opening turn and this many records on each side of the message.
_EXCHANGE_REACH = 20


class ConversationReader:
    """The part of `Memory.read` that opens messages, sessions and conversations."""

    def __init__(self, store: Store, sessions: Sessions, space_id: int) -> None:
        self._store = store
        self._sessions = sessions
        self._space_id = space_id

    def read(self, ref: str, around: int | None, after: str | None, limit: int | None) -> Reading:
        if (around or 0) < 0 or (limit is not None and limit < 1):
            raise InvalidInput("`around` cannot be negative, and `limit` must be at least 1.")
        store, space_id = self._store, self._space_id
        with store.snapshot():
            if place := store.messages.place(space_id, ref.lower()):
                return self._message(place, around)
            start = self._position(after).position + 1 if after else -END
            if session_id := store.sessions.by_ref(space_id, ref.lower()):
                conversation_id, first, stop = store.sessions.extent(session_id)
                messages, more = self._page(conversation_id, max(start, first), stop, limit)
                [session] = self._sessions.manifests(space_id, [session_id])
                parent = None if session.previous else store.conversations.get(conversation_id).parent
                return Reading(title=session.title, messages=messages, session=session, more=more, parent=parent)
            if any(is_ref(ref, letter) for letter in "msnfr") and not conversations.conversations_named(
                store, space_id, ref
            ):
                raise _unknown(ref)
            conversation_id, conversation = conversations.conversation_named(store, space_id, ref)
            messages, more = self._page(conversation_id, start, END, limit)
            return Reading(title=conversation.title, messages=messages, more=more, parent=conversation.parent)

    def _position(self, ref: str) -> MessagePosition:
        if place := self._store.messages.place(self._space_id, ref):
            return place
        raise _unknown(ref)

    def _page(
        self, conversation_id: int, start: int, stop: int, limit: int | None
    ) -> tuple[tuple[Message, ...], str | None]:
        messages = self._store.messages.forward(self._space_id, conversation_id, (limit or END) + 1, start, stop)
        return tuple(messages[:limit]), messages[-2].ref if limit and len(messages) > limit else None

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


def _unknown(ref: str) -> NotFound:
    return NotFound(f"Nothing in this space has the ref {ref!r}, or it is in the trash. Search to get a current ref.")
