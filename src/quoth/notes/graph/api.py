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
from quoth.core.graph import GraphAnswer, GraphCounts, NoteHit, NoteHits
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
_PROJECT_GRAPH = Path("graphify-out", "graph.json")
_MOST_SENTENCES = 3
_MAX_TOPIC_LENGTH = 2000


class _Asker(Protocol):
    """Runs a question on a network. `topic` is the text, if any, that notes are compared with by meaning."""

    def __call__(self, question: Callable[["Network"], GraphAnswer], topic: str = "") -> GraphAnswer: ...


class GraphQuestions:
    """The questions that any graph answers. A node is named by its title, path, alias or ref."""

    def __init__(self, ask: _Asker) -> None:
        self._ask = ask

    def hubs(self, limit: int = HUBS) -> GraphAnswer:
        """List the nodes with the most neighbours.

        Args:
            limit: The most nodes to return.

        Returns:
            The nodes, best connected first, without edges.

        Raises:
            InvalidInput: `limit` is less than 1.
        """
        from quoth.notes.graph.questions import hubs

        return self._ask(partial(hubs, limit=_positive("limit", limit)))

    def query(self, topic: str, *, dfs: bool = False, depth: int = DEPTH, limit: int = NODES) -> GraphAnswer:
        """Find the nodes that match a topic, and those near them.

        Args:
            topic: Words or a question.
            dfs: Order the nodes depth first, and not breadth first.
            depth: How many edges to follow from the five best matches.
            limit: The most nodes to return.

        Returns:
            The best matches and the nodes reached from them, then other good matches, with their edges.

        Raises:
            InvalidInput: The topic is empty, or `depth` or `limit` is less than 1.
        """
        from quoth.notes.graph.questions import query

        topic, depth = _not_empty("topic", topic)[:_MAX_TOPIC_LENGTH], _positive("depth", depth)
        return self._ask(partial(query, topic=topic, dfs=dfs, depth=depth, limit=_positive("limit", limit)), topic)

    def path(self, start: str, end: str) -> GraphAnswer:
        """Find the shortest path between two nodes, along or against edges.

        Args:
            start: The name of the first node.
            end: The name of the last.

        Returns:
            The nodes in order, with their edges. There are none if no path exists.

        Raises:
            NotFound: No node has this name. The message lists the nearest.
            Ambiguous: Several nodes have it.
        """
        from quoth.notes.graph.questions import path

        return self._ask(partial(path, start=_not_empty("name", start), end=_not_empty("name", end)))

    def explain(self, name: str, *, limit: int = NODES) -> GraphAnswer:
        """Show one node with its neighbours and its evidence.

        Args:
            name: The node's name.
            limit: The most nodes to return.

        Returns:
            The node, then its neighbours, with the edges between them and the messages that it cites.

        Raises:
            NotFound: No node has this name. The message lists the nearest.
            Ambiguous: Several nodes have it.
        """
        from quoth.notes.graph.questions import explain

        return self._ask(partial(explain, name=_not_empty("name", name), limit=_positive("limit", limit)))

    def tagged(self, tag: str, *more: str, limit: int = NODES) -> GraphAnswer:
        """List the nodes that have all the given tags.

        Args:
            tag: A tag. `client` also finds `client/acme`.
            *more: Further tags.
            limit: The most nodes to return.

        Returns:
            The nodes, best connected first, without edges.

        Raises:
            InvalidInput: A tag is empty, or `limit` is less than 1.
        """
        from quoth.notes.graph.questions import tagged

        tags = [_not_empty("tag", each) for each in (tag, *more)]
        return self._ask(partial(tagged, tags=tags, limit=_positive("limit", limit)))


class AgentGraph(GraphQuestions):
    """One space's graph for an agent: it can ask, but not rebuild, export or name a file."""

    def __init__(self, ask: _Asker, search: Callable[[str, int], NoteHits]) -> None:
        super().__init__(ask)
        self._search = search

    def search(self, query: str, limit: int = 3) -> NoteHits:
        """Find the notes that match a query, by words and by meaning.

        Args:
            query: Words or a question. A phrase in quotes must occur as it is.
            limit: The most notes to return.

        Returns:
            The hits, those that answer first. A vault that cannot be read gives a notice and no error.

        Raises:
            InvalidInput: `limit` is less than 1.
        """
        return self._search(query, limit)

    def of_project(self, folder: str | os.PathLike[str]) -> GraphQuestions:
        """Open the graph that graphify made of a project. No other file can be read this way.

        Args:
            folder: The project's folder, or one inside its repository.

        Returns:
            The questions, asked of its `graphify-out/graph.json`.

        Raises:
            NotFound: The project has no such file.
        """
        if not (file := project_graph(folder)):
            raise NotFound(f"This project has no {_PROJECT_GRAPH.as_posix()}. `graphify update .` makes one.")
        return _of_file(file)


