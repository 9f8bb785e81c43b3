"""The five questions (hubs, query, path, explain, tagged), on any network."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from quoth.core.errors import Ambiguous, NotFound
from quoth.core.graph import CONFLICTS, MENTIONS, SUPERSEDES, Edge, GraphAnswer, Question
from quoth.core.notes import EDGES
from quoth.notes.graph.networks import Network
from quoth.notes.graph.passages import best_passage, opening_passage
from quoth.notes.graph.terms import FULL, name_term, tag_term, topic_terms
from quoth.store.note_index import Arc
from quoth.text.secrets import mask

# Without a shared word, a node must be this close in meaning.
_CLOSE = 0.3
_MEANING_WEIGHT = 0.8
_NAME_WEIGHT = 0.5
_MOST_TERMS = 32
_MOST_CANDIDATES = 10


class TopicMatch:
    """Scores nodes against a topic. `rarity` holds the weight of each of its terms, and adds up to 1."""

    def __init__(self, network: Network, topic: str) -> None:
        holders = {term: network.with_term(term) for term in topic_terms(topic)[:_MOST_TERMS]}
        size = network.size()
        rarity = {term: math.log(1 + size / max(len(found), 1)) for term, found in holders.items()}
        total = sum(rarity.values()) or 1
        self.rarity = {term: value / total for term, value in rarity.items()}
        self.scores: dict[int, float] = defaultdict(float)
        self._covered: dict[int, float] = defaultdict(float)
        for term, found in holders.items():
            share = self.rarity[term]
            for id, weight in found.items():
                self.scores[id] += share * weight / FULL
                self._covered[id] += share
        for id in network.with_term(name_term(topic)):
            self.scores[id] += _NAME_WEIGHT
            self._covered[id] = 1
        for id, closeness in network.closeness(topic).items():
            if closeness >= _CLOSE:
                self._covered[id] = 1
            if id in self._covered:
                self.scores[id] += _MEANING_WEIGHT * max(closeness, 0)

    def best(self, least_covered: float = 0) -> list[int]:
        """The nodes that are close in meaning or hold this share of the topic's words, best first."""
        enough = sorted(id for id, covered in self._covered.items() if covered >= least_covered)
        return sorted(enough, key=self.scores.__getitem__, reverse=True)


