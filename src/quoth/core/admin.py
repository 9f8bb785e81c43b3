"""The results of checks, backups and moves, and what is kept of a bearer token."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

# What a check of a home finds.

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


# What a backup, a restore, a full export or a move has done.


@dataclass(frozen=True, kw_only=True)
class Copied:
    # The file, folder or database that holds the copy. Never has a password.
    place: str
    spaces: int
    # Records of every kind, the trash included.
    messages: int
    # Each file that should be in the copy and is not, with the reason.
    skipped: tuple[str, ...] = ()
    # What is left out on purpose, or is left to do.
    notices: tuple[str, ...] = ()


def with_notices(copied: Copied, notices: Iterable[str]) -> Copied:
    return replace(copied, notices=(*copied.notices, *notices))


# What is kept of a bearer token.


@dataclass(frozen=True, kw_only=True)
class Token:
    """Access to one space for one agent. The secret itself is shown once, and not kept."""

    ref: str
    name: str
    space: str
    created: datetime | None
