"""A date among other words, as people type it in a heading, a cell or a file name."""

import re
from datetime import date

from quoth.sources.base import DateOrder
from quoth.sources.tools.clock import decide_order, read_date

_MONTH_NAMES = (
    "january jan januar jänner janvier janv enero ene janeiro gennaio januari",
    "february feb februar février févr febrero fevereiro febbraio februari",
    "march mar märz mrz mars marzo março maart marts",
    "april apr avril avr abril abr aprile",
    "may mai mayo maio maggio mei maj",
    "june jun juni juin junio junho giugno",
    "july jul juli juillet juil julio julho luglio",
    "august aug août agosto augustus augusti",
    "september sep sept septembre septiembre setembro settembre",
    "october oct oktober okt octobre octubre outubro ottobre",
    "november nov novembre noviembre novembro",
    "december dec dezember dez décembre déc diciembre dic dezembro dicembre",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\b\.?"
_DAY = r"(?<!\d)(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_SPELT_OUT = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?<!\d){_YEAR}[-/._年](?P<month>\d\d?)[-/._月](?P<day>\d\d?)(?!\d)",
        rf"{_DAY}[\s/-]{{1,3}}(?:(?:of|de)\s)?{_MONTH}[\s,/-]{{1,3}}(?:de\s)?{_YEAR}",
        rf"{_DAY}-{_MONTH}-(?P<year>\d\d)(?!\d)",
        rf"\b{_MONTH}\s{{1,3}}{_DAY}[\s,]{{1,3}}{_YEAR}",
        r"(?<![\w.])(?P<year>20\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)(?!\d)",
    )
]
IN_FIGURES = re.compile(r"(?<![\d./-])\d\d?([-/.])\d\d?\1(?:\d{4}|\d\d)(?!\d)")


def plain_date(text: str) -> tuple[date, str] | None:
    """A date that can be read in only one way, such as `6 May 2024` or `2024-05-06`, and the text after it."""
    found = [match for pattern in _SPELT_OUT if (match := pattern.search(text))]
    for match in sorted(found, key=lambda match: match.start()):
        year = int(match["year"]) + (2000 if len(match["year"]) == 2 else 0)
        try:
            day = date(year, _MONTHS.get(match["month"].lower()) or int(match["month"]), int(match["day"]))
        except ValueError:
            continue
        return day, text[match.end() :]
    return None


def find_date(text: str, order: DateOrder | None, line: int = 1) -> tuple[date, str] | None:
    """Any date, and the text after it. Raises Unreadable for one like `03/04/2024` if no order is given."""
    if found := plain_date(text):
        return found
    figures = IN_FIGURES.search(text)
    day = figures and read_date(figures[0], order or decide_order([(line, figures[0])]))
    return (day, text[figures.end() :]) if figures and day else None
