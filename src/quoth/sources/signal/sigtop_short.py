"""`sigtop export-messages -f text-short`: `2024-03-05 15:02 Name: [details] words`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from quoth.model.stream import Chat, Event, Problem, Turn
from quoth.sources.files import File
from quoth.sources.signal.common import before_first_message, known, named_by_sigtop, wall_time
from quoth.sources.tools.posts import OWNER, Media, post
from quoth.sources.tools.sections import sections
from quoth.sources.tools.text import numbered_lines

_WHEN = r"\d{4}-\d\d-\d\d \d\d:\d\d"
# WhatsApp's lines start alike, but have a dash before the name, perhaps after a word such as "PM".
_HEADER = re.compile(rf"({_WHEN}) (?!(?:[ap]\.?\s?m\.?\s|[fe]m\s)?[-–] )(.{{1,200}}?):(?: (.*))?", re.IGNORECASE)
_DETAILS = re.compile(
    rf"\[(?=reply to |edited|\d)(?:reply to .{{1,200}}? on (?:{_WHEN}|unknown)(?:, |(?=\])))?"
    r"(edited(?:, |(?=\])))?(?:(\d{1,3}) attachments?)?\](?: |$)"
)
_NOTICE = re.compile(r"\[([\w-]*) message\]")


def has_headers(file: File) -> bool:
    return any(map(_HEADER.fullmatch, file.head_text.lstrip().split("\n", 5)[:5]))


def matches(file: File) -> bool:
    """Logs have such lines too, so the file's name, the owner's label or sigtop's brackets must be there."""
    if not has_headers(file):
        return False
    headers = filter(None, map(_HEADER.fullmatch, file.head_text.split("\n")))
    return bool(named_by_sigtop(file)[1]) or any(
        found[2] == "You" or _DETAILS.match(found[3] or "") for found in headers
    )


def read(file: File) -> Iterator[Event]:
    yield Chat(title=named_by_sigtop(file)[0])
    for section in sections(numbered_lines(file), _HEADER.fullmatch):
        if section.header is None:
            yield before_first_message(section.line)
            continue
        when, name, first = section.header.groups("")
        if (time := wall_time(*when.split())) is None:
            yield Problem(f"{when} is not a time", section.line)
            continue
        text = "\n".join([first, *section.body]).rstrip("\n")
        turn = Turn(text, "human", author={"You": OWNER, "Unknown": None}.get(name, name), time=known(time))
        if notice := _NOTICE.fullmatch(text):
            yield replace(turn, kind="system", text=notice[1] or "unknown")
        elif details := _DETAILS.match(text):
            turn = replace(turn, text=text[details.end() :], edited=bool(details[1]))
            yield from post(turn, [Media()] * int(details[2] or 0))
        else:
            yield from post(turn)
