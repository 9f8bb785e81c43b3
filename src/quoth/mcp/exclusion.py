"""The tool `memory_exclude`. An agent's shell may be sandboxed, so "don't remember this one" cannot rely on it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from mcp.server.mcpserver import Context
from pydantic import Field

from quoth.chats.live_conversations import Caller
from quoth.mcp.toolkit import ADDS, tool
from quoth.render.markup import line_for_model

if TYPE_CHECKING:
    from quoth.ingest.capture import Capture

_MOST_NAMED = 5


def exclude_tool(folder: Path, capture: "Callable[[], Capture]") -> Callable[..., str]:
    """Build the tool. It has no counterpart: only the owner includes a conversation again."""

    @tool(ADDS)
    def memory_exclude(
        context: Context[Any, Any],
        project: Annotated[bool, Field(description="All its project")] = False,
        conversation: Annotated[str | None, Field(description="Its id in <quoth-memory>")] = None,
    ) -> str:
        """Stop storing this conversation. Call at once if the owner says not to remember it."""
        client = context.session.client_params
        name = client.client_info.name if client else ""
        caller = Caller(name, str(folder), _codex_session(context), conversation)
        if mark := capture().exclusions.request_for(caller, whole_project=project):
            return (
                f"No more of this {'project' if project else 'conversation'} will be stored ({mark}). What was stored"
                " before stays: the owner can trash it. Save no hand-off, preference or note from it."
            )
        excluded = capture().exclusions.exclude_caller(caller, whole_project=project)
        refs = ", ".join(excluded.stored[:_MOST_NAMED]) + " and more" * bool(excluded.stored[_MOST_NAMED:])
        stored = f"What was stored before stays ({refs}): the owner can trash it."
        return (
            f"The {excluded.kind} {line_for_model(excluded.name)} is no longer captured."
            f" {stored if refs else 'Nothing of it is stored.'} Save no hand-off, preference or note from it."
        )

    return memory_exclude


def _codex_session(context: Context[Any, Any]) -> str | None:
    """Codex names the conversation in every call. A subagent has a thread of its own, and its parent's session."""
    turn = (context.request_context.meta or {}).get("x-codex-turn-metadata")
    session = turn.get("session_id") if isinstance(turn, dict) else None
    return session if isinstance(session, str) else None
