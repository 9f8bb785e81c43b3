"""What a search takes and returns: filters, hits, and the page of a person."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from quoth.core.errors import InvalidInput
from quoth.core.hints import LazyModule
from quoth.core.lists import LimitedList
from quoth.core.records import Handle, Message, Person, Session
from quoth.core.turns import Kind, Role

if TYPE_CHECKING:
    import quoth.core.review
    from quoth.core.graph import NoteHit, NoteHits
    from quoth.core.insights import MessageLabel
else:
    quoth = LazyModule("quoth")

Span = tuple[int, int]
Sort = Literal["relevance", "newest", "oldest"]
SORTS: tuple[Sort, ...] = get_args(Sort)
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
    """A message that a search found. `text` is whole, and spans are character ranges in it.

    Attributes:
        score: It compares the hits of one search, and nothing else.
        passage: The span that answers best.
        more_passages: Other spans that answer, the best first.
        marks: The spans of the query's words.
        folded: How many near-identical messages it stands for, besides itself.
        also_in: The refs of up to three other sessions that hold such a copy, the latest first.
        explanation: Each signal's part in the score, if that was asked for.
    """

    score: float
    passage: Span
    more_passages: tuple[Span, ...] = ()
    marks: tuple[Span, ...] = ()
    folded: int = 0
    also_in: tuple[str, ...] = ()
    explanation: Mapping[str, float] | None = field(default=None, hash=False)

    @property
    def passages(self) -> list[Span]:
        """All the spans to show, in the order of the text."""
        return sorted((self.passage, *self.more_passages))


@dataclass(frozen=True, kw_only=True)
class Participation:
    """One person's part in one conversation.

    Attributes:
        conversation_ref, title, source: Those of the conversation.
        start, end: The times of their first and last messages in it.
        messages: How many they wrote.
    """

    conversation_ref: str
    title: str
    source: str
    start: datetime | None
    end: datetime | None
    messages: int


@dataclass(frozen=True, kw_only=True)
class PersonPage:
    """What is known of someone. Each fact has its `evidence`, with the time at which it was said.

    Attributes:
        name: Their name.
        person: The confirmed person. None for senders that only share a name, and so may be several people.
        handles: The senders whose messages the page is made from.
        unlinked: Other senders of that name, which are linked to nobody and are left out.
        talks: Where and when they wrote, the latest first.
        links: The accepted relationships and mentions, the latest first.
        preferences: The accepted preferences, the latest first.
        promised: The open tasks that are theirs to do.
        owed: The owner's open tasks that were promised to them, or name them.
        quotes: The messages in which they say most about themselves, the latest first. `passage` is the sentence.
    """

    name: str
    person: Person | None
    handles: tuple[Handle, ...]
    unlinked: tuple[Handle, ...]
    talks: tuple[Participation, ...]
    links: "tuple[quoth.core.review.ConfirmedLink, ...]"
    preferences: "tuple[quoth.core.review.MemberPreference, ...]"
    promised: "tuple[quoth.core.review.Task, ...]"
    owed: "tuple[quoth.core.review.Task, ...]"
    quotes: tuple[Hit, ...]


class Hits(LimitedList[Hit]):
    """Hits, best first unless they were sorted by time, with what the search has to say about itself."""

    def __init__(self, hits: Iterable[Hit] = (), notices: Iterable[str] = (), sessions: Iterable[Session] = ()) -> None:
        super().__init__(hits)
        self.notices = list(notices)
        # For a question that names a period and no topic: that period's sessions.
        self.sessions = list(sessions)
        self.has_more_sessions = False
        # Where those sessions lack the question's words: the hits from outside the period, past the limit too.
        self.from_other_times: list[Hit] = []
        self.notes: list[NoteHit] = []
        # For a question such as "what do I know about Ana": her page.
        self.person: PersonPage | None = None
        self.is_by_time = False

    def sort_by(self, sort: Sort) -> None:
        """Hits without a time come last."""
        if sort not in SORTS:
            raise InvalidInput(f"`sort` must be one of {', '.join(SORTS)}, not {sort!r}.")
        if sort == "relevance":
            return
        timed = sorted((hit for hit in self if hit.time), key=lambda hit: hit.time or 0, reverse=sort == "newest")
        self[:] = [*timed, *(hit for hit in self if not hit.time)]
        self.is_by_time = True

    def prefer_notes_of(self, project: str | None) -> None:
        """For someone at work in a project, a note that is limited to another is no answer."""
        if project:
            notes = (each if each.holds_in(project) else replace(each, answers=False) for each in self.notes)
            self.notes = sorted(notes, key=lambda each: not each.answers)

    def add_notes(self, notes: "NoteHits") -> None:
        self.notes = list(notes)
        self.notices = [each for each in self.notices if not (notes and each == NOTHING)] + notes.notices
