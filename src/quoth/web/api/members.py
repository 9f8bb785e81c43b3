"""Rosters, alias ids and member notes."""

from datetime import datetime

from quoth.agent import AgentMemory
from quoth.web.api.operation import ApiOperation, Id, Input, Output, Time


class ListMembers(Input):
    conversation: Id
    left: bool = False
    """Former members too."""


class Leave(Input):
    conversation: Id
    id: Id
    time: Time | None = None
    """When it happened. A report that later events have overtaken changes nothing."""


class Join(Leave):
    name: str | None = None
    role: str | None = None
    """Empty takes a role away."""


class WhichMember(Input):
    id: Id


class ApiAlias(WhichMember):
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


def alias(agent: AgentMemory, given: ApiAlias) -> CanonicalId:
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


OPERATIONS = [
    ApiOperation("/members/list", roster, only_reads=True),
    ApiOperation("/members/join", join),
    ApiOperation("/members/leave", leave),
    ApiOperation("/members/alias", alias),
    ApiOperation("/members/note", note, only_reads=True),
    ApiOperation("/members/write_note", write_note),
    ApiOperation("/members/delete_note", delete_note),
]
