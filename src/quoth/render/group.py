"""Render a chat's context for a bot: who is there and who said what, within a budget."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import tzinfo
from itertools import starmap
from typing import NamedTuple

from quoth.core.capture import CONTEXT_OPENING
from quoth.core.groups import Member, Quoted
from quoth.core.hits import Hit
from quoth.core.profile import Portrait
from quoth.core.records import Message
from quoth.render.markup import TurnRenderer, cut_for_model, element, exact_id
from quoth.render.plain import quarters, within
from quoth.render.profile import preferences_text

# So many earlier messages are shown for their rank alone. Those after them must hold a word of the query.
MOST_EARLIER = 8
_TOKENS_A_HIT = 150
_MOST_HITS = 40

_OPENING = f"{CONTEXT_OPENING} Only attributes say who wrote a turn.\n"
# In quarters of a token, as is all `room` here.
_LONGEST_NOTE = 1200
_LEAST_TURN = 600
# So many characters of a reply count for more than the words that it quotes.
_LEAST_REPLY = 80


class ChatContext(NamedTuple):
    """All that may be shown. Members are in order of importance, and the history in order of writing."""

    caller: Member | None
    roster: Sequence[Member]
    # The first member notes, of `note_count` in all.
    notes: Sequence[tuple[Member, str]]
    note_count: int
    portrait: Portrait | None
    # The latest messages, of `record_count` in all.
    history: Sequence[Message]
    record_count: int
    # What each reply among the history and the hits quotes, by the reply's ref.
    quotes: Mapping[str, Quoted]
    # The conversations that the caller added, by ref, under the names that they used.
    others: Mapping[str, str]
    # Earlier messages that match the query, best first.
    hits: Sequence[Hit] = ()


def hits_wanted(budget: int) -> int:
    return min(max(MOST_EARLIER, budget // _TOKENS_A_HIT), _MOST_HITS)


def turns_always_shown(context: ChatContext, zone: tzinfo, budget: int) -> int:
    """How many of the latest turns get room before any hit does. Hits among them are dropped."""
    layout = ChatLayout(context, zone, budget)
    layout.fill_latest_turns()
    return len(layout.in_history)


def context_text(context: ChatContext, zone: tzinfo, budget: int) -> str:
    """Render the context in at most `budget` tokens."""
    if 4 * budget < quarters(wrapped("")):
        return ""
    layout = ChatLayout(context, zone, budget)
    layout.fill_latest_turns()
    layout.fill_the_rest()
    return wrapped("".join(layout.sections.values()))


class ChatLayout:
    """Shares a budget among the sections. Each gets a share of what those before it left."""

    _most_earlier = MOST_EARLIER

    def __init__(self, context: ChatContext, zone: tzinfo, budget: int) -> None:
        self.sections = dict.fromkeys(("opening", "caller", "preferences", "roster", "notes", "earlier", "history"), "")
        self.in_history: set[str] = set()
        self._in_earlier: set[str] = set()
        # By ref, how much of each message the history shows.
        self._ends: dict[str, int] = {}
        self._most_hits = max(self._most_earlier, hits_wanted(budget))
        self._context = context
        self._turns = TurnRenderer(zone)
        self._room = self._whole_room = 4 * budget - quarters(wrapped(""))

    def fill_latest_turns(self) -> None:
        caller, count = self._context.caller, self._context.record_count
        self._fill("caller", lambda _: _member("caller", caller) if caller else "")
        # The turn that is being answered comes before all else, even if it needs more than its share.
        self._fill("history", self._history, 0.4)
        if not self.sections["history"]:
            self._fill("history", self._history)
        if not self.sections["history"] and count:
            self._fill("history", lambda _: section("history", "", count))

    def fill_the_rest(self) -> None:
        self._fill("opening", lambda _: _OPENING)
        self._fill("roster", self._roster, 0.3 if self._whole_room > 2000 else 0.6)
        self._fill("preferences", self._preferences, 0.4)
        self._fill("notes", self._notes, 0.35)
        self._fill("earlier", self._earlier, 0.75)
        self._fill("history", self._history)
        # History has grown, and may now hold some of the hits.
        self._room += quarters(self.sections["earlier"])
        self.sections["earlier"] = ""
        self._fill("earlier", self._earlier)
        self._fill("notes", self._notes)
        self._fill("roster", self._roster)
        self._fill("history", self._longer_history)

    def _fill(self, name: str, render: Callable[[int], str], share: float = 1) -> None:
        """Render a section again, in the room that it has plus a share of what is free. Keep it if it fits."""
        before = quarters(self.sections[name])
        text = render(before + int(self._room * share))
        if text and quarters(text) <= before + self._room:
            self.sections[name], self._room = text, self._room + before - quarters(text)

    def _roster(self, room: int) -> str:
        members = self._context.roster
        return listed("roster", (_member("member", each) for each in members), len(members), room)[0]

    def _preferences(self, room: int) -> str:
        text = preferences_text(self._context.portrait, (room - 1) // 4) if self._context.portrait else ""
        return text and text + "\n"

    def _notes(self, room: int) -> str:
        count = self._context.note_count
        most = min(_LONGEST_NOTE, (room - quarters(section("member-notes", "", count))) // min(count or 1, 2))

        def line(member: Member, text: str) -> str:
            return cut_for_model(
                text, most, lambda safe: element("note", safe, name=member.name, id=exact_id(member.id)) + "\n"
            )

        return listed("member-notes", starmap(line, self._context.notes), count, room)[0]

    def _history(self, room: int) -> str:
        context = self._context
        inside = room - quarters(section("history", "", context.record_count))
        # One long turn must not push out all the others.
        most = min(inside, max(_LEAST_TURN, inside // 2))
        lines = (self._cut(message, most) for message in reversed(context.history))
        text, count = listed("history", lines, context.record_count, room, backwards=True)
        if not count:
            return ""
        self.in_history = {message.ref for message in context.history[-count:]}
        return text

    def _longer_history(self, room: int) -> str:
        """A longer history, unless it would show an earlier message twice."""
        text = self._history(room)
        return (
            "" if any(hit.ref in self._in_earlier for hit in filter(self._is_in_history, self._context.hits)) else text
        )

    def _is_in_history(self, hit: Hit) -> bool:
        """The history has only the start of a long message."""
        return hit.ref in self.in_history and hit.passage[0] < max(self._ends[hit.ref], 1)

    def _earlier(self, room: int) -> str:
        unseen = (hit for hit in self._context.hits if not self._is_in_history(hit))
        hits = [hit for rank, hit in enumerate(unseen) if rank < self._most_earlier or hit.marks]

        def line(hit: Hit) -> str:
            origin = self._context.others.get(hit.conversation_ref)
            return self._turns.line(hit, hit.passage, self._context.quotes.get(hit.ref), in_=origin)

        inside = room - quarters(section("earlier", "", len(hits)))
        kept = within(hits[: self._most_hits], inside, lambda hit: quarters(line(hit)))
        self._in_earlier = {hit.ref for hit in kept}
        kept.sort(key=timestamp)
        return section("earlier", "".join(map(line, kept)), len(hits) - len(kept)) if kept else ""

    def _cut(self, message: Message, room: int) -> str:
        if quote := self._context.quotes.get(message.ref):
            quote = self._turns.shortened(quote, message, min(len(message.text), _LEAST_REPLY), room)
        # A header or the note on a file is never cut, so `listed` decides whether it fits.
        end = self._turns.reach(message, room, 0, quote) or min(len(message.text), 40)
        self._ends[message.ref] = end
        return self._turns.line(message, (0, end), quote)


def listed(tag: str, lines: Iterable[str], total: int, room: int, backwards: bool = False) -> tuple[str, int]:
    """A section with the first lines that fit and a count of the others; and how many it holds."""
    kept: list[str] = []
    room -= quarters(section(tag, "", total))
    if room < 0 or not total:
        return "", 0
    for line in lines:
        room -= quarters(line)
        if room < 0 or not line:
            break
        kept.append(line)
    return section(tag, "".join(kept[::-1] if backwards else kept), total - len(kept)), len(kept)


def section(tag: str, lines: str, left_out: int) -> str:
    return element(tag, f"\n{lines}", left_out=left_out or None) + "\n"


def timestamp(message: Message) -> float:
    """For sorting. A message without a time comes first."""
    return message.time.timestamp() if message.time else 0


def _member(tag: str, member: Member) -> str:
    return element(tag, name=member.name, id=exact_id(member.id), role=member.role, left=member.left) + "\n"


def wrapped(content: str) -> str:
    return element("quoth-memory", f"\n{content}")
