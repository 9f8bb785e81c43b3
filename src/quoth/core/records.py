"""Messages, conversations, sessions, people and tokens, as the library returns them. Times are aware and in UTC."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal, get_args

from quoth.core.hints import LazyModule
from quoth.core.turns import Kind, PersonKind, Role

if TYPE_CHECKING:
    import quoth.core.notes
    import quoth.core.profile
    import quoth.core.review
    import quoth.core.work
else:
    quoth = LazyModule("quoth")

View = Literal["outline", "end", "speech"]
VIEWS: tuple[View, ...] = get_args(View)


@dataclass(frozen=True, kw_only=True)
class Message:
    """What one author wrote at one time, verbatim.

    Attributes:
        ref: Its stable id in Quoth, which `read` opens.
        text: The words as they are stored: neither masked nor escaped.
        author: The sender's name as it was at the time.
        author_id: The source's id of the sender.
        person: The name of the confirmed person behind the sender.
        role: `user`, `assistant`, or `human` for a person among people.
        kind: `message`, `system`, `attachment` or `tool`.
        time: When it was written, in UTC. None if the source gives no time.
        offset: The original offset from UTC, if it is known.
        space: The space that holds it.
        source: The format that it came from, or `live` for a recorded turn.
        source_id: The source's own id of the message.
        conversation: The source's id of the conversation, or its ref if it has none.
        conversation_ref, title, project: The conversation's ref, title and project.
        session_ref: The ref of its session.
        reply_to, thread: The source ids of the message that it answers, and of the one that opened its thread.
        edited: Whether `text` is an edited wording.
        meta: JSON values from the source, such as an attachment's name, type and size.
        import_ref: The ref of the import that stored it, if one did.
        filed_by: What stored it, such as a hook or an agent.
        asked_for: For masking: the kind of secret that the messages before it asked for.
    """

    ref: str
    text: str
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
    conversation: str
    conversation_ref: str
    title: str
    project: str | None
    session_ref: str
    reply_to: str | None
    thread: str | None
    edited: bool
    meta: Mapping[str, Any] = field(hash=False)
    import_ref: str | None
    filed_by: str
    asked_for: str | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Conversation:
    """One chat, channel, meeting or transcript.

    Attributes:
        ref: Its stable id in Quoth.
        title: Its title.
        source, source_id: The format that it came from, and its id there.
        project, folder: The project and the working folder, if it has them.
        parent: For a fork, the ref of the conversation that holds its earlier history.
        start, end: The times of its first and last messages.
        messages: How many messages it has.
        trashed: Whether it is in the trash.
    """

    ref: str
    title: str
    source: str
    source_id: str | None
    project: str | None
    folder: str | None
    parent: str | None
    start: datetime | None
    end: datetime | None
    messages: int
    trashed: bool


@dataclass(frozen=True, kw_only=True)
class Project:
    """The conversations that share a project's name.

    Attributes:
        name: The name, which filters take.
        conversations, messages: How many it has.
        start, end: The times of its first and last messages.
        sources, folders: The formats and the working folders of its conversations, the most recent first.
    """

    name: str
    conversations: int
    messages: int
    start: datetime | None
    end: datetime | None
    sources: tuple[str, ...]
    folders: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class ResumeCommand:
    """How a coding agent's own program reopens a conversation.

    Attributes:
        command: A quoted line for this system's shell. It first changes to the folder, if it can.
        arguments: The program and its arguments, to run in `folder` without a shell.
        folder: The folder in which the conversation began, if that is known.
        source, conversation_ref, title: Those of the conversation.
        notices: What to know before running it, such as that the folder is on another machine.
    """

    command: str
    arguments: tuple[str, ...]
    folder: str | None
    source: str
    conversation_ref: str
    title: str
    notices: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Chunk:
    """A run of a session's messages on one topic. It is derived from them, and never stands in for them."""

    summary: str
    keywords: tuple[str, ...]
    first_ref: str
    last_ref: str
    messages: int
    derived_by: Literal["rules", "model"]
    model: str | None


