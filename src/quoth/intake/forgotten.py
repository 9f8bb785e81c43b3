"""Keeping what was forgotten out of an import or a capture."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, get_args

from quoth.intake.chats import Incoming
from quoth.intake.marker_index import MarkerIndex
from quoth.intake.marker_keys import Labels, chat_key, labels_key, own_key
from quoth.intake.prints import SEVERAL_FORMS
from quoth.intake.recognition import WholeChat
from quoth.intake.rereading import HELD_BACK, HeldBack, Placed
from quoth.model.stream import Chat, Omitted, Problem, SpaceState, Turn
from quoth.sources.base import Source
from quoth.store import Store

FORGOTTEN = "forgotten records"
BY_FILE_NAME = "forgotten records, going by the file's name and their positions (rename it if it is another chat)"
_LOOKUP_SIZE = 200

Item = tuple[Incoming, Turn] | Problem | Omitted | SpaceState


def left_out(omitted: Mapping[str, int]) -> int:
    return sum(omitted.get(reason, 0) for reason in (FORGOTTEN, BY_FILE_NAME, HELD_BACK))


def allowed_labels(store: Store, space_id: int, source: str, conversation_id: int, chat: Chat) -> Chat:
    """The chat without the labels that were forgotten."""
    if not store.markers.has_ids(space_id):
        return chat
    stored = store.conversations.get(conversation_id)
    # A conversation may get its id later, from another form of the export.
    ids = {chat.id, stored.source_id, None}
    title, every = ({labels_key(source, id, stored.ref, labels) for id in ids} for labels in ("title", "all"))
    found = store.markers.ids_among(space_id, title | every)
    if every & found:
        return replace(chat, title=None, project=None, folder=None)
    return replace(chat, title=None) if found else chat


def allow_labels(store: Store, space_id: int, incoming: Incoming) -> None:
    """Let a chat that is imported again on purpose have its title and its path."""
    ref = store.conversations.get(incoming.conversation_id).ref if incoming.conversation_id else ""
    ids = {incoming.chat.id, None}
    store.markers.remove_ids(
        space_id, {labels_key(incoming.source, id, ref, each) for id in ids for each in get_args(Labels)}
    )


def lost_its_path(store: Store, space_id: int, incoming: Incoming, ref: str) -> bool:
    """Whether the name or the folder of the conversation's file was forgotten."""
    return bool(store.markers.ids_among(space_id, [labels_key(incoming.source, incoming.chat.id, ref, "path")]))


