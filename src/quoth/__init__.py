"""Long-term memory for AI agents, made from the conversations people already have."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from quoth.model.version import __version__

if TYPE_CHECKING:
    from quoth.intake.report import ImportSummary
    from quoth.memory import Memory
    from quoth.model.errors import (
        Ambiguous,
        Busy,
        InvalidInput,
        NotFound,
        QuothError,
        StoreError,
        Unreadable,
        Unsettled,
    )
    from quoth.model.hits import Hit, Hits
    from quoth.model.records import Conversation, Handle, Message, Person, Progress, Reading, Session

__all__ = [
    "Ambiguous",
    "Busy",
    "Conversation",
    "Handle",
    "Hit",
    "Hits",
    "ImportSummary",
    "InvalidInput",
    "Memory",
    "Message",
    "NotFound",
    "Person",
    "Progress",
    "QuothError",
    "Reading",
    "Session",
    "StoreError",
    "Unreadable",
    "Unsettled",
    "__version__",
]

# Loaded on first use, cheapest first, so that `import quoth` costs a hook nothing.
_MODULES = ("model.errors", "model.records", "model.hits", "memory", "intake.report")


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in (import_module(f"quoth.{each}") for each in _MODULES):
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'quoth' has no attribute {name!r}")
