"""Long-term memory for AI agents, made from the conversations people already have."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from quoth.model.version import __version__

if TYPE_CHECKING:
    from quoth.agent import AgentMemory
    from quoth.intake.report import ImportSummary
    from quoth.memory import Memory
    from quoth.model.checking import CheckReport, Difference
    from quoth.model.copies import Copied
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
    from quoth.model.forgetting import ForgetPlan, ForgetReport
    from quoth.model.graph import GraphAnswer, NoteHit
    from quoth.model.groups import Attachment, Member, Quoted, Recorded
    from quoth.model.hits import Hit, Hits
    from quoth.model.insights import Claim, Fate, NoteEdit
    from quoth.model.notes import NeedsApproval, Note, SavedNote, Stale
    from quoth.model.profile import Handoff, Portrait, Preference, PreferenceChange
    from quoth.model.records import Conversation, Handle, Message, Person, Progress, Reading, Session
    from quoth.model.review import Entity, Proposal, Task
    from quoth.model.tokens import Token

__all__ = [
    "AgentMemory",
    "Ambiguous",
    "Attachment",
    "Busy",
    "CheckReport",
    "Claim",
    "Conversation",
    "Copied",
    "Difference",
    "Entity",
    "Fate",
    "ForgetPlan",
    "ForgetReport",
    "GraphAnswer",
    "Handle",
    "Handoff",
    "Hit",
    "Hits",
    "ImportSummary",
    "InvalidInput",
    "Member",
    "Memory",
    "Message",
    "NeedsApproval",
    "NotFound",
    "Note",
    "NoteEdit",
    "NoteHit",
    "Person",
    "Portrait",
    "Preference",
    "PreferenceChange",
    "Progress",
    "Proposal",
    "Quoted",
    "QuothError",
    "Reading",
    "Recorded",
    "SavedNote",
    "Session",
    "Stale",
    "StoreError",
    "Task",
    "Token",
    "Unreadable",
    "Unsettled",
    "__version__",
]

# Loaded on first use, cheapest first, so that `import quoth` costs a hook nothing.
_MODULES = (
    "model.errors",
    "model.records",
    "model.hits",
    "memory",
    "agent",
    "model.groups",
    "model.profile",
    "model.notes",
    "model.graph",
    "model.tokens",
    "model.review",
    "model.insights",
    "model.forgetting",
    "model.checking",
    "model.copies",
    "intake.report",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in (import_module(f"quoth.{each}") for each in _MODULES):
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'quoth' has no attribute {name!r}")
