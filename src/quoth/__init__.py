"""Long-term memory for AI agents, made from the conversations people already have."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from quoth.core.version import __version__

if TYPE_CHECKING:
    from quoth.agent import AgentMemory
    from quoth.awaiting import Async
    from quoth.core.admin import CheckReport, Copied, Difference
    from quoth.core.errors import Ambiguous, Busy, InvalidInput, NotFound, QuothError, StoreError, Unreadable, Unsettled
    from quoth.core.forget import ForgetPlan, ForgetReport
    from quoth.core.graph import GraphAnswer, NoteHit
    from quoth.core.groups import Attachment, Member, Quoted, Recorded
    from quoth.core.hits import Hit, Hits, Participation, PersonPage
    from quoth.core.imports import ImportSummary
    from quoth.core.insights import Claim, Fate, NoteEdit
    from quoth.core.lists import LimitedList
    from quoth.core.notes import NeedsApproval, Note, SavedNote, Stale
    from quoth.core.profile import Handoff, Portrait, Preference, PreferenceChange
    from quoth.core.records import (
        Conversation,
        Handle,
        Message,
        Person,
        Progress,
        Project,
        Reading,
        ResumeCommand,
        Session,
        Token,
    )
    from quoth.core.review import Entity, Proposal, Task
    from quoth.core.setup import HostSetup, SetupReport, TranscriptFolder
    from quoth.core.users import Thread
    from quoth.core.work import ChangedFile, Ending, Excerpt, GitCommit, PullRequest, Work
    from quoth.hooks.hosts.setup import Setup
    from quoth.memory import Memory
    from quoth.user import UserMemory

__all__ = [
    "AgentMemory",
    "Ambiguous",
    "Async",
    "Attachment",
    "Busy",
    "ChangedFile",
    "CheckReport",
    "Claim",
    "Conversation",
    "Copied",
    "Difference",
    "Ending",
    "Entity",
    "Excerpt",
    "Fate",
    "ForgetPlan",
    "ForgetReport",
    "GitCommit",
    "GraphAnswer",
    "Handle",
    "Handoff",
    "Hit",
    "Hits",
    "HostSetup",
    "ImportSummary",
    "InvalidInput",
    "LimitedList",
    "Member",
    "Memory",
    "Message",
    "NeedsApproval",
    "NotFound",
    "Note",
    "NoteEdit",
    "NoteHit",
    "Participation",
    "Person",
    "PersonPage",
    "Portrait",
    "Preference",
    "PreferenceChange",
    "Progress",
    "Project",
    "Proposal",
    "PullRequest",
    "Quoted",
    "QuothError",
    "Reading",
    "Recorded",
    "ResumeCommand",
    "SavedNote",
    "Session",
    "Setup",
    "SetupReport",
    "Stale",
    "StoreError",
    "Task",
    "Thread",
    "Token",
    "TranscriptFolder",
    "Unreadable",
    "Unsettled",
    "UserMemory",
    "Work",
    "__version__",
]

# Loaded on first use, cheapest first, so that `import quoth` costs a hook nothing.
_MODULES = (
    "core.errors",
    "core.lists",
    "core.records",
    "core.hits",
    "memory",
    "agent",
    "core.groups",
    "core.users",
    "user",
    "awaiting",
    "core.profile",
    "core.notes",
    "core.graph",
    "core.admin",
    "core.review",
    "core.insights",
    "core.forget",
    "core.imports",
    "core.work",
    "core.setup",
    "hooks.hosts.setup",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in (import_module(f"quoth.{each}") for each in _MODULES):
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'quoth' has no attribute {name!r}")
