"""What the curator planned and did."""

from dataclasses import dataclass
from typing import Literal

from quoth.model.llm import Usage

Outcome = Literal["applied", "queued", "known", "unchanged", "discarded"]


@dataclass(frozen=True, kw_only=True)
class Step:
    """One operation and what became of it, or in a dry run, what would. `known` means proposed before."""

    operation: str
    # The titles of the notes that it is about.
    notes: tuple[str, ...]
    rationale: str
    confidence: float
    outcome: Outcome
    # Why it was queued or discarded.
    reason: str | None = None
    diff: str = ""
    proposal: str | None = None
    commit: str | None = None
    # Why an applied change has no commit.
    notice: str | None = None


@dataclass(frozen=True, kw_only=True)
class Curation:
    steps: tuple[Step, ...]
    dry_run: bool
    usage: Usage
