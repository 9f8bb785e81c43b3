"""Keeping what was forgotten out of an import or a capture."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, get_args

from quoth.core.turns import Chat, Omitted, Problem, SpaceState, Turn
from quoth.ingest.copies import OtherFormGuard
from quoth.ingest.exclusions import CODING_SOURCES
from quoth.ingest.fingerprints import SEVERAL_FORMS
from quoth.ingest.incoming import IncomingChat
from quoth.ingest.markers.forks import ForkGuard
from quoth.ingest.markers.held_back import HELD_BACK, HeldBack, MarkerVersions
from quoth.ingest.markers.keys import Labels, chat_key, labels_key, own_key, sender_key
from quoth.ingest.markers.recognition import MarkerIndex, UnfilteredChat
from quoth.sources.base import Source
from quoth.store import Store

_FORGOTTEN = "forgotten records"
_BY_FILE_NAME = "forgotten records, going by the file's name and their positions (rename it if it is another chat)"
_LOOKUP_SIZE = 200

Item = tuple[IncomingChat, Turn] | Problem | Omitted | SpaceState


def forgotten_count(omitted: Mapping[str, int]) -> int:
    """How many of a summary's omitted records were left out because of a forget."""
    return sum(omitted.get(reason, 0) for reason in (_FORGOTTEN, _BY_FILE_NAME, HELD_BACK))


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


def restore_labels(store: Store, space_id: int, incoming: IncomingChat) -> None:
    """Drop the markers of a chat's title and path, when it is imported again on purpose."""
    ref = store.conversations.get(incoming.conversation_id).ref if incoming.conversation_id else ""
    ids = {incoming.chat.id, None}
    store.markers.remove_ids(
        space_id, {labels_key(incoming.source, id, ref, each) for id in ids for each in get_args(Labels)}
    )


def is_path_forgotten(store: Store, space_id: int, incoming: IncomingChat, ref: str) -> bool:
    """Whether the name or the folder of the conversation's file was forgotten."""
    return bool(store.markers.ids_among(space_id, [labels_key(incoming.source, incoming.chat.id, ref, "path")]))


class _FoundTurns(NamedTuple):
    chat: UnfilteredChat
    # The numbers of the turns that were paired with a marker.
    forgotten: set[int]
    # Those whose id a marker of place has. For these the pairing decides, and not the id alone.
    with_marked_ids: set[int]


