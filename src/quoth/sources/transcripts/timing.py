"""When a meeting took place, and what it was called, from what stands around its transcript."""

import re
from datetime import UTC, datetime, time, timedelta

from quoth.sources.base import DateOrder, ReadOptions
from quoth.sources.files import File
from quoth.sources.tools.clock import read_clock
from quoth.sources.tools.dates import plain_date, read_date
from quoth.sources.transcripts.cues import Cue

_ZOOM_CLOUD = re.compile(r"GMT(\d{8})-(\d{6})")
_ZOOM_FOLDER = re.compile(r"(\d{4}-\d\d-\d\d) (\d\d\.\d\d\.\d\d)(?: (.+?))??(?: \d{9,11})?")
_TEAMS = re.compile(r"(.+)-(\d{8})_(\d{6})-Meeting (?:Recording|Transcript)")
_OTTER = re.compile(r"(.+)_otter[_.]ai")
_HALF_A_DAY = 12 * 3600


def title_of(file: File, heading: list[str]) -> str | None:
    """The meeting's name, where its program put it in a heading, the file's name or the folder's."""
    for name in (*heading[:1], file.stem):
        if named := _TEAMS.match(name) or _OTTER.match(name):
            return named[1]
    folder = _ZOOM_FOLDER.fullmatch(file.folder.name)
    return folder[3] if folder else None


def start_of(file: File, heading: list[str], options: ReadOptions) -> datetime | None:
    """`heading` is the lines above the first cue."""
    if options.date:
        return options.date
    for name in (*heading[:1], file.name):
        if (cloud := _ZOOM_CLOUD.search(name)) and (start := _moment(cloud[1], cloud[2])):
            return start.replace(tzinfo=UTC)
        if (teams := _TEAMS.match(name)) and (start := _moment(teams[2], teams[3])):
            return start
    if folder := _ZOOM_FOLDER.fullmatch(file.folder.name):
        return _moment(folder[1], folder[2])
    for text in (*heading, file.stem):
        if found := plain_date(text):
            day, rest = found
            return datetime.combine(day, read_clock(rest.lstrip(" ,")) or time())
    return None


def _moment(day: str, clock: str) -> datetime | None:
    try:
        return datetime.strptime(re.sub(r"\D", "", day + clock), "%Y%m%d%H%M%S")
    except ValueError:
        return None


class Timeline:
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
