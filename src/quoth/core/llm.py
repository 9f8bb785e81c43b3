"""What a run with a language model reports."""

from dataclasses import dataclass, field

from quoth.core.errors import QuothError


class ModelUnavailable(QuothError):
    """The model's server cannot be reached, or will take no request at all."""


@dataclass(frozen=True, kw_only=True)
class ModelFailure:
    """One chunk of work that got no usable answer. A rerun tries it again."""

    chunk: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Usage:
    """What a run spent, and what it left undone. With no model configured, `model` is None and all is zero."""

    model: str | None = None
    url: str | None = None
    max_tokens: int = 0
    requests: int = 0
    # Answers that came from the cache, for nothing.
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    # The most that the requests can have cost for which the server gave no count, as after a time-out.
    uncounted_tokens: int = 0
    failures: tuple[ModelFailure, ...] = ()
    # Why the run ended early, and how to carry on.
    stopped: str | None = None

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens + self.uncounted_tokens

    @property
    def is_complete(self) -> bool:
        return not self.failures and self.stopped is None


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """What a run would take if no answer were cached. With no model configured, that is no request and no token."""

    conversations: int
    requests: int
    tokens: int
    # The cap of one run.
    max_tokens: int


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
