"""From a date phrase to spans of real time, by calendar arithmetic on the user's wall clock."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta, tzinfo
from functools import partial
from typing import NamedTuple

from quoth.search.dates import phrases
from quoth.search.dates.phrases import DatePhrase, Term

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


Fields = dict[str, str]

DAY = timedelta(days=1)
WEEK = timedelta(weeks=1)
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_HOURS = {"morning": (0, 12), "afternoon": (12, 18), "evening": (17, 24), "night": (18, 30)}
_YEARLY = frozenset({"month", "season", "quarter", "yearpart"})
_DATED = frozenset({"year", "years", "shift"})


class Calendar(NamedTuple):
    """The present on the user's wall clock, and the customs by which periods are cut."""

    now: datetime
    sunday_first: bool
    southern: bool

    @property
    def today(self) -> datetime:
        return datetime(self.now.year, self.now.month, self.now.day)


def is_recurring(fields: Fields) -> bool:
    """Whether the fields name a time of the year, but no year."""
    return not _YEARLY.isdisjoint(fields) and _DATED.isdisjoint(fields)


def period_of(rule: str, fields: Fields, calendar: Calendar) -> Period:
    """The period of a term that is not recurring."""
    if rule != "calendar":
        return _counted(rule, fields, calendar)
    if "year" in fields:
        return occurrence(fields, calendar, int(fields["year"]))
    if "years" in fields:
        return occurrence(fields, calendar, calendar.now.year + int(fields["years"]))
    if not _YEARLY.isdisjoint(fields):
        return _shifted_occurrence(fields, calendar)
    if "unit" in fields and "weekday" not in fields:
        start, end = _unit(fields["unit"], int(fields.get("shift", 0)), calendar)
        return _days(start, fields) if "day" in fields else _part((start, end), fields.get("part"))
    return _day(fields, calendar)


def occurrence(fields: Fields, calendar: Calendar, year: int) -> Period:
    """The day, month, season or quarter that begins in a year, or else the whole year."""
    month, length = 1, 12
    if "month" in fields:
        month, length = int(fields["month"]), 1
    elif "quarter" in fields:
        month, length = 3 * int(fields["quarter"]) - 2, 3
    elif "season" in fields:
        month, length = (3 * int(fields["season"]) + 6 * calendar.southern - 1) % 12 + 1, 3
    start = datetime(year, month, 1)
    if "day" in fields:
        return _days(start, fields)
    return _part((start, _month_start(start, length)), fields.get("part") or fields.get("yearpart"))


def latest_year(fields: Fields, calendar: Calendar, moment: datetime) -> int:
    """The year of the latest occurrence that began not after a moment."""
    for year in range(moment.year, moment.year - 9, -1):  # leap days can be eight years apart
        try:
            if occurrence(fields, calendar, year)[0] <= moment:
                return year
        except ValueError:
            continue
    raise ValueError("no year has this day")


def offset_from(base: Period, fields: Fields, calendar: Calendar) -> Period:
    """The Monday, the week or two days before or after a period."""
    direction = int(fields["direction"])
    edge = base[0] if direction < 0 else base[1] - DAY
    calendar = calendar._replace(now=edge)
    if "count" in fields:
        return _counted("ago" if direction < 0 else "ahead", fields, calendar)
    if "weekday" in fields:
        return _day(fields | {"shift": str(direction)}, calendar)
    if fields["unit"] == "weekend":
        saturday = _weekday({"weekday": "6", "shift": str(direction)}, calendar)
        return saturday, saturday + 2 * DAY
    if direction < 0:
        return _moved(base[0], fields["unit"], -1), base[0]
    return base[1], _moved(base[1], fields["unit"], 1)


def _shifted_occurrence(fields: Fields, calendar: Calendar) -> Period:
    """Last March is the latest that is over, next March the first to come, this March that of this year."""
    shift = int(fields["shift"])
    year = latest_year(fields, calendar, calendar.now)
    under_way = occurrence(fields, calendar, year)[1] > calendar.now
    if shift:
        year += shift + (shift < 0 and not under_way)
    elif not under_way:
        # In spring, "this winter" is the one just over, though it began the year before.
        just_over = "season" in fields and calendar.now - occurrence(fields, calendar, year)[1] < 17 * WEEK
        year = year if just_over else calendar.now.year
    return occurrence(fields, calendar, year)


