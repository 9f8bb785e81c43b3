"""An app's end users: the space of each, and their threads."""

import re
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from numbers import Integral
from uuid import UUID

from quoth.core.errors import InvalidInput

UserId = str | int | float | UUID

_USER_SPACE = re.compile(r"user--[0-9a-f]{32}")
# Past this, two whole numbers can be one float.
_EXACT = 2**53


@dataclass(frozen=True, kw_only=True)
class Thread:
    """One conversation of an end user.

    Attributes:
        id: The id under which the app records to it.
        ref: Its stable id in Quoth.
        title: The title that the app gave it, or else its source and days.
        opening: The start of its first message, neither masked nor escaped.
        start, end: The times of its first and last records.
        messages: How many records it has, tool calls included.
    """

    id: str
    ref: str
    title: str
    opening: str
    start: datetime | None
    end: datetime | None
    messages: int


def user_text(id: object) -> str:
    """An id as text. Whatever could be several users at once, such as a missing id, is refused."""
    if isinstance(id, float) and abs(id) < _EXACT:
        return str(int(id) if id.is_integer() else id)
    if isinstance(id, Integral) and not isinstance(id, bool):
        return str(int(id))
    if isinstance(id, UUID):
        return str(id)
    if isinstance(id, str) and id.strip():
        return str.__str__(id)  # The member of an enum of strings would give its name.
    raise InvalidInput(f"{id!r:.80} cannot be a user's id. Give text that is not blank, an exact number or a UUID.")


def user_space(id: object) -> str:
    """A hash, because a space's name allows few characters and outlives its erasure."""
    return f"user--{sha256(user_text(id).encode('utf-8', 'surrogatepass')).hexdigest()[:32]}"


def is_user_space(name: str) -> bool:
    return bool(_USER_SPACE.fullmatch(name))
