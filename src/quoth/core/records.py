"""What the library returns. Times are aware and in UTC."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from quoth.core.turns import Kind, PersonKind, Role

if TYPE_CHECKING:
    from quoth.core.llm import Chunk
    from quoth.core.notes import Note
    from quoth.core.profile import Handoff
    from quoth.core.review import Proposal


@dataclass(frozen=True, kw_only=True)
class Message:
    """What one author wrote at one time, verbatim."""

    ref: str
    text: str
    # The name as it was at the time, the source's id of the sender, and the confirmed person behind them.
    author: str | None
    author_id: str | None
    person: str | None
    role: Role
    kind: Kind
    time: datetime | None
    offset: timedelta | None
    space: str
    source: str
    source_id: str | None
    # The source's id of the conversation, or its ref if it has none.
    conversation: str
    conversation_ref: str
    title: str
    project: str | None
    session_ref: str
    # Source ids, like `source_id`.
    reply_to: str | None
    thread: str | None
    edited: bool
    meta: Mapping[str, Any] = field(hash=False)
    import_ref: str | None
    filed_by: str
    # For masking: the kind of secret that the messages before it asked for.
    asked_for: str | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Conversation:
    """One chat, channel, meeting or transcript."""

    ref: str
    title: str
    source: str
    source_id: str | None
    project: str | None
    folder: str | None
    # The ref of the conversation that holds this fork's earlier history.
    parent: str | None
    start: datetime | None
    end: datetime | None
    messages: int
    trashed: bool


@dataclass(frozen=True, kw_only=True)
class Session:
    """The manifest of a run of messages with no gap of 8 hours."""

    ref: str
    conversation_ref: str
    title: str
    source: str
    project: str | None
    folder: str | None
    start: datetime | None
    end: datetime | None
    participants: tuple[str, ...]
    messages: int
    exchanges: int
    first_message: str | None
    last_message: str | None
    keywords: tuple[str, ...]
    room: str
    previous: str | None
    next: str | None
    # Derived by `quoth summarize`, in order.
    chunks: "tuple[Chunk, ...]" = ()
    # For a model: the start of the first message, masked before it was cut.
    masked_opening: str = field(default="", repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What a ref opens: messages in the conversation's order."""

    title: str
    messages: tuple[Message, ...]
    # The message that was asked for, and its earlier wordings, oldest first.
    focus: Message | None = None
    earlier: tuple[str, ...] = ()
    session: Session | None = None
    # Where the reading was cut short: the ref to pass as `after` for the rest.
    more: str | None = None
    # For a fork: the ref of the conversation that holds its earlier history.
    parent: str | None = None
    # Where the ref is not one of a conversation: what it is instead.
    note: "Note | None" = None
    superseded_by: tuple[str, ...] = ()
    handoff: "Handoff | None" = None
    proposal: "Proposal | None" = None


@dataclass(frozen=True, kw_only=True)
class Handle:
    """An author as one source knows them."""

    ref: str
    name: str | None
    source: str
    author_id: str | None
    # A sender known only by name is a handle of one conversation, since two people can share a name.
    conversation_ref: str | None
    conversation_title: str | None
    person: str | None
    person_ref: str | None
    blocked: bool
    messages: int


@dataclass(frozen=True, kw_only=True)
class Person:
    """An identity that a human confirmed."""

    ref: str
    name: str
    kind: PersonKind
    owner: bool
    handles: tuple[Handle, ...]


@dataclass(frozen=True, kw_only=True)
class Progress:
    """How far a slow phase is, counted in `unit`."""

    phase: str
    done: int
    total: int
    unit: str = "messages"
    # Messages handled so far, where the unit is something else.
    messages: int | None = None
    # Something that the user should be told once, such as a model download.
    notice: str | None = None
