"""What the questions need of a graph, and a vault's graph in that form: alone, or with the people linked to it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Protocol

from quoth.core.graph import CONFLICTS, SUPERSEDES, Node
from quoth.core.names import folded
from quoth.core.records import Message
from quoth.core.review import ConfirmedLink
from quoth.notes.graph.refresh import id_of
from quoth.notes.graph.terms import key, name_term, term_weights
from quoth.notes.vault.links import Resolver, name_key
from quoth.notes.vault.markdown import fold_name, links_in
from quoth.notes.vault.parser import title_of
from quoth.store.note_index import Arc, NoteIndex, NoteRow
from quoth.store.scope import SpaceScope

# From a person to a note with their name. It claims no more than that.
_SAME_NAME = "same_name"


class Network(Protocol):
    """A graph as the questions see it. Ids depend only on its content, so ties fall the same way after a rebuild."""

    notices: list[str]

    def size(self) -> int: ...

    def nodes(self, ids: Collection[int]) -> dict[int, Node]: ...

    def arcs(self, ids: Collection[int], *, walked: bool = True) -> set[Arc]:
        """The edges from and to these nodes. Those of templates, and to a note's type, are not walked."""

    def with_term(self, term: str) -> Mapping[int, int]:
        """The nodes that have a term (see `terms`), with its weight in each."""

    def named(self, name: str) -> Collection[int]:
        """The nodes that a name means exactly."""

    def closeness(self, text: str) -> Mapping[int, float]:
        """The nodes that are nearest in meaning, from 0 (unrelated) to 1."""

    def best_connected(self, limit: int) -> list[int]: ...

    def evidence(self, id: int) -> list[Message]: ...

    def body(self, id: int) -> str:
        """A note's Markdown. Other nodes have none."""


class NoteNetwork:
    """A vault's index as a `Network`, for one question. `near` holds the notes close to it in meaning."""

    def __init__(self, index: NoteIndex, scope: SpaceScope, near: Mapping[int, float], notices: list[str]) -> None:
        self.index = index
        self.notices = notices
        self._scope = scope
        self._near = near

    def size(self) -> int:
        return self.index.size()

    def nodes(self, ids: Collection[int]) -> dict[int, Node]:
        marks = self.index.arcs(ids, walked=True, relations=(SUPERSEDES, CONFLICTS))
        notes = self.index.notes({*ids, *(arc.source for arc in marks), *(arc.target for arc in marks)})
        names = self._names(notes)
        successors, conflicts = defaultdict(set), defaultdict(set)
        for source, relation, target in marks:
            if relation == SUPERSEDES:
                successors[target].add(names[source])
            else:
                conflicts[target].add(names[source])
                conflicts[source].add(names[target])
        return {
            id: Node(
                name=names[id],
                ref=note.ref,
                path=note.path,
                type="template" if note.template else note.type,
                summary=note.summary,
                tags=note.tags,
                links=note.degree,
                superseded_by=tuple(sorted(successors[id])),
                conflicts_with=tuple(sorted(conflicts[id])),
            )
            for id in ids
            if (note := notes.get(id))
        }

    def arcs(self, ids: Collection[int], *, walked: bool = True) -> set[Arc]:
        return self.index.arcs(ids, walked=walked)

    def with_term(self, term: str) -> Mapping[int, int]:
        return self.index.with_term(term)

    def named(self, name: str) -> Collection[int]:
        """By ref, path, title or the end of a path; failing those, by alias."""
        name = next((link.target for link in links_in(name) if name.startswith("[[")), name)
        if found := self.with_term(key("ref", name.lower())):
            return found
        notes = {note.path: note for note in self.index.notes(self.with_term(key("file", name_key(name)))).values()}
        whole = [path for path in notes if path == name or ("/" in name and fold_name(path) == fold_name(f"{name}.md"))]
        meant = [notes[path] for path in whole or Resolver(notes).candidates(name)]
        meant = [note for note in meant if not note.template] or meant
        return [note.id for note in meant] or self.with_term(name_term(name))

    def closeness(self, text: str) -> Mapping[int, float]:
        return self._near

    def best_connected(self, limit: int) -> list[int]:
        return self.index.best_connected(limit)

    def evidence(self, id: int) -> list[Message]:
        """The cited messages that this space has."""
        return self.messages(self.index.text(id)[1])

    def body(self, id: int) -> str:
        return self.index.text(id)[0]

    def messages(self, refs: Collection[str]) -> list[Message]:
        if not refs:
            return []
        found = self._scope.store.messages.load_by_refs(self._scope.space_id, refs)
        if missing := len(refs) - len({each.ref for each in found}):
            self.notices.append(f"Cited messages that are not in this space: {missing}.")
        return found

    def _names(self, notes: Mapping[int, NoteRow]) -> dict[int, str]:
        """The title, or the path where another note has that title."""
        keys = {id: key("file", name_key(note.path)) for id, note in notes.items()}
        name_counts = Counter(term for term, _ in self.index.with_any_term(set(keys.values())))
        return {id: note.path if name_counts[keys[id]] > 1 else title_of(note.path) for id, note in notes.items()}