class Graph(GraphQuestions):
    """A vault's graph, always as the files are now. Threads and processes may use it at once."""

    def __init__(self, scope: SpaceScope, vault: "Vault", get_engine: Callable[[], "SearchEngine"]) -> None:
        super().__init__(lambda question, topic="": self._current.ask_with_people(question, topic))
        self._scope = scope
        self._vault = vault
        self._get_engine = get_engine

    def for_agent(self) -> AgentGraph:
        return AgentGraph(self._ask, self.search)

    def of_file(self, path: str | os.PathLike[str]) -> GraphQuestions:
        """Open a graphify file. Its nodes are matched by words only.

        Args:
            path: The `graph.json`.

        Returns:
            The questions, asked of that file. They raise `NotFound` or `Unreadable` if it is missing or no graph.
        """
        return _of_file(expanded(path))

    def search(self, query: str, limit: int = 3, *, project: str | None = None) -> NoteHits:
        """Find the notes that match a query, by words and by meaning.

        Args:
            query: Words or a question. A phrase in quotes must occur as it is.
            limit: The most notes to return.
            project: Leave out the notes whose tags limit them to another project.

        Returns:
            The hits, those that answer first. A vault that cannot be read gives a notice and no error.

        Raises:
            InvalidInput: `limit` is less than 1.
        """
        _positive("limit", limit)
        if self._is_absent() or not query.strip():
            return NoteHits()
        from quoth.notes.graph.search import search

        query = query[:_MAX_TOPIC_LENGTH]
        try:
            return self._current.ask(partial(search, query=query, limit=limit, project=project), query, SEARCH_SECONDS)
        except QuothError as error:
            return NoteHits(notices=[f"Notes were not searched. {error}"])

    def latest(self, limit: int) -> list[NoteHit]:
        """The notes that changed last and are not superseded, each with its body as the passage. Never fails."""
        from quoth.notes.graph.search import latest

        with suppress(QuothError):
            stamps = self._vault.listing().notes
            paths = sorted(stamps, key=stamps.__getitem__, reverse=True)[:limit]
            return self._current.ask(partial(latest, paths=paths), "", SEARCH_SECONDS)
        return []

    def answers_to(self, prompt: str, project: str | None) -> list[NoteHit]:
        """The notes that answer a prompt, or one of its first sentences, and that hold in the project."""
        if self._is_absent():
            return []
        from quoth.text.prompts import is_steering
        from quoth.text.sentences import split_sentences

        asked = [each for each in split_sentences(prompt[:_MAX_TOPIC_LENGTH]) if not is_steering(each)]
        found = (hit for each in asked[:_MOST_SENTENCES] for hit in self.search(each, project=project))
        return [*{each.ref: each for each in found if each.answers}.values()]

    def hub_names(self, limit: int = 8, seconds: float = 0.3, project: str | None = None) -> list[str]:
        """The hubs' names, unescaped, as far as they can be had in about this time. Loads no model, and never fails.

        With a `project`, those whose tags give them to another are left out.
        """
        with suppress(QuothError, OSError):
            return self._current.hub_names(limit, seconds, project) if self._vault.folder.is_dir() else []
        return []

    def export(self) -> dict[str, Any]:
        """Export the whole graph, templates included.

        Returns:
            The content of a graphify `graph.json`.

        Raises:
            NotFound: The vault's folder does not exist.
        """
        from quoth.notes.graph.graphify import export

        return self._current.ask_with_people(export)

    def update(self, embed: bool = True) -> Iterator[Progress]:
        """Read what changed and embed what has no vectors, downloading the model if need be."""
        return iter(()) if self._is_absent() else self._current.update(embed)

    def rebuild(self, *, embed: bool = True, progress: Callable[[Progress], object] = lambda _: None) -> GraphCounts:
        """Build the index again from every note.

        Args:
            embed: Also embed the notes that lack vectors, downloading the model if need be.
            progress: Called after each batch.

        Returns:
            The counts of notes, templates, edges and unresolved links.

        Raises:
            NotFound: The vault's folder does not exist.
            StoreError: The index cannot be written.
        """
        return self._current.rebuild(embed, progress)

    def _is_absent(self) -> bool:
        """Quoth's own vault appears with its first note. A missing one of the user's is a fault to report."""
        return self._vault.managed and not self._vault.folder.is_dir()

    @cached_property
    def _current(self) -> "CurrentGraph":
        from quoth.notes.graph.current import CurrentGraph

        return CurrentGraph(self._scope, self._vault, self._get_engine)


def project_graph(folder: str | os.PathLike[str]) -> Path | None:
    """The graphify file in this folder, or above it in the same repository. A symbolic link does not count."""
    with suppress(OSError, ValueError, RuntimeError):
        start = Path(folder).expanduser().resolve()
        upwards = [start, *start.parents]
        root = next((number for number, each in enumerate(upwards) if (each / ".git").exists()), 0)
        for each in upwards[: root + 1]:
            if (file := each / _PROJECT_GRAPH).is_file() and file.resolve() == file:
                return file
    return None


def _of_file(path: Path) -> GraphQuestions:
    from quoth.notes.graph.graphify import FileNetwork

    return GraphQuestions(lambda question, topic="": question(FileNetwork(path)))


def _positive(name: str, number: int) -> int:
    if number < 1:
        raise InvalidInput(f"The {name} must be at least 1, not {number}.")
    return number


def _not_empty(name: str, text: str) -> str:
    if not text.strip():
        raise InvalidInput(f"The {name} is empty. Give one.")
    return text
