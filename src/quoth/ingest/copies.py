"""A session that comes both from its host's own store and as another program's copy, such as SpecStory's.

Both go to the host's conversation, and share no turn ids. The host's records say more, so they take the copies'
place, and a copy adds only what came after the last of them.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence

from quoth.core.times import SECOND, to_micros
from quoth.core.turns import Turn
from quoth.ingest import matching
from quoth.ingest.fingerprints import shared_id_key
from quoth.ingest.incoming import IncomingChat, Times
from quoth.ingest.markers.keys import chat_key, form_key, recaps_key
from quoth.sources.base import ABSENT_PARENT, COPY, is_copy
from quoth.store import Store
from quoth.store.lookups import KnownMessage
from quoth.store.timeline import BatchOrigin, MessageDraft

# Some hosts give a time only to the minute.
_SLACK = 60 * SECOND
_HOUR = 3600 * SECOND
_Timed = Sequence[tuple[Turn, Times]]


class CopyMerger:
    """Settles between the two forms for one chat, batch by batch, in the writer's transaction."""

    def __init__(self, store: Store, incoming: IncomingChat, origin: BatchOrigin) -> None:
        self._store = store
        self._incoming = incoming
        self._origin = origin
        self._first_time: int | None = None
        self._is_past_originals = False
        # The times and words of the stored conversations that a fork turns out to repeat.
        self._inherited: set[tuple[int | None, str]] = set()

    def merge(self, turns: _Timed) -> _Timed:
        """Return the turns that are still to be written. Stored copies of them become their originals first."""
        turns = [each for each in turns if not self._is_parents(*each)]
        if turns and is_copy(turns[0][0].id):
            return self._after_originals(turns)
        if copies := self._store.lookups.by_id_prefix(self._origin.conversation_id, COPY):
            self._replace(copies, turns)
        return turns

    def _is_parents(self, turn: Turn, times: Times) -> bool:
        """Whether a fork's turn was stored with its parent, which the host has deleted since."""
        if turn.copied_from != ABSENT_PARENT:
            return False
        said, origin, lookups = (times.time, turn.text), self._origin, self._store.lookups
        if (turn.role, turn.kind) == ("user", "message") and said not in self._inherited:
            holders = lookups.with_prompt(origin.space_id, self._incoming.source, *said)
            self._inherited |= lookups.times_and_texts(set(holders) - {origin.conversation_id})
        return said in self._inherited

    def _after_originals(self, turns: _Timed) -> _Timed:
        if self._is_past_originals:
            return turns
        originals = self._store.lookups.form_ends(self._origin.conversation_id, COPY)
        for at, (turn, times) in enumerate(turns):
            is_prompt = (turn.role, turn.kind) == ("user", "message")
            newest = originals.get(False)
            if False not in originals or (is_prompt and newest and (times.time or 0) > newest + _SLACK):
                self._is_past_originals = True
                return turns[at:]
        return ()

    def _replace(self, copies: list[KnownMessage], turns: _Timed) -> None:
        """A copy of a message keeps its ref. The others in this stretch go, since the host words them otherwise."""
        store, origin, incoming = self._store, self._origin, self._incoming
        known = matching.known_by_id(store, origin.space_id, incoming, {turn.id for turn, _ in turns if turn.id})
        new = {turn.id: (turn, times) for turn, times in turns if turn.id and turn.id not in known}
        paired = dict(_pairs(copies, new.values()))
        for copy_id, (turn, times) in paired.items():
            key = shared_id_key(incoming.source, turn.id or "") if incoming.chat.shared_ids else None
            store.editor.take_over(origin, copy_id, MessageDraft(turn, *times, None, key))
        timed = [times.time for _, times in turns if times.time is not None]
        self._first_time = self._first_time or min(timed, default=None)
        start, end, last = (self._first_time or 0) - _SLACK, max(timed, default=0), max(paired, default=0)
        covered = (each for each in copies if (each.time or 0) >= start and (each.id < last or (each.time or 0) <= end))
        if surplus := [each.id for each in covered if each.id not in paired]:
            store.editor.erase(origin.space_id, origin.conversation_id, surplus)
        if paired:
            store.editor.settle(origin.space_id, origin.conversation_id)


def _pairs(copies: list[KnownMessage], turns: Iterable[tuple[Turn, Times]]) -> Iterator[tuple[int, tuple[Turn, Times]]]:
    """Records of one kind with the same words, in the same order, and within an hour of each other."""
    waiting: defaultdict[tuple[str, str], deque[KnownMessage]] = defaultdict(deque)
    for copy in copies:
        waiting[copy.kind, copy.text.strip()].append(copy)
    last = 0
    for turn, times in turns:
        alike = waiting[turn.kind, turn.text.strip()]
        while alike and (alike[0].id < last or (alike[0].time or 0) < (times.time or 0) - _HOUR):
            alike.popleft()
        if alike and (times.time is None or (alike[0].time or 0) <= times.time + _HOUR):
            last = alike.popleft().id
            yield last, (turn, times)


def forgetting_keys(source: str, chat_id: str | None, messages: Iterable[KnownMessage]) -> Iterator[int]:
    """The markers by which the other form of these messages is kept out."""
    for each in messages:
        yield form_key(source, chat_id, is_copy(each.source_id))
        if is_copy(each.source_id):
            yield form_key(source, chat_id, True, (each.time or 0) // _HOUR)


class OtherFormGuard:
    """Keeps what was forgotten in one form from coming back in the other, where no marker of an id could tell.

    After a host's message is forgotten, no copy of the session is taken. After a copy is, the copies remain the record
    of their stretch, and the host's turns are taken only from the end of it on.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        # For each chat, the time up to which it is held back, if it is. Both readings of a file must agree.
        self._ends: dict[IncomingChat, float | None] = {}
        self._times: dict[IncomingChat, int] = {}

    def rewind(self) -> None:
        self._times = {}

    def holds_back(self, space_id: int, incoming: IncomingChat, turn: Turn) -> bool:
        if incoming not in self._ends:
            self._ends[incoming] = self._end_of(space_id, incoming, is_copy(turn.id))
        if (end := self._ends[incoming]) is None:
            return False
        # A reply without a time has its prompt's.
        has_time = turn.time and turn.time.tzinfo
        time = self._times[incoming] = to_micros(turn.time) if turn.time and has_time else self._times.get(incoming, 0)
        hour = form_key(incoming.source, incoming.chat.id, True, time // _HOUR)
        return time <= end or bool(self._store.markers.ids_among(space_id, [hour]))

    def _end_of(self, space_id: int, incoming: IncomingChat, are_copies: bool) -> float | None:
        store, source, chat_id = self._store, incoming.source, incoming.chat.id
        if not chat_id:
            return None
        original, copy, either = (
            form_key(source, chat_id, False),
            form_key(source, chat_id, True),
            recaps_key(source, chat_id),
        )
        marked = store.markers.ids_among(space_id, [original, copy, either])
        if are_copies:
            # A forget from before there were copies left only the marker for summaries, or markers of place.
            is_older = copy not in marked and (
                marked or store.markers.chats_with_key(space_id, chat_key(source, chat_id) or 0)
            )
            return float("inf") if original in marked or is_older else None
        if copy not in marked:
            return None
        stored = store.conversations.by_source_id(space_id, source, chat_id)
        return ((stored and store.lookups.form_ends(stored, COPY).get(True)) or 0) + _SLACK