class LinkedNetwork:
    """A vault's notes with the people of confirmed links. People and conversations are nodes with no path."""

    def __init__(self, notes: NoteNetwork, scope: SpaceScope, links: Sequence[ConfirmedLink]) -> None:
        self.notices = notes.notices
        self._notes = notes
        self._own: dict[int, Node] = {}
        self._arcs: dict[int, set[Arc]] = defaultdict(set)
        self._cited: dict[int, list[str]] = defaultdict(list)
        kinds = {person.ref: person.kind for person in scope.store.people.names(scope.space_id)} if links else {}
        for link in links:
            for name, ref in ((link.subject, link.subject_ref), (link.object, link.object_ref)):
                self._own[_id(ref)] = Node(name=name, ref=ref, path="", type=kinds.get(ref, "conversation"))
                self._cited[_id(ref)].append(link.evidence.message_ref)
            self._join(Arc(_id(link.subject_ref), link.relation, _id(link.object_ref)))
        self._name_counts = Counter(folded(node.name) for node in self._own.values())
        for id, node in self._own.items():
            for note in notes.named(node.name):
                self._name_counts[folded(node.name)] += 1
                self._join(Arc(id, _SAME_NAME, note))

    def everything(self) -> dict[int, Node]:
        """Every node, templates included."""
        return self.nodes([*self._notes.index.notes(None), *self._own])

    def size(self) -> int:
        return self._notes.size() + len(self._own)

    def nodes(self, ids: Collection[int]) -> dict[int, Node]:
        found = self._notes.nodes([id for id in ids if id not in self._own])
        for id in self._own.keys() & ids:
            node = self._own[id]
            found[id] = (
                replace(node, name=f"{node.name} ({node.ref})") if self._name_counts[folded(node.name)] > 1 else node
            )
        return {id: self._counted(id, found[id]) for id in ids if id in found}

    def arcs(self, ids: Collection[int], *, walked: bool = True) -> set[Arc]:
        return self._notes.arcs(ids, walked=walked).union(*(self._arcs[id] for id in ids if id in self._arcs))

    def with_term(self, term: str) -> Mapping[int, int]:
        return {**self._notes.with_term(term), **self._terms.get(term, {})}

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

    def body(self, id: int) -> str:
        return self._notes.body(id)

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
            relations = " ".join(sorted({arc.relation for arc in self._arcs[id]} - {_SAME_NAME}))
            for term, weight in term_weights([node.name], "", (), relations).items():
                terms[term][id] = weight
        return terms


def _id(ref: str) -> int:
    """The id of a person or a conversation. No path holds a NUL, so it is no note's."""
    return id_of(f"\0{ref}")
