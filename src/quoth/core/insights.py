"""What is handed in as an insight, and what a search for insights reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, get_args

# Every search loads this module, and none needs these.
if TYPE_CHECKING:
    from quoth.core.llm import Usage
    from quoth.core.review import Proposal

InsightKind = Literal["mention", "task", "preference", "relationship", "decision"]
MessageLabel = Literal["milestone", "problem", "feeling"]

SPEAKER = "I"
INSIGHT_KINDS: tuple[InsightKind, ...] = get_args(InsightKind)
LABELS: tuple[MessageLabel, ...] = get_args(MessageLabel)


@dataclass(frozen=True, kw_only=True)
class Claim:
    """What a rule, a model or an agent says that a message shows. Nothing in it is checked yet."""

    kind: InsightKind
    # The message's ref, and words copied from it.
    ref: str
    quote: str
    # The task, preference or decision; the name that is mentioned; or the relation, such as "works at".
    text: str
    due: str | None = None
    # The two ends of a relationship. "I" is whoever wrote the message.
    subject: str | None = None
    object: str | None = None
    # Whether the name that is mentioned, or the object, is an organisation. The owner can correct it.
    organisation: bool = False


@dataclass(frozen=True, kw_only=True)
class NoteEdit:
    """A change to notes that an agent may only propose.

    `operation` is append (`text`), replace (`old`, `text`), rename (`title`), archive, merge or promote (the first
    note takes in any others), or split (`parts`, each with `title`, `summary` and the `sections` that move).
    """

    operation: str
    notes: Sequence[str]
    why: str
    text: str = ""
    old: str = ""
    title: str = ""
    parts: Sequence[Mapping[str, Any]] = ()


@dataclass(frozen=True, kw_only=True)
class Fate:
    """What became of one thing that was handed in: `queued` or `known` under `ref`, or `dropped` for a `reason`."""

    outcome: Literal["queued", "known", "dropped"]
    ref: str | None = None
    # For a known one, its status in the queue.
    reason: str | None = None
    detail: str | None = None


@dataclass(frozen=True, kw_only=True)
class InsightReport:
    """What one search for insights did."""

    conversations: int
    messages: int
    queued: "tuple[Proposal, ...]"
    # Those that the queue had already, whether pending, accepted or rejected.
    known: int
    dropped: Mapping[str, int] = field(hash=False)
    # How many of the messages have each label.
    labels: Mapping[MessageLabel, int] = field(hash=False)
    usage: "Usage"
