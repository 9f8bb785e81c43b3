"""The results of checks, backups and moves."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

Part = Literal["record", "words", "vectors", "graph", "vault", "members"]


@dataclass(frozen=True, kw_only=True)
class Difference:
    """One thing on which the record and what is derived from it disagree.

    Attributes:
        space: The space, or None for the whole home.
        part: Where it is: `record`, `words`, `vectors`, `graph`, `vault` or `members`.
        kind: A short name for this sort of difference.
        detail: What differs, with refs and files. It is not escaped.
        repairable: Whether a repair mends it.
        remedy: What mends it.
    """

    space: str | None
    part: Part
    kind: str
    detail: str
    repairable: bool
    remedy: str


@dataclass(frozen=True, kw_only=True)
class CheckReport:
    """What a check found.

    Attributes:
        differences: What disagrees. After a repair, what still does.
        repaired: What a repair mended.
        notices: What is worth knowing and is no fault, such as an index that lags.
    """

    differences: tuple[Difference, ...] = ()
    repaired: tuple[Difference, ...] = ()
    notices: tuple[str, ...] = ()

    @property
    def agrees(self) -> bool:
        """Whether there are no differences."""
        return not self.differences


@dataclass(frozen=True, kw_only=True)
class Copied:
    """What a backup, a restore, a full export or a move has done.

    Attributes:
        place: The file, folder or database that holds the copy. It never has a password.
        spaces: How many spaces were copied.
        messages: How many records of every kind were copied, the trash included.
        skipped: Each file that should be in the copy and is not, with the reason.
        notices: What is left out on purpose, or is left to do.
    """

    place: str
    spaces: int
    messages: int
    skipped: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()


def with_notices(copied: Copied, notices: Iterable[str]) -> Copied:
    return replace(copied, notices=(*copied.notices, *notices))
