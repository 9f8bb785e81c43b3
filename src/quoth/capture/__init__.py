"""Live transcripts of coding agents, and what the owner excluded."""

from quoth.feature import Bound


class Capture:
    def __init__(self, bound: Bound) -> None:
        self._bound = bound
