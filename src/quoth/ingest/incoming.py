"""A conversation as one file presents it, with what an import learns about it before writing."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from datetime import datetime, timedelta, tzinfo
from typing import NamedTuple

from quoth.core.times import to_micros
from quoth.core.turns import Chat, Event, Omitted, Problem, SpaceState, Turn
from quoth.ingest.fingerprints import SEVERAL_FORMS, Fingerprints, text_key, weight_of
from quoth.ingest.overlap import ChatTraits
from quoth.ingest.sizes import chat_excess, excess, oversize_problem
from quoth.store.people import HandleKey

_SECOND = timedelta(seconds=1)
_HOUR = timedelta(hours=1)
_LATE_DELIVERY = timedelta(minutes=5)
# A sender inside one chat: the source's id, or else the name.
SenderKey = tuple[str | None, str | None]
NOBODY: SenderKey = (None, None)


class Times(NamedTuple):
    """A turn's time as the store keeps it."""

    # The instant, in microseconds.
    time: int | None
    # Its offset from UTC, in seconds.
    offset: int | None
    # The clock as written, where the source names no zone.
    wall: int | None


class NewPerson:
    """A person whom the human asked to create. They are stored when the import is confirmed."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.id: int | None = None


class SenderAnswer(NamedTuple):
    """How a human settled a sender. With neither field, the sender stays unlinked."""

    person: int | NewPerson | None = None
    blocked: bool = False


@dataclass
class SenderStats:
    """What one sender wrote in one chat."""

    name: str | None
    records: int = 0
    messages: int = 0
    # They speak as a person among people, so a human has to settle who they are.
    speaks: bool = False
    answer: SenderAnswer | None = None
    # Their records that are stored already: the ids, for a rebuild, and the number.
    stored_ids: list[int] = field(default_factory=list)
    stored: int = 0
    # The handles under which the overlap shows those messages, when names are all there is.
    earlier_handles: Counter[int] = field(default_factory=Counter)
    # They have messages inside the stretch that is stored.
    spoke_before: bool = False
    # Their name was someone else's in an earlier export.
    is_namesake: bool = False


class StoredPositions(NamedTuple):
    """Which turns of a chat are which stored messages. The numbers of turns count the forgotten ones too."""

    conversation_id: int
    # The turns that are matched by sequence, and the id and the handle of the message that each of them is.
    sequenced: "array[int]"
    stored: dict[int, tuple[int, int]]
    left_out: set[int]


@dataclass(eq=False)
class IncomingChat:
    """One chat of a file: what the first reading counted, and where matching placed it."""

    chat: Chat
    space: str
    source: str
    file_name: str | None = None
    # The version of the source that reads it.
    reader_version: int = 1
    turns: int = 0
    last_time: int | None = None
    senders: dict[SenderKey, SenderStats] = field(default_factory=dict)
    # Of the turns that are matched by sequence.
    prints: Fingerprints | None = None
    # The checksum of each turn, by which the second reading notices that the file was rewritten.
    first_reading: "array[int]" = field(default_factory=lambda: array("q"))
    # The rest is set by matching. The stored conversation that it continues.
    conversation_id: int | None = None
    # For each turn that is matched by sequence: the stored message's id, or 0.
    aligned: "array[int] | None" = None
    # Those of these messages that were stored with wrong letters.
    misread: frozenset[int] = frozenset()
    # (number of the turn, stored id) wherever a stored turn follows new ones.
    anchors: list[tuple[int, int]] = field(default_factory=list)
    # Stored chats that it may continue, with the number of messages that it shares with each.
    doubtful: dict[int, int] = field(default_factory=dict)
    # The chat in an earlier file of this import that it continues.
    follows: "IncomingChat | None" = None
    # A human said which conversation it continues, if any.
    is_placed: bool = False
    # Matches that were made beforehand and must hold, such as those made with its forgotten turns in place.
    pins: StoredPositions | None = None
    # The space's newest change at the time of matching.
    matched_at: int | None = None
    # It has ids, and the memory may hold it from a form of export that has none.
    meets_other_form: bool = False
    # Of a Slack channel: the conversations that hold some of it from the other form of export, and the one of them,
    # without an id, that it becomes.
    holders: list[int] = field(default_factory=list)
    adopts: int | None = None
    # It came from day files alone, which have ids in place of the names that they mention.
    lacks_names: bool = False
    # The ids that another form of this chat gave to the senders whom this one only names.
    author_ids: dict[str | None, str] = field(default_factory=dict)

    @property
    def anonymous(self) -> bool:
        """Whether the source gives the chat no id."""
        return self.chat.id is None

    @property
    def has_forms(self) -> bool:
        """Whether the source exports a chat in several forms, some with ids and some without."""
        return self.source in SEVERAL_FORMS

    @property
    def any_form(self) -> bool:
        """Whether it may be a stored chat that has an id, though it has none itself."""
        return self.has_forms and self.anonymous

    @property
    def name(self) -> str:
        return self.chat.title or self.file_name or self.chat.id or self.source

    @property
    def traits(self) -> ChatTraits:
        senders = frozenset(stats.name for stats in self.senders.values() if stats.speaks and stats.name)
        return ChatTraits(self.chat.title, self.file_name, senders)

    def is_sequenced(self, turn: Turn) -> bool:
        """Whether a turn is matched by sequence: it has no id, or its id cannot find its conversation."""
        return not turn.id or self.chat.id is None or self.meets_other_form

    def add_fingerprint(self, turn: Turn, times: Times) -> None:
        """Note a turn that is matched by sequence."""
        time, _, wall = times
        key, weight = text_key(self.source, turn, wall, self.anonymous), weight_of(turn.kind, len(turn.text))
        self.prints = self.prints or Fingerprints()
        self.prints.add(key, time if wall is None else wall, weight, turn.author, bool(turn.edited))

    def checksum(self, turn: Turn) -> int:
        """A hash of the turn, valid only within this process."""
        return hash((turn.id, turn.text, turn.author_id or turn.author))

    def handle_key(self, sender: SenderKey) -> HandleKey | None:
        """The key of a sender's handle. None for a bare name in a chat that is not stored yet."""
        name = self.senders[sender].name
        author_id = sender[0] or self.author_ids.get(name)
        # A native file's maker chose its names, so they hold across its conversations.
        if author_id or self.source == "native":
            return HandleKey(self.source, author_id, name, None)
        return HandleKey(self.source, None, name, self.conversation_id) if self.conversation_id else None

    def former_key(self, sender: SenderKey) -> HandleKey | None:
        """The handle that a sender with an id has if a form without ids brought this chat."""
        name = self.senders[sender].name
        if not (self.has_forms and self.conversation_id and name and (sender[0] or name in self.author_ids)):
            return None
        return HandleKey(self.source, None, name, self.conversation_id)