def find(network: Network, name: str) -> int:
    """The one node that a name means. Never a similar one in its place."""
    found = list(network.named(name.strip()))
    if len(found) == 1:
        return found[0]
    if found:
        raise Ambiguous(f"{name!r} matches several nodes: {_listed(network, sorted(found))}. Give one of these.")
    similar = TopicMatch(network, name).best(least_covered=0.5)[: _MOST_CANDIDATES // 2]
    advice = f"The nearest are: {_listed(network, similar)}." if similar else "Try `query` or `hubs` to find it."
    raise NotFound(f"Nothing in the graph is called {name!r}. {advice}")


def _listed(network: Network, ids: list[int]) -> str:
    nodes = network.nodes(ids[:_MOST_CANDIDATES]).values()
    more = f" and {len(ids) - _MOST_CANDIDATES} more" if len(ids) > _MOST_CANDIDATES else ""
    return ", ".join(f"{mask(node.name)[:200]} ({mask(node.ref)[:200]})" for node in nodes) + more


_MOST_STARTS = 5
# A walk starts only from nodes that match at least this well, next to the best one.
_MIN_START_SCORE = 0.5


def hubs(network: Network, limit: int) -> GraphAnswer:
    return _answer("hubs", network, network.best_connected(limit), (), network.size())


def query(network: Network, topic: str, dfs: bool, depth: int, limit: int) -> GraphAnswer:
    match = TopicMatch(network, topic)
    ranked = match.best()
    good = [id for id in ranked if match.scores[id] >= _MIN_START_SCORE * match.scores[ranked[0]]]
    starts = network.nodes(good[:_MOST_STARTS])
    found = {id: best_passage(node, network.body(id), topic, match.rarity) for id, node in starts.items()}
    parents, arcs = _walk(network, sorted(starts, key=lambda id: not found[id].answers), depth, match.scores)
    # Good matches that the walk did not reach come after it.
    order = [*(_depth_first(parents) if dfs else parents), *(id for id in good if id not in parents)]
    return _answer("query", network, order[:limit], arcs, len(order), {id: each.text for id, each in found.items()})


def path(network: Network, start: str, end: str) -> GraphAnswer:
    first, last = find(network, start), find(network, end)
    route = _route(network, first, last)
    return _answer("path", network, route, _between(network, route), len(route))


def explain(network: Network, name: str, limit: int) -> GraphAnswer:
    id = find(network, name)
    arcs, walked = network.arcs([id], walked=False), network.arcs([id])
    ranked = sorted(arcs, key=lambda arc: (arc not in walked, _urgency(arc), arc.source != id, arc))
    order = list(dict.fromkeys([id, *(_other(arc, id) for arc in ranked)]))
    evidence = tuple(network.evidence(id))
    answer = _answer("explain", network, order[:limit], arcs, len(order), {id: opening_passage(network.body(id))})
    return replace(answer, evidence=evidence)


def tagged(network: Network, tags: Sequence[str], limit: int) -> GraphAnswer:
    found = set.intersection(*(set(network.with_term(tag_term(tag))) for tag in tags))
    order = [id for id in network.best_connected(network.size()) if id in found] if found else []
    return _answer("tagged", network, order[:limit], (), len(order))


def weakness(relation: str) -> int:
    """A typed edge says most, then a link in any other property, then a mention."""
    return 0 if relation in EDGES else 2 if relation == MENTIONS else 1


def _answer(
    question: Question,
    network: Network,
    ids: Sequence[int],
    arcs: Iterable[Arc],
    total: int,
    passages: Mapping[int, str] | None = None,
) -> GraphAnswer:
    nodes = network.nodes(ids)
    nodes |= {id: replace(nodes[id], passage=text) for id, text in (passages or {}).items() if text and id in nodes}
    edges = (Edge(nodes[a].name, relation, nodes[b].name) for a, relation, b in arcs if a in nodes and b in nodes)
    return GraphAnswer(
        question=question,
        nodes=tuple(nodes.values()),
        edges=tuple(sorted(edges, key=lambda edge: (weakness(edge.relation), edge))),
        left_out=total - len(ids),
        notices=tuple(network.notices),
    )


def _other(arc: Arc, id: int) -> int:
    return arc.target if arc.source == id else arc.source


def _urgency(arc: Arc) -> int:
    """What replaces or contradicts a note must be read before anything else about it."""
    return -1 if arc.relation in (SUPERSEDES, CONFLICTS) else weakness(arc.relation)


def _steps(
    arcs: Iterable[Arc], level: Mapping[int, object], seen: Mapping[int, object]
) -> Iterator[tuple[int, int, Arc]]:
    """Each way from a node of `level` to one that is not `seen`, along or against an edge."""
    for arc in arcs:
        if arc.source in level and arc.target not in seen:
            yield arc.source, arc.target, arc
        elif arc.target in level and arc.source not in seen:
            yield arc.target, arc.source, arc


def _walk(
    network: Network, starts: list[int], depth: int, scores: Mapping[int, float]
) -> tuple[dict[int, int | None], set[Arc]]:
    """Every node in reach, breadth first, with the one that it was reached from; and the edges that were seen."""
    parents: dict[int, int | None] = dict.fromkeys(starts)
    level = {id: rank for rank, id in enumerate(starts)}
    seen: set[Arc] = set()
    for _ in range(depth):
        if not level:
            break
        arcs = network.arcs(level)
        seen |= arcs
        ranked = sorted(
            (_urgency(arc), -scores.get(there, 0), level[here], there, here)
            for here, there, arc in _steps(arcs, level, parents)
        )
        level = {}
        for *_, there, here in ranked:
            if there not in parents:
                parents[there], level[there] = here, len(level)
    return parents, seen


def _depth_first(parents: Mapping[int, int | None]) -> Iterator[int]:
    children = defaultdict(list)
    for id, parent in parents.items():
        children[parent].append(id)
    pending = children[None][::-1]
    while pending:
        yield (id := pending.pop())
        pending += children[id][::-1]


def _route(network: Network, first: int, last: int) -> list[int]:
    """The fewest steps, and of those routes the one with the strongest edges. It is searched from both ends."""
    # For each end: the nodes that were reached, with the weakness so far and the node before.
    reached: list[dict[int, tuple[int, int]]] = [{first: (0, first)}, {last: (0, last)}]
    levels = [dict(side) for side in reached]
    while not (met := levels[0].keys() & levels[1].keys()):
        side = int(len(levels[1]) < len(levels[0]))
        level, found = levels[side], dict[int, tuple[int, int]]()
        for here, there, arc in _steps(network.arcs(level), level, reached[side]):
            way = (level[here][0] + weakness(arc.relation), here)
            found[there] = min(found.get(there, way), way)
        if not found:
            return [first, last] if _between(network, [first, last]) else []
        reached[side] |= found
        levels[side] = found
    route = [min(met, key=lambda id: (reached[0][id][0] + reached[1][id][0], id))]
    while route[0] != first:
        route.insert(0, reached[0][route[0]][1])
    while route[-1] != last:
        route.append(reached[1][route[-1]][1])
    return route


def _between(network: Network, ids: list[int]) -> list[Arc]:
    return [arc for arc in network.arcs(ids, walked=False) if arc.source in ids and arc.target in ids]
