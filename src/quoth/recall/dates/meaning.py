"""Turn a phrase into spans of real time in the user's zone."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial

from quoth.recall.dates import numeric
from quoth.recall.dates.periods import (
    DAY,
    WEEK,
    Calendar,
    is_recurring,
    latest_year,
    occurrence,
    offset_from,
    period_of,
)
from quoth.recall.dates.phrases import Phrase, Term
from quoth.recall.dates.span import EARLIEST, LATEST, DateSpan, Period, in_zone

_SOUTHERN_ZONES = (
    *("Australia/", "Antarctica/", "Pacific/Auckland", "America/Argentina/", "America/Buenos_Aires"),
    *("America/Sao_Paulo", "America/Santiago", "America/Montevideo", "America/Asuncion", "America/La_Paz"),
    *("America/Lima", "Africa/Johannesburg", "Africa/Windhoek", "Africa/Maputo", "Africa/Harare"),
)


def spans_of(phrase: Phrase, now: datetime) -> list[DateSpan]:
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
    return term._replace(fields=numeric.fields_of(term.fields["date"], this_year, month_first=month_first))


def _span(phrase: Phrase, term: Term, last: Term | None, calendar: Calendar, now: datetime) -> DateSpan:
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
