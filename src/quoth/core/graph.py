"""What the graph answers with."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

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


@dataclass(frozen=True, order=True)
class Edge:
    """`source` and `target` are names of nodes."""

    source: str
    relation: str
    target: str


@dataclass(frozen=True, kw_only=True)
class GraphAnswer:
    """Nodes in the order to read them, and the edges between them. `left_out` counts the nodes past the limit."""

    question: Question
    nodes: tuple[Node, ...] = ()
    edges: tuple[Edge, ...] = ()
    # Of `explain`: the messages that the note cites.
    evidence: tuple[Message, ...] = ()
    left_out: int = 0
    notices: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class NoteHit:
    """A note that a search found. Secrets in `passage` are masked."""

    ref: str
    title: str
    path: str
    summary: str | None
    passage: str
    score: float
    superseded_by: tuple[str, ...] = ()
    conflicts_with: tuple[str, ...] = ()


class NoteHits(list[NoteHit]):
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
