"""What minutes hold: the facts about the meeting, its attendees, and the statements with their speakers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from quoth.sources.minutes.document import DocumentLine
from quoth.sources.tools.dates import IN_FIGURES, plain_date
from quoth.sources.tools.speakers import is_topic, looks_like_name, without_asides

_LIST_CHARACTERS = 20_000
_SEPARATOR = re.compile(r"(?:[,;\t]| and | & | und | et )(?![^()]{0,80}\))")
_LINK_TARGET = re.compile(r"\]\([^()]*\)")
_HANDLE = re.compile(r"(?<!\w)@([\w-]+)")
_INITIALS = re.compile(r"\(([A-Z]{2,4})\)")
_EXTRAS = re.compile(r" [-–—|/] | ?<| @")
_HONORIFICS = ("mr", "mrs", "ms", "dr", "prof", "cllr", "councillor", "rev")
_NOBODY = ("none", "n/a", "nil", "chair", "secretary", "treasurer", "phd", "jr")


def _names_in(text: str) -> list[str]:
    return [name for entry in _entries(text) if (name := _name(entry))]


def _entries(text: str) -> list[str]:
    return _SEPARATOR.split(re.sub(r"[\[\]*\"]", "", _LINK_TARGET.sub("", text[:_LIST_CHARACTERS])))


def _name(entry: str) -> str | None:
    name = _EXTRAS.split(without_asides(entry).removeprefix("and "))[0].strip(" .@")
    plausible = looks_like_name(name) or (name.replace(" ", "").isalnum() and name.islower() and name.count(" ") < 2)
    return name if plausible and not is_topic(name) and _key(name) not in _NOBODY else None


def _key(label: str) -> str:
    return " ".join(without_asides(label).casefold().replace(".", "").lstrip("@").split())


class Attendees:
    """Who was there, and which of them a label such as `Ana` or `AR` means."""

    def __init__(self) -> None:
        self.listed = False
        self._names: dict[str, str] = {}
        self._short: defaultdict[str, set[str]] = defaultdict(set)
        self._initials: defaultdict[str, set[str]] = defaultdict(set)
        self._stated: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, text: str, is_list: bool) -> None:
        """Outside a list, what follows a comma is an employer, unless it is a full name too."""
        for number, entry in enumerate(_entries(text)):
            name = _name(entry)
            if name and (is_list or not number or " " in name):
                self._learn(name, entry)
                self.listed = True

    def add_officer(self, text: str) -> None:
        for entry in _entries(text):
            if (name := _name(entry)) and not self.fits(name):
                self._learn(name, entry)

    def fits(self, label: str) -> set[str]:
        """Everyone whom the label could mean."""
        key = _key(label)
        if key in self._names:
            return {self._names[key]}
        # "An" is a word and "AN" may be Ana Novak.
        by_initials = self._initials.get(key.replace(" ", "")) if without_asides(label).isupper() else None
        return self._stated.get(key) or self._short.get(key) or by_initials or set()

    def _learn(self, name: str, entry: str) -> None:
        if self._names.setdefault(_key(name), name) != name:
            return
        for stated in _HANDLE.findall(entry) + _INITIALS.findall(entry):
            self._stated[_key(stated)].add(name)
        words = [word for word in _key(name).split() if word not in _HONORIFICS] or [_key(name)]
        first, last = words[0], words[-1]
        titled = [f"{honorific} {last}" for honorific in _HONORIFICS]
        for short in (first, last, " ".join(words), f"{first} {last[:1]}", f"{first[:1]} {last}", *titled):
            self._short[short].add(name)
        for initials in ("".join(part[:1] for part in re.split("[ -]", " ".join(words))), first[:1] + last[:1]):
            self._initials[initials].add(name)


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
_LIST_LINES = 500
_TOP_LINES = 4
_LONGEST_TITLE = 120


@dataclass(slots=True)
class MeetingHeader:
    """The facts about a meeting, wherever in the document they stand."""

    title: str | None = None
    attendees: Attendees = field(default_factory=Attendees)
    # The lines that may hold the meeting's date, likeliest first.
    dated: list[DocumentLine] = field(default_factory=list)


def split_header(lines: list[DocumentLine]) -> tuple[MeetingHeader, list[DocumentLine]]:
    """The facts, and the lines with an empty one wherever a fact stood."""
    header, body, at = MeetingHeader(), [], 0
    while at < len(lines):
        kind, value = _fact(lines[at])
        if kind is None:
            body.append(lines[at])
            at += 1
            continue
        more = _continuation(lines, at, kind, value)
        _add_fact(header, kind, lines[at].number, [value, *(line.text for line in more)])
        body.append(DocumentLine(lines[at].number))
        at += 1 + len(more)
    _take_top(header, body)
    return header, body


def _fact(line: DocumentLine) -> tuple[str | None, str]:
    label, value = line.labelled or line.text.partition("\t")[::2]
    kind = None if line.fenced or len(label) > 60 else _KINDS.get(without_asides(label).strip("*_ ").lower())
    # "Chair: We start at nine." is speech, and a section called "Meeting" holds the discussion.
    speech = kind == "officer" and (value.endswith(".") or not _names_in(value))
    return (None, "") if speech or (kind == "title" and not value) else (kind, value.strip())


def _continuation(lines: list[DocumentLine], at: int, kind: str, value: str) -> list[DocumentLine]:
    """The lines under a label that belong to it: a list, or the rest of a wrapped line."""
    more: list[DocumentLine] = []
    for index in range(at + 1, min(at + _LIST_LINES, len(lines))):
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


def _is_wrapped(line: DocumentLine, last: DocumentLine) -> bool:
    goes_on = last.text.endswith((",", ";", " and")) or "," in line.text or len(last.text) > 60
    return goes_on and not line.bullet and all(map(looks_like_name, _names_in(line.text) or [""]))


def _lists_someone(line: DocumentLine, above: list[DocumentLine], after_gap: bool) -> bool:
    names = _names_in(line.text)
    if not names or not above:
        return bool(names)
    # After a gap the discussion may have begun, with a name of its own.
    is_new = " " in names[0] and looks_like_name(names[0]) and not any(names[0] in each.text for each in above)
    return line.bullet == above[-1].bullet and (is_new or not after_gap)


def _is_item(line: DocumentLine, above: list[DocumentLine], below: list[DocumentLine]) -> bool:
    """A short value or a point of the agenda, with no discussion in or under it."""
    in_step = not above or (line.bullet and above[-1].bullet and line.indent == above[-1].indent)
    prose = (line.text.endswith(".") or "," in line.text) and not plain_date(line.text)
    return in_step and len(line.text) <= 80 and not prose and not (below and below[0].indent > line.indent)


def _add_fact(header: MeetingHeader, kind: str, number: int, values: list[str]) -> None:
    if kind == "present":
        # A line of a comma-separated list may have been wrapped in the middle of a name.
        for entry in [" ".join(values)] if "," in values[0] else values:
            header.attendees.add(entry, is_list=entry == values[0] or entry.count(",") != 1)
    elif kind == "officer":
        header.attendees.add_officer(values[0])
    elif kind == "date":
        header.dated.append(DocumentLine(number, " ".join(values)))
    elif kind == "title":
        header.title = header.title or values[0].strip("\"'") or None


def _take_top(header: MeetingHeader, body: list[DocumentLine]) -> None:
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
            body[at] = DocumentLine(line.number)


def _speaks_again(line: DocumentLine, body: list[DocumentLine]) -> bool:
    name = line.labelled[0] if line.labelled and not line.heading else ""
    return looks_like_name(name) and sum(bool(each.labelled and each.labelled[0] == name) for each in body) > 1


_LONGEST_HEADING = 50
_SENTENCE_ENDS = (".", "?", "!", "。", "…", '."', ".”", ".)")


@dataclass(slots=True)
class Statement:
    speaker: str | None
    opener: DocumentLine
    topic: str | None
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def add(self, line: DocumentLine) -> None:
        self.pieces.append(("\n" if line.bullet or line.fenced else " ") + line.text)


def statements(lines: list[DocumentLine], attendees: Attendees) -> Iterator[Statement]:
    """The body of the minutes as statements, each with its speaker if it names one."""
    return (statement for statement in _statements(lines, attendees) if statement.text)


def _statements(lines: list[DocumentLine], attendees: Attendees) -> Iterator[Statement]:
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


def _spoken(line: DocumentLine, attendees: Attendees) -> tuple[str, str] | None:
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


def _continues(statement: Statement, lines: list[DocumentLine], at: int, attendees: Attendees) -> bool:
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


def _opens_with_label(line: DocumentLine, before: DocumentLine) -> bool:
    """`Action:`, or the name of someone who is not listed. A wrapped line can have a colon too."""
    if not (labelled := line.labelled):
        return False
    label = labelled[0]
    starts_afresh = line.bullet or before.text.endswith(_SENTENCE_ENDS)
    short = len(label.split()) <= 3
    return looks_like_name(label) or (short and (starts_afresh or (is_topic(label) and not label[:1].islower())))


def _is_bare_heading(lines: list[DocumentLine], at: int, attendees: Attendees, starts_afresh: bool) -> bool:
    """Plain text and PDF mark a heading by nothing but its shape and the statement under it."""
    line = lines[at]
    short = len(line.text) <= _LONGEST_HEADING and not line.text.endswith((*_SENTENCE_ENDS, ","))
    if not (starts_afresh and short) or line.fenced or line.text[0].islower() or (line.labelled or ("", ""))[1]:
        return False
    under = next((below for below in lines[at + 1 : at + 4] if below.text), None)
    return bool(under and _spoken(under, attendees))
