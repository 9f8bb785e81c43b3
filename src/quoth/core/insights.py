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
    """What a rule, a model or an agent says that a message shows. Nothing in it is checked yet.

    Attributes:
        kind: `mention`, `task`, `preference`, `relationship` or `decision`.
        ref: The message's ref.
        quote: Words copied from that message.
        text: The task, preference or decision; the name that is mentioned; or the relation, such as "works at".
        due: When a task is due, as it was said.
        subject, object: The two ends of a relationship. "I" is whoever wrote the message. A task's `subject` is who
            is to do it, as the message names them.
        organisation: Whether the name that is mentioned, or the object, is an organisation. The owner can correct it.
    """

    kind: InsightKind
    ref: str
    quote: str
    text: str
    due: str | None = None
    subject: str | None = None
    object: str | None = None
    organisation: bool = False


@dataclass(frozen=True, kw_only=True)
class NoteEdit:
    """A change to notes that an agent may only propose.

    Attributes:
        operation: `append`, `replace`, `rename`, `archive`, `merge`, `promote` or `split`.
        notes: The notes to change. In `merge` and `promote`, the first takes in any others.
        why: The reason, for the owner to read.
        text: For `append` and `replace`, the new text.
        old: For `replace`, the text to take out.
        title: For `rename`, the new title.
        parts: For `split`, the new notes, each with a `title`, a `summary` and the `sections` that move.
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
    """What became of one proposal that an agent handed in.

    Attributes:
        outcome: `queued`, `known` if the queue had it already, or `dropped`.
        ref: Its ref in the queue, unless it was dropped.
        reason: Why it was dropped, in a word. For a known one, its status in the queue.
        detail: Why it was dropped, in a sentence.
    """

    outcome: Literal["queued", "known", "dropped"]
    ref: str | None = None
    reason: str | None = None
    detail: str | None = None


@dataclass(frozen=True, kw_only=True)
class DroppedClaim:
    """A finding that failed a check. `text` is empty if it holds a secret, and `ref` if it cites no message."""

    kind: str
    text: str
    ref: str
    reason: str
    detail: str

    @property
    def name(self) -> str:
        """What it was, in a line."""
        return f"{self.kind.capitalize()} “{self.text}”" if self.text else f"A {self.kind}"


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
    # Those that `dropped` counts.
    dropped_claims: tuple[DroppedClaim, ...] = ()
