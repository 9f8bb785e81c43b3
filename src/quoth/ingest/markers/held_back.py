"""Records that a forget could not see, though they may hold what it erased.

A forget keeps no words, so nobody can test these records for them. They stay out of every conversation that lost a
message, and of no other:

- what a later version of the source keeps, in the stretch that an earlier version had read before the forget, be it
  a record or the effects of a call whose stored text was cut short;
- a summary of the conversation so far, once a message before it is gone.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import accumulate, groupby, islice
from operator import itemgetter
from typing import NamedTuple

from quoth.core.turns import Turn, altered
from quoth.ingest import matching
from quoth.ingest.incoming import IncomingChat
from quoth.ingest.markers.keys import held_back_key, own_key, recaps_key, version_key
from quoth.store import Store
from quoth.text.effects import EFFECTS

HELD_BACK = "records that may repeat what was forgotten in their conversation"
_LOOKUP_SIZE = 500
# Every source that notes effects does so from this version on, or from its latest if that is lower.
_EFFECTS_SINCE = 3

_Turns = Iterable[tuple[IncomingChat, Turn]]


class MarkerVersions(NamedTuple):
    """The reader versions of a chat's markers of place."""

    # Of those that were matched with a turn, by its number, and of the others.
    matched: Mapping[int, int] = {}
    unmatched: tuple[int, ...] = ()


class _TurnFacts(NamedTuple):
    """A turn, with what the record knows of it."""

    since: int
    kind: str
    is_recap: bool
    has_effects: bool
    # The version that had read it when it was forgotten.
    forgotten_under: int | None
    # The version that stored it, and whether in these words.
    stored_by: int | None
    is_stored: bool


