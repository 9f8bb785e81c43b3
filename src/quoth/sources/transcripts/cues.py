"""Cues, which every form of meeting transcript is read as: how they get times, and join into messages."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta
from typing import Any

from quoth.core.turns import Kind, Omitted, Problem
from quoth.sources.base import DateOrder
from quoth.sources.tools.dates import read_date

_HALF_A_DAY = 12 * 3600
_PAUSE_SECONDS = 5
# People do repeat a word or two, so only a longer run is taken for the captioner's echo.
_ECHO_WORDS = range(40, 2, -1)
STAMP = r"(?:\d{1,3}:)?\d{1,4}:\d\d?(?:[.,]\d{1,3})?"

Lines = Iterable[tuple[int, str]]


@dataclass(frozen=True, slots=True)
class Cue:
    """`start` and `end` are seconds from the start of the recording, or from midnight if the form has clocks."""

    start: float
    speaker: str | None
    text: str
    end: float | None = None
    kind: Kind = "message"
    # The date as written, where the line has one.
    day: str | None = None
    meta: dict[str, Any] = field(default_factory=dict)


Item = Cue | Problem | Omitted


def seconds(stamp: str) -> float:
    """A fraction counts milliseconds however short it is: Teams wrote 40 ms as `.40`."""
    clock, *fraction = re.split("[.,]", stamp)
    whole = sum(int(part) * 60**place for place, part in enumerate(reversed(clock.split(":"))))
    return float(whole + (int(fraction[0]) / 1000 if fraction else 0))


def one_line(lines: Iterable[str]) -> str:
    return " ".join(filter(None, map(str.strip, lines)))


def joined(items: Iterable[Item], echoes: bool = False) -> Iterator[Item]:
    """Joins one speaker's cues until they pause. With `echoes`, a cue may repeat the end of the one before."""
    run: list[Cue] = []
    for item in items:
        if not isinstance(item, Cue):
            yield item
        elif run and _continues(run[-1], item):
            run.append(item)
        else:
            yield from _message(run, echoes)
            run = [item]
    yield from _message(run, echoes)


def _continues(last: Cue, cue: Cue) -> bool:
    pause = round(cue.start - (last.start if last.end is None else last.end), 3)
    same_speaker = cue.speaker == last.speaker and cue.kind == last.kind == "message"
    return same_speaker and pause < _PAUSE_SECONDS and cue.start > last.start - _PAUSE_SECONDS


def _message(run: list[Cue], echoes: bool) -> Iterator[Cue]:
    texts = [cue.text for cue in run]
    if echoes:
        texts[1:] = map(_without_echo, texts[:-1], texts[1:])
    if run:
        yield replace(run[0], text=one_line(texts))


def _without_echo(before: str, text: str) -> str:
    old, new = before.split(), text.split()
    echo = next((size for size in _ECHO_WORDS if len(new) >= size and old[-size:] == new[:size]), 0)
    return " ".join(new[echo:]) if echo else text


class CueClock:
    """Gives each cue, in order, its time and what else is known of when it was said."""

    def __init__(self, start: datetime | None, has_clocks: bool, order: DateOrder) -> None:
        self._start = start
        self._has_clocks = has_clocks
        self._order = order
        self._days = 0
        self._last = 0.0

    def place(self, cue: Cue) -> tuple[datetime | None, dict[str, float | str]]:
        since = timedelta(seconds=cue.start)
        if not self._has_clocks:
            return _after(self._start, since), {"offset": cue.start}
        if cue.day and (day := read_date(cue.day, self._order)):
            return datetime.combine(day, time()) + since, {}
        self._days += cue.start < self._last - _HALF_A_DAY
        self._last = cue.start
        if self._start is None:
            return None, {"clock": (datetime.min + since).time().isoformat()}
        midnight = datetime.combine(self._start.date(), time(), self._start.tzinfo)
        return _after(midnight, timedelta(days=self._days) + since), {}


def _after(start: datetime | None, since: timedelta) -> datetime | None:
    try:
        return start + since if start else None
    except OverflowError:
        return None
