"""Questions about the links between notes, or about a graphify file."""

from quoth.notes.graph.api import DEPTH, HUBS, AgentGraph, Graph, GraphQuestions, project_graph

__all__ = ["DEPTH", "HUBS", "AgentGraph", "Graph", "GraphQuestions", "project_graph"]
