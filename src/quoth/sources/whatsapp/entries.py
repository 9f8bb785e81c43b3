"""A chat's lines, gathered under their headers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from quoth.model.stream import Omitted, Problem
from quoth.sources.base import DateOrder
from quoth.sources.files import File
from quoth.sources.tools.body import Body
from quoth.sources.tools.clock import read_clock
from quoth.sources.tools.dates import DATE, decide_order, read_date
from quoth.sources.tools.text import numbered_lines
from quoth.sources.whatsapp.headers import Form, Header, read_header

_PART_OF_A_HEADER = re.compile(rf"\u200e?(?:\[{DATE},?|{DATE},)(?:\s[\d:.]*(?:\s[AaPp][Mm]?)?)?\s?")


@dataclass(slots=True)
class Entry:
    """One header, with the lines up to the next."""

    author: str | None
    time: datetime | None
    from_android: bool
    lines: list[str]

    @property
    def body(self) -> str:
        return "\n".join(self.lines).strip()


def entries(file: File, usual: Form, given_order: DateOrder | None) -> Iterator[Entry | Problem | Omitted]:
    order = decide_order(_dates(file, usual), given_order)
    entry: Entry | None = None
    authors: set[str] = set()
    for number, line in numbered_lines(file):
        header = read_header(line)
        time = _time(header, order) if header else None
        if header and (_is_usual(header, usual) or (header.author in authors and _follows(time, entry))):
            if entry:
                yield entry
            entry = Entry(header.author, time, header.form.layout == "dash", Body([header.body]))
            if header.author:
                authors.add(header.author)
            if time is None:
                stamp = f"{header.date} {header.clock.strip(', ')}"
                yield Problem(f"{stamp} cannot be read as a date and time; the message is kept without one", number)
        elif entry:
            entry.lines.append(line)
        elif line.strip():
            yield Omitted("lines above the first message")
    if entry and len(entry.lines) > 1 and _PART_OF_A_HEADER.fullmatch(entry.lines[-1]):
        entry.lines.pop()
        yield Problem("the file is cut off at the start of a message; export the chat again for the rest", number)
    if entry:
        yield entry


def _dates(file: File, usual: Form) -> Iterator[tuple[int, str]]:
    for number, line in numbered_lines(file):
        if (header := read_header(line)) and _is_usual(header, usual):
            yield number, header.date


def _is_usual(header: Header, usual: Form) -> bool:
    """False for what people put inside a message: lines pasted from another phone, or a timetable."""
    alike = header.form.layout == usual.layout and header.form.names_month == usual.names_month
    return header.form == usual or (alike and header.author is not None)


def _follows(time: datetime | None, entry: Entry | None) -> bool:
    """Pasted lines are older than the message that holds them; an export appended from another phone is not."""
    return bool(time and entry and entry.time and time >= entry.time)


def _time(header: Header, order: DateOrder) -> datetime | None:
    day, clock = read_date(header.date, order), read_clock(header.clock)
    return None if day is None or clock is None else datetime.combine(day, clock)
