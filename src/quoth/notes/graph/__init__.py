"""Questions about the links between notes, or about a graphify file."""

from typing import TYPE_CHECKING

from quoth.core.exports import lazy_exports

if TYPE_CHECKING:
    from quoth.notes.graph.api import DEPTH, HUBS, AgentGraph, Graph, GraphQuestions, project_graph
else:
    __getattr__ = lazy_exports(
        __name__, api=["DEPTH", "HUBS", "AgentGraph", "Graph", "GraphQuestions", "project_graph"]
    )

__all__ = ["DEPTH", "HUBS", "AgentGraph", "Graph", "GraphQuestions", "project_graph"]
