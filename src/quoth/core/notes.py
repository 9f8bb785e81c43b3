"""Notes, their links, and the reports of the linter and the curator."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from quoth.core.errors import QuothError

if TYPE_CHECKING:
    from quoth.core.llm import Usage

TYPES = ("Decision", "Playbook", "Entity", "Lesson", "Unclassified")
SCOPES = ("global", "project")
FACETS = ("type", "client", "project", "domain", "tool", "convention")
# The properties whose links are typed edges.
EDGES = ("applies_to", "supersedes", "conflicts_with", "relatesTo", "derivedFrom")


class Stale(QuothError):
    """An edit of a note that has changed since it was read."""


class NeedsApproval(QuothError):
    """A change that an agent may not make by itself."""


@dataclass(frozen=True, slots=True)
class Link:
    """A link as it is written. An empty `target` is the same note; `property` is None in the body."""

    target: str
    anchor: str | None = None
    property: str | None = None
    embed: bool = False
    wikilink: bool = True


@dataclass(frozen=True, slots=True)
class Note:
    """One Markdown file of a vault.

    Attributes:
        ref: The id that `read` opens.
        path, title: Its path in the vault, and its title.
        version: A fingerprint of its content. An edit that passes it is refused if the note has changed since.
        summary, type, tags, aliases: Those properties.
        cites: The refs of the messages that it cites.
        requires_approval: Whether an agent may only propose changes to it.
        properties: All properties of its frontmatter.
        links: Its links, each with `target`, `anchor`, and the `property` that holds it, which is None in the body.
        frontmatter, body: Its two parts, which together are its text.
        lines: How many lines it has.
        problem: Why the frontmatter is not valid, if it is not.
    """

    ref: str
    path: str
    title: str
    version: str
    summary: str | None
    type: str | None
    tags: tuple[str, ...]
    aliases: tuple[str, ...]
    cites: tuple[str, ...]
    requires_approval: bool
    properties: Mapping[str, Any]
    links: tuple[Link, ...]
    frontmatter: str
    body: str
    lines: int
    problem: str | None


@dataclass(frozen=True, slots=True)
class SavedNote(Note):
    """A note that was just written. It also has the fields of `Note`.

    Attributes:
        commit: The git commit of the change.
        notice: Why there is no commit, where one was to be expected.
    """

    commit: str | None
    notice: str | None


@dataclass(frozen=True)
class FileChange:
    """One file's part in a change. `version` is None for a new file, and `content` for one that is removed."""

    path: str
    version: str | None
    content: bytes | None


@dataclass(frozen=True)
class Applied:
    """A change that is on disk. `notice` says why there is no `commit` where one was to be expected."""

    commit: str | None
    notice: str | None


@dataclass(frozen=True)
class NoteChange:
    """One commit: who changed which notes, and why."""

    commit: str
    time: datetime
    author: str
    what: str
    why: str
    paths: tuple[str, ...]
    by_quoth: bool
    undoes: str | None


@dataclass(frozen=True)
class NoteTrace:
    """A file that cites or holds what is being forgotten. The path `.git` stands for commit messages and the like."""

    vault: str
    path: str
    # In Quoth's own vault, where it is cleaned.
    managed: bool
    cites: bool
    holds: bool
    history_only: bool
    # Its path after the cleaning, if its name or its folder's goes too.
    new_path: str | None = None


@dataclass(frozen=True)
class VaultTraces:
    """What a search or a cleaning of the vaults found.

    `failures` says, a sentence each, what should have been searched or cleaned and was not.
    `unreached` names what no forget can change, such as a remote.
    """

    notes: tuple[NoteTrace, ...] = ()
    failures: tuple[str, ...] = ()
    unreached: tuple[str, ...] = ()

    @property
    def warnings(self) -> tuple[str, ...]:
        return (*self.failures, *self.unreached)


@dataclass(frozen=True)
class LintFinding:
    path: str
    kind: str
    detail: str


@dataclass(frozen=True)
class Lint:
    counts: Mapping[str, int]
    findings: tuple[LintFinding, ...]


Outcome = Literal["applied", "queued", "known", "unchanged", "discarded"]


@dataclass(frozen=True, kw_only=True)
class Step:
    """One operation and what became of it, or in a dry run, what would. `known` means proposed before."""

    operation: str
    # The titles of the notes that it is about.
    notes: tuple[str, ...]
    rationale: str
    # None unless a model gave one.
    confidence: float | None
    outcome: Outcome
    # Why it was queued or discarded.
    reason: str | None = None
    diff: str = ""
    proposal: str | None = None
    commit: str | None = None
    # Why an applied change has no commit, or what was left out of a change.
    notice: str | None = None
    # The files that it changes, and the refs of the messages that it rests on.
    paths: tuple[str, ...] = ()
    cites: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class FilingEstimate:
    """What filing the unread part of a history would take. A token is counted as four characters.

    Attributes:
        conversations: How many have unread turns.
        requests: How many requests they take.
        turn_tokens: The tokens of the turns that would be sent.
        tokens: Those, with the instructions, a full share of notes and a usual answer for each request.
        max_tokens: The cap of one run.
    """

    conversations: int
    requests: int
    turn_tokens: int
    tokens: int
    max_tokens: int


@dataclass(frozen=True, kw_only=True)
class FilingRound:
    """One round of an agent's filing.

    Attributes:
        steps: What became of the operations that it handed in.
        page: The id of the next page, or None if all is read.
        text: That page with its related notes, masked and escaped. Before the first answer, the instructions too.
    """

    steps: tuple[Step, ...]
    page: str | None
    text: str


@dataclass(frozen=True, kw_only=True)
class Curation:
    steps: tuple[Step, ...]
    dry_run: bool
    usage: "Usage"
    # Of a filing: what it was expected to take, and how many of those requests are still to be made.
    estimate: FilingEstimate | None = None
    unread: int = 0
