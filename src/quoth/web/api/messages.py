"""Searching and reading."""

from datetime import datetime
from typing import Any

from quoth.agent import AgentMemory
from quoth.core.hits import Sort
from quoth.core.insights import MessageLabel
from quoth.core.records import View
from quoth.core.turns import Kind, Role
from quoth.web.api.operation import ApiOperation, Budget, Id, Input, Limit, Offset, Output, Reach, Time
from quoth.web.api.people import ApiPersonPage
from quoth.web.api.profile import ApiHandoff
from quoth.web.api.sessions import ApiSession


class ApiMessage(Output):
    """What one author wrote at one time, verbatim: neither escaped nor masked."""

    ref: str
    text: str
    author: str | None
    author_id: str | None
    person: str | None
    """The confirmed person behind the author."""
    role: Role
    kind: Kind
    time: datetime | None
    source: str
    source_id: str | None
    """The message's id at its source. `reply_to` and `thread` are such ids too."""
    conversation: str
    conversation_ref: str
    title: str
    project: str | None
    session_ref: str
    reply_to: str | None
    thread: str | None
    edited: bool
    meta: dict[str, Any]


class ApiHit(ApiMessage):
    """A message that a search found. Ranges in `text` count Unicode code points, and leave out their end."""

    score: float
    passage: tuple[int, int]
    more_passages: list[tuple[int, int]]
    also_in: list[str]
    """The refs of other sessions that hold a copy."""
    marks: list[tuple[int, int]]


class ApiNoteHit(Output):
    ref: str
    title: str
    path: str
    passage: str
    score: float
    superseded_by: list[str]
    conflicts_with: list[str]
    answers: bool
    """Its passage answers the query, so it is to be read before the hits."""
    projects: list[str]


class ApiNote(Output):
    ref: str
    title: str
    path: str
    frontmatter: str
    body: str


class Search(Input):
    query: str
    limit: Limit = 10
    now: Time | None = None
    """The moment against which "last week" is read."""
    author: str | None = None
    conversation: Id | None = None
    project: str | None = None
    source: str | None = None
    role: Role | None = None
    kind: Kind | None = None
    label: MessageLabel | None = None
    since: Time | None = None
    before: Time | None = None
    sort: Sort = "relevance"
    """The same hits can come with the newest or the oldest first."""


class Found(Output):
    hits: list[ApiHit]
    has_more: bool
    """Whether `limit` cut the hits."""
    notes: list[ApiNoteHit]
    sessions: list[ApiSession]
    """For a question that names a period and no topic: that period's sessions."""
    person: ApiPersonPage | None
    """For "what do I know about Ana": her page. The hits are then her most telling words, and what others said."""
    notices: list[str]


class Read(Input):
    ref: Id
    """Any ref, a conversation's own id, or `last` for the latest session."""
    view: View | None = None
    """Only a session's outline, its end, or its speech without tool calls."""
    project: str | None = None
    """The project whose session `last` is."""
    around: Reach | None = None
    """For a message: how many neighbours on each side."""
    after: str | None = None
    """The `more` of the page before."""
    limit: Limit = 100


class ApiReading(Output):
    title: str
    messages: list[ApiMessage]
    more: str | None
    """If there is another page: pass this as `after`."""
    parent: str | None
    """For a fork: the ref of the conversation that holds its earlier history."""
    session: ApiSession | None
    note: ApiNote | None
    handoff: ApiHandoff | None


class Recall(Input):
    query: str
    budget: Budget = 1000
    """In tokens."""


class Show(Input):
    ref: str
    after: str | None = None
    start: Offset = 0
    budget: Budget = 2000


class ForModel(Output):
    text: str


def search(agent: AgentMemory, given: Search) -> Found:
    """The messages that best answer a question, best first."""
    conversation = None if given.conversation is None else str(given.conversation)
    hits = agent.search(conversation=conversation, **given.arguments("conversation"))
    return Found.model_validate({"hits": hits, "has_more": hits.has_more} | vars(hits))


def read(agent: AgentMemory, given: Read) -> ApiReading:
    """A message among its neighbours, a note, a hand-off, or by pages a session or a conversation."""
    return ApiReading.model_validate(agent.read(str(given.ref), **given.arguments("ref")))


def recall(agent: AgentMemory, given: Recall) -> ForModel:
    """A search as text for a model: within the budget, escaped, and with secrets masked."""
    return ForModel(text=agent.recall(**given.arguments()))


def show(agent: AgentMemory, given: Show) -> ForModel:
    """What a ref opens, as text for a model: within the budget, escaped, and with secrets masked."""
    return ForModel(text=agent.show(**given.arguments()))


OPERATIONS = [ApiOperation(f"/{run.__name__}", run, only_reads=True) for run in (search, read, recall, show)]
