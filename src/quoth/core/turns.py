"""What a source yields while it reads a file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from operator import attrgetter
from typing import Any, Literal

from quoth.core.markers import SpaceMarkers
from quoth.core.rosters import Alias, Membership

Role = Literal["user", "assistant", "human"]
Kind = Literal["message", "system", "attachment", "tool"]
PersonKind = Literal["person", "organisation"]
ROLES: tuple[Role, ...] = ("user", "assistant", "human")
KINDS: tuple[Kind, ...] = ("message", "system", "attachment", "tool")
Outcome = Literal["ran", "failed", "refused"]


# Chats and turns are values that nothing changes. They are not frozen only because that makes building one five times
# slower, and a reader builds several for each line.
@dataclass(slots=True, unsafe_hash=True)
class Chat:
    """Opens a conversation: the turns that follow belong to it.

    Yielding the same `id` again returns to that conversation and fills in what was learnt since, such as a title.

    Attributes:
        id: The source's id. Each `Chat` without one is a new conversation, which is recognised by its messages.
        title: The source's own title, or a name that the exporting program put in the file name. Never made up.
        folder: The working folder in which a coding session began.
        cwd: The folder that it has moved to since. It is used for exclusions, and not stored.
        parent: The id of the conversation that this one was forked from, where the source says so.
        shared_ids: Whether turn ids are unique across the source's conversations, so that a fork's copied history is
            stored once.
        space, source, project, ref, trashed: Only Quoth's own export fills these.
    """

    id: str | None = None
    title: str | None = None
    folder: str | None = None
    parent: str | None = None
    shared_ids: bool = False
    space: str | None = None
    source: str | None = None
    project: str | None = None
    ref: str | None = None
    trashed: bool = False
    cwd: str | None = None


@dataclass(slots=True, unsafe_hash=True)
class Turn:
    """One record of a conversation, in the source's order.

    Attributes:
        text: The words, verbatim.
        role: `user`, `assistant`, or `human` for a person among people.
        kind: `message`, `system`, `attachment` or `tool`.
        id: Unique in the conversation and the same in every export. Without one, turns are matched by sequence.
        author, author_id: The display name at the time, and the source's stable id of the sender.
        time: If aware, an instant with its original offset. If naive, a wall clock, to which the import applies its
            time zone.
        reply_to, thread: The ids of the turn that this one answers, and of the turn that opened its thread.
        edited: True, or when, if `text` is an edited wording.
        earlier: The wordings before it, oldest first.
        meta: JSON values: an attachment's name, type, size and path; `tool` and its `outcome`; `forwarded_from`; `bot`.
        wall, ref, filed_by: Only Quoth's own export fills these.
        copied_from: The id of the conversation that a fork copied this turn from, where the source says so.
        since: The `version` of its source that first kept these words. A forget from before then could not have seen
            them.
        replaces: The id of a record that an earlier version of its source stored by mistake, and that this one makes
            needless.
    """

    text: str
    role: Role
    kind: Kind = "message"
    id: str | None = None
    author: str | None = None
    author_id: str | None = None
    time: datetime | None = None
    reply_to: str | None = None
    thread: str | None = None
    edited: datetime | bool = False
    earlier: tuple[str, ...] = ()
    meta: Mapping[str, Any] | None = None
    wall: datetime | None = None
    ref: str | None = None
    filed_by: str | None = None
    copied_from: str | None = None
    since: int = 1
    replaces: str | None = None

    @property
    def is_recap(self) -> bool:
        """Whether it retells its conversation so far, and so may repeat what was forgotten or excluded there."""
        return bool(self.meta and self.meta.get("recap"))

    def __reduce__(self) -> tuple[type["Turn"], tuple[Any, ...]]:
        """Pickle it as a plain row, which takes a fraction of the default's time."""
        return Turn, _values_of(self)


_values_of = attrgetter(*(each.name for each in fields(Turn)))


def altered(turn: Turn, **changes: Any) -> Turn:
    """`dataclasses.replace` for a turn, several times faster."""
    copy = Turn(*_values_of(turn))
    for name, value in changes.items():
        setattr(copy, name, value)
    return copy


@dataclass(frozen=True, slots=True)
class Problem:
    """Input that could not be read. The import goes on, and ends with status 1.

    Attributes:
        reason: What is wrong with it.
        line: Its line, if the format has lines.
        file: Set this only for another file of the same export. The import fills in the file being read.
    """

    reason: str
    line: int | None = None
    file: str | None = None


@dataclass(frozen=True, slots=True)
class Omitted:
    """Records left out on purpose that a person might look for, such as drafts. They are counted, and are no error.

    Attributes:
        reason: What they are. Counts are added up by this text.
        count: How many there are.
    """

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
