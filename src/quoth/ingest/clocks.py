"""Whether two wall clocks can show one moment, under another time zone, another date order, or both."""

from contextlib import suppress
from datetime import date
from functools import lru_cache
from itertools import permutations

from quoth.core.times import SECOND

MINUTE = 60 * SECOND
# In minutes.
DAY = 24 * 60
_WIDEST_ZONE_SHIFT = 26 * 60
_EPOCH = date(1970, 1, 1).toordinal()


def is_zone_shift(ours: int, theirs: int) -> bool:
    """Whether two clocks show the same minute in some two time zones."""
    minutes = abs(ours // MINUTE - theirs // MINUTE)
    return minutes % 15 == 0 and minutes <= _WIDEST_ZONE_SHIFT and minutes != DAY


def can_be_one_minute(ours: int, theirs: int) -> bool:
    """Whether two minutes are at most a change of zone apart, in some order of their dates' numbers."""
    if (ours - theirs) % 15:
        return False
    if abs(ours - theirs) <= _WIDEST_ZONE_SHIFT and abs(ours - theirs) != DAY:
        return True
    minutes = ours % DAY - theirs % DAY
    distances = (abs(days * DAY + minutes) for days in _days_between(ours // DAY, theirs // DAY))
    return any(distance <= _WIDEST_ZONE_SHIFT and distance != DAY for distance in distances)


@lru_cache(4096)
def _days_between(ours: int, theirs: int) -> set[int]:
    return {one - other for one in _readings(ours) for other in _readings(theirs) if abs(one - other) <= 2}


@lru_cache(4096)
def _readings(day: int) -> set[int]:
    """The days that a date's three numbers can stand for."""
    written, days = date.fromordinal(_EPOCH + day), {day}
    for year, month, number in permutations((written.year % 100, written.month, written.day)):
        with suppress(ValueError):
            days.add(date(written.year - written.year % 100 + year, month, number).toordinal() - _EPOCH)
    return days
