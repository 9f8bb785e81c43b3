"""A bot's turns, rosters, alias ids and member notes."""

from datetime import datetime
from typing import Any

from pydantic import Field

from quoth.agent import AgentMemory
from quoth.core import groups
from quoth.core.turns import Kind, Role
from quoth.web.api.operation import ApiOperation, Budget, Id, Input, Output, Size, Time

# A bot's turn: checking a file, recording what was said, and the context for an answer.


class ApiFile(Input):
    """What the platform declares about a file."""

    name: str | None = None
    type: str | None = None
    """A media type, such as image/png."""
    size: Size | None = None
    """In bytes."""


class ApiAttachment(ApiFile):
    """Facts about a file, never its contents."""

    problem: groups.Unusable | None = None
    limit: Size | None = None
    """The largest size allowed, if it was too large."""


class AttachmentCheck(Output):
    usable: bool
    attachment: ApiAttachment
    """Pass it to `record`, usable or not."""


class ApiQuoted(Input):
    """The message that a reply quotes, as the platform sent it along."""

    text: str = ""
    author_id: Id | None = None
    author_name: str | None = None
    attachments: list[ApiAttachment] = Field([])


class Record(Input):
    conversation: Id
    text: str | None = ""
    role: Role | None = None
    """By default "human" if there is an author, else "user"."""
    author_id: Id | None = None
    author_name: str | None = None
    id: Id | None = None
    """The platform's id of the turn. With it the call is safe to repeat, and new text is an edit."""
    time: str | float | None = None
    """ISO 8601, or seconds since 1970. By default the present."""
    kind: Kind = "message"
    reply_to: Id | None = None
    quoted: ApiQuoted | None = None
    thread: Id | None = None
    edited: bool | Time = False
    attachments: list[ApiAttachment] = Field([])
    answer: str | None = None
    """The assistant's reply, stored after the turn."""
    title: str | None = None
    project: str | None = None
    room: str | None = None
    meta: dict[str, Any] | None = None


class ApiRecorded(Output):
    """Counted in records: the text, each attachment and the answer are one each."""

    ref: str | None
    """The turn's own ref, if anything was stored."""
    refs: list[str]
    added: int
    edited: int
    known: int
    warnings: list[str]


class Scene(Input):
    conversation: Id
    query: str | None = None
    caller: Id | None = None
    """The member who is to be answered."""
    budget: Budget = 2000
    """In tokens."""
    also: list[Id] = Field([])
    """Other conversations to search for `query`."""
    direct: bool | None = None
    """Whether the platform calls this a chat with one person."""


class Context(Output):
    text: str


def check_attachment(agent: AgentMemory, given: ApiFile) -> AttachmentCheck:
    """Whether a file may be used. Ask before the download, and again with the size that arrived."""
    checked = agent.check_attachment(**given.arguments())
    return AttachmentCheck(usable=checked.usable, attachment=ApiAttachment(**vars(checked)))


def record(agent: AgentMemory, given: Record) -> ApiRecorded:
    """Store a turn at the end of a conversation."""
    quoted = None
    if given.quoted:
        quoted = groups.Quoted(attachments=_files(given.quoted.attachments), **given.quoted.arguments("attachments"))
    said: dict[str, Any] = given.arguments() | {"quoted": quoted, "attachments": _files(given.attachments)}
    return ApiRecorded.model_validate(agent.record(**said))


def context(agent: AgentMemory, given: Scene) -> Context:
    """What a model needs to answer in a conversation: within the budget, escaped, and with secrets masked."""
    return Context(text=agent.context(**given.arguments()))


def _files(attachments: list[ApiAttachment]) -> tuple[groups.Attachment, ...]:
    return tuple(groups.Attachment(**each.arguments()) for each in attachments)


OPERATIONS = [
    ApiOperation("/record", record),
    ApiOperation("/context", context),
    ApiOperation("/check_attachment", check_attachment),
]


# Rosters, alias ids and member notes.


class ListMembers(Input):
    conversation: Id
    left: bool = False
    """Former members too."""


class Leave(Input):
    conversation: Id
    id: Id


class Join(Leave):
    name: str | None = None
    role: str | None = None
    """Empty takes a role away."""


class WhichMember(Input):
    id: Id


class Alias(WhichMember):
    alias: Id


class WriteNote(WhichMember):
    text: str
    append: bool = False


class ApiMember(Output):
    id: str | None
    """Null for a sender whom the source knows only by name."""
    name: str | None
    role: str | None
    left: bool
    last_active: datetime | None


class Roster(Output):
    members: list[ApiMember]


class CanonicalId(Output):
    id: str


class MemberNote(Output):
    note: str | None
    """As it is stored: neither escaped nor masked."""


class Deleted(Output):
    deleted: bool
    """False if there was nothing to delete."""


def roster(agent: AgentMemory, given: ListMembers) -> Roster:
    """A chat's members, the named and the active first."""
    return Roster.model_validate({"members": agent.members.list(**given.arguments())})


def join(agent: AgentMemory, given: Join) -> ApiMember:
    """Add a member, or change their name or role. This marks the conversation as a group."""
    return ApiMember.model_validate(agent.members.join(**given.arguments()))


def leave(agent: AgentMemory, given: Leave) -> ApiMember:
    """Take a member off the roster. Their turns and their note stay."""
    return ApiMember.model_validate(agent.members.leave(**given.arguments()))


def alias(agent: AgentMemory, given: Alias) -> CanonicalId:
    """Say that `alias` is another id of the member `id`. What was recorded under it becomes theirs, for good."""
    agent.members.alias(**given.arguments())
    return CanonicalId(id=agent.members.resolve(given.id))


def note(agent: AgentMemory, given: WhichMember) -> MemberNote:
    """The note on a member."""
    return MemberNote(note=agent.members.note(given.id))


def write_note(agent: AgentMemory, given: WriteNote) -> MemberNote:
    """Replace a member's note, or add a line to it. The answer has the whole note."""
    return MemberNote(note=agent.members.write_note(**given.arguments()))


def delete_note(agent: AgentMemory, given: WhichMember) -> Deleted:
    """Delete the note on a member."""
    return Deleted(deleted=agent.members.delete_note(given.id))


MEMBERS_OPERATIONS = [
    ApiOperation("/members/list", roster),
    ApiOperation("/members/join", join),
    ApiOperation("/members/leave", leave),
    ApiOperation("/members/alias", alias),
    ApiOperation("/members/note", note),
    ApiOperation("/members/write_note", write_note),
    ApiOperation("/members/delete_note", delete_note),
]