def _month_start(day: datetime, months: int) -> datetime:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return datetime(year, month + 1, 1)


def _moved(day: datetime, unit: str, count: int) -> datetime:
    if unit not in _MONTHS_IN:
        return day + count * (DAY if unit == "day" else WEEK)
    month = _month_start(day, count * _MONTHS_IN[unit])
    return min(month + (day.day - 1) * DAY, _month_start(month, 1) - DAY)


def _days(month: datetime, fields: Fields) -> Period:
    first, last = int(fields["day"]), int(fields.get("until", fields["day"]))
    return month.replace(day=first), month.replace(day=max(first, last)) + DAY


def _unit(unit: str, shift: int, calendar: Calendar) -> Period:
    """The calendar's day, week, weekend, month, quarter or year, so many from the present one."""
    today = calendar.today
    if months := _MONTHS_IN.get(unit):
        start = _month_start(today, shift * months - (today.month - 1) % months)
        return start, _month_start(start, months)
    if unit == "day":
        return today + shift * DAY, today + (shift + 1) * DAY
    start = today - (today.weekday() + calendar.sunday_first) % 7 * DAY + shift * WEEK
    return start + 5 * DAY if unit == "weekend" else start, start + WEEK


def _day(fields: Fields, calendar: Calendar) -> Period:
    if "weekday" in fields:
        day, time = _weekday(fields, calendar), fields.get("time")
    else:
        offset, _, time = (fields.get("near") or fields["moment"]).partition(" ")
        day, time = calendar.today + int(offset) * DAY, fields.get("time", time)
    first, last = _HOURS[time] if time else (0, 24)
    return day + timedelta(hours=first), day + timedelta(hours=last)


def _weekday(fields: Fields, calendar: Calendar) -> datetime:
    weekday, today = int(fields["weekday"]) - 1, calendar.today
    if "shift" not in fields:
        return today - (today.weekday() - weekday) % 7 * DAY
    shift = int(fields["shift"])
    if shift == 0 or "unit" in fields:
        return _unit("week", shift, calendar)[0] + (weekday + calendar.sunday_first) % 7 * DAY
    if shift < 0:
        return today - ((today.weekday() - weekday) % 7 or 7) * DAY + (shift + 1) * WEEK
    return today + ((weekday - today.weekday()) % 7 or 7) * DAY + (shift - 1) * WEEK


def _counted(rule: str, fields: Fields, calendar: Calendar) -> Period:
    """So many units ago or ahead, or the past so many. A loose count, such as "a few", has two values."""
    unit = fields.get("unit") or fields["pair"]
    counts = fields.get("count", "2" if "pair" in fields else "1").split("-")
    tens = int(fields.get("tens", 0))
    least, most = tens + int(counts[0]), tens + int(counts[-1])
    today = calendar.today
    if rule == "past":
        return _moved(today, unit, -most), today + DAY
    first, last = (-most, -least) if rule == "ago" else (least, most)
    if unit in ("day", "weekend"):
        return _unit(unit, first, calendar)[0], _unit(unit, last, calendar)[1]
    # People round to the nearest unit, so the span reaches half of one either way.
    slack = (3 if unit == "week" else 15 * _MONTHS_IN[unit]) * DAY
    return _moved(today, unit, first) - slack, _moved(today, unit, last) + slack + DAY


