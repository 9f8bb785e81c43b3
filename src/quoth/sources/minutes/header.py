"""The facts about a meeting, wherever in the document they stand, apart from what was said in it."""

import re
from dataclasses import dataclass, field

from quoth.sources.minutes.attendees import Attendees, names_in
from quoth.sources.minutes.document import Line
from quoth.sources.tools.dates import IN_FIGURES, plain_date
from quoth.sources.tools.speakers import looks_like_name, without_asides

_LABELS = {
    "present": "attendees,attendee,present,participants,attendance,in attendance,attending,members present,"
    "also present,those present,guests,anwesend,teilnehmer,présents,asistentes,presentes,aanwezig",
    "absent": "apologies,apologies for absence,absent,regrets,excused,members absent,not present,entschuldigt",
    "officer": "chair,chaired by,chairperson,facilitator,minutes by,minutes taken by,note taker,notetaker,scribe",
    "date": "date,meeting date,date and time,date & time,date/time,date of meeting,when,datum,fecha",
    "title": "title,meeting",
    "other": "time,location,venue,place,where,agenda,next meeting,date of next meeting,tags",
}
_KINDS = {label: kind for kind, labels in _LABELS.items() for label in labels.split(",")}
_PEOPLE = ("present", "absent")
_LONGEST_LIST = 500
_TOP_LINES = 4
_LONGEST_TITLE = 120


@dataclass(slots=True)
class Header:
    title: str | None = None
    attendees: Attendees = field(default_factory=Attendees)
    # The lines that may hold the meeting's date, likeliest first.
    dated: list[Line] = field(default_factory=list)


def split_header(lines: list[Line]) -> tuple[Header, list[Line]]:
    """The facts, and the lines with an empty one wherever a fact stood."""
    header, body, at = Header(), [], 0
    while at < len(lines):
        kind, value = _fact(lines[at])
        if kind is None:
            body.append(lines[at])
            at += 1
            continue
        more = _continuation(lines, at, kind, value)
        _note(header, kind, lines[at].number, [value, *(line.text for line in more)])
        body.append(Line(lines[at].number))
        at += 1 + len(more)
    _take_top(header, body)
    return header, body


def _fact(line: Line) -> tuple[str | None, str]:
    label, value = line.labelled or line.text.partition("\t")[::2]
    kind = None if line.fenced or len(label) > 60 else _KINDS.get(without_asides(label).strip("*_ ").lower())
    # "Chair: We start at nine." is speech, and a section called "Meeting" holds the discussion.
    speech = kind == "officer" and (value.endswith(".") or not names_in(value))
    return (None, "") if speech or (kind == "title" and not value) else (kind, value.strip())


def _continuation(lines: list[Line], at: int, kind: str, value: str) -> list[Line]:
    """The lines under a label that belong to it: a list, or the rest of a wrapped line."""
    more: list[Line] = []
    for index in range(at + 1, min(at + _LONGEST_LIST, len(lines))):
        line = lines[index]
        above = [each for each in more if each.text]
        if line.heading or line.labelled or _fact(line)[0]:
            break
        if value:
            belongs = kind in _PEOPLE and _is_wrapped(line, (above or [lines[at]])[-1])
        elif not line.text:
            belongs = True
        elif kind in _PEOPLE:
            belongs = _lists_someone(line, above, after_gap=not lines[index - 1].text)
        else:
            belongs = _is_item(line, above, lines[index + 1 : index + 2])
        if not belongs:
            break
        more.append(line)
    return more


def _is_wrapped(line: Line, last: Line) -> bool:
    goes_on = last.text.endswith((",", ";", " and")) or "," in line.text or len(last.text) > 60
    return goes_on and not line.bullet and all(map(looks_like_name, names_in(line.text) or [""]))


def _lists_someone(line: Line, above: list[Line], after_gap: bool) -> bool:
    names = names_in(line.text)
    if not names or not above:
        return bool(names)
    # After a gap the discussion may have begun, with a name of its own.
    is_new = " " in names[0] and looks_like_name(names[0]) and not any(names[0] in each.text for each in above)
    return line.bullet == above[-1].bullet and (is_new or not after_gap)


def _is_item(line: Line, above: list[Line], below: list[Line]) -> bool:
    """A short value or a point of the agenda, with no discussion in or under it."""
    in_step = not above or (line.bullet and above[-1].bullet and line.indent == above[-1].indent)
    prose = (line.text.endswith(".") or "," in line.text) and not plain_date(line.text)
    return in_step and len(line.text) <= 80 and not prose and not (below and below[0].indent > line.indent)


def _note(header: Header, kind: str, number: int, values: list[str]) -> None:
    if kind == "present":
        # A line of a comma-separated list may have been wrapped in the middle of a name.
        for entry in [" ".join(values)] if "," in values[0] else values:
            header.attendees.add(entry, is_list=entry == values[0] or entry.count(",") != 1)
    elif kind == "officer":
        header.attendees.add_officer(values[0])
    elif kind == "date":
        header.dated.append(Line(number, " ".join(values)))
    elif kind == "title":
        header.title = header.title or values[0].strip("\"'") or None


def _take_top(header: Header, body: list[Line]) -> None:
    """Takes the title, and a date that stands under it."""
    top = [at for at, line in enumerate(body) if line.text][:_TOP_LINES]
    for at in top:
        line = body[at]
        label = line.labelled
        spoken = label and not line.heading and (header.attendees.fits(label[0]) or line.text.endswith("."))
        if spoken or _speaks_again(line, body) or line.bullet or len(line.text) > _LONGEST_TITLE:
            break
        dated = plain_date(line.text) or IN_FIGURES.search(line.text)
        if dated and not re.search(r"\b(?:next|last|previous)\b", line.text, re.IGNORECASE):
            header.dated.append(line)
        goes_on = at + 1 < len(body) and body[at + 1].text[:1].islower() and not body[at + 1].labelled
        sentence = (line.text.endswith(".") or goes_on) and not line.heading
        if at == top[0] and not sentence:
            header.title = header.title or line.text.strip("*_")
        if not sentence and (dated or at == top[0]):
            body[at] = Line(line.number)


def _speaks_again(line: Line, body: list[Line]) -> bool:
    name = line.labelled[0] if line.labelled and not line.heading else ""
    return looks_like_name(name) and sum(bool(each.labelled and each.labelled[0] == name) for each in body) > 1
