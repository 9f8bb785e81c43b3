"""What a search takes and returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from quoth.core.records import Message, Session
from quoth.core.turns import Kind, Role

if TYPE_CHECKING:
    from quoth.core.graph import NoteHit, NoteHits
    from quoth.core.insights import MessageLabel

Span = tuple[int, int]
NOTHING = "Nothing matches."


class SearchFilters(NamedTuple):
    """A search's filters as the caller gave them, in the order of `Memory.search`'s arguments."""

    author: str | None = None
    conversation: str | None = None
    project: str | None = None
    source: str | None = None
    role: Role | None = None
    kind: Kind | None = None
    label: "MessageLabel | None" = None
    since: datetime | None = None
    before: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Filters:
    """`SearchFilters` resolved to the store's ids. None is no limit; an empty set matches nothing."""

    handles: frozenset[int] | None = None
    # With `handles`: the owner was named, so the user's turns in AI transcripts count too.
    owner: bool = False
    conversations: frozenset[int] | None = None
    excluded_conversations: frozenset[int] = frozenset()
    # Only these messages. With an empty query they are listed, the newest first.
    messages: frozenset[int] | None = None
    roles: frozenset[Role] | None = None
    kinds: frozenset[Kind] | None = None
    since: datetime | None = None
    before: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Hit(Message):
    """A message that a search found. `text` is whole; spans are character ranges in it."""

    score: float
    passage: Span
    marks: tuple[Span, ...] = ()
    # How many near-identical messages this one stands for, besides itself.
    folded: int = 0
    # Each signal's part in the score, when an explanation was asked for.
    explanation: Mapping[str, float] | None = field(default=None, hash=False)


class Hits(list[Hit]):
    """Hits, best first, with what the search has to say about itself."""

    def __init__(self, hits: Iterable[Hit] = (), notices: Iterable[str] = (), sessions: Iterable[Session] = ()) -> None:
        super().__init__(hits)
        self.notices = list(notices)
        # For a question that names a period and no topic: that period's sessions.
        self.sessions = list(sessions)
        self.notes: list[NoteHit] = []

    def add_notes(self, notes: "NoteHits") -> None:
        self.notes = list(notes)
        self.notices = [each for each in self.notices if not (notes and each == NOTHING)] + notes.notices
