"""What all tools share: their base class, their annotations, and how an error reaches the agent."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from quoth.agent import AgentMemory
from quoth.chats.projects import project_of
from quoth.core.errors import InvalidInput, NotFound, QuothError, remote_reason
from quoth.core.sharing import NOT_SHARED
from quoth.render.markup import error_for_model

Budget = Annotated[int, Field(ge=50, le=10_000, description="Tokens")]
Method = TypeVar("Method", bound=Callable[..., str])
Value = TypeVar("Value")
READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
# The protocol takes a tool to write unless it says otherwise.
ADDS = ToolAnnotations(destructive_hint=False, open_world_hint=False)
CHANGES = ToolAnnotations(destructive_hint=True, open_world_hint=False)
_LONGEST_ERROR = 1600


@dataclass(frozen=True)
class Toolkit:
    """A group of tools. A tool's docstring is its description, which an agent pays for in every conversation."""

    # The memory of whoever is calling.
    agent: Callable[[], AgentMemory]
    # The host's working folder. A client over HTTP has none here.
    folder: Path | None
    # Has a space's new turns embedded soon.
    catch_up: Callable[[str], None]

    def project(self, named: str | None) -> str | None:
        return named or (project_of(str(self.folder)) if self.folder else None)


def tool(annotations: ToolAnnotations) -> Callable[[Method], Method]:
    def mark(method: Method) -> Method:
        marked: Any = method
        marked.annotations = annotations
        return method

    return mark


def required(action: str, name: str, value: Value | None) -> Value:
    if value is None:
        raise InvalidInput(f"`{action}` needs `{name}`. Call again with it.")
    return value


def with_tool_errors(
    method: Callable[..., Value], is_partial: Callable[[], bool] = lambda: False
) -> Callable[..., Value]:
    """Raise our errors as `ToolError`, the only kind whose message the SDK shows. Stored names in them are escaped.

    `is_partial` tells whether the agent sees only part of its space, so that what it does not find may still exist.
    """

    @functools.wraps(method)
    def call(**arguments: Any) -> Value:
        try:
            return method(**arguments)
        except QuothError as error:
            hint = f" {NOT_SHARED}" if isinstance(error, NotFound) and is_partial() else ""
            raise ToolError(error_for_model(str(error), _LONGEST_ERROR) + hint) from error
        except OSError as error:
            raise ToolError(f"{remote_reason(error)} Tell the owner.") from error

    return call
