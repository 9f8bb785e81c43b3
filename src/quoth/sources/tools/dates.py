"""Dates and times of day, as people's regions write them. Day-month order is decided once for a file."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, time, timedelta
from functools import lru_cache

from quoth.core.errors import Unreadable
from quoth.sources.base import DateOrder

# Patterns to build on, with no groups. `\d` takes the digits of any script, and `\s` the no-break spaces.
_BETWEEN = r"[\u200e\u200f]?[-/.]\s?"
DATE = rf"\d{{1,4}}{_BETWEEN}\d{{1,2}}{_BETWEEN}\d{{1,4}}"
_WORD = r"[^\W\d]{3,10}\.?"
NAMED_MONTH_DATE = (
    rf"(?:\d\d?\.?[\s/-](?:de\s)?{_WORD},?[\s/-](?:de\s)?\d{{4}}|\d\d?-{_WORD}-\d\d|{_WORD}\s\d\d?,?\s\d{{4}})"
)

_FIGURES = re.compile(r"\d+")
_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_YEARS = range(1970, 2100)
# Thai phones may count years from 543 BC.
_BUDDHIST_ERA = 543
# Travel, clock changes and late delivery move a chat back by no more than this.
_SMALL_STEP = timedelta(days=2)
# Reading the day as a two-digit year moves it back by more than this at each new month.
_LEAP = timedelta(days=5 * 365)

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


def read_date(text: str, order: DateOrder) -> date | None:
    """What DATE or NAMED_MONTH_DATE matched, or None if it is impossible. Four figures at the start are a year."""
    if any(map(str.isalpha, text)):
        return found[0] if (found := plain_date(text)) else None
    return _date_as(text, "ymd" if text[:4].isdecimal() else order)


def decide_order(dates: Iterable[tuple[int, str]], given: DateOrder | None = None) -> DateOrder:
    """The order of a file's dates, from all of them with their lines, in file order.

    Raises Unreadable if they do not settle it, or contradict `given`. A few damaged dates are outvoted.
    """
    readings = {order: _OrderScore() for order in _ORDERS}
    ambiguous: tuple[int, str] | None = None
    for line, text in dates:
        days = [_date_as(text, order) for order in _ORDERS]
        if any(days):
            for reading, day in zip(readings.values(), days, strict=True):
                reading.add(day, line, text)
            if not ambiguous and days[0] != days[1]:
                ambiguous = line, text
    fewest = min(reading.misfits for reading in readings.values())
    fitting = {order: reading for order, reading in readings.items() if reading.misfits == fewest}
    if given in fitting:
        return given
    if given:
        line, text = readings[given].first_misfit
        raise Unreadable(
            f"the date {text} on line {line} contradicts --date-order {given}; "
            f"leave the flag out, or pass --date-order {next(iter(fitting))}"
        )
    likely = _running_forward(fitting)
    if len(likely) == 1 or not ambiguous:
        return likely[0]
    raise Unreadable(
        f"the dates do not show whether day or month comes first ({ambiguous[1]} on line {ambiguous[0]}); "
        "pass --date-order dmy or --date-order mdy"
    )


@dataclass(slots=True)
class _OrderScore:
    """How a file's dates fare in one order."""

    misfits: int = 0
    first_misfit: tuple[int, str] = (0, "")
    latest: date | None = None
    longest_step_back: timedelta = timedelta()

    def add(self, day: date | None, line: int, text: str) -> None:
        if day is None:
            self.misfits += 1
            if self.misfits == 1:
                self.first_misfit = line, text
        elif day != self.latest:
            self.longest_step_back = max(self.longest_step_back, (self.latest or day) - day)
            self.latest = day


def _running_forward(fitting: dict[DateOrder, _OrderScore]) -> list[DateOrder]:
    forward = [order for order, reading in fitting.items() if reading.longest_step_back <= _SMALL_STEP]
    year_last: list[DateOrder] = [order for order in fitting if order != "ymd"]
    # A two-digit year comes last unless that makes nonsense of the file.
    if not year_last or ("ymd" in forward and all(fitting[order].longest_step_back > _LEAP for order in year_last)):
        return ["ymd"]
    return [order for order in year_last if order in forward] or year_last


@lru_cache(maxsize=64)
def _date_as(text: str, order: DateOrder) -> date | None:
    figures = _FIGURES.findall(text)
    if len(figures) != 3:
        return None
    year, month, day = (figures[order.index(field)] for field in "ymd")
    if len(year) not in (2, 4) or len(month) > 2 or len(day) > 2:
        return None
    full_year = int(year) + (2000 if len(year) == 2 else 0)
    if full_year - _BUDDHIST_ERA in _YEARS:
        full_year -= _BUDDHIST_ERA
    try:
        return date(full_year, int(month), int(day)) if full_year in _YEARS else None
    except ValueError:
        return None


# A pattern to build on, with no groups. `\d` takes the digits of any script, and `\s` the no-break spaces.
CLOCK = r"\d{1,2}(?:[:.]|\s?h\s?)\d\d(?:[:.]\d\d)?"

_CLOCK_AMONG_WORDS = re.compile(rf"(\D*)({CLOCK})(\D*)")
_NOT_A_LETTER = re.compile(r"[\s.,'\"\u05f4\u060c\u200c-\u200f]")

# Each part of the day by the hour at which its twelve hours start. Words are lower case, without spaces and dots.
_PARTS_OF_THE_DAY = {
    0: "am vorm vormittags morgens inthemorning delamañana delamadrugada damanhã damadrugada fm ap dop de öö sa pg "
    "πμ дп 上午 早上 清晨 凌晨 午前 오전 새벽 ص قظ לפנהצ पूर्वाह्न सुबह",
    6: "mittags noon delmediodía meio-dia 中午",
    12: "pm nachm nachmittags abends intheafternoon intheevening delatarde datarde em ip odp du ös ch ptg "
    "μμ пп 下午 傍晚 午後 오후 저녁 م بظ אחהצ अपराह्न दोपहर शाम",
    18: "nachts atnight midnight delanoche danoite meia-noite 晚上 午夜 밤 रात",
}
_FIRST_HOUR = {word: hour for hour, words in _PARTS_OF_THE_DAY.items() for word in words.split()}
# "At" and "o'clock", and the word for "year" or the era that ends some regions' dates.
_FILLERS = re.compile(
    "|at|um|uhr|à|às|alas|ales|alle|ore|om|uur|kl|klo|o|v|в|о|г|гв|ч|h|hs|hrs|pukul|lúc|saat|be|น|เวลา"
)


def read_clock(text: str) -> time | None:
    """`18:05`, `18.05.09`, `6:05 p. m.`, `下午6:05`. None if it is impossible, or an unknown word could move it."""
    match = _CLOCK_AMONG_WORDS.fullmatch(text)
    if not match:
        return None
    hour, minute, second, *_ = [*map(int, _FIGURES.findall(match[2])), 0]
    if hour > 23 or minute > 59 or second > 59:
        return None
    for word in filter(None, (_meaningful(match[1]), _meaningful(match[3]))):
        if word in _FIRST_HOUR:
            first = _FIRST_HOUR[word]
            moved = (first + (hour - first) % 12) % 24
            # Some regions count from 0 after noon, but no morning has an hour above 12.
            return time(moved, minute, second) if hour <= 12 or moved == hour else None
        if 1 <= hour <= 12:
            return None
    return time(hour, minute, second)


@lru_cache(maxsize=64)
def _meaningful(words: str) -> str:
    word = _NOT_A_LETTER.sub("", words).lower()
    return "" if _FILLERS.fullmatch(word) else word