def sender_of(turn: Turn) -> SenderKey:
    return (turn.author_id, None) if turn.author_id else (None, turn.author or None)


def times_of(turn: Turn, zone: tzinfo) -> Times:
    """A turn's time in the store's form. `zone` applies to a wall clock."""
    time, wall = turn.time, turn.wall
    if time is None:
        return Times(None, None, None)
    if time.tzinfo is None:
        time, wall = time.replace(tzinfo=zone), time
    offset = time.utcoffset()
    return Times(to_micros(time), offset // _SECOND if offset else None, to_micros(wall) if wall else None)


class IncomingChats:
    """The conversations of one file. A second reading of the file finds the same objects again."""

    def __init__(
        self, source: str, file_name: str | None, forced_space: str | None, default_space: str, reader_version: int = 1
    ) -> None:
        self._reader_version = reader_version
        self._source = source
        self._file_name = file_name
        self._forced_space = forced_space
        self._default_space = default_space
        self._by_key: dict[tuple[str, str, str | int], IncomingChat] = {}

    def __iter__(self) -> Iterator[IncomingChat]:
        return (incoming for incoming in self._by_key.values() if incoming.turns)

    @property
    def with_empty_ones(self) -> list[IncomingChat]:
        """Also the chats of which every turn was left out."""
        return list(self._by_key.values())

    def assign(self, events: Iterable[Event]) -> Iterator[tuple[IncomingChat, Turn] | Problem | Omitted | SpaceState]:
        """Pair each turn with its chat. A turn that is past a size limit becomes a problem."""
        current = chat_fault = None
        unnamed = 0
        latest = repeated_hour = datetime.min
        for event in events:
            if isinstance(event, Turn):
                if why := chat_fault or excess(event):
                    yield oversize_problem(event, why)
                    continue
                current = current or self._open(Chat(), 0)
                if event.time and not 1 < event.time.year < 9999:
                    yield Problem(f"a message is dated in the year {event.time.year}, and is kept without a time")
                    event = replace(event, time=None)
                if event.time and not event.time.tzinfo:
                    # A wall clock that steps back within the hour is on its second pass through a clock change.
                    if _LATE_DELIVERY < latest - event.time <= _HOUR:
                        repeated_hour = latest
                    if abs(event.time - repeated_hour) < _HOUR:
                        event = replace(event, time=event.time.replace(fold=1))
                    latest = event.time or latest
                yield current, event
            elif isinstance(event, Chat):
                unnamed += event.id is None
                latest = repeated_hour = datetime.min
                current, chat_fault = self._open(event, unnamed), chat_excess(event)
            else:
                yield event

    def _open(self, chat: Chat, number: int) -> IncomingChat:
        space, source = self._forced_space or chat.space or self._default_space, chat.source or self._source
        key = (space, source, chat.id or chat.ref or number)
        incoming = self._by_key.get(key)
        if incoming is None:
            incoming = self._by_key[key] = IncomingChat(chat, space, source, self._file_name, self._reader_version)
        elif chat != incoming.chat:
            learnt = {each.name: value for each in fields(chat) if (value := getattr(chat, each.name))}
            incoming.chat = replace(incoming.chat, **learnt)
        return incoming
