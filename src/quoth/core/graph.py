"""What the graph answers with."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from quoth.core.lists import LimitedList
from quoth.core.names import folded
from quoth.core.records import Message

# The relation of a link in a note's body. A link in a property has that property's name.
MENTIONS = "mentions"
SUPERSEDES = "supersedes"
CONFLICTS = "conflicts_with"

Question = Literal["hubs", "query", "path", "explain", "tagged"]


@dataclass(frozen=True, kw_only=True)
class Node:
    """A note, or a node of a graph file. `name` is its title, or something longer where titles repeat."""

    name: str
    ref: str
    path: str
    type: str | None = None
    # Its `summary` property, or else its first line of prose.
    summary: str | None = None
    tags: tuple[str, ...] = ()
    # How many other nodes it is linked with, in either direction.
    links: int = 0
    superseded_by: tuple[str, ...] = ()
    conflicts_with: tuple[str, ...] = ()
    # Of a note that `query` matched, the part that bears on the topic; of the one that `explain` names, its start.
    passage: str | None = None


@dataclass(frozen=True, order=True)
class Edge:
    """`source` and `target` are names of nodes."""

    source: str
    relation: str
    target: str


@dataclass(frozen=True, kw_only=True)
class GraphAnswer:
    """The answer to a question about the graph.

    Attributes:
        question: What was asked: `hubs`, `query`, `path`, `explain` or `tagged`.
        nodes: The notes, in the order to read them. Each has `name`, `ref`, `path`, `type`, `summary`, `tags`, its
            number of `links`, `superseded_by` and `conflicts_with`. Those that `query` matched have the `passage` that
            bears on the topic, and the one that `explain` names has its start.
        edges: The links between them. Each has `source`, `relation` and `target`.
        evidence: For `explain`, the messages that the note cites.
        left_out: How many nodes were past the limit.
        notices: Remarks about the answer.
    """

    question: Question
    nodes: tuple[Node, ...] = ()
    edges: tuple[Edge, ...] = ()
    evidence: tuple[Message, ...] = ()
    left_out: int = 0
    notices: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class NoteHit:
    """A note that a search found.

    Attributes:
        ref: The note's ref, which `read` opens.
        title, path: Its title, and its path in the vault.
        summary: Its `summary` property, or else its first line of prose.
        passage: The part that matches best, with secrets masked.
        score: How well it matches. Higher is better.
        superseded_by, conflicts_with: The names of the notes that supersede it, and that conflict with it.
        answers: Whether the passage answers the query, so that the note is shown before any message.
        projects: The projects that its tags limit it to.
    """

    ref: str
    title: str
    path: str
    summary: str | None
    passage: str
    score: float
    superseded_by: tuple[str, ...] = ()
    conflicts_with: tuple[str, ...] = ()
    answers: bool = False
    projects: tuple[str, ...] = ()

    def holds_in(self, project: str) -> bool:
        """Tell whether it is of use in a project.

        Args:
            project: The project's name.

        Returns:
            False if its tags limit it to others.
        """
        return not self.projects or _letters(project) in map(_letters, self.projects)


def _letters(name: str) -> str:
    """A tag cannot hold every sign of a project's name."""
    return "".join(filter(str.isalnum, folded(name)))


class NoteHits(LimitedList[NoteHit]):
    """Notes, best first, with what the search has to say about itself."""

    def __init__(self, hits: Iterable[NoteHit] = (), notices: Iterable[str] = ()) -> None:
        super().__init__(hits)
        self.notices = list(notices)


@dataclass(frozen=True, kw_only=True)
class GraphCounts:
    """`notes` includes the templates. Both kinds of link are counted once for each note, relation and target."""

    notes: int
    templates: int
    edges: int
    unresolved: int
    notices: tuple[str, ...] = ()