class ForgottenFilter:
    """Leaves forgotten turns out of a stream: call `prepare`, `apply`, and `update_markers` after writing."""

    def __init__(self, store: Store, include_forgotten: bool = False) -> None:
        """With `include_forgotten` nothing is left out, and `update_markers` drops the markers."""
        self._store = store
        self.include_forgotten = include_forgotten
        self._indexes: dict[tuple[str, str], MarkerIndex] = {}
        self._found: dict[IncomingChat, _FoundTurns] = {}
        self._marked_spaces: dict[str, int] = {}
        self._included_ids: defaultdict[IncomingChat, set[int]] = defaultdict(set)
        self._other_form = OtherFormGuard(store)
        self.held_back = HeldBack(store)

    def prepare(self, read: Callable[[], Iterable[Item]], reader: Source, is_resumed: bool = False) -> None:
        """Read the turns beforehand, if some may have to stay out that cannot be told by their ids.

        `is_resumed`: they are the rest of a transcript, so their positions say nothing.
        """

        def turns() -> Iterator[tuple[IncomingChat, Turn]]:
            return (item for item in read() if isinstance(item, tuple))

        has_places = self._has_place_markers(reader.name)
        versions = dict(self._find_by_place(turns(), reader.version, is_resumed) if has_places else ())
        if reader.version > 1 and (versions or self._store.markers.has_ids(None)):
            self.held_back.find(turns, reader.version, versions, is_resumed)

    def _has_place_markers(self, source: str) -> bool:
        markers = self._store.markers
        # One form of a chat may need the id that only another has, to look its turns up.
        needs_id = source in SEVERAL_FORMS and markers.has_ids(None)
        return needs_id or markers.has_chats(None if source == "native" else source)

    def _find_by_place(
        self, turns: Iterable[tuple[IncomingChat, Turn]], version: int, is_resumed: bool
    ) -> Iterator[tuple[IncomingChat, MarkerVersions]]:
        """Pair each chat with the markers of place, and yield the reader versions of its markers."""
        chats: dict[IncomingChat, UnfilteredChat] = {}
        for incoming, turn in turns:
            if incoming not in chats:
                chats[incoming] = UnfilteredChat(self._store, incoming, version)
            chats[incoming].add(turn)
        since = min((min(chat.outline.clocks) for chat in chats.values()), default=0) if is_resumed else None
        for index in self._indexes.values():
            index.claimed.clear()
        for incoming, chat in chats.items():
            index = self._index(incoming, since)
            if index.chats or incoming.has_forms:
                chat.recognise(index, is_resumed)
            found = _FoundTurns(chat, chat.forgotten, chat.with_marked_ids(index))
            if chat.matches or found.with_marked_ids or chat.chat_id != incoming.chat.id:
                self._found[incoming] = found
            if any(versions := _marker_versions(chat, index)):
                yield incoming, versions

    def apply(self, items: Iterable[Item]) -> Iterator[Item]:
        """Replace each forgotten turn with an `Omitted`. Ids are looked up in batches, as they pass."""
        numbers: Counter[IncomingChat] = Counter()
        remaining = iter(items)
        self._other_form.rewind()
        forks = ForkGuard(self._store)
        for item in remaining:
            if not isinstance(item, tuple) or not self._may_lose_turns(item[0]):
                yield item
                continue
            batch = [item, *islice(remaining, _LOOKUP_SIZE)]
            keys = self._forgotten_ids(batch)
            for index, each in enumerate(batch):
                if isinstance(each, tuple):
                    number = numbers[each[0]]
                    of_form = self._reason_of_form(forks, *each)
                    reason = self._reason(each[0], number, keys.get(index, set())) or of_form
                    numbers[each[0]] += 1
                    each = Omitted(reason) if reason else self._as_stored(number, *each)
                yield each

    def update_markers(self, incoming: IncomingChat, has_grown: bool) -> None:
        """Bring a chat's markers up to date, in the transaction that stores its last turns."""
        space_id = self._store.spaces.find(incoming.space)
        self._store.markers.remove_ids(space_id, self._included_ids.pop(incoming, ()))
        change = self._store.markers.remove_ids if self.include_forgotten else self._store.markers.add_ids
        change(space_id, self.held_back.keys.get(incoming, ()))
        if (found := self._found.get(incoming)) and (has_grown or self.include_forgotten):
            found.chat.move_markers(self.include_forgotten)

    def proven_weights(self, incoming: IncomingChat) -> Iterator[list[int]]:
        """For each conversation with markers that a chat holds whole, the weights of the turns that prove it."""
        if found := self._found.get(incoming):
            export = found.chat.outline
            for match in found.chat.matches:
                yield [export.weights[turn] for turn in match.proven_turns(export)]

    def _may_lose_turns(self, incoming: IncomingChat) -> bool:
        return (
            incoming in self._found
            or incoming in self.held_back.turns
            or bool(self._space_with_marked_ids(incoming.space))
        )

    def _as_stored(self, number: int, incoming: IncomingChat, turn: Turn) -> tuple[IncomingChat, Turn]:
        turn = turn if self.include_forgotten else self.held_back.allowed(incoming, number, turn)
        found = self._found.get(incoming)
        stand_in = found and found.chat.stand_ins.get(turn.id)
        return incoming, replace(turn, id=stand_in) if stand_in else turn

    def _reason(self, incoming: IncomingChat, number: int, keys: set[int]) -> str | None:
        """Why a turn stays out, or None. `keys` are the markers that its id has."""
        found = self._found.get(incoming)
        is_found = found is not None and number in found.forgotten
        is_forgotten = is_found or (keys and not (found and number in found.with_marked_ids))
        if not (is_forgotten or number in self.held_back.turns.get(incoming, ())):
            return None
        if self.include_forgotten:
            self._included_ids[incoming].update(keys)
            return None
        if incoming.pins:
            incoming.pins.left_out.add(number)
        if not is_forgotten:
            return HELD_BACK
        return _BY_FILE_NAME if found and found.chat.is_matched_by_name else _FORGOTTEN

    def _reason_of_form(self, forks: ForkGuard, incoming: IncomingChat, turn: Turn) -> str | None:
        if self.include_forgotten or incoming.source not in CODING_SOURCES:
            return None
        space_id = self._space_with_marked_ids(incoming.space)
        if not space_id:
            return None
        # Each must see every turn.
        is_held = forks.holds_back(space_id, incoming, turn) | self._other_form.holds_back(space_id, incoming, turn)
        return HELD_BACK if is_held else None

    def _index(self, incoming: IncomingChat, since: int | None) -> MarkerIndex:
        scope = incoming.space, incoming.source
        if scope not in self._indexes:
            space_id = self._store.spaces.find(incoming.space)
            self._indexes[scope] = MarkerIndex(self._store.markers.chats_of(space_id, incoming.source, since))
        return self._indexes[scope]

    def _space_with_marked_ids(self, space: str) -> int:
        """The space's id, if it has markers of ids."""
        if space not in self._marked_spaces:
            space_id = self._store.spaces.find(space)
            self._marked_spaces[space] = space_id if self._store.markers.has_ids(space_id) else 0
        return self._marked_spaces[space]

    def _forgotten_ids(self, batch: list[Item]) -> dict[int, set[int]]:
        """The markers of each turn's id, by the turn's index in the batch."""
        keys: dict[int, dict[int, set[int]]] = {}
        for index, item in enumerate(batch):
            if isinstance(item, tuple) and (space_id := self._space_with_marked_ids(item[0].space)):
                incoming, turn = item
                chat_id = self._found[incoming].chat.chat_id if incoming in self._found else incoming.chat.id
                own = own_key(incoming.source, chat_id, incoming.chat.shared_ids, turn.id)
                by_sender = sender_key(incoming.source, turn.author_id, turn.id)
                keys.setdefault(space_id, {})[index] = {key for key in (own, by_sender) if key}
        marked: dict[int, set[int]] = {}
        for space_id, by_index in keys.items():
            found = self._store.markers.ids_among(space_id, set().union(*by_index.values()))
            marked |= {index: each.intersection(found) for index, each in by_index.items()}
        return marked


def _marker_versions(chat: UnfilteredChat, index: MarkerIndex) -> MarkerVersions:
    key = chat_key(chat.incoming.source, chat.chat_id)
    own = (index.chats[ref] for ref in (index.by_chat_key.get(key, ()) if key else ()))
    versions = {(each.ref, at): marker.reader_version for each in own for at, marker in enumerate(each.markers)}
    matched = {}
    for match in chat.matches:
        for at, turn in match.forgotten.items():
            matched[turn] = match.outline.chat.markers[at].reader_version
            versions.pop((match.outline.chat.ref, at), None)
    return MarkerVersions(matched, tuple(versions.values()))