@dataclass(frozen=True, kw_only=True)
class Session:
    """A run of messages in one conversation with no gap of 8 hours.

    Attributes:
        ref: Its stable id in Quoth.
        conversation_ref, title, source, project, folder: Those of its conversation.
        start, end: The times of its first and last messages.
        participants: The names of those who wrote in it.
        messages: How many messages it has.
        exchanges: How many of its messages are not from an assistant.
        first_message, last_message: The text of its first and last messages.
        keywords: The words that set it apart.
        room: Its topic.
        previous, next: The refs of the sessions before and after it in the conversation.
        chunks: The summaries that `quoth summarize` made of it, in order.
        work: What it did, if it is a coding session.
        match, why: If it was found by a file, a commit or a branch: that one, and the request that led to it.
        masked_opening: For a model: the start of the first message, masked before it was cut.
    """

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
    chunks: tuple[Chunk, ...] = ()
    work: "quoth.core.work.Work | None" = None
    match: "quoth.core.work.Excerpt | None" = None
    why: "quoth.core.work.Excerpt | None" = None
    masked_opening: str = field(default="", repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What a ref opens.

    Attributes:
        title: The title of the conversation, or of whatever else was opened.
        messages: The messages, in the conversation's order. Empty if the ref is not of a conversation or a part of one.
        focus: The message that was asked for.
        earlier: Its earlier wordings, oldest first.
        session: The session that was asked for, or whose end this is.
        view: The view that chose the messages, if one did.
        after: The ref of the message that this page follows, if it is not the first.
        notice: A remark for the reader, such as that `last` is another project's session.
        more: If `limit` cut the reading short, the ref to pass as `after` for the rest.
        parent: For a fork, the ref of the conversation that holds its earlier history.
        note, handoff, proposal: The note, the hand-off or the proposal that was asked for.
        superseded_by: The notes that supersede that note.
    """

    title: str
    messages: tuple[Message, ...]
    focus: Message | None = None
    earlier: tuple[str, ...] = ()
    session: Session | None = None
    view: View | None = None
    after: str | None = None
    notice: str | None = None
    more: str | None = None
    parent: str | None = None
    note: "quoth.core.notes.Note | None" = None
    superseded_by: tuple[str, ...] = ()
    handoff: "quoth.core.profile.Handoff | None" = None
    proposal: "quoth.core.review.Proposal | None" = None


@dataclass(frozen=True, kw_only=True)
class Handle:
    """An author as one source knows them.

    Attributes:
        ref: Its stable id in Quoth.
        name: The display name.
        source, author_id: The source, and its id of the sender.
        conversation_ref, conversation_title: The conversation of a sender who is known only by name. Such a handle
            belongs to one conversation, since two people can share a name.
        person, person_ref: The name and the ref of the person that it is linked to.
        blocked: Whether this sender's messages are kept out.
        messages: How many messages it has written.
    """

    ref: str
    name: str | None
    source: str
    author_id: str | None
    conversation_ref: str | None
    conversation_title: str | None
    person: str | None
    person_ref: str | None
    blocked: bool
    messages: int


@dataclass(frozen=True, kw_only=True)
class Person:
    """An identity that a human confirmed.

    Attributes:
        ref: Its stable id in Quoth.
        name: The name that it was given.
        kind: `person` or `organisation`.
        owner: Whether this is the owner of the memory.
        handles: The authors in each source that are linked to it.
    """

    ref: str
    name: str
    kind: PersonKind
    owner: bool
    handles: tuple[Handle, ...]


@dataclass(frozen=True, kw_only=True)
class Token:
    """Access to one space for an agent, or to every end user for an app. The secret itself is shown once, and not kept.

    Attributes:
        ref: Its stable id in Quoth.
        name: The name that it was given.
        space: The space that it opens. An app's token has `user:*`, which is no space's name.
        created: When it was made.
        users: Whether it is an app's, and opens the end user that each request names.
        read_only: Whether it can only read.
        expires: When it stops working, if it does.
    """

    ref: str
    name: str
    space: str
    created: datetime | None
    users: bool = False
    read_only: bool = False
    expires: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Progress:
    """How far a slow phase is.

    Attributes:
        phase: What is being done.
        done, total: How much is done and how much there is, counted in `unit`.
        unit: What is counted.
        messages: The messages handled so far, where the unit is something else.
        notice: Something that the user should be told once, such as a model download.
    """

    phase: str
    done: int
    total: int
    unit: str = "messages"
    messages: int | None = None
    notice: str | None = None
