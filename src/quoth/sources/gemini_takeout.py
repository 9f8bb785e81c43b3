"""Gemini Apps in Google Takeout: a list of prompts with their replies, newest first, in JSON or HTML."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple

from quoth.core.errors import Unreadable
from quoth.core.limits import RECORD_CHARACTERS
from quoth.core.turns import Chat, Event, Omitted, Problem, Turn
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import File
from quoth.sources.tools.assistant_files import document_records, require
from quoth.sources.tools.dates import find_date, read_clock
from quoth.sources.tools.html import decode_entities, html_to_text
from quoth.sources.tools.jsonio import Record, as_dicts, as_list, as_text, outline
from quoth.sources.tools.posts import attachment
from quoth.sources.tools.sorter import Sorter
from quoth.sources.tools.text import PAST_LIMIT, open_text
from quoth.sources.tools.transcript import utc_time

_PRODUCT = re.compile(r"Gemini|Bard")
_LINK = re.compile(r"gemini\.google\.com/(?:u/\d/)?(?:app|gem/[\w-]+)/(\w{1,64})")
_PROMPTED = re.compile(r"Prompted\s")
# Exports from before records had a link say nothing of conversations. Theirs are one, cut into sessions by time.
_UNLINKED = "activity"
# So many prompts with one opening show the word for "Prompted" in another language.
_FEWEST_ALIKE = 3

_CELL = '<div class="outer-cell'
_TITLE = re.compile(r'mdl-typography--title">([^<]*)')
_CONTENT = re.compile(r'<div class="content-cell[^<>]*>')
_BREAK = re.compile(r"<br\s*/?>")
_FILE = re.compile(r'<a href="(?!https?:)[^"<>]*">([^<]+)</a>')
_ZONE = re.compile(r"\s(?:(?:GMT|UTC)(?:([+−-])(\d\d?)(?::?(\d\d))?)?|([A-Z]{3,5}))\Z")
_LONGEST_TIME = 80
# Minutes east of UTC. IST, CST, BST and others that mean several zones are known only through --timezone.
_OFFSETS = {
    "WET": 0,
    "WEST": 60,
    "CET": 60,
    "CEST": 120,
    "MEZ": 60,
    "MESZ": 120,
    "EET": 120,
    "EEST": 180,
    "MSK": 180,
    "EST": -300,
    "EDT": -240,
    "CDT": -300,
    "MST": -420,
    "MDT": -360,
    "PST": -480,
    "PDT": -420,
    "BRT": -180,
    "JST": 540,
    "KST": 540,
    "HKT": 480,
    "SGT": 480,
    "AEST": 600,
    "AEDT": 660,
    "NZST": 720,
    "NZDT": 780,
}


class _Activity(NamedTuple):
    time: datetime
    # What was done, such as "Prompted" and the prompt.
    title: str
    replies: list[str]
    conversation: str
    files: list[str]


def _from_json(file: File) -> Iterator[_Activity | Problem | Omitted]:
    for item in document_records(file):
        if isinstance(item, Problem):
            yield item
        elif not _is_geminis(record := item[1]):
            yield Omitted("records of other Google products")
        elif not ((time := utc_time(record.get("time"))) and (title := as_text(record.get("title")))):
            yield Problem("the record has no title, or no ISO 8601 time", item[0])
        else:
            replies = [html for each in as_dicts(record.get("safeHtmlItem")) if (html := as_text(each.get("html")))]
            files = dict.fromkeys(map(as_text, [*as_list(record.get("attachedFiles")), record.get("imageFile")]))
            links = str([record.get("details"), record.get("titleUrl")])
            yield _Activity(time, title, replies, _conversation_in(links), list(filter(None, files)))


def _is_geminis(record: Record) -> bool:
    return bool(_PRODUCT.search(str(record.get("products") or record.get("header"))))


def _conversation_in(links: str) -> str:
    return link[1] if (link := _LINK.search(links)) else _UNLINKED


def _from_html(file: File, options: ReadOptions) -> Iterator[_Activity | Problem | Omitted]:
    for number, cell in enumerate(_cells(file), 1):
        header, *contents = _CONTENT.split(cell)
        if not ((title := _TITLE.search(header)) and _PRODUCT.search(title[1])):
            yield Omitted("records of other Google products")
            continue
        # The prompt is escaped, so it holds no tag and cannot be taken for the time.
        pieces = _BREAK.split(contents[0] if contents else "")
        times = ((at, _time_in(piece, options)) for at, piece in enumerate(pieces) if at and "<" not in piece)
        at, time = next(((at, time) for at, time in times if time), (0, None))
        if not time:
            yield Problem(f"record {number} has no time that can be read; export the activity as JSON")
            continue
        files = [decode_entities(name) for piece in pieces[1:at] for name in _FILE.findall(piece)]
        replies = ["<br>".join(pieces[at + 1 :])]
        yield _Activity(time, decode_entities(pieces[0]), replies, _conversation_in("".join(contents[1:])), files)


def _cells(file: File) -> Iterator[str]:
    """Each record's markup. The page has hardly any line ends."""
    with open_text(file) as text:
        held, is_record = "", False
        while more := text.read(max(1 << 20, min(len(held), RECORD_CHARACTERS // 2))):
            *whole, held = (held + more).split(_CELL)
            yield from whole if is_record else whole[1:]
            is_record = is_record or bool(whole)
            if len(held) > RECORD_CHARACTERS:
                raise Unreadable(f"a record {PAST_LIMIT}")
        if is_record:
            yield held


def _time_in(piece: str, options: ReadOptions) -> datetime | None:
    """Reads "Aug 8, 2026, 6:39:27 PM CEST", and its like in other languages."""
    text = decode_entities(piece).strip()
    zone = _ZONE.search(text) if len(text) <= _LONGEST_TIME else None
    # Only regions that put the day first write all of a date in figures here.
    dated = zone and find_date(text[: zone.start()], options.date_order or "dmy")
    clock = dated and read_clock(dated[1])
    if not (zone and dated and clock):
        return None
    wall = datetime.combine(dated[0], clock)
    return wall.replace(tzinfo=_zone_of(zone, wall, options.timezone))


def _zone_of(stated: re.Match[str], wall: datetime, given: tzinfo) -> tzinfo:
    sign, hours, minutes, name = stated.groups()
    if not name:
        return timezone(
            timedelta(hours=int(hours or 0) % 24, minutes=int(minutes or 0) % 60) * (1 if sign == "+" else -1)
        )
    # A page can give all its times in the zone's name on the day of the export.
    for day in (wall, *(datetime(wall.year, month, 1) for month in (1, 7))):
        if given.tzname(day) == name:
            return timezone(given.utcoffset(day) or timedelta())
    if name not in _OFFSETS:
        raise Unreadable(f"its times are in {name}, which can mean several zones; pass that place's --timezone")
    return timezone(timedelta(minutes=_OFFSETS[name]))


def _is_json(file: File) -> bool:
    records = as_dicts(outline(file.head_text)) if '"header"' in file.head_text else []
    return any(_is_geminis(each) and each.keys() >= {"header", "title"} for each in records)


def _recognise(file: File) -> bool:
    if not _PRODUCT.search(file.head_text):
        return False
    return _is_json(file) or (_CELL in file.head_text and any(map(_PRODUCT.search, _TITLE.findall(file.head_text))))


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    require(_recognise(file), "the activity of Gemini Apps from Google Takeout")
    opening, answered, is_english = "", 0, False
    with Sorter[_Activity]() as oldest_first:
        for each in _from_json(file) if _is_json(file) else _from_html(file, options):
            if not isinstance(each, _Activity):
                yield each
                continue
            replies = (html_to_text(reply, marks_layout=True) for reply in each.replies)
            each = each._replace(replies=list(filter(None, replies)))
            oldest_first.add((each.time.replace(microsecond=0), each.title), each)
            is_english = is_english or bool(_PROMPTED.match(each.title))
            if each.replies:
                opening = os.path.commonprefix([opening if answered else each.title, each.title])  # noqa: RUF071
                answered += 1
        yield from _turns(iter(oldest_first), None if is_english else _verb(opening, answered))


def _verb(opening: str, answered: int) -> str:
    """The account's word for "Prompted", given what all titles with a reply begin with. Empty if it cannot be told."""
    found = re.match(r"[^:：\xa0]{1,40}[:：\xa0]\s?|\S+(?: \S+){0,2} ", opening)
    return found[0] if found and answered >= _FEWEST_ALIKE else ""


def _turns(activities: Iterator[_Activity], verb: str | None) -> Iterator[Event]:
    """`verb` is None for an export in English, where nothing but "Prompted" is a prompt."""
    conversation, second, repeats = "", "", 0
    for each in activities:
        if english := _PROMPTED.match(each.title):
            text = each.title[english.end() :]
        elif verb is not None and (each.replies or (verb and each.title.startswith(verb))):
            text = each.title.removeprefix(verb)
        else:
            yield Omitted("activity that is no prompt, such as feedback")
            continue
        if each.conversation != conversation:
            conversation = each.conversation
            yield Chat(conversation, shared_ids=True)
        # The time to the second is all that both forms share.
        previous, second = second, f"{each.time.astimezone(UTC):%Y%m%dT%H%M%S}"
        repeats = repeats + 1 if second == previous else 1
        prompt = Turn(text, "user", id=f"{second}-{repeats}", time=each.time)
        if text.strip():
            yield prompt
        for number, name in enumerate(each.files, 1):
            yield attachment(prompt, number, name=name)
        if each.replies:
            yield Turn(each.replies[0], "assistant", id=f"{prompt.id}#reply", time=each.time)
        if each.replies[1:]:
            yield Omitted("further drafts of a reply", len(each.replies) - 1)


SOURCE = Source(
    name="gemini-takeout",
    title="Gemini Apps",
    category="assistant",
    shared_as="ai-chats",
    obtain="In Google Takeout, choose My Activity and within it Gemini Apps, best as JSON. Import the zip.",
    recognise=_recognise,
    read=_read,
)
