"""A vault's graph together with the people whom confirmed links join. Those are read from the record each time."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from quoth.feature import Bound
from quoth.graph.notes import NoteNetwork
from quoth.graph.refreshing import id_of
from quoth.graph.words import name_term, weighed
from quoth.model.graph import Node
from quoth.model.names import folded
from quoth.model.records import Message
from quoth.model.review import ConfirmedLink
from quoth.store.note_index import Arc

# From a person to a note with their name. It claims no more than that.
SAME_NAME = "same_name"


class LinkedNetwork:
    """People, and the conversations that mention them, are nodes with no path."""

    def __init__(self, notes: NoteNetwork, bound: Bound, links: Sequence[ConfirmedLink]) -> None:
        self.notices = notes.notices
        self._notes = notes
        self._own: dict[int, Node] = {}
        self._arcs: dict[int, set[Arc]] = defaultdict(set)
        self._cited: dict[int, list[str]] = defaultdict(list)
        kinds = {person.ref: person.kind for person in bound.store.people.names(bound.space_id)} if links else {}
        for link in links:
            for name, ref in ((link.subject, link.subject_ref), (link.object, link.object_ref)):
                self._own[_id(ref)] = Node(name=name, ref=ref, path="", type=kinds.get(ref, "conversation"))
                self._cited[_id(ref)].append(link.evidence.message_ref)
            self._join(Arc(_id(link.subject_ref), link.relation, _id(link.object_ref)))
        self._bearers = Counter(folded(node.name) for node in self._own.values())
        for id, node in self._own.items():
            for note in notes.named(node.name):
                self._bearers[folded(node.name)] += 1
                self._join(Arc(id, SAME_NAME, note))

    def everything(self) -> dict[int, Node]:
        """Templates too."""
        return self.nodes([*self._notes.index.notes(None), *self._own])

    def size(self) -> int:
        return self._notes.size() + len(self._own)

    def nodes(self, ids: Collection[int]) -> dict[int, Node]:
        found = self._notes.nodes([id for id in ids if id not in self._own])
        for id in self._own.keys() & ids:
            node = self._own[id]
            found[id] = (
                replace(node, name=f"{node.name} ({node.ref})") if self._bearers[folded(node.name)] > 1 else node
            )
        return {id: self._counted(id, found[id]) for id in ids if id in found}

    def arcs(self, ids: Collection[int], *, walked: bool = True) -> set[Arc]:
        return self._notes.arcs(ids, walked=walked).union(*(self._arcs[id] for id in ids if id in self._arcs))

    def having(self, term: str) -> Mapping[int, int]:
        return {**self._notes.having(term), **self._terms.get(term, {})}

    def named(self, name: str) -> Collection[int]:
        """A note keeps its name. A person who shares it goes by ref."""
        wanted = name_term(name)
        return self._notes.named(name) or [
            id
            for id, node in self._own.items()
            if wanted in map(name_term, (node.name, node.ref, f"{node.name} ({node.ref})"))
        ]

    def closeness(self, text: str) -> Mapping[int, float]:
        return self._notes.closeness(text)

    def best_connected(self, limit: int) -> list[int]:
        best = self._notes.best_connected(limit)
        if not self._own:
            return best
        nodes = self.nodes(dict.fromkeys([*best, *self._arcs]))
        return sorted(nodes, key=lambda id: (-nodes[id].links, nodes[id].path or nodes[id].name))[:limit]

    def evidence(self, id: int) -> list[Message]:
        return self._notes.messages(dict.fromkeys(self._cited[id])) if id in self._own else self._notes.evidence(id)

    def _join(self, arc: Arc) -> None:
        self._arcs[arc.source].add(arc)
        self._arcs[arc.target].add(arc)

    def _counted(self, id: int, node: Node) -> Node:
        others = {end for arc in self._arcs.get(id, ()) for end in (arc.source, arc.target)} - {id}
        return replace(node, links=node.links + len(others)) if others else node

    @cached_property
    def _terms(self) -> dict[str, dict[int, int]]:
        terms: dict[str, dict[int, int]] = defaultdict(dict)
        for id, node in self._own.items():
            relations = " ".join(sorted({arc.relation for arc in self._arcs[id]} - {SAME_NAME}))
            for term, weight in weighed([node.name], "", (), relations).items():
                terms[term][id] = weight
        return terms


def _id(ref: str) -> int:
    """No path holds a NUL, so this is no note's."""
    return id_of(f"\0{ref}")
