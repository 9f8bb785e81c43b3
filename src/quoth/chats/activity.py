"""Count messages by day, week, month or year, in few enough periods to draw."""

from collections import Counter
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Literal, NamedTuple

Unit = Literal["day", "week", "month", "year"]

_FEWEST, _MOST = 14, 96
_DAYS: dict[Unit, int] = {"day": 1, "week": 7, "month": 31, "year": 366}


class ActivityPeriod(NamedTuple):
    start: date
    # The first day of the next one.
    stop: date
    messages: int


class Activity(NamedTuple):
    unit: Unit
    periods: list[ActivityPeriod]


def in_periods(days: Mapping[date, int]) -> Activity:
    """Sum the days in the finest unit that fits, with the quiet periods in between."""
    if not days:
        return Activity("day", [])
    last = max(days)
    first = min(min(days), last - timedelta(_FEWEST - 1))
    unit: Unit = next((unit for unit, length in _DAYS.items() if (last - first).days < _MOST * length), "year")
    counts: Counter[date] = Counter()
    for day, messages in days.items():
        counts[_start(day, unit)] += messages
    starts = [_start(first, unit)]
    while (following := _after(starts[-1], unit)) <= last:
        starts.append(following)
    # One wrong clock can put centuries between two messages.
    if len(starts) > 2 * _MOST:
        starts = sorted(counts)
    return Activity(unit, [ActivityPeriod(start, _after(start, unit), counts[start]) for start in starts])


def _start(day: date, unit: Unit) -> date:
    if unit == "week":
        return day - timedelta(day.weekday())
    return day if unit == "day" else day.replace(day=1, month=day.month if unit == "month" else 1)


def _after(start: date, unit: Unit) -> date:
    return _start(start + timedelta(_DAYS[unit]), unit)
