"""Listing sessions and projects."""

from datetime import datetime

from quoth.agent import AgentMemory
from quoth.core.work import EndState
from quoth.web.api.operation import ApiOperation, Input, Limit, Output, Time


class ApiExcerpt(Output):
    """Words from a message, with secrets masked."""

    text: str
    ref: str


class ApiChangedFile(Output):
    name: str
    """Its path within the checkout."""
    path: str
    changes: int
    ref: str
    why: ApiExcerpt | None


class ApiGitCommit(Output):
    hash: str | None
    subject: str
    ref: str
    why: ApiExcerpt | None
    undone: bool


class ApiPullRequest(Output):
    url: str | None
    title: str
    ref: str


class ApiEnding(Output):
    state: EndState
    ref: str
    request: ApiExcerpt | None
    reply: ApiExcerpt | None


class ApiWork(Output):
    """What a coding session did."""

    goal: ApiExcerpt | None
    branches: list[ApiExcerpt]
    files: list[ApiChangedFile]
    commits: list[ApiGitCommit]
    pull_requests: list[ApiPullRequest]
    todos: list[ApiExcerpt]
    """Those that were still open at the end."""
    corrections: list[ApiExcerpt]
    ending: ApiEnding | None


class ApiSession(Output):
    ref: str
    conversation_ref: str
    title: str
    project: str | None
    start: datetime | None
    end: datetime | None
    participants: list[str]
    messages: int
    keywords: list[str]
    work: ApiWork | None
    match: ApiExcerpt | None
    """The file, commit or branch by which it was found."""
    why: ApiExcerpt | None
    """The request that led to that."""


class ApiProject(Output):
    name: str
    conversations: int
    messages: int
    start: datetime | None
    end: datetime | None
    sources: list[str]


class ListSessions(Input):
    project: str | None = None
    file: str | None = None
    """Only those that changed this file: its whole path, or its last parts."""
    commit: str | None = None
    """Only those that made this commit: its hash, or words of its subject."""
    branch: str | None = None
    since: Time | None = None
    before: Time | None = None
    limit: Limit = 20


class SessionList(Output):
    sessions: list[ApiSession]
    has_more: bool
    """Whether `limit` cut the list."""


class ListProjects(Input):
    """It takes no fields."""


class ProjectList(Output):
    projects: list[ApiProject]


def sessions(agent: AgentMemory, given: ListSessions) -> SessionList:
    """Sessions, the most recent first, each with what it did."""
    found = agent.sessions(**given.arguments())
    return SessionList.model_validate({"sessions": found, "has_more": found.has_more})


def projects(agent: AgentMemory, given: ListProjects) -> ProjectList:
    """The projects that conversations belong to, the most recently active first."""
    return ProjectList.model_validate({"projects": agent.projects()})


OPERATIONS = [
    ApiOperation("/sessions", sessions, only_reads=True),
    ApiOperation("/projects", projects, only_reads=True),
]
