"""What is handed in as an insight, and what a search for insights reports."""

from dataclasses import dataclass
from typing import Literal, get_args

InsightKind = Literal["mention", "task", "preference", "relationship", "decision"]
MessageLabel = Literal["milestone", "problem", "feeling"]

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
