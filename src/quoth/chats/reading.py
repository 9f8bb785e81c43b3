"""Reading conversations: by ref, through a window, and as activity over time."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal, NamedTuple

from quoth.chats import conversations, facts
from quoth.chats.people import handle_named
from quoth.chats.sessions import Sessions
from quoth.core.errors import InvalidInput, NotFound
from quoth.core.names import is_ref
from quoth.core.records import Conversation, Message, Reading
from quoth.core.review import MemberPreference
from quoth.core.times import instant, to_micros
from quoth.store import Store
from quoth.store.messages import END, MessagePosition
from quoth.store.scope import SpaceScope

# Opening a ref.

# A long agentic exchange is shown as its opening turn and this many records on each side of the message.
_EXCHANGE_REACH = 20


class ConversationReader:
    def __init__(self, store: Store, sessions: Sessions, space_id: int) -> None:
        self._store = store
        self._sessions = sessions
        self._space_id = space_id

    def read(self, ref: str, around: int | None, after: str | None, limit: int | None) -> Reading:
        if (around or 0) < 0 or (limit is not None and limit < 1):
            raise InvalidInput("`around` cannot be negative, and `limit` must be at least 1.")
        store, space_id = self._store, self._space_id
        with store.snapshot():
            if place := store.messages.place(space_id, ref.lower()):
                return self._message(place, around)
            start = self._place(after).position + 1 if after else -END
            if session_id := store.sessions.by_ref(space_id, ref.lower()):
                conversation_id, first, stop = store.sessions.extent(session_id)
                messages, more = self._page(conversation_id, max(start, first), stop, limit)
                [session] = self._sessions.manifests(space_id, [session_id])
                parent = None if session.previous else store.conversations.get(conversation_id).parent
                return Reading(title=session.title, messages=messages, session=session, more=more, parent=parent)
            if any(is_ref(ref, letter) for letter in "msnfr") and not conversations.matching(store, space_id, ref):
                raise _unknown(ref)
            conversation_id, conversation = conversations.named(store, space_id, ref)
            messages, more = self._page(conversation_id, start, END, limit)
            return Reading(title=conversation.title, messages=messages, more=more, parent=conversation.parent)

    def _place(self, ref: str) -> MessagePosition:
        if place := self._store.messages.place(self._space_id, ref):
            return place
        raise _unknown(ref)

    def _page(
        self, conversation_id: int, start: int, stop: int, limit: int | None
    ) -> tuple[tuple[Message, ...], str | None]:
        messages = self._store.messages.forward(self._space_id, conversation_id, (limit or END) + 1, start, stop)
        return tuple(messages[:limit]), messages[-2].ref if limit and len(messages) > limit else None

    def _message(self, place: MessagePosition, around: int | None) -> Reading:
        messages, where = self._store.messages, (self._space_id, place.conversation_id)
        focus = messages.load(self._space_id, [place.id])[place.id]
        start, stop, reach = -END, END, 3 if around is None else around
        opening: list[Message] = []
        if around is None and focus.role != "human":
            (start, stop), reach = messages.exchange(place), _EXCHANGE_REACH
            opening = messages.forward(*where, 1, start, place.position)
        before = messages.backward(*where, reach, start, place.position)
        shown = [*(each for each in opening if each not in before), *before]
        shown += messages.forward(*where, reach + 1, place.position, stop)
        earlier = tuple(self._store.revising.earlier(place.id))
        return Reading(title=focus.title, messages=tuple(shown), focus=focus, earlier=earlier)


def _unknown(ref: str) -> NotFound:
    return NotFound(f"Nothing in this space has the ref {ref!r}, or it is in the trash. Search to get a current ref.")


# How much was said when, in few enough periods to draw.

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
    """In the finest unit that fits, with the quiet periods in between."""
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


# Leafing through a space: a window on a conversation, and activity over time.

Side = Literal["at", "before", "after"]

WINDOW = 60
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
    def __init__(self, scope: SpaceScope) -> None:
        self._scope = scope
        self._store = scope.store

    def spaces(self) -> list[str]:
        """Every space that holds something, and this one."""
        return sorted({*self._store.spaces.all(), self._scope.space, self._scope.settings.space}, key=str.casefold)

    def window(self, conversation: str, side: Side = "after", message: str | None = None, size: int = WINDOW) -> Window:
        """Up to `size` messages around, before or after one. With none: after the start, or before the end.

        They are found by position, so the cost does not depend on the conversation's length.
        """
        store, space_id = self._store, self._scope.space_id
        with store.snapshot():
            id = store.conversations.by_ref(space_id, conversation)
            if id is None or (found := store.conversations.get(id)).trashed:
                raise _browsing_unknown(conversation)
            cut = self._cut(id, side, message)
            back = {"at": size // 3, "before": size, "after": 0}[side]
            earlier = store.messages.backward(space_id, id, back + 1, stop=cut)
            previous = earlier.pop(0) if len(earlier) > back else None
            ahead = 0 if side == "before" else size - len(earlier)
            later = store.messages.forward(space_id, id, ahead + 1, start=cut)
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
        raise NotFound(
            f"No message, session or conversation in this space has the ref {ref[:80]!r}, or it is in the trash."
        )

    def preferences(self, handle: str) -> list[MemberPreference]:
        """What one sender said that they prefer, whether or not they are linked to a person."""
        store, space_id = self._store, self._scope.space_id
        return facts.preferences(store, space_id, [handle_named(store, space_id, handle)[0]])

    def known(self, refs: Collection[str]) -> set[str]:
        """Those that are refs of this space's messages."""
        return self._store.browse.known_refs(self._scope.space_id, refs)

    def activity(self) -> Activity:
        """Only blocks that run past midnight are read. A record with no time counts with the one before it."""
        days: Counter[date | None] = Counter()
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

    def _cut(self, conversation_id: int, side: Side, message: str | None) -> int:
        """The position from which on messages count as later."""
        if message is None:
            return END if side == "before" else -END
        place = self._store.messages.place(self._scope.space_id, message)
        if place is None or place.conversation_id != conversation_id:
            raise _browsing_unknown(message)
        return place.position + (side == "after")


def _browsing_unknown(ref: str) -> NotFound:
    return NotFound(f"Nothing in this space has the ref {ref[:80]!r}, or it is in the trash.")
