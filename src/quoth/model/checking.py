"""What a check of a home finds."""

from dataclasses import dataclass
from typing import Literal

Part = Literal["record", "words", "vectors", "graph", "vault", "members"]


@dataclass(frozen=True, kw_only=True)
class Difference:
    """`space` is None where the whole home is meant. `detail` names refs and files, and is not escaped."""

    space: str | None
    part: Part
    kind: str
    detail: str
    # Whether a repair mends it. If not, `remedy` says what does.
    repairable: bool
    remedy: str


@dataclass(frozen=True, kw_only=True)
class CheckReport:
    """After a repair, `differences` are those that are left. A notice is no fault: an index that lags, say."""

    differences: tuple[Difference, ...] = ()
    repaired: tuple[Difference, ...] = ()
    notices: tuple[str, ...] = ()

    @property
    def agrees(self) -> bool:
        return not self.differences