class Sieve:
    """Turns with an id of the source's are looked up as they pass. The others must be located first."""

    def __init__(self, store: Store, includes: bool = False) -> None:
        """`includes`: the owner wants what was forgotten back. Nothing is left out, and `settle` drops the markers."""
        self._store = store
        self.includes = includes
        self._indexes: dict[tuple[str, str], MarkerIndex] = {}
        self._located: dict[Incoming, _Located] = {}
        self._marked_spaces: dict[str, int] = {}
        self._included_ids: defaultdict[Incoming, set[int]] = defaultdict(set)
        self.held_back = HeldBack(store)

    def locate(self, read: Callable[[], Iterable[Item]], reader: Source, is_resumed: bool = False) -> None:
        """Read the turns beforehand, if any must stay out that its id alone cannot tell.

        `is_resumed`: they are the rest of a transcript, so their positions say nothing.
        """

        def turns() -> Iterator[tuple[Incoming, Turn]]:
            return (item for item in read() if isinstance(item, tuple))

        placed = dict(self._match_places(turns(), is_resumed) if self._has_places(reader.name) else ())
        if reader.version > 1 and (placed or self._store.markers.has_ids(None)):
            self.held_back.find(turns, reader.version, placed, is_resumed)

    def _has_places(self, source: str) -> bool:
        markers = self._store.markers
        # One form of a chat may need the id that only another has, to look its turns up.
        needs_id = source in SEVERAL_FORMS and markers.has_ids(None)
        return needs_id or markers.has_chats(None if source == "native" else source)

    def _match_places(
        self, turns: Iterable[tuple[Incoming, Turn]], is_resumed: bool
    ) -> Iterator[tuple[Incoming, Placed]]:
        chats: dict[Incoming, WholeChat] = {}
        for incoming, turn in turns:
            (chats.get(incoming) or chats.setdefault(incoming, WholeChat(self._store, incoming))).add(turn)
        since = min((min(chat.outline.clocks) for chat in chats.values()), default=0) if is_resumed else None
        for index in self._indexes.values():
            index.claimed.clear()
        for incoming, chat in chats.items():
            index = self._index(incoming, since)
            if index.chats or incoming.has_forms:
                chat.recognise(index, is_resumed)
            located = _Located(chat, chat.forgotten, chat.told_by_markers(index))
            if chat.matches or located.told_by_markers or chat.chat_id != incoming.chat.id:
                self._located[incoming] = located
            if any(placed := _placed(chat, index)):
                yield incoming, placed

    def sift(self, items: Iterable[Item]) -> Iterator[Item]:
        numbers: Counter[Incoming] = Counter()
        remaining = iter(items)
        for item in remaining:
            if not isinstance(item, tuple) or not self._may_lose_turns(item[0]):
                yield item
                continue
            batch = [item, *islice(remaining, _LOOKUP_SIZE)]
            keys = self._forgotten_ids(batch)
            for index, each in enumerate(batch):
                if isinstance(each, tuple):
                    reason = self._reason(each[0], numbers[each[0]], keys.get(index))
                    numbers[each[0]] += 1
                    each = Omitted(reason) if reason else self._as_stored(*each)
                yield each

    def settle(self, incoming: Incoming, has_grown: bool) -> None:
        """In the transaction that stores the last of a chat."""
        space_id = self._store.spaces.find(incoming.space)
        self._store.markers.remove_ids(space_id, self._included_ids.pop(incoming, ()))
        change = self._store.markers.remove_ids if self.includes else self._store.markers.add_ids
        change(space_id, self.held_back.keys.get(incoming, ()))
        if (located := self._located.get(incoming)) and (has_grown or self.includes):
            located.chat.move_markers(self.includes)

    def _may_lose_turns(self, incoming: Incoming) -> bool:
        return incoming in self._located or incoming in self.held_back.turns or bool(self._marked(incoming.space))

    def _as_stored(self, incoming: Incoming, turn: Turn) -> tuple[Incoming, Turn]:
        located = self._located.get(incoming)
        stand_in = located and located.chat.stand_ins.get(turn.id)
        return incoming, replace(turn, id=stand_in) if stand_in else turn

    def _reason(self, incoming: Incoming, number: int, key: int | None) -> str | None:
        located = self._located.get(incoming)
        is_placed = located is not None and number in located.forgotten
        is_forgotten = is_placed or (key and not (located and number in located.told_by_markers))
        if not (is_forgotten or number in self.held_back.turns.get(incoming, ())):
            return None
        if self.includes:
            self._included_ids[incoming].update([key] if key else ())
            return None
        if incoming.pins:
            incoming.pins.left_out.add(number)
        if not is_forgotten:
            return HELD_BACK
        return BY_FILE_NAME if located and located.chat.goes_by_name else FORGOTTEN

    def _index(self, incoming: Incoming, since: int | None) -> MarkerIndex:
        scope = incoming.space, incoming.source
        if scope not in self._indexes:
            space_id = self._store.spaces.find(incoming.space)
            self._indexes[scope] = MarkerIndex(self._store.markers.chats_of(space_id, incoming.source, since))
        return self._indexes[scope]

    def _marked(self, space: str) -> int:
        """The space's id, if it has markers of ids."""
        if space not in self._marked_spaces:
            space_id = self._store.spaces.find(space)
            self._marked_spaces[space] = space_id if self._store.markers.has_ids(space_id) else 0
        return self._marked_spaces[space]

    def _forgotten_ids(self, batch: list[Item]) -> dict[int, int]:
        """The key of each item whose id has a marker."""
        keys: dict[int, dict[int, int]] = {}
        for index, item in enumerate(batch):
            if isinstance(item, tuple) and (space_id := self._marked(item[0].space)):
                incoming, turn = item
                chat_id = self._located[incoming].chat.chat_id if incoming in self._located else incoming.chat.id
                if key := own_key(incoming.source, chat_id, incoming.chat.shared_ids, turn.id):
                    keys.setdefault(space_id, {})[index] = key
        caught: dict[int, int] = {}
        for space_id, by_index in keys.items():
            found = self._store.markers.ids_among(space_id, set(by_index.values()))
            caught |= {index: key for index, key in by_index.items() if key in found}
        return caught


def _placed(chat: WholeChat, index: MarkerIndex) -> Placed:
    key = chat_key(chat.incoming.source, chat.chat_id)
    own = (index.chats[ref] for ref in (index.by_chat_key.get(key, ()) if key else ()))
    versions = {(each.ref, at): marker.reader_version for each in own for at, marker in enumerate(each.markers)}
    matched = {}
    for match in chat.matches:
        for at, turn in match.forgotten.items():
            matched[turn] = match.outline.chat.markers[at].reader_version
            versions.pop((match.outline.chat.ref, at), None)
    return Placed(matched, tuple(versions.values()))


class _Located(NamedTuple):
    chat: WholeChat
    # The numbers of turns.
    forgotten: set[int]
    told_by_markers: set[int]
