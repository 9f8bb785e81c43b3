"""The five questions (hubs, query, path, explain, tagged), on any network."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from quoth.core.graph import CONFLICTS, MENTIONS, SUPERSEDES, Edge, GraphAnswer, Question
from quoth.core.notes import EDGES
from quoth.notes.graph.matching import TopicMatch, find
from quoth.notes.graph.networks import Network
from quoth.notes.graph.terms import tag_term
from quoth.store.note_index import Arc

_MOST_STARTS = 5
# A walk starts only from nodes that match at least this well, next to the best one.
_MIN_START_SCORE = 0.5


def hubs(network: Network, limit: int) -> GraphAnswer:
    return _answer("hubs", network, network.best_connected(limit), (), network.size())


def query(network: Network, topic: str, dfs: bool, depth: int, limit: int) -> GraphAnswer:
    match = TopicMatch(network, topic)
    ranked = match.best()
    good = [id for id in ranked if match.scores[id] >= _MIN_START_SCORE * match.scores[ranked[0]]]
    parents, arcs = _walk(network, good[:_MOST_STARTS], depth, match.scores)
    # Good matches that the walk did not reach come after it.
    order = [*(_depth_first(parents) if dfs else parents), *(id for id in good if id not in parents)]
    return _answer("query", network, order[:limit], arcs, len(order))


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
    return replace(_answer("explain", network, order[:limit], arcs, len(order)), evidence=evidence)


def tagged(network: Network, tags: Sequence[str], limit: int) -> GraphAnswer:
    found = set.intersection(*(set(network.with_term(tag_term(tag))) for tag in tags))
    order = [id for id in network.best_connected(network.size()) if id in found] if found else []
    return _answer("tagged", network, order[:limit], (), len(order))


def weakness(relation: str) -> int:
    """A typed edge says most, then a link in any other property, then a mention."""
    return 0 if relation in EDGES else 2 if relation == MENTIONS else 1


def _answer(question: Question, network: Network, ids: Sequence[int], arcs: Iterable[Arc], total: int) -> GraphAnswer:
    nodes = network.nodes(ids)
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
