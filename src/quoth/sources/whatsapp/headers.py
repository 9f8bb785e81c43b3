"""The line that opens each message: a date, a clock and, unless it is a notice, an author."""

import io
import re
from collections import Counter
from functools import lru_cache
from typing import Literal, NamedTuple

from quoth.sources.tools.clock import CLOCK, read_clock
from quoth.sources.tools.dates import DATE, NAMED_MONTH_DATE

LEFT_TO_RIGHT = "\u200e"
DIRECTION_MARKS = "\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"

_OPEN = rf"[\ufeff{DIRECTION_MARKS}]*+(?P<bracket>\[)?[{DIRECTION_MARKS}]*+"
_WORD = r"[^\d\[\]:]"
_CLOSE = r"(?(bracket)\]\s?|(?:(?P<dash>\s[-–—])|:)(?:\s|$))[{DIRECTION_MARKS}]*?"
_DATE_FIRST = re.compile(
    rf"{_OPEN}(?P<date>{DATE}|{NAMED_MONTH_DATE})(?P<before>{_WORD}{{0,6}}\s{_WORD}{{0,12}}|,)(?P<clock>{CLOCK})"
    rf"(?P<after>{_WORD}{{0,20}}?){_CLOSE}"
)
# Copied out of WhatsApp Web, and the oldest Android exports.
_CLOCK_FIRST = re.compile(
    rf"{_OPEN}(?P<before>)(?P<clock>{CLOCK})(?P<after>{_WORD}{{0,20}}?),\s(?P<date>{DATE}|{NAMED_MONTH_DATE}){_CLOSE}"
)
_AUTHOR = re.compile(r"(.{1,120}?):(?:\s|$)|([^:]{1,120}):(?=[^\w/])")
_QUOTATION_MARK = re.compile('["“”„«»「」『』]')
_WITHOUT_MARKS = str.maketrans("", "", DIRECTION_MARKS)
_FIELDS = re.compile(r"\d+|[^\W\d]+\.?")
_SAMPLE_HEADERS = 200

Layout = Literal["dash", "bracket", "colon"]


class Form(NamedTuple):
    """How a header is punctuated. One export keeps to one form; Android's layout is the dash."""

    layout: Layout
    date_separators: str
    names_month: bool
    comma: bool
    seconds: bool
    known_words: bool


class Header(NamedTuple):
    form: Form
    date: str
    # With the words around it.
    clock: str
    author: str | None
    body: str


def read_header(line: str) -> Header | None:
    match = _DATE_FIRST.match(line) or _CLOCK_FIRST.match(line)
    if not match:
        return None
    date, before, clock, after = match.group("date", "before", "clock", "after")
    layout: Layout = "bracket" if match["bracket"] else "dash" if match["dash"] else "colon"
    form = _form(layout, date, before, len(clock) > 6 and "h" not in clock, after)
    if layout == "colon" and not (form.seconds and form.known_words):
        return None
    rest = line[match.end() :]
    label = _AUTHOR.match(rest)
    author = label and _author(label[1] or label[2])
    return Header(form, date, before + clock + after, author, rest[label.end() :] if label and author else rest)


def first_headers(head_text: str, most_above: int | None = None) -> tuple[str, list[Header]]:
    """The text above the first header, and the first headers: none if they start after `most_above` lines."""
    above: list[str] = []
    headers: list[Header] = []
    for line in io.StringIO(head_text):
        if header := read_header(line.rstrip("\n")):
            headers.append(header)
        elif not headers and not line.isspace():
            above.append(line)
        if len(headers) == _SAMPLE_HEADERS or (most_above is not None and len(above) > most_above):
            break
    return "".join(above), headers


def usual_form(headers: list[Header]) -> Form:
    """The commonest form in the layout of the first header, since what is pasted into a chat may outnumber it."""
    layout = headers[0].form.layout
    return Counter(header.form for header in headers if header.form.layout == layout).most_common(1)[0][0]


def without_marks(text: str) -> str:
    return text.translate(_WITHOUT_MARKS)


@lru_cache(maxsize=64)
def _form(layout: Layout, date: str, before: str, seconds: bool, after: str) -> Form:
    names_month, known_words = any(map(str.isalpha, date)), read_clock(f"{before}1:00{after}") is not None
    return Form(layout, _FIELDS.sub("", date), names_month, "," in before, seconds, known_words)


@lru_cache(maxsize=1024)
def _author(label: str) -> str | None:
    # The colon of `created group "A: b"` is inside the quotation.
    if len(_QUOTATION_MARK.findall(label)) % 2:
        return None
    name = without_marks(label).strip()
    # A tilde marks someone who is not in the address book.
    return name.removeprefix("~").lstrip() or name or None
