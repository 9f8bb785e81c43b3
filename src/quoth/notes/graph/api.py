"""The public calls of a graph: the owner's, and an agent's.

The session-start hook imports this module, so each call imports what it needs.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from quoth.core.errors import InvalidInput, NotFound, QuothError
from quoth.core.files import expanded
from quoth.core.graph import GraphAnswer, GraphCounts, NoteHits
from quoth.core.records import Progress
from quoth.store.scope import SpaceScope

if TYPE_CHECKING:
    from quoth.notes.graph.current import CurrentGraph
    from quoth.notes.graph.networks import Network
    from quoth.notes.vault import Vault
    from quoth.search import SearchEngine


HUBS = 15
NODES = 100
DEPTH = 2
# How long a search waits for changed notes to be read.
SEARCH_SECONDS = 3.0
PROJECT_GRAPH = Path("graphify-out", "graph.json")
_LONGEST_TOPIC = 2000


class _Asker(Protocol):
    def __call__(self, question: Callable[["Network"], GraphAnswer], topic: str = "") -> GraphAnswer: ...


class GraphQuestions:
    """What any graph can be asked. A node goes by its name, its ref or its path, and `limit` counts nodes."""

    def __init__(self, ask: _Asker) -> None:
        self._ask = ask

    def hubs(self, limit: int = HUBS) -> GraphAnswer:
        """The best-connected nodes."""
        from quoth.notes.graph.questions import hubs

        return self._ask(partial(hubs, limit=_positive("limit", limit)))

    def query(self, topic: str, *, dfs: bool = False, depth: int = DEPTH, limit: int = NODES) -> GraphAnswer:
        """The nodes that match a topic, then those within `depth` edges of the best matches."""
        from quoth.notes.graph.questions import query

        topic, depth = _given("topic", topic)[:_LONGEST_TOPIC], _positive("depth", depth)
        return self._ask(partial(query, topic=topic, dfs=dfs, depth=depth, limit=_positive("limit", limit)), topic)

    def path(self, start: str, end: str) -> GraphAnswer:
        """The shortest way between two nodes, along or against edges. It has no nodes if there is none."""
        from quoth.notes.graph.questions import path

        return self._ask(partial(path, start=_given("name", start), end=_given("name", end)))

    def explain(self, name: str, *, limit: int = NODES) -> GraphAnswer:
        """A node, then its neighbours, with the messages that it cites."""
        from quoth.notes.graph.questions import explain

        return self._ask(partial(explain, name=_given("name", name), limit=_positive("limit", limit)))

    def tagged(self, tag: str, *more: str, limit: int = NODES) -> GraphAnswer:
        """The nodes that have all these tags. `client` also finds `client/acme`."""
        from quoth.notes.graph.questions import tagged

        tags = [_given("tag", each) for each in (tag, *more)]
        return self._ask(partial(tagged, tags=tags, limit=_positive("limit", limit)))


class AgentGraph(GraphQuestions):
    """One space's graph for an agent: it can ask, but not rebuild, export or name a file."""

    def __init__(self, ask: _Asker, search: Callable[[str, int], NoteHits]) -> None:
        super().__init__(ask)
        self._search = search

    def search(self, query: str, limit: int = 3) -> NoteHits:
        return self._search(query, limit)

    def of_project(self, folder: str | os.PathLike[str]) -> GraphQuestions:
        """The graph that graphify made of the project that holds `folder`. No other file can be read this way."""
        if not (file := project_graph(folder)):
            raise NotFound(f"This project has no {PROJECT_GRAPH.as_posix()}. `graphify update .` makes one.")
        return _of_file(file)


class Graph(GraphQuestions):
    """A vault's graph, always as the files are now. Threads and processes may use it at once."""

    def __init__(self, scope: SpaceScope, vault: "Vault", get_recall: Callable[[], "SearchEngine"]) -> None:
        super().__init__(lambda question, topic="": self._current.ask_with_people(question, topic))
        self._scope = scope
        self._vault = vault
        self._get_recall = get_recall

    def for_agent(self) -> AgentGraph:
        return AgentGraph(self._ask, self.search)

    def of_file(self, path: str | os.PathLike[str]) -> GraphQuestions:
        """A graphify `graph.json` in place of the vault. Its nodes are matched by words only."""
        return _of_file(expanded(path))

    def search(self, query: str, limit: int = 3) -> NoteHits:
        """The notes that match, if any. Trouble with the vault is a notice, so that a search of messages goes on."""
        _positive("limit", limit)
        if self._is_absent() or not query.strip():
            return NoteHits()
        from quoth.notes.graph.search import search

        query = query[:_LONGEST_TOPIC]
        try:
            return self._current.ask(partial(search, query=query, limit=limit), query, SEARCH_SECONDS)
        except QuothError as error:
            return NoteHits(notices=[f"Notes were not searched. {error}"])

    def hub_names(self, limit: int = 8, seconds: float = 0.3) -> list[str]:
        """The hubs' names as far as they can be had in about this time. It loads no model, and never fails."""
        with suppress(QuothError, OSError):
            return self._current.hub_names(limit, seconds) if self._vault.folder.is_dir() else []
        return []

    def export(self) -> dict[str, Any]:
        """The whole graph, templates included, as graphify's `graph.json`."""
        from quoth.notes.graph.graphify import export

        return self._current.ask_with_people(export)

    def update(self, embed: bool = True) -> Iterator[Progress]:
        """Read what changed and embed what has no vectors, downloading the model if need be."""
        return iter(()) if self._is_absent() else self._current.update(embed)

    def rebuild(self, *, embed: bool = True, progress: Callable[[Progress], object] = lambda _: None) -> GraphCounts:
        """Read every note again."""
        return self._current.rebuild(embed, progress)

    def _is_absent(self) -> bool:
        """Quoth's own vault appears with its first note. A missing one of the user's is a fault to report."""
        return self._vault.managed and not self._vault.folder.is_dir()

    @cached_property
    def _current(self) -> "CurrentGraph":
        from quoth.notes.graph.current import CurrentGraph

        return CurrentGraph(self._scope, self._vault, self._get_recall)


def project_graph(folder: str | os.PathLike[str]) -> Path | None:
    """The graph file in this folder, or above it in the same repository. A symbolic link to one does not count."""
    with suppress(OSError, ValueError, RuntimeError):
        start = Path(folder).expanduser().resolve()
        upwards = [start, *start.parents]
        root = next((number for number, each in enumerate(upwards) if (each / ".git").exists()), 0)
        for each in upwards[: root + 1]:
            if (file := each / PROJECT_GRAPH).is_file() and file.resolve() == file:
                return file
    return None


def _of_file(path: Path) -> GraphQuestions:
    from quoth.notes.graph.graphify import FileNetwork

    return GraphQuestions(lambda question, topic="": question(FileNetwork(path)))


def _positive(name: str, number: int) -> int:
    if number < 1:
        raise InvalidInput(f"The {name} must be at least 1, not {number}.")
    return number


def _given(name: str, text: str) -> str:
    if not text.strip():
        raise InvalidInput(f"The {name} is empty. Give one.")
    return text
