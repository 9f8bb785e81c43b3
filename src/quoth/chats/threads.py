"""An end user's threads, known only by their exact ids."""

from quoth.chats.ids import chat_named
from quoth.core.errors import InvalidInput, NotFound
from quoth.core.groups import Id
from quoth.core.lists import LimitedList, limited
from quoth.core.records import Message
from quoth.core.users import Thread
from quoth.store.messages import END
from quoth.store.scope import SpaceScope

_OPENING_LENGTH = 200


def threads(scope: SpaceScope, limit: int | None, offset: int) -> LimitedList[Thread]:
    if offset < 0 or (limit is not None and limit < 1):
        raise InvalidInput("`offset` cannot be negative, and `limit` must be at least 1.")
    store = scope.store
    with store.snapshot():
        stored = [(id, each) for id, each in store.conversations.all(scope.space_id).items() if not each.trashed]
        page = stored[offset:][: limit and limit + 1]
        openings = store.browse.openings([id for id, _ in page])
    found = (
        Thread(
            id=each.source_id or each.ref,
            ref=each.ref,
            title=each.title,
            opening=openings[id][1][:_OPENING_LENGTH] if id in openings else "",
            start=each.start,
            end=each.end,
            messages=each.messages,
        )
        for id, each in page
    )
    return limited(found, limit)


def history(scope: SpaceScope, thread: Id, limit: int | None, before: str | None) -> LimitedList[Message]:
    """The last records of a thread, or the last before a ref, in their order."""
    if limit is not None and limit < 1:
        raise InvalidInput(f"The limit must be at least 1, not {limit}.")
    store, space_id, most = scope.store, scope.space_id, END if limit is None else min(limit + 1, END)
    latest_first: list[Message] = []
    with store.snapshot():
        parts, stop = [part.id for part in chat_named(store, space_id, thread).parts], END
        if before is not None:
            if not ((place := store.messages.place(space_id, before)) and place.conversation_id in parts):
                raise NotFound(f"No message of this thread has the ref {before!r:.80}.")
            parts, stop = parts[: parts.index(place.conversation_id) + 1], place.position
        for id in reversed(parts):
            latest_first += store.messages.backward(space_id, id, most - len(latest_first), stop=stop)[::-1]
            stop = END
    found = limited(latest_first, limit)
    found.reverse()
    return found
