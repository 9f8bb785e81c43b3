"""Which nodes a topic is about, and which node a name means.

This does not use the message search. It must also score graphify files and people, which are in no index, and
it weights titles, summaries and tags, which messages lack.
"""

import math
from collections import defaultdict

from quoth.core.errors import Ambiguous, NotFound
from quoth.notes.graph.networks import Network
from quoth.notes.graph.terms import FULL, name_term, topic_terms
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
