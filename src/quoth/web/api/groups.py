"""A bot's turn: checking a file, recording what was said, and the context for an answer."""

from typing import Any

from pydantic import Field

from quoth.agent import AgentMemory
from quoth.core import groups
from quoth.core.errors import InvalidInput
from quoth.core.turns import Kind, Role
from quoth.user import UserMemory
from quoth.web.api.operation import ApiOperation, Budget, Id, Input, Output, Size, Time


class ApiFile(Input):
    """What the platform declares about a file."""

    name: str | None = None
    type: str | None = None
    """A media type, such as image/png."""
    size: Size | None = None
    """In bytes."""


class CheckFile(ApiFile):
    limit: Size | None = None
    """The most bytes that the platform lets a bot download."""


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


class RecordMessages(Input):
    conversation: Id
    messages: list[dict[str, Any]]
    """In the shape of OpenAI's Chat Completions or Responses, or of Anthropic's Messages."""
    title: str | None = None


class Scene(Input):
    conversation: Id | None = None
    """Only with a `user` can it be left out."""
    query: str | None = None
    caller: Id | None = None
    """The member who is to be answered."""
    budget: Budget = 2000
    """In tokens."""
    also: list[Id] = Field([])
    """Other conversations to search for `query`."""
    direct: bool | None = None
    """Whether the platform calls this a chat with one person."""
    history: bool = True
    """With a `user`: false leaves out the thread's own messages, for a prompt that has them already."""


class Context(Output):
    text: str


def check_attachment(agent: AgentMemory, given: CheckFile) -> AttachmentCheck:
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


def record_messages(agent: AgentMemory, given: RecordMessages) -> ApiRecorded:
    """Store those of a list of messages that the conversation lacks, tool calls included. It is safe to repeat."""
    return ApiRecorded.model_validate(agent.record_messages(**given.arguments()))


def context(agent: AgentMemory, given: Scene) -> Context:
    """What a model needs to answer in a conversation: within the budget, escaped, and with secrets masked."""
    if isinstance(agent, UserMemory):
        return Context(text=agent.context(**given.arguments()))
    if not given.history:
        raise InvalidInput("Only the context of a `user` can leave out the history.")
    return Context(text=agent.context(**given.arguments("history")))


def _files(attachments: list[ApiAttachment]) -> tuple[groups.Attachment, ...]:
    return tuple(groups.Attachment(**each.arguments()) for each in attachments)


OPERATIONS = [
    ApiOperation("/record", record),
    ApiOperation("/record_messages", record_messages),
    ApiOperation("/context", context, only_reads=True),
    ApiOperation("/check_attachment", check_attachment, only_reads=True),
]
