"""graphify's `graph.json`, which is NetworkX's node-link JSON: read as a network, and written from a vault's."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from quoth.core.errors import NotFound, Unreadable
from quoth.core.graph import CONFLICTS, SUPERSEDES, Node
from quoth.core.names import folded
from quoth.core.records import Message
from quoth.notes.graph.networks import LinkedNetwork
from quoth.notes.graph.questions import weakness
from quoth.notes.graph.terms import name_term, term_weights
from quoth.store.note_index import Arc

MAX_FILE_SIZE = 500 * 10**6


def export(network: LinkedNetwork) -> dict[str, Any]:
    """The graph as JSON. The format has one link per pair of nodes: the strongest, with all under `relations`."""
    nodes = network.everything()
    names = {id: node.path or node.ref for id, node in nodes.items()}
    files = {names[id]: node.path for id, node in nodes.items()}
    relations = defaultdict(list)
    for arc in sorted(network.arcs(nodes, walked=False), key=lambda arc: (weakness(arc.relation), arc.relation)):
        relations[names[arc.source], names[arc.target]].append(arc.relation)
    links = [
        {"source": source, "target": target, "relation": kinds[0], "relations": kinds}
        | {"confidence": "EXTRACTED", "confidence_score": 1.0, "source_file": files[source]}
        for (source, target), kinds in sorted(relations.items())
    ]
    entries = [
        {"id": names[id], "label": node.name, "norm_label": folded(node.name)}
        | {"file_type": "document" if node.path else "concept"}
        | {"source_file": node.path, "ref": node.ref, "type": node.type, "summary": node.summary, "tags": [*node.tags]}
        for id, node in sorted(nodes.items(), key=lambda each: names[each[0]])
    ]
    return {"directed": True, "multigraph": False, "graph": {}, "nodes": entries, "links": links, "hyperedges": []}


class FileNetwork:
    """A graphify file as a `Network`. A node's id is its position in the file."""

    def __init__(self, path: Path) -> None:
        nodes, links = _read(path)
        by_ref = {ref: entry for entry in nodes if (ref := _text(entry, "id"))}
        self._entries = list(by_ref.values())
        self._ids = {ref: id for id, ref in enumerate(by_ref)}
        self._labels = [_text(entry, "label") or ref for ref, entry in by_ref.items()]
        self._arcs: dict[int, set[Arc]] = defaultdict(set)
        skipped = len(nodes) - len(by_ref) + sum(not self._link(link) for link in links)
        self.notices = [f"{skipped:,} entries of the graph file are repeated or incomplete."] if skipped else []

    def size(self) -> int:
        return len(self._entries)

    def nodes(self, ids: Collection[int]) -> dict[int, Node]:
        return {id: self._node(id) for id in ids}

    def arcs(self, ids: Collection[int], *, walked: bool = True) -> set[Arc]:
        return {arc for id in ids for arc in self._arcs.get(id, ())}

    def with_term(self, term: str) -> Mapping[int, int]:
        return self._terms.get(term, {})

    def named(self, name: str) -> Collection[int]:
        """By label or id. A label as it is written beats one that differs in case or brackets."""
        exact = [id for id, label in enumerate(self._labels) if label == name]
        if not exact and name in self._ids:
            return [self._ids[name]]
        wanted = name_term(name)
        return exact or [id for id, label in enumerate(self._labels) if name_term(label) == wanted]

    def closeness(self, text: str) -> Mapping[int, float]:
        return {}

    def best_connected(self, limit: int) -> list[int]:
        """What has no source file, such as an imported library's type, comes last."""
        ranks = [(not _text(entry, "source_file"), -self._degree(id), id) for id, entry in enumerate(self._entries)]
        return [id for *_, id in sorted(ranks)[:limit]]

    def evidence(self, id: int) -> list[Message]:
        return []

    def body(self, id: int) -> str:
        return ""

    def _link(self, link: object) -> bool:
        # graphify once kept the true direction of an undirected link in these two fields.
        source = self._ids.get(_text(link, "_src"), self._ids.get(_text(link, "source")))
        target = self._ids.get(_text(link, "_tgt"), self._ids.get(_text(link, "target")))
        if source is None or target is None:
            return False
        if source != target:
            for relation in {_text(link, "relation") or "related", *_texts(link, "relations")}:
                self._arcs[source].add(arc := Arc(source, relation, target))
                self._arcs[target].add(arc)
        return True

    def _node(self, id: int) -> Node:
        entry = self._entries[id]
        return Node(
            name=self._name(id),
            ref=_text(entry, "id"),
            path=":".join(filter(None, [_text(entry, "source_file"), _text(entry, "source_location")])),
            type=_text(entry, "type") or _text(entry, "file_type") or None,
            summary=self._summary(id) or None,
            tags=tuple(_texts(entry, "tags")),
            links=self._degree(id),
            superseded_by=self._names(self._sources(id, SUPERSEDES)),
            conflicts_with=self._names(self._ends(id, CONFLICTS)),
        )

    def _name(self, id: int) -> str:
        return self._labels[id] if self._name_counts[self._labels[id]] == 1 else _text(self._entries[id], "id")

    def _names(self, ids: Iterable[int]) -> tuple[str, ...]:
        return tuple(sorted(map(self._name, ids)))

    def _summary(self, id: int) -> str:
        """graphify makes a node of each docstring, which is the best summary that code has."""
        docstrings = (self._labels[source] for source in sorted(self._sources(id, "rationale_for")))
        return _text(self._entries[id], "summary") or next(docstrings, "")

    def _sources(self, id: int, relation: str) -> Iterator[int]:
        return (arc.source for arc in self._arcs.get(id, ()) if arc.target == id and arc.relation == relation)

    def _ends(self, id: int, relation: str | None = None) -> set[int]:
        arcs = (arc for arc in self._arcs.get(id, ()) if relation in (None, arc.relation))
        return {arc.target if arc.source == id else arc.source for arc in arcs}

    def _degree(self, id: int) -> int:
        return len(self._ends(id))

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(self._labels)

    @cached_property
    def _terms(self) -> dict[str, dict[int, int]]:
        terms: dict[str, dict[int, int]] = defaultdict(dict)
        for id, entry in enumerate(self._entries):
            label, place = self._labels[id], _text(entry, "source_file")
            names, text = ([], label) if entry.get("file_type") == "rationale" else ([label], place)
            for term, weight in term_weights(names, self._summary(id), _texts(entry, "tags"), text).items():
                terms[term][id] = weight
        return terms


def _read(path: Path) -> tuple[list[Any], list[Any]]:
    """The file's nodes and links. No error quotes the file, which may not be what the caller took it for."""
    try:
        if not path.is_file():
            raise NotFound(f"There is no graph file {path}. graphify writes one to graphify-out/graph.json.")
        if path.stat().st_size > MAX_FILE_SIZE:
            raise Unreadable(f"{path} is over {MAX_FILE_SIZE // 10**6} MB. Make a graph of a part of the project.")
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise Unreadable(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise Unreadable(f"{path} is not valid JSON. Have graphify write it again.") from None
    match document:
        case {"nodes": list(nodes), "links": list(links)} | {"nodes": list(nodes), "edges": list(links)}:
            return nodes, links
    raise Unreadable(f'{path} is not a graphify graph: it needs the lists "nodes" and "links".')


def _text(entry: object, field: str) -> str:
    value = entry.get(field) if isinstance(entry, dict) else None
    return str(value) if isinstance(value, str | int) else ""


def _texts(entry: object, field: str) -> list[str]:
    values = entry.get(field) if isinstance(entry, dict) else None
    return [value for value in values if isinstance(value, str)] if isinstance(values, list) else []
