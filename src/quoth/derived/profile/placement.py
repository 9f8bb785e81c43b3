"""Which conversation something belongs to: the one that was named, or else the one that was running."""

from collections.abc import Iterable

from quoth.core.errors import Ambiguous, NotFound
from quoth.core.names import folded
from quoth.core.times import PLACING_SLACK, SECOND, now_micros
from quoth.store import Store
from quoth.store.derived import Erased
from quoth.store.handoffs import ConversationKey, SessionSpan
from quoth.store.messages import END
from quoth.store.preferences import Citation, EvidenceRow, OwnersTurn
from quoth.store.scope import SpaceScope
from quoth.text.secrets import mask

# What the owner files at the command line or on the site comes from no conversation.
_BY_HAND = ("cli", "owner")
_LAST_TURNS = 5
_SETTLED_WITHIN = 2 * 86_400 * SECOND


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


class EvidenceFinder:
    """Finds the message behind evidence that names none. An agent saves a preference before its turn is captured."""

    def __init__(self, store: Store, space_id: int) -> None:
        self._preferences = store.preferences
        self._space_id = space_id
        self._running = RunningConversation(store, space_id)

    def completed(self, row: EvidenceRow, value: str) -> EvidenceRow:
        """The evidence for the preference `value`, with its conversation and message as far as they are stored."""
        said = row.observation
        if row.conversation_ref is None and (running := self._running.at(said.project, said.time)):
            row = row._replace(conversation_id=running.id, conversation_ref=running.ref, trashed=running.trashed)
        if row.message_id or row.trashed or said.filed_by in _BY_HAND or (said.project and not row.conversation_id):
            return row
        if turn := self._turn(row, value):
            return row._replace(
                conversation_id=turn.conversation_id, conversation_ref=turn.conversation_ref, message_id=turn.id
            )
        return row

    def _turn(self, row: EvidenceRow, value: str) -> OwnersTurn | None:
        from quoth.text.evidence import subject_of, supporting_sentence

        turns = self._preferences.turns_before(self._space_id, row.conversation_id, row.observation.time, _LAST_TURNS)
        if not turns:
            return None
        subject = subject_of(value)
        shared = [supporting_sentence(each.text, subject)[1] for each in turns]
        is_worded_alike = 2 * max(shared) > len(subject)
        # What was stated and is saved in other words came with the prompt that the agent was answering.
        is_prompted = row.conversation_id and turns[0].is_complete and row.observation.source == "explicit"
        return turns[shared.index(max(shared))] if is_worded_alike else turns[0] if is_prompted else None


def settle_evidence(scope: SpaceScope) -> None:
    """Tie recent evidence to its message once that is stored, so that it is forgotten and hidden with it."""
    store, space_id = scope.store, scope.space_id
    if not (ids := store.preferences.lacking_messages(space_id, now_micros() - _SETTLED_WITHIN)):
        return
    finder, stored = EvidenceFinder(store, space_id), store.preferences.all(space_id)
    lacking = (each for each in store.preferences.evidence(stored.keys() & ids) if not each.message_id)
    found = {each.id: finder.completed(each, stored[each.preference_id].value).message_id for each in lacking}
    if any(found.values()):
        with store.transaction(scope.space):
            for id, message_id in found.items():
                if message_id:
                    store.preferences.tie_to_message(id, message_id)


def handoffs_in(store: Store, erased: Erased) -> list[int]:
    """The hand-offs that name no conversation, and that an agent wrote in one that loses messages."""
    if not (losing := {*erased.touched, *erased.emptied}):
        return []
    running = RunningConversation(store, erased.space_id)
    by_agents = (row for row in store.handoffs.unplaced(erased.space_id) if row.filed_by not in _BY_HAND)
    placed = ((row.id, running.at(row.project, row.time)) for row in by_agents)
    return [id for id, conversation in placed if conversation and conversation.id in losing]


def preferences_in(store: Store, erased: Erased) -> set[int]:
    """The preferences that lose their last evidence, once that which names no message has been given its own."""
    if not (erased.messages and (ids := store.preferences.lacking_messages(erased.space_id, 0))):
        return set()
    finder, stored = EvidenceFinder(store, erased.space_id), store.preferences.all(erased.space_id)
    supporting = (each for each in store.preferences.evidence(ids) if each.observation.action != "contradict")
    rows = [
        each if each.observation.filed_by in _BY_HAND else finder.completed(each, stored[each.preference_id].value)
        for each in supporting
    ]
    messages = set(erased.messages)
    kept = (each for each in rows if each.message_id not in messages and each.conversation_id not in erased.emptied)
    return {each.preference_id for each in rows} - {each.preference_id for each in kept}
