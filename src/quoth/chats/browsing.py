"""What the site shows of a space: a window on a conversation, and activity over time."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal, NamedTuple

from quoth.chats import facts
from quoth.chats.catalog import Catalog
from quoth.chats.identities import handle_named
from quoth.core.errors import NotFound
from quoth.core.records import Conversation, Message
from quoth.core.review import MemberPreference
from quoth.core.times import instant, to_micros
from quoth.store.messages import END, MessageStub
from quoth.store.scope import SpaceScope

Unit = Literal["day", "week", "month", "year"]

_FEWEST, _MOST = 14, 96
_DAYS: dict[Unit, int] = {"day": 1, "week": 7, "month": 31, "year": 366}


class ActivityPeriod(NamedTuple):
    start: date
    # The first day of the next one.
    stop: date
    messages: int


class Activity(NamedTuple):
    unit: Unit
    periods: list[ActivityPeriod]


def in_periods(days: Mapping[date, int]) -> Activity:
    """Sum the days in the finest unit that fits, with the quiet periods in between."""
    if not days:
        return Activity("day", [])
    last = max(days)
    first = min(min(days), last - timedelta(_FEWEST - 1))
    unit: Unit = next((unit for unit, length in _DAYS.items() if (last - first).days < _MOST * length), "year")
    counts: Counter[date] = Counter()
    for day, messages in days.items():
        counts[_start(day, unit)] += messages
    starts = [_start(first, unit)]
    while (following := _after(starts[-1], unit)) <= last:
        starts.append(following)
    # One wrong clock can put centuries between two messages.
    if len(starts) > 2 * _MOST:
        starts = sorted(counts)
    return Activity(unit, [ActivityPeriod(start, _after(start, unit), counts[start]) for start in starts])


def _start(day: date, unit: Unit) -> date:
    if unit == "week":
        return day - timedelta(day.weekday())
    return day if unit == "day" else day.replace(day=1, month=day.month if unit == "month" else 1)


def _after(start: date, unit: Unit) -> date:
    return _start(start + timedelta(_DAYS[unit]), unit)


Side = Literal["at", "before", "after"]

_GONE = "This link leads to nothing in this space. What it named may be in the trash, or forgotten."
_WINDOW = 60
# Tool calls are shown folded, so that many of them take the room of one message.
_CALLS_A_MESSAGE = 5
# Far enough from the calendar's ends to add a period or a time zone.
_DRAWABLE = range(to_micros(datetime(2, 1, 1)), to_micros(datetime(9998, 1, 1)))


@dataclass(frozen=True, kw_only=True)
class Window:
    """A run of a conversation's messages, in order."""

    conversation: Conversation
    messages: tuple[Message, ...]
    # The message just before them, which tells whether they open a day or a session.
    previous: Message | None
    has_later: bool
    # The messages that these answer, by source id.
    answered: Mapping[str, Message]


class Browser:
    """Pages through one space for the site."""

    def __init__(self, scope: SpaceScope) -> None:
        self._scope = scope
        self._store = scope.store
        self.catalog = Catalog(scope)

    def spaces(self) -> list[str]:
        """Every space that holds something, and this one."""
        return sorted({*self._store.spaces.all(), self._scope.space, self._scope.settings.space}, key=str.casefold)

    def window(
        self, conversation: str, side: Side = "after", message: str | None = None, size: int = _WINDOW
    ) -> Window:
        """Up to `size` messages around, before or after one. With none: after the start, or before the end.

        A tool call counts as part of one. The cost does not depend on the conversation's length.
        """
        store, space_id = self._store, self._scope.space_id
        with store.snapshot():
            id = store.conversations.by_ref(space_id, conversation)
            if id is None or (found := store.conversations.get(id)).trashed:
                raise NotFound(_GONE)
            split = self._split_position(id, side, message)
            room = {"at": size // 3, "before": size, "after": 0}[side]
            back, used = _filling(store.messages.stubs(id, -END, split, backwards=True), room)
            earlier = store.messages.backward(space_id, id, back + 1, stop=split)
            previous = earlier.pop(0) if len(earlier) > back else None
            ahead, _ = _filling(store.messages.stubs(id, split, END), 0 if side == "before" else size - used)
            later = store.messages.forward(space_id, id, ahead + 1, start=split)
            shown = (*earlier, *later[:ahead])
            asked = {each for message in shown if (each := message.reply_to or message.thread)}
            answered = store.messages.load(space_id, store.browse.by_source_ids(id, asked)).values()
            return Window(
                conversation=found,
                messages=shown,
                previous=previous,
                has_later=len(later) > ahead,
                answered={each.source_id: each for each in answered if each.source_id},
            )

    def locate(self, ref: str) -> tuple[str, str | None]:
        """The refs of the conversation and of the message at which a message, a session or a conversation opens."""
        store, space_id = self._store, self._scope.space_id
        with store.snapshot():
            if place := store.messages.place(space_id, ref):
                return store.conversations.get(place.conversation_id).ref, ref
            if session_id := store.sessions.by_ref(space_id, ref):
                id, start, stop = store.sessions.extent(session_id)
                [first] = store.messages.forward(space_id, id, 1, start, stop)
                return first.conversation_ref, first.ref
            if store.conversations.by_ref(space_id, ref):
                return ref, None
        raise NotFound(_GONE)

    def preferences(self, handle: str) -> list[MemberPreference]:
        """What one sender said that they prefer, whether or not they are linked to a person."""
        store, space_id = self._store, self._scope.space_id
        return facts.preferences(store, space_id, [handle_named(store, space_id, handle)[0]])

    def known(self, refs: Collection[str]) -> set[str]:
        """Those of the refs that belong to this space's messages."""
        return self._store.browse.known_refs(self._scope.space_id, refs)

    def activity(self) -> Activity:
        """Count the records over time. One with no time counts with the one before it."""
        days: Counter[date | None] = Counter()
        # Only the blocks that run past midnight are read.
        running: dict[int, date | None] = {}
        for block, first, last, records in self._store.browse.block_spans(self._scope.space_id):
            if (day := self._day(first)) == self._day(last):
                days[day] += records
            else:
                running[block] = day
        for block, time in self._store.browse.times(running):
            if time is not None:
                running[block] = self._day(time)
            days[running[block]] += 1
        return in_periods({day: records for day, records in days.items() if day})

    def _day(self, time: int) -> date | None:
        moment = instant(time) if time in _DRAWABLE else None
        return moment.astimezone(self._scope.settings.zone).date() if moment else None

    def _split_position(self, conversation_id: int, side: Side, message: str | None) -> int:
        """The position from which on messages count as later."""
        if message is None:
            return END if side == "before" else -END
        place = self._store.messages.place(self._scope.space_id, message)
        if place is None or place.conversation_id != conversation_id:
            raise NotFound(_GONE)
        return place.position + (side == "after")


def _filling(stubs: Iterable[MessageStub], room: int) -> tuple[int, int]:
    """How many of the records go into the room of so many messages, and how much of it they take."""
    records = parts = 0
    for each in stubs if room else ():
        if parts >= room * _CALLS_A_MESSAGE:
            break
        records, parts = records + 1, parts + (1 if each.kind == "tool" else _CALLS_A_MESSAGE)
    return records, parts // _CALLS_A_MESSAGE
