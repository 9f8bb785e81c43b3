"""A list that tells whether its limit cut it."""

from collections.abc import Iterable
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


class LimitedList(list[T]):
    """A list that a `limit` may have cut.

    Attributes:
        has_more: Whether a higher limit would give more.
    """

    has_more = False


def limited(items: Iterable[T], limit: int | None) -> LimitedList[T]:
    """The first `limit` items. One more is drawn, to know whether there is one."""
    found = LimitedList(islice(items, None if limit is None else limit + 1))
    if limit is not None and len(found) > limit:
        found.pop()
        found.has_more = True
    return found
