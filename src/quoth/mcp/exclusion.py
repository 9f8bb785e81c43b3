"""The tool `memory_exclude`, and refusing what an agent would save from an excluded conversation.

An agent's shell may be sandboxed, so "don't remember this one" cannot rely on it.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from mcp.server.mcpserver import Context
from pydantic import Field

from quoth.chats.live_conversations import Caller
from quoth.core.errors import InvalidInput
from quoth.core.times import SECOND, SESSION_GAP
from quoth.mcp.toolkit import ADDS, tool
from quoth.render.markup import line_for_model

if TYPE_CHECKING:
    from quoth.ingest.capture import Capture

_MOST_NAMED = 5
# They take nothing from the running conversation: they read, remove, or work on what is stored.
_HARMLESS_ACTIONS = ("read", "delete", "forget", "review", "undo", "insights", "file")
_SAVE_NOTHING = "Save no hand-off, preference or note from it."


class ExclusionTool:
    """For one client. The tool has no counterpart: only the owner includes a conversation again."""

    def __init__(self, folder: Path, capture: "Callable[[], Capture]") -> None:
        self._folder = folder
        self._capture = capture
        # When a host without hooks last asked. Its calls do not tell its conversations apart.
        self._requested = 0.0

    @tool(ADDS)
    def memory_exclude(
        self,
        context: Context[Any, Any],
        project: Annotated[bool, Field(description="All its project")] = False,
        conversation: Annotated[str | None, Field(description="Its id in <quoth-memory>")] = None,
    ) -> str:
        """Stop storing this conversation. Call at once if the owner says not to remember it."""
        caller, exclusions = self._caller(context, conversation), self._capture().exclusions
        if mark := exclusions.request_for(caller, whole_project=project):
            self._requested = time.time()
            return (
                f"No more of this {'project' if project else 'conversation'} will be stored ({mark}). What was stored"
                f" before stays: the owner can trash it. {_SAVE_NOTHING}"
            )
        excluded = exclusions.exclude_caller(caller, whole_project=project)
        refs = ", ".join(excluded.stored[:_MOST_NAMED]) + " and more" * bool(excluded.stored[_MOST_NAMED:])
        stored = f"What was stored before stays ({refs}): the owner can trash it."
        return (
            f"The {excluded.kind} {line_for_model(excluded.name)} is no longer captured."
            f" {stored if refs else 'Nothing of it is stored.'} {_SAVE_NOTHING}"
        )

    def check_write(self, name: str, arguments: dict[str, Any], context: Context[Any, Any]) -> None:
        """Refuse a call of a writing tool that may come from an excluded conversation."""
        if name == self.memory_exclude.__name__ or arguments.get("action") in _HARMLESS_ACTIONS:
            return
        # A hand-off that names its conversation is judged by that one.
        is_placed = name == "handoff" and arguments.get("conversation")
        if not is_placed and (excluded := self._capture().exclusions.covering(self._caller(context))):
            raise InvalidInput(
                f"Nothing was saved, because the {excluded.kind} {excluded.name!r} is excluded from capture. Tell the"
                " owner, who can save it themselves or end that with `quoth capture include`."
            )
        if time.time() - self._requested < SESSION_GAP / SECOND:
            raise InvalidInput(
                "Nothing was saved, because a conversation on this connection was excluded. If this is another one,"
                " tell the owner to restart Quoth's MCP server, and then call again."
            )

    def _caller(self, context: Context[Any, Any], claimed: str | None = None) -> Caller:
        client = context.session.client_params
        return Caller(client.client_info.name if client else "", str(self._folder), _codex_session(context), claimed)


def _codex_session(context: Context[Any, Any]) -> str | None:
    """Codex names the conversation in every call. A subagent has a thread of its own, and its parent's session."""
    turn = (context.request_context.meta or {}).get("x-codex-turn-metadata")
    session = turn.get("session_id") if isinstance(turn, dict) else None
    return session if isinstance(session, str) else None
