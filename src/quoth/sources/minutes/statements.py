"""The body of the minutes as statements, each with its speaker or with nobody's name."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from quoth.sources.minutes.attendees import Attendees
from quoth.sources.minutes.document import Line
from quoth.sources.tools.speakers import is_topic, looks_like_name, without_asides

_LONGEST_HEADING = 50
_SENTENCE_ENDS = (".", "?", "!", "。", "…", '."', ".”", ".)")


@dataclass(slots=True)
class Statement:
    speaker: str | None
    opener: Line
    topic: str | None
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def add(self, line: Line) -> None:
        self.pieces.append(("\n" if line.bullet or line.fenced else " ") + line.text)


def statements(lines: list[Line], attendees: Attendees) -> Iterator[Statement]:
    return (statement for statement in _statements(lines, attendees) if statement.text)


def _statements(lines: list[Line], attendees: Attendees) -> Iterator[Statement]:
    current: Statement | None = None
    topic = None
    for at, line in enumerate(lines):
        if not line.text:
            continue
        after_gap = not at or not lines[at - 1].text
        spoken = _spoken(line, attendees)
        if not spoken and current and _continues(current, lines, at, attendees):
            current.add(line)
            continue
        yield from [current] if current else []
        if spoken:
            current = Statement(spoken[0], line, topic, [spoken[1]])
        elif line.heading or _is_bare_heading(lines, at, attendees, after_gap or bool(current)):
            current, topic = None, line.text.strip("*_: ")
        else:
            current = Statement(None, line, topic, [line.text])
    yield from [current] if current else []


def _spoken(line: Line, attendees: Attendees) -> tuple[str, str] | None:
    """The speaker that a line opens with, and their words."""
    if line.fenced or line.heading:
        return None
    if labelled := line.labelled:
        label, words = labelled
        if speaker := _attendee(label.strip("[]"), attendees):
            return speaker, words
        if not attendees.listed and words and looks_like_name(label):
            return without_asides(label), words
    # These forms are too like ordinary prose to be trusted for anyone but an attendee.
    label, _, words = line.text.partition(",")
    speaker = _attendee(label.strip("*_"), attendees) if line.bullet and len(label) < 80 else None
    lists_people = speaker and attendees.fits(words.strip().partition(" ")[0].strip(","))
    return (speaker, words.strip()) if speaker and not lists_people else None


def _attendee(label: str, attendees: Attendees) -> str | None:
    fitting = attendees.fits(label)
    return next(iter(fitting)) if len(fitting) == 1 else label if fitting else None


def _continues(statement: Statement, lines: list[Line], at: int, attendees: Attendees) -> bool:
    line, before = lines[at], lines[at - 1]
    nested = line.indent > statement.opener.indent
    # Under a name that stands alone, a colon is part of the words.
    awaited = statement.pieces == [""] and not is_topic(line.text.partition(":")[0])
    if line.heading or (_opens_with_label(line, before) and not awaited):
        return False
    if line.bullet:
        return bool(statement.speaker) and (nested or (not statement.opener.bullet and statement.pieces[0] == ""))
    if not before.text:
        return statement.pieces == [""]
    return nested or line.fenced or not _is_bare_heading(lines, at, attendees, before.text.endswith(_SENTENCE_ENDS))


def _opens_with_label(line: Line, before: Line) -> bool:
    """`Action:`, or the name of someone who is not listed. A wrapped line can have a colon too."""
    if not (labelled := line.labelled):
        return False
    label = labelled[0]
    starts_afresh = line.bullet or before.text.endswith(_SENTENCE_ENDS)
    short = len(label.split()) <= 3
    return looks_like_name(label) or (short and (starts_afresh or (is_topic(label) and not label[:1].islower())))


def _is_bare_heading(lines: list[Line], at: int, attendees: Attendees, starts_afresh: bool) -> bool:
    """Plain text and PDF mark a heading by nothing but its shape and the statement under it."""
    line = lines[at]
    short = len(line.text) <= _LONGEST_HEADING and not line.text.endswith((*_SENTENCE_ENDS, ","))
    if not (starts_afresh and short) or line.fenced or line.text[0].islower() or (line.labelled or ("", ""))[1]:
        return False
    under = next((below for below in lines[at + 1 : at + 4] if below.text), None)
    return bool(under and _spoken(under, attendees))
