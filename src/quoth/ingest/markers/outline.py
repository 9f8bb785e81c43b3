"""A conversation reduced to a few numbers for each record, with a marker in place of each forgotten one."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from quoth.core.markers import MarkedChat, Marker
from quoth.core.turns import KINDS, ROLES, Turn
from quoth.ingest.fingerprints import NO_CLOCK, SEVERAL_FORMS, weight_of
from quoth.ingest.incoming import Times
from quoth.ingest.markers.keys import id_key, is_caption, is_told_by_id
from quoth.ingest.markers.runs import fingerprint, fingerprints_of, sketch
from quoth.ingest.stand_ins import is_stand_in
from quoth.store import Store
from quoth.store.tracing import TracedMessage

# The text key of a marker.
ERASED = 0
_TYPES = [(kind, role, by_id) for by_id in (False, True) for kind in KINDS for role in ROLES]
_TYPE_NUMBERS: dict[tuple[str, str, bool], int] = {each: number for number, each in enumerate(_TYPES)}


class _KeptMessage(NamedTuple):
    """A message that was not forgotten."""

    id: int
    handle_id: int
    ref: str
    source_id: str | None


class Outline:
    """Parallel arrays, with an entry for each record."""

    def __init__(self, source: str, chat_id: str | None) -> None:
        self.source = source
        self.chat_id = chat_id
        self.keys = array("q")
        self.ids = array("q")
        self.clocks = array("q")
        self.weights = array("b")
        # In seconds, as for a marker.
        self.offsets: list[int | None] = []
        # Kind and role, and whether its id tells it. Only like records can pair, unless their ids are equal.
        self.types = array("b")
        # A number for each sender, and 0 for none.
        self.senders = array("i")
        self.sender_numbers: dict[str, int] = {}
        # The entries of the kind `message`.
        self.spoken = array("q")

    def __len__(self) -> int:
        return len(self.keys)

    def is_of_type(self, index: int, marker: Marker) -> bool:
        return _TYPES[self.types[index]][:2] == (marker.kind, marker.role)

    def _add(
        self,
        record: Turn | TracedMessage | Marker,
        clock: int | None,
        offset: int | None,
        sender: str | None,
        id: str | None,
    ) -> None:
        kind, numbers = record.kind, self.sender_numbers
        if kind == "message":
            self.spoken.append(len(self))
        if isinstance(record, Marker):
            self.keys.append(ERASED)
            self.ids.append(record.id_key or 0)
            self.weights.append(0)
        else:
            text = record.text or ""
            # Exports word the same notice or photo differently, and differ in whom a notice names.
            self.keys.append(hash(text if kind == "message" else kind) or 1)
            self.ids.append(id_key(self.source, self.chat_id, id))
            self.weights.append(weight_of(kind, len(text)))
        self.clocks.append(NO_CLOCK if clock is None else clock)
        self.offsets.append(offset)
        self.types.append(_TYPE_NUMBERS[kind, record.role, is_told_by_id(self.source, self.chat_id, id)])
        self.senders.append(numbers.setdefault(sender, len(numbers) + 1) if sender and kind != "system" else 0)


class ExportOutline(Outline):
    """A chat as a file has it, forgotten turns and all."""

    def __init__(self, source: str, chat_id: str | None, reader_version: int) -> None:
        super().__init__(source, chat_id)
        self.reader_version = reader_version
        self.sketches = array("q")
        # 1 for a turn with a time and with letters that a wrong code page would change.
        self.can_be_misread = bytearray()
        self.edited: set[int] = set()
        # The id of the stored message that a turn is known to be. Such a turn pairs with no other entry.
        self.stored_as: dict[int, int] = {}
        # The version of its reader that first kept each turn.
        self.since = array("h")
        # The chat and every turn have ids, in each export of it. No time zone or date order can change a clock.
        self.is_exact = bool(chat_id) and source not in SEVERAL_FORMS
        self._fingerprints: dict[tuple[int, tuple[int, ...]], array[int]] = {}

    def add(self, turn: Turn, times: Times) -> None:
        time, offset, wall = times
        if turn.edited:
            self.edited.add(len(self))
        clock, offset = (time, offset or 0) if wall is None else (wall, None)
        self._add(turn, clock, offset, turn.author_id or turn.author, turn.id)
        self.since.append(turn.since)
        self.can_be_misread.append(clock is not None and not turn.text.isascii())
        self.sketches.append(sketch(turn.text) if needs_fingerprint(self.source, self.chat_id, turn.id) else 0)
        self.is_exact &= bool(turn.id)

    def fingerprints(self, salt: int, pattern: tuple[int, ...]) -> "array[int]":
        """The fingerprint of the run that starts at each message."""
        if (salt, pattern) not in self._fingerprints:
            sketches = [self.sketches[index] for index in self.spoken]
            runs = zip(*(sketches[offset:] for offset in pattern), strict=False)
            self._fingerprints[salt, pattern] = array("q", (fingerprint(salt, run) for run in runs))
        return self._fingerprints[salt, pattern]


class StoredOutline(Outline):
    """A conversation as it was before anything in it was forgotten."""

    def __init__(self, store: Store, chat: MarkedChat, conversation_id: int | None) -> None:
        source_id = store.conversations.get(conversation_id).source_id if conversation_id else None
        super().__init__(chat.source, source_id)
        self.chat = chat
        self.conversation_id = conversation_id
        # By entry: the number of a marker, or else the message.
        self.markers: dict[int, int] = {}
        self.messages: dict[int, _KeptMessage] = {}
        messages = store.tracing.messages(conversation_id, words=True) if conversation_id else ()
        for each in in_order(messages, chat.markers):
            if isinstance(each, int):
                self.markers[len(self)] = each
                self._add(marker := chat.markers[each], marker.clock, marker.utc_offset, marker.handle_ref, None)
            elif not is_caption(each.source_id):
                self.messages[len(self)] = _KeptMessage(each.id, each.handle_id or 0, each.ref, each.source_id)
                self._add(each, each.clock, each.utc_offset, each.handle_ref, each.source_id)
        spoken = ((place, rank) for rank, place in enumerate(self.spoken) if place in self.markers)
        self.fingerprints = fingerprints_of((place, rank, chat.markers[self.markers[place]]) for place, rank in spoken)
        stored = {None, *(message.ref for message in self.messages.values())}
        # Messages that were not forgotten are missing, as after an export that left the trash out.
        self.has_holes = any(marker.after_ref not in stored for marker in chat.markers)

    def respell(self, keys: Mapping[int, int]) -> None:
        """Give the messages with these ids the keys of their right letters."""
        for place, message in self.messages.items():
            self.keys[place] = keys.get(message.id, self.keys[place])

    def reader_version(self, place: int) -> int:
        """The version of the source that had read a marker's message."""
        return self.chat.markers[self.markers[place]].reader_version

    def has_stand_in(self, place: int) -> bool:
        return place in self.messages and is_stand_in(self.messages[place].source_id)

    def could_hold(self, place: int, since: int) -> bool:
        """Whether the reader that stored an entry kept the turns that came with this version."""
        return since == 1 or place not in self.markers or since <= self.reader_version(place)


def needs_fingerprint(source: str, chat_id: str | None, turn_id: str | None) -> bool:
    """Whether the message may come again with no id to say which chat it is in."""
    return not (chat_id and turn_id) or source in SEVERAL_FORMS


def in_order(messages: Iterable[TracedMessage], markers: Sequence[Marker]) -> Iterator[TracedMessage | int]:
    """Merge messages and markers in the conversation's order. A marker is given by its number."""
    messages = list(messages)
    known = {None, *(message.ref for message in messages)}
    following, after = defaultdict(list), None
    for number, marker in enumerate(markers):
        after = marker.after_ref if marker.after_ref in known else after
        following[after].append(number)
    yield from following[None]
    for message in messages:
        yield message
        yield from following.get(message.ref, ())
