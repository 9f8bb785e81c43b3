"""Turns under a header line: Otter's text, Teams' Word transcript and Zoom's saved captions."""

import re
from collections.abc import Callable, Iterator

from quoth.core.turns import Omitted
from quoth.sources.tools.text import MessageLines
from quoth.sources.transcripts.cues import Cue, Item, Lines, one_line, seconds

# Two spaces tell a header from a sentence that ends in a time.
_OFFSET_HEADER = re.compile(r"(?:(?P<name>\S.{0,80}?)(?:[ \xa0]{2,8}|\t))?(?P<time>(?:\d\d?:)?\d{1,3}:[0-5]\d)")
CAPTION_HEADER = re.compile(r"\[(?P<name>.{0,120})\] (?P<time>(?:[01]?\d|2[0-3]):[0-5]\d:[0-5]\d)")
_FOOTER = re.compile(r"Transcribed by (?:https?://)?otter\.ai", re.IGNORECASE)
_TEAMS_NOTICE = re.compile(r".{1,80} (?:(?:started|stopped) transcription|(?:joined|left) the meeting)")
_LINES_ABOVE = 12
_EARLY_SECONDS = 300


def has_offset_headers(lines: list[str]) -> bool:
    filled = [line.strip() for line in lines if line.strip()]
    headers = [(at, match) for at, line in enumerate(filled) if (match := _OFFSET_HEADER.fullmatch(line))]
    if any(match["name"] for _, match in headers):
        headers = [(at, match) for at, match in headers if match["name"]]
    if not headers or headers[0][0] > _LINES_ABOVE:
        return False
    if _FOOTER.fullmatch(filled[-1]) or any(line.endswith(" started transcription") for line in filled[:_LINES_ABOVE]):
        return True
    # A timetable and a track list have the same lines, but no words under them, or no one who comes back.
    places = {at for at, _ in headers}
    spoken = sum(at + 1 not in places and at + 1 < len(filled) for at in places)
    names = [match["name"] for _, match in headers if match["name"]]
    times = [seconds(match["time"]) for _, match in headers]
    rising = sum(map(float.__le__, times, times[1:])) >= 0.8 * (len(times) - 1)
    talk = len(set(names)) < len(names) or (times[0] < _EARLY_SECONDS and not headers[0][0])
    return spoken >= max(2, 0.8 * len(headers) - 1) and rising and talk


def offset_cues(lines: Callable[[], Lines]) -> Iterator[Item]:
    return _cues(lines(), _OFFSET_HEADER)


def caption_cues(lines: Callable[[], Lines]) -> Iterator[Item]:
    return _cues(lines(), CAPTION_HEADER)


def _cues(lines: Lines, pattern: re.Pattern[str]) -> Iterator[Item]:
    header: re.Match[str] | None = None
    words = MessageLines()
    after_blank = True
    for _, raw in lines:
        line = raw.strip()
        match = pattern.fullmatch(line)
        # A time alone in a named turn is something that was said.
        if match and (match["name"] or not header or (words and (after_blank or not header["name"]))):
            yield from _cue(header, words)
            header, words = match, MessageLines()
        elif after_blank and (words or not header) and _TEAMS_NOTICE.fullmatch(line):
            yield from _cue(header, words)
            yield Cue(seconds(header["time"]) if header else 0, None, line, kind="system")
            words = MessageLines()
        elif line and not _FOOTER.fullmatch(line):
            words.append(line)
        after_blank = not line
    yield from _cue(header, words)


def _cue(header: re.Match[str] | None, words: list[str]) -> Iterator[Item]:
    if header and words:
        yield Cue(seconds(header["time"]), (header["name"] or "").strip() or None, one_line(words))
    elif words:
        yield Omitted("lines above a transcript, such as its title", len(words))
