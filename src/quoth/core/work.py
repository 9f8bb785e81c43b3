"""What a coding session did. It is read from the messages, and secrets in it are masked."""

from dataclasses import dataclass
from typing import Literal

EndState = Literal["answered", "asked", "unanswered", "interrupted", "refused", "failed"]


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """Words from a message.

    Attributes:
        text: The words. An ellipsis ends them if they were cut.
        ref: The ref of the message.
    """

    text: str
    ref: str


@dataclass(frozen=True, kw_only=True)
class ChangedFile:
    """A file that a session wrote, edited, moved or deleted.

    Attributes:
        name: Its path within the checkout, or its whole path if it lies outside.
        path: Its whole path on the machine where the session ran, as far as that is known.
        changes: How many calls changed it.
        ref: The ref of the first of them.
        why: The request or the plan that led to that call.
    """

    name: str
    path: str
    changes: int
    ref: str
    why: Excerpt | None


@dataclass(frozen=True, kw_only=True)
class GitCommit:
    """A commit that a session made.

    Attributes:
        hash: Its short hash. None if the transcript does not show it.
        subject: The first line of its message. Empty if the transcript does not show it.
        ref: The ref of the call that made it.
        why: The request or the plan that led to the changes before it.
        undone: Whether the session took it back with `git reset`.
    """

    hash: str | None
    subject: str
    ref: str
    why: Excerpt | None
    undone: bool = False

    @property
    def line(self) -> str:
        """Its hash and its subject, as far as they are known."""
        return (f"{self.hash or ''} {self.subject}".strip() or "a commit") + " (undone)" * self.undone


@dataclass(frozen=True, kw_only=True)
class PullRequest:
    """A pull request or merge request that a session opened.

    Attributes:
        url: Its address. None if the transcript does not show it.
        title: Its title. Empty if the transcript does not show it.
        ref: The ref of the call that opened it.
    """

    url: str | None
    title: str
    ref: str


@dataclass(frozen=True, kw_only=True)
class Ending:
    """How a session ended. Thanks and farewells after the work are passed over.

    Attributes:
        state: `answered`; `asked` if the reply ends with a question; `unanswered` if the user spoke last; `refused` or
            `failed` if the last call was; `interrupted` if it stops amid calls.
        ref: The ref of the record that shows this.
        request: The last request.
        reply: The start of the assistant's last words on it.
    """

    state: EndState
    ref: str
    request: Excerpt | None
    reply: Excerpt | None


@dataclass(frozen=True, kw_only=True)
class Work:
    """What a coding session did, each list in the order of events. Calls that failed or were refused do not count.

    Attributes:
        goal: The first request that says what is wanted, or the heading of the plan that it began with.
        branches: The git branches that it was on. It ended on the last.
        files: The files that it changed.
        commits: The commits that it made.
        pull_requests: The pull requests that it opened.
        todos: The items of the assistant's to-do list that were still open at the end.
        corrections: What the user said on refusing a call, or to put the assistant right.
        ending: How it ended.
    """

    goal: Excerpt | None = None
    branches: tuple[Excerpt, ...] = ()
    files: tuple[ChangedFile, ...] = ()
    commits: tuple[GitCommit, ...] = ()
    pull_requests: tuple[PullRequest, ...] = ()
    todos: tuple[Excerpt, ...] = ()
    corrections: tuple[Excerpt, ...] = ()
    ending: Ending | None = None

    @property
    def branch(self) -> str | None:
        """The branch that it ended on."""
        return self.branches[-1].text if self.branches else None
