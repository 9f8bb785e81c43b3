"""What a backup, a restore, a full export or a move has done."""

from collections.abc import Iterable
from dataclasses import dataclass, replace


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
