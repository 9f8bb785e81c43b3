"""Topic chunks. They are derived from the messages, and never stand in for them."""

from dataclasses import dataclass, field
from typing import Literal

from quoth.model.llm import Usage


@dataclass(frozen=True, kw_only=True)
class Chunk:
    """A run of a session's messages on one topic."""

    summary: str
    keywords: tuple[str, ...]
    first_ref: str
    last_ref: str
    messages: int
    derived_by: Literal["rules", "model"]
    model: str | None


@dataclass(frozen=True, kw_only=True)
class Summarized:
    """What one run did. The first three counts are of what it saved."""

    sessions: int = 0
    chunks: int = 0
    messages: int = 0
    # Sessions that the run was meant to do, and did not finish.
    remaining: int = 0
    # With a model: sessions that still have chunks made by rules, which only `redo` replaces.
    kept_from_rules: int = 0
    usage: Usage = field(default_factory=Usage)
