"""What producers hand to the review queue, what waits in it, and what accepting leaves behind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, ClassVar, Literal, get_args

from quoth.core.notes import FileChange
from quoth.core.turns import PersonKind

ProposalKind = Literal["mention", "task", "preference", "relationship", "decision", "change"]
Status = Literal["pending", "accepted", "rejected", "stale"]
DropReason = Literal[
    "unknown_message", "not_verbatim", "secret", "nobodys_preference", "deleted_preference", "stale", "invalid"
]

CURATOR = "curator"
# Who is to do a task that is the owner's.
ME = "me"
STATUSES: tuple[Status, ...] = get_args(Status)


@dataclass(frozen=True)
class Quote:
    """Words of a message. Only a change may leave `text` empty, to cite a message as a whole."""

    message_ref: str
    text: str = ""


@dataclass(frozen=True)
class Entity:
    """A person or an organisation as a message names them. Who that is, a human settles.

    Attributes:
        name: The name as it was written.
        kind: `person` or `organisation`.
    """

    name: str
    kind: PersonKind = "person"


@dataclass(frozen=True, kw_only=True)
class ProposedMention:
    kind: ClassVar[ProposalKind] = "mention"
    quote: Quote
    entity: Entity


@dataclass(frozen=True, kw_only=True)
class ProposedTask:
    kind: ClassVar[ProposalKind] = "task"
    quote: Quote
    text: str
    # As it was said, such as "by Friday".
    due: str | None = None
    # Who is to do it, if the producer knows.
    who: str | None = None


@dataclass(frozen=True, kw_only=True)
class ProposedPreference:
    """It is the preference of whoever wrote the quoted message."""

    kind: ClassVar[ProposalKind] = "preference"
    quote: Quote
    key: str
    value: str
    category: str
    # The only project in which it holds. Without one, that of its message if the words say so.
    project: str | None = None
    # Where the same was said again.
    repeats: Sequence[Quote] = ()


@dataclass(frozen=True, kw_only=True)
class ProposedRelationship:
    """Reads as subject, relation, object: Ana, "works at", Acme."""

    kind: ClassVar[ProposalKind] = "relationship"
    quote: Quote
    subject: Entity
    relation: str
    object: Entity


@dataclass(frozen=True, kw_only=True)
class ProposedDecision:
    """`title` names the note that it becomes. Without one, `text` or its first clauses do."""

    kind: ClassVar[ProposalKind] = "decision"
    quote: Quote
    text: str
    title: str | None = None


@dataclass(frozen=True, kw_only=True)
class ProposedChange:
    """A change to the vault. `what` says it in a line, and is the subject of its commit."""

    kind: ClassVar[ProposalKind] = "change"
    operation: str
    what: str
    rationale: str
    confidence: float | None = None
    files: Sequence[FileChange]
    evidence: Sequence[Quote] = ()
    # What makes it the same change on a later run, beside its operation. By default: its evidence and its files.
    identity: str | None = None


ProposedInsight = ProposedMention | ProposedTask | ProposedPreference | ProposedRelationship | ProposedDecision
Proposed = ProposedInsight | ProposedChange


@dataclass(frozen=True, kw_only=True)
class Testimony:
    """A quote that was found in its message, with who said it, when and where."""

    message_ref: str
    quote: str
    author: str | None
    time: datetime | None
    conversation_ref: str
    title: str
    by_owner: bool


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """An entry of the review queue.

    Attributes:
        ref: Its stable id in Quoth.
        kind: `mention`, `task`, `preference`, `relationship`, `decision`, or `change` for a change to notes.
        status: `pending`, `accepted`, `rejected` or `stale`.
        summary: What it proposes, in a line.
        details: The fields of its kind.
        entities: The names that a human has to settle before it can be accepted.
        evidence: The quotes that it rests on, each with its `message_ref`, `author` and `time`.
        diff: For a change, a unified diff with secrets masked.
        proposed_by, proposed_at: Who proposed it, and when.
        decided_by, decided_at: Who accepted or rejected it, and when.
        result: What accepting made: a task's ref, a preference's key, a note's path, people's refs, or a change's
            commit.
        notice: Why it is stale, or why an accepted change has no commit.
    """

    ref: str
    kind: ProposalKind
    status: Status
    summary: str
    details: Mapping[str, Any] = field(hash=False)
    entities: tuple[Entity, ...]
    evidence: tuple[Testimony, ...]
    diff: str | None
    proposed_by: str
    proposed_at: datetime
    decided_by: str | None
    decided_at: datetime | None
    result: str | None
    notice: str | None

    @property
    def confidence(self) -> float | None:
        """How sure the curator's model was of a change. Nobody else gives a confidence."""
        return self.details.get("confidence") if self.proposed_by == CURATOR else None


@dataclass(frozen=True, kw_only=True)
class Dropped:
    """`index` is its place among those that were handed in. `detail` repeats none of its words."""

    index: int
    reason: DropReason
    detail: str


@dataclass(frozen=True, kw_only=True)
class Submission:
    """What became of the proposals that were handed in. `known` are the entries that they repeat."""

    queued: tuple[Proposal, ...] = ()
    applied: tuple[Proposal, ...] = ()
    known: tuple[Proposal, ...] = ()
    dropped: tuple[Dropped, ...] = ()

    @property
    def dropped_by_reason(self) -> dict[DropReason, int]:
        reasons = [each.reason for each in self.dropped]
        return {reason: reasons.count(reason) for reason in dict.fromkeys(reasons)}


@dataclass(frozen=True, kw_only=True)
class Task:
    """A task or somebody's promise, accepted from the review queue.

    Attributes:
        ref: Its stable id in Quoth.
        text: What is to be done.
        due: When, as it was said, such as "by Friday".
        due_date: The day that this means, counted from the message. None if the words name none.
        mine: Whether the owner is to do it.
        who: Otherwise, who is.
        evidence: The quote that it came from, with its `message_ref`, `author` and `time`.
        approved_by, approved_at: Who accepted it, and when.
        closed_at: When it was closed. None while it is open.
    """

    ref: str
    text: str
    due: str | None
    due_date: date | None
    mine: bool
    who: str | None
    evidence: Testimony
    approved_by: str
    approved_at: datetime
    closed_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class ConfirmedLink:
    """A relationship between two people or organisations. In a mention, the subject is the conversation."""

    kind: Literal["mention", "relationship"]
    subject: str
    subject_ref: str
    relation: str
    object: str
    object_ref: str
    evidence: Testimony
    approved_by: str
    approved_at: datetime


@dataclass(frozen=True, kw_only=True)
class MemberPreference:
    """An accepted preference that is kept with whoever said it, and not in the owner's profile."""

    # That of its proposal.
    ref: str
    key: str
    value: str
    category: str
    evidence: Testimony
    approved_by: str
    approved_at: datetime
