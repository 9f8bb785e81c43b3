"""Keeping what was forgotten in a session out of its forks, where either is another program's copy.

A copy has no turn ids and names no parent, but it keeps the times. A forget marks the time of each prompt up to the
last message that goes. A session that opens with such a prompt is a fork, and the marked stretch of it stays out.
A fork of Codex has new times too, so after any forget all that it inherited stays out.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from quoth.core.times import to_micros
from quoth.core.turns import Turn
from quoth.ingest import matching
from quoth.ingest.incoming import IncomingChat
from quoth.ingest.markers.keys import moment_key
from quoth.sources.base import UNKNOWN_PARENT, is_copy, is_known_by_time
from quoth.store import Store
from quoth.store.tracing import TracedConversation

_OF_COPY, _OF_HOST = "a copy", "the host"


def fork_keys(store: Store, chat: TracedConversation, going: Collection[int]) -> Iterator[int]:
    """The markers for a forget of these messages, which are still stored."""
    left = set(going)
    for each in store.tracing.messages(chat.id):
        is_prompt = (each.role, each.kind) == ("user", "message")
        if each.clock is not None and (is_prompt or each.id in left):
            yield moment_key(chat.source, each.clock, is_prompt, _OF_COPY if is_copy(each.source_id) else _OF_HOST)
            yield moment_key(chat.source, each.clock, is_prompt, f"in {chat.source_id}")
        left.discard(each.id)
        if not left:
            return


@dataclass
class _Reading:
    # None until its first prompt.
    is_fork: bool | None = None
    follows_marked_prompt: bool = False


class ForkGuard:
    """Is shown every turn of a chat, in order, if something was forgotten in its space."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._readings: dict[IncomingChat, _Reading] = {}

    def holds_back(self, space_id: int, incoming: IncomingChat, turn: Turn) -> bool:
        if turn.copied_from == UNKNOWN_PARENT:
            return not self._is_stored(space_id, incoming, turn)
        reading = self._readings.setdefault(incoming, _Reading())
        if reading.is_fork is False:
            return False
        is_prompt = (turn.role, turn.kind) == ("user", "message")
        is_marked = self._is_marked(space_id, incoming, turn, is_prompt)
        if is_prompt:
            # A call's time differs between the forms, so the whole exchange goes by its prompt.
            reading.is_fork, reading.follows_marked_prompt = reading.is_fork or is_marked, is_marked
        is_suspect = is_marked or reading.follows_marked_prompt or (reading.is_fork and turn.is_recap)
        return bool(is_suspect) and not self._is_stored(space_id, incoming, turn)

    def _is_marked(self, space_id: int, incoming: IncomingChat, turn: Turn, is_prompt: bool) -> bool:
        """By another session. Between two of the host's own, the ids tell."""
        if not (turn.time and turn.time.tzinfo):
            return False
        scopes = [f"in {incoming.chat.id}", _OF_COPY, *[_OF_HOST] * is_known_by_time(turn)]
        own, *others = (moment_key(incoming.source, to_micros(turn.time), is_prompt, scope) for scope in scopes)
        found = self._store.markers.ids_among(space_id, [own, *others])
        return bool(found) and own not in found

    def _is_stored(self, space_id: int, incoming: IncomingChat, turn: Turn) -> bool:
        """Then the forget saw it, and left it."""
        probe = IncomingChat(incoming.chat, incoming.space, incoming.source)
        matching.locate(self._store, probe)
        return bool(turn.id and matching.known_by_id(self._store, space_id, probe, {turn.id}))
