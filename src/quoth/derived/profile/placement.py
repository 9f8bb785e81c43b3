"""Which conversation something belongs to: the one that was named, or else the one that was running."""

from collections.abc import Iterable

from quoth.core.errors import Ambiguous, NotFound
from quoth.core.names import folded
from quoth.core.times import PLACING_SLACK
from quoth.store import Store
from quoth.store.handoffs import ConversationKey, SessionSpan
from quoth.store.messages import END
from quoth.store.preferences import Citation
from quoth.text.secrets import mask


def conversation_id(store: Store, space_id: int, name: str) -> int:
    """By ref or source id, never by title: a guess must not file anything under another conversation."""
    found = store.handoffs.conversations_called(space_id, name)
    if len(found) > 1:
        raise Ambiguous(f"{len(found)} conversations have the id {name!r}. Name one by its ref.")
    if not found:
        raise NotFound(
            f"Nothing in this space has the ref or id {mask(name)[:80]!r}."
            " Use a ref from a search, or leave it out and name the project."
        )
    return found[0]


def citations(store: Store, space_id: int, refs: str | Iterable[str]) -> list[Citation]:
    """What refs of messages and conversations stand for. Without any, one citation of nothing."""
    names = [refs] if isinstance(refs, str) else refs
    return list(dict.fromkeys(_citation(store, space_id, name.strip()) for name in names if name)) or [Citation()]


def _citation(store: Store, space_id: int, name: str) -> Citation:
    if place := store.messages.place(space_id, name):
        return Citation(place.conversation_id, place.id)
    if store.sessions.by_ref(space_id, name):
        raise NotFound(f"{name} is a session, and sessions change. Cite one of its messages, or its conversation.")
    return Citation(conversation_id(store, space_id, name))


class RunningConversation:
    """Finds the conversation of an agent that knew only its project. It is worked out on reading, never stored,
    since the conversation is often captured later. Use one for one reading."""

    def __init__(self, store: Store, space_id: int) -> None:
        self._store = store
        self._space_id = space_id
        self._since = END
        self._by_project: dict[str, list[SessionSpan]] = {}

    def at(self, project: str | None, time: int) -> ConversationKey | None:
        if project is None:
            return None
        self._load(time - PLACING_SLACK)
        open_then = [
            each for each in self._by_project.get(folded(project), ()) if each.start <= time <= each.end + PLACING_SLACK
        ]
        if len(open_then) > 1:
            open_then.sort(key=lambda each: self._distance(each, time))
        return open_then[0].conversation if open_then else None

    def _distance(self, stretch: SessionSpan, time: int) -> int:
        distance = self._store.handoffs.distance(stretch.session_id, time)
        return time - stretch.start if distance is None else distance

    def _load(self, since: int) -> None:
        if since < self._since:
            for stretch in self._store.handoffs.session_spans(self._space_id, since, self._since):
                self._by_project.setdefault(folded(stretch.project), []).append(stretch)
            self._since = since
