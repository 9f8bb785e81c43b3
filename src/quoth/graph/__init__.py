"""Questions about the links between notes, or about a graphify file.

For the start hook, with no numpy, tantivy or model, and in a bounded time:
`memory.graph(space).hub_names(limit, seconds)` gives the hubs' names, and `project_graph(folder)` finds the
graphify file of the project that holds a folder. The names are stored text, not yet escaped.
"""

from quoth.graph.doors import AgentGraph, Graph
from quoth.graph.projects import project_graph

__all__ = ["AgentGraph", "Graph", "project_graph"]
