"""What a run with a language model reports."""

from dataclasses import dataclass

from quoth.model.errors import QuothError


class ModelUnavailable(QuothError):
    """The model's server cannot be reached, or will take no request at all."""


@dataclass(frozen=True, kw_only=True)
class Failure:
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
    failures: tuple[Failure, ...] = ()
    # Why the run ended early, and how to carry on.
    stopped: str | None = None

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens + self.uncounted_tokens

    @property
    def is_complete(self) -> bool:
        return not self.failures and self.stopped is None