def _part(period: Period, part: str | None) -> Period:
    """A third, a half, a week or a weekend of a period."""
    start, end = period
    if part is None:
        return period
    kind, _, number = part.partition(" ")
    index = int(number)
    if kind == "week":
        first = end - WEEK if index < 0 else start + (index - 1) * WEEK
        return first, first + WEEK
    if kind == "weekend":
        first = end - WEEK if index < 0 else start + (index - 1) * WEEK
        saturday = first + (5 - first.weekday()) % 7 * DAY
        return saturday, saturday + 2 * DAY
    pieces = 3 if kind == "third" else 2
    months = (end.year - start.year) * 12 + end.month - start.month
    if months >= pieces and months % pieces == 0:
        return _month_start(start, (index - 1) * months // pieces), _month_start(start, index * months // pieces)
    days = 30 if (end - start).days in range(28, 32) else (end - start).days
    first = start + (index - 1) * days // pieces * DAY
    return first, end if index == pieces else start + -(-index * days // pieces) * DAY


_SOUTHERN_ZONES = (
    *("Australia/", "Antarctica/", "Pacific/Auckland", "America/Argentina/", "America/Buenos_Aires"),
    *("America/Sao_Paulo", "America/Santiago", "America/Montevideo", "America/Asuncion", "America/La_Paz"),
    *("America/Lima", "Africa/Johannesburg", "Africa/Windhoek", "Africa/Maputo", "Africa/Harare"),
)


def spans_of(phrase: DatePhrase, now: datetime) -> list[DateSpan]:
    """One span, two if day and month could be either way round, none if there is no such day."""
    southern = str(now.tzinfo).startswith(_SOUTHERN_ZONES)
    calendar = Calendar(now.replace(tzinfo=None), phrase.language.has("sunday-first"), southern)
    has_digits = any(term and "date" in term.fields for term in (phrase.term, phrase.last))
    spans: list[DateSpan] = []
    for month_first in (False, True) if has_digits else (False,):
        with suppress(ValueError, OverflowError):
            term = _spelled_out(phrase.term, now.year, month_first)
            last = phrase.last and _spelled_out(phrase.last, now.year, month_first)
            span = _span(phrase, term, last, calendar, now)
            if span.start < span.end and span not in spans:
                spans.append(span)
    return spans


def _spelled_out(term: Term, this_year: int, month_first: bool) -> Term:
    if "date" not in term.fields:
        return term
    return term._replace(fields=phrases.fields_of(term.fields["date"], this_year, month_first=month_first))


def _span(phrase: DatePhrase, term: Term, last: Term | None, calendar: Calendar, now: datetime) -> DateSpan:
    yearly: Callable[[int], Period] | None = None
    terms = [each for each in (term, last) if each and each.rule != "offset"]
    dated = [each for each in terms if not is_recurring(each.fields)]
    if not dated:
        yearly = partial(_yearly, term, last, calendar)
        start, end = yearly(latest_year(terms[0].fields, calendar, calendar.now))
    elif last is None:
        start, end = period_of(term.rule, term.fields, calendar)
    elif term.rule == "offset":
        start, end = offset_from(period_of(last.rule, last.fields, calendar), term.fields, calendar)
    else:
        start, end = _range(term, last, calendar)
    relative = not dated or any("year" not in each.fields for each in dated) or phrase.relation == "since"
    if phrase.relation:
        yearly = None
        start, end = {
            "since": (start, max(end, calendar.today + DAY)),
            "after": (end, LATEST),
            "before": (EARLIEST, start),
            "until": (EARLIEST, end),
        }[phrase.relation]
    return DateSpan(in_zone(start, now.tzinfo), in_zone(end, now.tzinfo), phrase.at, bool(yearly), relative, yearly)


def _yearly(term: Term, last: Term | None, calendar: Calendar, year: int) -> Period:
    if last and term.rule == "offset":
        return offset_from(occurrence(last.fields, calendar, year), term.fields, calendar)
    start, end = occurrence(term.fields, calendar, year)
    return start, _end_after(start, last, calendar) if last else end


def _range(term: Term, last: Term, calendar: Calendar) -> Period:
    """A side that has no year takes the one that puts it nearest to the other side."""
    if is_recurring(term.fields):
        end = period_of(last.rule, last.fields, calendar)[1]
        return occurrence(term.fields, calendar, latest_year(term.fields, calendar, end - DAY))[0], end
    start, first_end = period_of(term.rule, term.fields, calendar)
    end = _end_after(start, last, calendar)
    if end <= start:  # said backwards
        return period_of(last.rule, last.fields, calendar)[0], first_end
    return start, end


def _end_after(start: datetime, last: Term, calendar: Calendar) -> datetime:
    if is_recurring(last.fields):
        end = occurrence(last.fields, calendar, start.year)[1]
        return end if end > start else occurrence(last.fields, calendar, start.year + 1)[1]
    if last.fields.keys() == {"weekday"}:
        calendar = calendar._replace(now=start + WEEK)
    return period_of(last.rule, last.fields, calendar)[1]