class HeldBack:
    """The turns of some chats that stay out although they have no marker of their own."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # The numbers of each chat's turns.
        self.turns: dict[IncomingChat, set[int]] = {}
        # The numbers of those that are stored without their effects.
        self._bare: dict[IncomingChat, set[int]] = {}
        # The markers to store with each chat. Once it is read again, nothing else shows where the old reading ended.
        self.keys: dict[IncomingChat, set[int]] = {}

    def find(
        self,
        read: Callable[[], _Turns],
        version: int,
        versions_of: Mapping[IncomingChat, MarkerVersions],
        is_resumed: bool,
    ) -> None:
        """Fill `turns` and `keys`. `is_resumed`: these are the rest of a transcript, which may have lost others."""
        damaged, at_risk = set(versions_of), set()
        for incoming, turns in _batches(read()):
            if any(turn.since > 1 or turn.is_recap or _has_effects(turn) for turn in turns):
                at_risk.add(incoming)
            keys = [_key(incoming, turn) for turn in turns] + [_recaps_key(incoming)] * is_resumed
            if incoming not in damaged and self._marked(incoming, keys):
                damaged.add(incoming)
        entries: dict[IncomingChat, list[_TurnFacts]] = {each: [] for each in damaged & at_risk}
        for incoming, turns in _batches(item for item in (read() if entries else ()) if item[0] in entries):
            matched = versions_of.get(incoming, MarkerVersions()).matched
            places = [matched.get(len(entries[incoming]) + at) for at in range(len(turns))]
            entries[incoming] += self._entries(incoming, turns, places, version)
        self.keys |= {each: {_recaps_key(each)} for each in damaged if each.chat.id}
        for incoming, of_chat in entries.items():
            unmatched = versions_of.get(incoming, MarkerVersions()).unmatched
            self.turns[incoming] = set(_recaps(of_chat, follows_forgotten=is_resumed or bool(unmatched)))
            if not is_resumed:
                self._add_unseen(incoming, of_chat, version, unmatched)

    def allowed(self, incoming: IncomingChat, number: int, turn: Turn) -> Turn:
        """A turn that does not stay out, without the effects that a forget could not see."""
        if number not in self._bare.get(incoming, ()):
            return turn
        return altered(turn, meta={key: value for key, value in (turn.meta or {}).items() if key != EFFECTS} or None)

    def _add_unseen(
        self, incoming: IncomingChat, entries: list[_TurnFacts], version: int, unmatched: tuple[int, ...]
    ) -> None:
        """Hold back the turns that only a newer reader keeps, in the stretch that an older one had read."""
        oldest = min([version, *unmatched, *filter(None, (each.forgotten_under for each in entries))])
        versions = [each.forgotten_under or each.stored_by or version for each in entries]
        last = max((at for at, each in enumerate(versions) if each < version), default=-1)
        # The old reading may have gone on over records that it did not keep, up to one that it would have.
        end = next((at for at in range(last + 1, len(entries)) if entries[at].since <= oldest), len(entries))
        # By the number of messages before them, since an id may be made from words.
        counts = list(accumulate(int(each.since == 1 and each.kind == "message") for each in entries))
        kept = {at for at, each in enumerate(entries) if not each.forgotten_under}
        records = {at for at in kept if entries[at].since > oldest and not entries[at].is_stored}
        calls = {at for at in kept if entries[at].has_effects and min(version, _EFFECTS_SINCE) > oldest}
        keys = {at: held_back_key(incoming.source, incoming.chat.id, counts[at]) for at in records | calls}
        marked = self._marked(incoming, keys.values())
        unseen = {at: key for at, key in keys.items() if at < end or key in marked}
        self.turns[incoming].update(records.intersection(unseen))
        # Without an id, a chat has no marker of where the old reading ended.
        self._bare[incoming] = calls.intersection(unseen) if incoming.chat.id else calls
        self.keys.get(incoming, set()).update(unseen.values())

    def _marked(self, incoming: IncomingChat, keys: Iterable[int | None]) -> set[int]:
        return self._store.markers.ids_among(self._store.spaces.find(incoming.space), set(filter(None, keys)))

    def _entries(
        self, incoming: IncomingChat, turns: list[Turn], places: list[int | None], version: int
    ) -> Iterator[_TurnFacts]:
        keys, later = [_key(incoming, turn) or 0 for turn in turns], range(2, version + 1)
        marked = self._marked(incoming, [*keys, *(version_key(key, each) for key in keys for each in later)])
        probe = IncomingChat(incoming.chat, incoming.space, incoming.source)
        matching.locate(self._store, probe)
        space_id = self._store.spaces.find(incoming.space)
        stored = matching.known_by_id(self._store, space_id, probe, {turn.id for turn in turns if turn.id})
        for turn, key, place in zip(turns, keys, places, strict=True):
            known = stored.get(turn.id)
            under = 1 + sum(version_key(key, each) in marked for each in later) if key in marked else place
            stored_by, is_stored = (known.reader_version, known.text == turn.text) if known else (None, False)
            yield _TurnFacts(turn.since, turn.kind, turn.is_recap, _has_effects(turn), under, stored_by, is_stored)


def _has_effects(turn: Turn) -> bool:
    return bool(turn.meta and turn.meta.get(EFFECTS))


def _recaps(entries: list[_TurnFacts], follows_forgotten: bool) -> Iterator[int]:
    """The numbers of the new summaries that come after a forgotten turn."""
    for at, each in enumerate(entries):
        follows_forgotten |= bool(each.forgotten_under)
        if follows_forgotten and each.is_recap and not each.is_stored:
            yield at


def _batches(turns: _Turns) -> Iterator[tuple[IncomingChat, list[Turn]]]:
    for incoming, items in groupby(turns, itemgetter(0)):
        of_chat = (turn for _, turn in items)
        while batch := list(islice(of_chat, _LOOKUP_SIZE)):
            yield incoming, batch


def _key(incoming: IncomingChat, turn: Turn) -> int | None:
    return own_key(incoming.source, incoming.chat.id, incoming.chat.shared_ids, turn.id)


def _recaps_key(incoming: IncomingChat) -> int:
    return recaps_key(incoming.source, incoming.chat.id)
