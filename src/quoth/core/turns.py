"""What a source yields while it reads a file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from quoth.core.markers import SpaceMarkers
from quoth.core.rosters import Alias, Membership

Role = Literal["user", "assistant", "human"]
Kind = Literal["message", "system", "attachment", "tool"]
PersonKind = Literal["person", "organisation"]
ROLES: tuple[Role, ...] = ("user", "assistant", "human")
KINDS: tuple[Kind, ...] = ("message", "system", "attachment", "tool")
Outcome = Literal["ran", "failed", "refused"]


@dataclass(frozen=True, slots=True)
class Chat:
    """Opens a conversation: the turns that follow belong to it.

    Yielding the same `id` again returns to that conversation and fills in what was learnt since, such as a title.
    Each `Chat` without an id is a new conversation, which intake recognises by its messages.
    """

    id: str | None = None
    # The source's own title, or a name that the exporting program put in the file name. Never made up.
    title: str | None = None
    # The working folder of a coding session.
    folder: str | None = None
    # The id of the conversation that this one was forked from, where the source says so.
    parent: str | None = None
    # Turn ids are unique across the source's conversations, so a fork's copied history is stored once.
    shared_ids: bool = False
    # Only Quoth's own export carries these five.
    space: str | None = None
    source: str | None = None
    project: str | None = None
    ref: str | None = None
    trashed: bool = False
    # Where a coding session wrote the turns that follow, if it has left `folder`. Exclusions read it; it is not stored.
    cwd: str | None = None


@dataclass(frozen=True, slots=True)
class Turn:
    """One record of a conversation, in the source's order."""

    text: str
    role: Role
    kind: Kind = "message"
    # Unique in the conversation and the same in every export. Without one, turns are matched by sequence.
    id: str | None = None
    # The display name at the time, and the source's stable id of the sender.
    author: str | None = None
    author_id: str | None = None
    # Aware: an instant, with its original offset. Naive: a wall clock, to which intake applies the time zone.
    time: datetime | None = None
    # Ids of the turn that this one answers, and of the turn that opened its thread.
    reply_to: str | None = None
    thread: str | None = None
    # True, or when, if `text` is an edited wording; `earlier` has the wordings before it, oldest first.
    edited: datetime | bool = False
    earlier: tuple[str, ...] = ()
    # JSON values: an attachment's name, type, size and path; `tool` and its `outcome`; `forwarded_from`; `bot`.
    meta: Mapping[str, Any] | None = None
    # Only Quoth's own export carries these three.
    wall: datetime | None = None
    ref: str | None = None
    filed_by: str | None = None
    # The id of the conversation that a fork copied this turn from, where the source says so.
    copied_from: str | None = None
    # The version of its source that first kept these words. A forget from before then could not have seen them.
    since: int = 1
    # The id of a record that an earlier version of its source stored by mistake, and that this one makes needless.
    replaces: str | None = None

    @property
    def is_recap(self) -> bool:
        """Whether it retells its conversation so far, and so may repeat what was forgotten or excluded there."""
        return bool(self.meta and self.meta.get("recap"))


@dataclass(frozen=True, slots=True)
class Problem:
    """Input that could not be read. The import goes on, and ends with status 1."""

    reason: str
    line: int | None = None
    # Intake fills in the file being read. A source sets it only for another file of the same export.
    file: str | None = None


@dataclass(frozen=True, slots=True)
class Omitted:
    """Records left out on purpose that a person might look for, such as drafts. Counted by reason; no error."""

    reason: str
    count: int = 1

    @classmethod
    def unknown(cls, what: str, type: object) -> "Omitted":
        """One of `what`, such as "records" or "blocks", whose type the source does not know."""
        # Summaries are stored, so a type that looks like someone's words is not repeated.
        if isinstance(type, str | int) and re.fullmatch(r"[\w$./:-]{1,60}", str(type), re.ASCII):
            return cls(f"{what} of the unknown type {type}")
        return cls(f"{what} of no known type")


# What only Quoth's own export holds beside its conversations.
SpaceState = SpaceMarkers | Membership | Alias
Event = Chat | Turn | Problem | Omitted | SpaceState
