"""Render an end user's context: what is known of them, what they said elsewhere, and the thread itself."""

from collections.abc import Callable, Sequence
from datetime import tzinfo
from typing import NamedTuple

from quoth.core.capture import CONTEXT_OPENING
from quoth.core.errors import InvalidInput
from quoth.core.graph import NoteHit
from quoth.core.hits import Hit
from quoth.core.records import Message
from quoth.render.group import ChatContext, ChatLayout, listed, section, timestamp, wrapped
from quoth.render.markup import cut_for_model, element, escaped
from quoth.render.plain import quarters, tokens
from quoth.render.profile import preferences_text

MOST_EARLIER = 10

_OPENING = f"{CONTEXT_OPENING} Where the user's words differ, the later ones hold.\n"
_LEAST_BUDGET = 50
# In quarters of a token.
_LONGEST_NOTE = 800


class UserContext(NamedTuple):
    chat: ChatContext
    # The vault's notes, and the user's own words that are shown unasked. Both have the most needed first.
    notes: Sequence[NoteHit]
    told: Sequence[Hit]


def user_context_text(context: UserContext, zone: tzinfo, budget: int) -> str:
    """Render the context in at most `budget` tokens. Empty if nothing is known, or nothing fits."""
    layout = _UserLayout(context, zone, budget)
    layout.fill()
    return layout.text()


def whole_context_text(context: UserContext, elsewhere: Sequence[Message], zone: tzinfo, budget: int) -> str | None:
    """The context with the whole history and every message of the other threads. None if that is over the budget."""
    layout = _UserLayout(context, zone, budget)
    return layout.text() if layout.fill_whole(elsewhere) else None


def recalled(render: Callable[[int], str], budget: int) -> str:
    """What `render` makes of a budget, marked as Quoth's own so that recording it stores nothing."""
    if not isinstance(budget, int) or budget < _LEAST_BUDGET:
        raise InvalidInput(f"The budget must be at least {_LEAST_BUDGET} tokens, not {budget!r}.")
    text = render(budget - tokens(wrapped(f"{CONTEXT_OPENING}\n\n"))).removesuffix("\n")
    return wrapped(f"{CONTEXT_OPENING}\n{text}\n")


class _UserLayout(ChatLayout):
    _most_earlier = MOST_EARLIER

    def __init__(self, context: UserContext, zone: tzinfo, budget: int) -> None:
        super().__init__(context.chat, zone, budget)
        self.sections = dict.fromkeys(("preferences", "notes", "saved", "told", "earlier", "history"), "")
        self._user = context
        self._room -= quarters(_OPENING)

    def text(self) -> str:
        body = "".join(self.sections.values())
        return body and wrapped(_OPENING + body)

    def fill_whole(self, elsewhere: Sequence[Message]) -> bool:
        for name, render in (("preferences", self._preferences), ("saved", self._saved), ("notes", self._notes)):
            self._fill(name, render)
        quotes = self._context.quotes
        parts = {
            "earlier": [self._turns.line(each, in_=each.conversation) for each in sorted(elsewhere, key=timestamp)],
            "history": [self._turns.line(each, None, quotes.get(each.ref)) for each in self._context.history],
        }
        self.sections |= {name: section(name, "".join(lines), 0) for name, lines in parts.items() if lines}
        return sum(quarters(self.sections[name]) for name in parts) <= self._room

    def fill(self) -> None:
        self._fill("history", self._history, 0.3)
        if not self.sections["history"]:
            self._fill("history", self._history)
        self._fill("preferences", self._preferences, 0.4 if self._room > 1000 else 0.7)
        self._fill("saved", self._saved, 0.25)
        self._fill("notes", self._notes, 0.2)
        self._fill("earlier", self._earlier, 0.5)
        self._fill("told", self._told, 0.6)
        self._fill("history", self._history)
        # History has grown, and may now hold some of the others.
        reserved = quarters(self.sections["told"])
        self._room += quarters(self.sections["earlier"])
        self.sections["earlier"] = self.sections["told"] = ""
        self._in_earlier = set()
        self._fill("earlier", self._earlier)
        self._room += reserved
        for name, render in (("told", self._told), ("preferences", self._preferences), ("saved", self._saved)):
            self._fill(name, render)

    def _preferences(self, room: int) -> str:
        portrait = self._context.portrait
        text = preferences_text(portrait, (room - 1) // 4, whose="user") if portrait else ""
        return text and text + "\n"

    def _saved(self, room: int) -> str:
        notes = self._user.notes
        most = min(_LONGEST_NOTE, room - quarters(section("notes", "", len(notes))))

        def line(note: NoteHit) -> str:
            about = {"title": note.title, "ref": note.ref, "superseded_by": ", ".join(note.superseded_by)}
            return cut_for_model(note.passage, most, lambda safe: element("note", safe, **about) + "\n")

        text, count = listed("notes", map(line, notes), len(notes), room)
        return text if count else ""

    def _told(self, room: int) -> str:
        shown = self.in_history | self._in_earlier
        elsewhere = self.sections["history"] + self.sections["earlier"]

        def is_shown(hit: Hit) -> bool:
            """Of a long message, another section may hold only another part."""
            words = (escaped(hit.text[start:end]).strip() for start, end in hit.passages)
            return hit.ref in shown and (hit.passage == (0, len(hit.text)) or all(each in elsewhere for each in words))

        hits = [hit for hit in self._user.told if not is_shown(hit)]
        room -= quarters(section("user-said", "", len(hits)))
        kept = []
        for hit in hits:
            origin = self._context.others.get(hit.conversation_ref)
            line = "".join(self._turns.line(hit, span, role=None, in_=origin) for span in hit.passages)
            if quarters(line) <= room:
                room -= quarters(line)
                kept.append((timestamp(hit), line))
        return section("user-said", "".join(line for _, line in sorted(kept)), len(hits) - len(kept)) if kept else ""
