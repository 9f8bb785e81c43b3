"""What a question needs from a graph, be it a vault's or a file's."""

from collections.abc import Collection, Mapping
from typing import Protocol

from quoth.model.graph import MENTIONS, Node
from quoth.model.notes import EDGES
from quoth.model.records import Message
from quoth.store.note_index import Arc


class Network(Protocol):
    """Nodes go by numbers that depend only on the graph's content, so that ties fall the same way after a rebuild."""

    notices: list[str]

    def size(self) -> int: ...

    def nodes(self, ids: Collection[int]) -> dict[int, Node]: ...

    def arcs(self, ids: Collection[int], *, walked: bool = True) -> set[Arc]:
        """The edges from and to these nodes. Those of templates, and to a note's type, are not walked."""

    def having(self, term: str) -> Mapping[int, int]:
        """The nodes that have a term of `graph.words`, with its weight in each."""

    def named(self, name: str) -> Collection[int]:
        """The nodes that a name means exactly."""

    def closeness(self, text: str) -> Mapping[int, float]:
        """The nodes that are nearest in meaning, from 0 (unrelated) to 1."""

    def best_connected(self, limit: int) -> list[int]: ...

    def evidence(self, id: int) -> list[Message]: ...


def weakness(relation: str) -> int:
    """A typed edge says most, then a link in any other property, then a mention."""
    return 0 if relation in EDGES else 2 if relation == MENTIONS else 1
