"""sigtop's default text: a block of headers for each message, then its words, which are not escaped."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain, dropwhile, pairwise, takewhile

from quoth.model.stream import Chat, Event, Problem, Turn
from quoth.sources.files import File
from quoth.sources.signal.common import SPEECH, before_first_message, name_and_detail, notice
from quoth.sources.tools.body import Body
from quoth.sources.tools.posts import Media, post
from quoth.sources.tools.text import numbered_lines

_OPENING = re.compile(r"^Conversation: .*\n\s*+(?:From: .*\n)?Type: [\w-]+[ \t]*\n(?:Sent|Received): ", re.MULTILINE)
# An excerpt has lost the opening.
_MESSAGE = re.compile(r"^From: .*\nType: (?:incoming|outgoing)[ \t]*\nSent: \w{3}, \d", re.MULTILINE)
_FIRST_TWO_LINES = re.compile(r"From: .*\nType: [\w-]+\s*|Type: [\w-]+\s*\n(?:Sent|Received): .*")
_FIELDS = ("From", "Type", "Sent", "Received", "Attachment", "Reaction", "Edited")
_ATTACHMENT = re.compile(r"(.*) \(([^()]*), (\d{1,18}) bytes\)")
_VERSION = re.compile(r"Version: \d+")


def matches(file: File) -> bool:
    start = file.head_text[:2000]
    return "Type: " in start and bool(_OPENING.search(start) or _MESSAGE.search(start.partition("```")[0]))


def read(file: File) -> Iterator[Event]:
    records = _records(file)
    _, opening = next(records)
    title = next((line.removeprefix("Conversation: ") for line in opening if line.startswith("Conversation: ")), "")
    yield Chat(title=name_and_detail(title)[0])
    for number, line in enumerate(opening, 1):
        if line.strip() and not line.startswith("Conversation: "):
            yield before_first_message(number)
            break
    for number, lines in records:
        yield from _message(number, lines)


def _records(file: File) -> Iterator[tuple[int, list[str]]]:
    """The lines before the first message, then those of each message."""
    start, lines = 1, Body()
    for (number, line), (_, following) in pairwise(chain(numbered_lines(file), [(0, "")])):
        if not (lines and lines[-1].strip()) and _FIRST_TWO_LINES.fullmatch(f"{line}\n{following}"):
            yield start, lines
            start, lines = number, Body()
        lines.append(line)
    yield start, lines


def _message(number: int, lines: list[str]) -> list[Event]:
    headers = [line.partition(": ")[::2] for line in takewhile(lambda line: line.partition(": ")[0] in _FIELDS, lines)]
    fields = {name: value.strip() for name, value in headers}
    sent = fields.get("Sent", "unknown")
    time = _time(sent)
    if time is None and sent != "unknown":
        return [Problem("the time sent is not like Tue, 5 Mar 2024 15:02:00 +0100", number)]
    author, detail = name_and_detail(fields.get("From", ""))
    turn = Turn("", "human", author=author, author_id=detail, time=time)
    kind, rest = fields.get("Type", "unknown"), lines[len(headers) :]
    if kind.lower() not in SPEECH:
        return notice(replace(turn, kind="system", text=": ".join(filter(None, (kind, _words(rest))))), kind)
    versions = _versions(rest) if "Edited" in fields else []
    newest, *earlier = versions or [_words(rest)]
    turn = replace(turn, text=newest, edited="Edited" in fields, earlier=tuple(filter(None, reversed(earlier))))
    media = [_media(value.strip()) for name, value in headers if name == "Attachment"]
    return post(turn, media, reactions=sum(name == "Reaction" for name, _ in headers))


def _time(text: str) -> datetime | None:
    from email.utils import parsedate_to_datetime

    try:
        return parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None


def _words(lines: list[str]) -> str:
    """What follows the headers, without the copy of the message that it answers."""
    lines = list(dropwhile(lambda line: not line.strip(), lines))
    # A typed quotation starts with `>` too, but not with these two headers.
    if len(lines) > 1 and lines[0].startswith("> From: ") and lines[1].startswith("> Sent: "):
        lines = list(dropwhile(lambda line: line.startswith(">"), lines))
    return "\n".join(lines).strip("\n")


def _versions(lines: list[str]) -> list[str]:
    """The wordings of an edited message, newest first."""
    inner = [line[2:] for line in lines if line.startswith("|")]
    versions: list[list[str]] = []
    for line, following in pairwise([*inner, ""]):
        if _VERSION.fullmatch(line) and following.startswith(("Sent: ", "Attachment: ")):
            versions.append([])
        elif versions:
            versions[-1].append(line)
    return [_words(list(dropwhile(str.strip, version))) for version in versions]


def _media(text: str) -> Media:
    if not (found := _ATTACHMENT.fullmatch(text)):
        return Media(text or None)
    return Media(None if found[1] == "no filename" else found[1], found[2] or None, int(found[3]))
