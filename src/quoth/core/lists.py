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
    rest = iter(items)
    found = LimitedList(islice(rest, limit))
    found.has_more = bool([*islice(rest, 1)])
    return found
