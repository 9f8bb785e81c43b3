"""A stretch of time that a text speaks of."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo

Period = tuple[datetime, datetime]
"""A start and an exclusive end on the wall clock, with no zone."""

# The open sides of "before" and "after", far enough from datetime's limits to be padded.
EARLIEST = datetime(100, 1, 1)
LATEST = datetime(9000, 1, 1)


@dataclass(frozen=True, slots=True)
class DateSpan:
    """From `start` up to, not including, `end`, as named by `text[at[0]:at[1]]`."""

    start: datetime
    end: datetime
    at: tuple[int, int]
    recurring: bool = False
    """No year was given: this is the latest occurrence that has begun, and `in_year` gives the others."""
    relative: bool = False
    """The span depends on the present, as every recurring one does."""
    _occurrence: Callable[[int], Period] | None = field(default=None, repr=False, compare=False)

    def in_year(self, year: int) -> "DateSpan":
        """The occurrence that begins in `year`: empty if there is none (29 February), itself if not recurring."""
        if self._occurrence is None:
            return self
        zone = self.start.tzinfo
        try:
            start, end = (in_zone(wall, zone) for wall in self._occurrence(year))
        except (ValueError, OverflowError):
            start = end = datetime(min(max(year, EARLIEST.year), LATEST.year), self.start.month, 1, tzinfo=zone)
        return replace(self, start=start, end=end)


def in_zone(wall: datetime, zone: tzinfo | None) -> datetime:
    """The moment that a wall time names. The trip through UTC moves a midnight that the clocks skipped."""
    return wall.replace(tzinfo=zone).astimezone(UTC).astimezone(zone)
