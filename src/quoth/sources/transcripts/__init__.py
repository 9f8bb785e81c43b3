"""Meeting transcripts: WebVTT, SRT, Zoom's chat and captions, Otter, and Teams' Word files."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time
from itertools import islice, takewhile

from quoth.core.errors import NotAConversation, Unreadable
from quoth.core.turns import Chat, Event, Turn
from quoth.sources.base import DateOrder, ReadOptions, Source
from quoth.sources.files import File
from quoth.sources.tools.dates import decide_order, plain_date, read_clock
from quoth.sources.tools.docx import is_docx, paragraphs
from quoth.sources.tools.text import numbered_lines
from quoth.sources.transcripts import header_lines, subtitles, zoom_chat
from quoth.sources.transcripts.cues import Cue, CueClock, Item, Lines, joined

_ZOOM_CLOUD = re.compile(r"GMT(\d{8})-(\d{6})")
_ZOOM_FOLDER = re.compile(r"(\d{4}-\d\d-\d\d) (\d\d\.\d\d\.\d\d)(?: (.+?))??(?: \d{9,11})?")
_TEAMS = re.compile(r"(.+)-(\d{8})_(\d{6})-Meeting (?:Recording|Transcript)")
_OTTER = re.compile(r"(.+)_otter[_.]ai")


_FIRST_LINES = 2000
# Room for a title and a date above the first cue.
_LINES_ABOVE = 4
_LOG_LEVEL = re.compile(r"(?:[\d:]+\t|\[)(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR)[]:]", re.IGNORECASE)
_CUE_TIME = re.compile(r"-->|(?:^|\s\s|\] )\d+:\d\d(?::\d\d)?$|^\d+:\d\d:\d\d\s|:\d\d\s+From ")


@dataclass(frozen=True, slots=True)
class _Form:
    cues: Callable[[Callable[[], Lines]], Iterator[Item]]
    has_clocks: bool = False
    typed: bool = False


_VTT = _Form(subtitles.vtt_cues)
_SRT = _Form(subtitles.srt_cues)
_OLD_TEAMS = _Form(subtitles.named_cues)
_OFFSET_HEADERS = _Form(header_lines.offset_cues)
_CAPTIONS = _Form(header_lines.caption_cues, has_clocks=True)
_SAVED_CHAT = _Form(zoom_chat.saved_cues, has_clocks=True, typed=True)
_CLOUD_CHAT = _Form(zoom_chat.cloud_cues, typed=True)


def _recognise(file: File) -> bool:
    try:
        form = _form(_first_lines(file))
    except Unreadable:
        return False  # A damaged Word file, of which the source for minutes gives the reason.
    fuller = file.name.removesuffix(".cc.vtt") + ".transcript.vtt"
    if form is _VTT and file.name.endswith(".cc.vtt") and file.folder.file(fuller):
        raise NotAConversation(
            "these captions repeat the .transcript.vtt beside them, which has the names; import that"
        )
    return form is not None


def _first_lines(file: File) -> list[str]:
    if is_docx(file):
        return [line for _, line in islice(_lines(file), _FIRST_LINES)]
    return file.head_text.split("\n", _FIRST_LINES)[:_FIRST_LINES]


def _lines(file: File) -> Lines:
    if not is_docx(file):
        return numbered_lines(file)
    return enumerate((line for paragraph in paragraphs(file) for line in (*paragraph.text.split("\n"), "")), 1)


def _form(lines: list[str]) -> _Form | None:
    top = [line.strip(" ") for line in islice(filter(str.strip, lines), _LINES_ABOVE + 1)]
    if top and top[0].upper().startswith("WEBVTT"):
        return _VTT
    for at, line in enumerate(top):
        if line.startswith(("```", "~~~")) or line.endswith(('"""', "'''", "`")) or _LOG_LEVEL.match(line):
            return None  # A sample in a manual or in code, or a log.
        if timing := subtitles.TIMING.fullmatch(line):
            return _timed_form(timing[1], top[:at], top[at + 1 :])
        if zoom_chat.SAVED.fullmatch(line) and zoom_chat.is_saved_chat(lines):
            return _SAVED_CHAT
        if zoom_chat.CLOUD.fullmatch(line):
            return _CLOUD_CHAT
        if header_lines.CAPTION_HEADER.fullmatch(line):
            return _CAPTIONS
    return _OFFSET_HEADERS if header_lines.has_offset_headers(lines) else None


def _timed_form(stamp: str, above: list[str], below: list[str]) -> _Form:
    if "WEBVTT" in above or any(line.startswith("<v ") for line in below):
        return _VTT
    counted = bool(above) and above[-1].isdecimal()
    named = len(below) > 1 and ": " not in below[0] and not subtitles.TIMING.fullmatch(below[1])
    return _OLD_TEAMS if named and not counted and "," not in stamp else _SRT


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    first = _first_lines(file)
    form = _form(first)
    if form is None:
        raise Unreadable("no timed cues were found; pass a VTT or SRT file, or a transcript of Zoom, Teams or Otter")
    filled = (line.strip()[:300] for line in first if line.strip())
    heading = list(islice(takewhile(lambda line: not _CUE_TIME.search(line), filled), _LINES_ABOVE))
    timeline = CueClock(_start_of(file, heading, options), form.has_clocks, _date_order(file, form, options))
    items = form.cues(lambda: _lines(file))
    yield Chat(title=_title_of(file, heading))
    empty = True
    for item in items if form.typed else joined(items, echoes=form is _CAPTIONS):
        empty = False
        if isinstance(item, Cue):
            time, position = timeline.place(item)
            yield Turn(item.text, "human", item.kind, author=item.speaker, time=time, meta=item.meta | position or None)
        else:
            yield item
    if empty:
        raise NotAConversation("the transcript holds no speech")


def _title_of(file: File, heading: list[str]) -> str | None:
    """The meeting's name, where its program put it in a heading, the file's name or the folder's."""
    for name in (*heading[:1], file.stem):
        if named := _TEAMS.match(name) or _OTTER.match(name):
            return named[1]
    folder = _ZOOM_FOLDER.fullmatch(file.folder.name)
    return folder[3] if folder else None


def _start_of(file: File, heading: list[str], options: ReadOptions) -> datetime | None:
    """When the meeting began: `--date`, or else a date in a name or in `heading`, the lines above the first cue."""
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


def _date_order(file: File, form: _Form, options: ReadOptions) -> DateOrder:
    if form is not _SAVED_CHAT:
        return "ymd"
    headers = ((number, zoom_chat.SAVED.fullmatch(line)) for number, line in _lines(file))
    days = ((number, match["day"]) for number, match in headers if match and match["day"])
    return decide_order(((number, day) for number, day in days if not day[:4].isdecimal()), options.date_order)


SOURCE = Source(
    name="transcripts",
    title="Meeting transcripts",
    category="meeting",
    shared_as="meetings",
    obtain="Download the transcript from Zoom, Teams or Otter, or save Zoom's chat or captions. Any VTT or SRT file "
    "is read. Most have no date: pass --date.",
    recognise=_recognise,
    read=_read,
)
