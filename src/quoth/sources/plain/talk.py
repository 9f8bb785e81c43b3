"""Tells a chat or a transcript in an unknown layout from prose: as paragraphs it would lose its authors and times."""

import re
from collections import Counter

from quoth.sources.plain.lines import unfenced_lines
from quoth.sources.tools.speakers import looks_like_name

_CLOCK = r"\d\d?:\d\d(?::\d\d)?(?:\s?[AaPp]\.?\s?[Mm]\.?)?"
# A date, or an offset in brackets. A clock alone before a name is a line of an agenda.
_TIME_THEN_NAME = re.compile(
    rf"(?:.{{0,16}}\d(?![\d:]).{{1,16}}?|\[){_CLOCK}\]?(?:\s[-–—])?\s(?P<name>[^:\d]{{1,48}}):\s"
)
_NAME_THEN_TIME = re.compile(rf"(?P<name>[^:\d(\[—]{{1,48}})[\s(\[—][^:!?]{{0,26}}?{_CLOCK}[)\]]?:?$")
_WRITTEN_BY_A_PROGRAM = re.compile(
    r"^(?:WEBVTT$|[\d:.,]{5,12} [-–—]{1,2}> \d|Message-ID: <|Transcribed by \S*otter\.ai)"
    r"|\AFrom: .*\n(?:Sent|Date): .*\d:\d\d",
    re.MULTILINE,
)
_EXAMINED = 32 * 1024
_WIDTH = 200


def looks_like_talk(head_text: str) -> bool:
    lines = [line[:_WIDTH].strip() for line in unfenced_lines(head_text[:_EXAMINED])]
    if _WRITTEN_BY_A_PROGRAM.search("\n".join(lines)):
        return True
    timed = [line for line in lines if ":" in line]
    headings = _names(_NAME_THEN_TIME, timed)
    # A timetable has such headings too, but few of them come back.
    take_turns = len(headings) > 1 and headings.total() * 2 >= len(headings) * 3
    return take_turns or _names(_TIME_THEN_NAME, timed).total() > 1


def _names(pattern: re.Pattern[str], lines: list[str]) -> Counter[str]:
    labels = (match["name"].strip() for match in map(pattern.match, lines) if match)
    return Counter(label for label in labels if looks_like_name(label) and not label.isupper())
