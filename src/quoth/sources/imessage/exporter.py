"""`imessage-exporter -f txt`: a line with the time, a line with the sender, the body, and an empty line."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from pathlib import PurePosixPath

from quoth.core.turns import Chat, Event, Omitted, Problem, Turn
from quoth.sources.files import File, Folder
from quoth.sources.tools.dates import read_clock, read_date
from quoth.sources.tools.posts import DELETED, Media, post
from quoth.sources.tools.text import Section, numbered_lines, sections

_WHEN = r"([a-z]{3,9}\s\d\d?,\s\d{4})\s\s?(\d\d?:\d\d:\d\d\s[AP]M)"
# The last group is an announcement's words.
_HEADER = re.compile(rf"{_WHEN}(?:\s\((?:Read|Delivered)\s.*\)|\s(\S.*+))?\s*+", re.IGNORECASE)
_FIRST_WORDING = re.compile(rf"{_WHEN} ", re.IGNORECASE)
_LATER_WORDING = re.compile(r"^Edited [\w, ]{1,80} later: ", re.MULTILINE)
_HANDLE = re.compile(r"\+?\d{3,}|[^\s@]+@[^\s@]+")
_INDENT = "    "
_IS_A_REPLY = "This message responded to an earlier message."
_WAS_DELETED = "This message was deleted from the conversation!"
_STUB = re.compile(r"(?:You|They) deleted a message\.|.{1,100} unsent this message part(?: .{1,80} after sending)?!")
_TAPBACK = re.compile(r"\S+ by .+|(?:\w+ )?Sticker from .+")
_EFFECT = re.compile(
    "Sent with (?:Confetti|Echo|Fireworks|Balloons|Heart|Lasers|Shooting Start?|Sparkles|Spotlight|Slam|Loud|Gentle"
    "|Invisible Ink)"
)
_STICKER = re.compile(r"(?:\w+ )?Sticker from .{1,200}?: (.+)")
_PATH = re.compile(r"(?:(?:~?/|[A-Z]:/).{0,500}/)?attachments/\d+/[^/\s]+|~?/(?:.{0,500}/)?Library/(?:Messages|SMS)/.+")

# The lines that open a later paragraph of a reply, each with that reply's time.
_Paragraphs = set[tuple[datetime | None, str]]


def has_headers(file: File) -> bool:
    return any(map(_HEADER.fullmatch, file.head_text.lstrip().split("\n", 5)[:5]))


def matches(file: File) -> bool:
    """A log can open its entries with such a time, so a message from the owner or a handle must be there too."""
    if not has_headers(file):
        return False
    for line, following in pairwise(file.head_text.split("\n")):
        if (header := _HEADER.fullmatch(line)) and not header[3]:
            sender = following.strip()
            if sender == "Me" or _HANDLE.fullmatch(sender) or "(Read by " in line:
                return True
    return False


def is_html(file: File) -> bool:
    head = file.head_text
    return head.lstrip().startswith("<") and ".iMessage" in head and '<span class="sender">' in head


def read(file: File) -> Iterator[Event]:
    # The exporter names a file after its chat, and keeps one for the messages that are in no chat.
    yield Chat(title=None if file.stem == "orphaned" else file.stem)
    paragraphs = _paragraphs_of_replies(file)
    for section in _sections(file):
        if section.header is None:
            yield Problem("text before the first message is not read", section.line)
        elif (time := _time(section.header)) is None:
            yield Problem("the message's date or time is impossible", section.line)
        elif announcement := section.header[3]:
            yield Turn("\n".join([announcement, *section.body]).strip(), "human", "system", time=time)
        elif not section.body or not section.body[0].strip():
            yield Problem("the message has no sender: the file is cut off or damaged", section.line)
        else:
            yield from _message(
                time, section.body[0].strip(), _without_replies(section.body[1:], paragraphs), file.folder
            )


def _sections(file: File) -> Iterator[Section[re.Match[str]]]:
    return sections(numbered_lines(file), _HEADER.fullmatch, after_blank=True)


def _time(header: re.Match[str]) -> datetime | None:
    day, clock = read_date(header[1], "mdy"), read_clock(header[2])
    return None if day is None or clock is None else datetime.combine(day, clock)


def _paragraphs_of_replies(file: File) -> _Paragraphs:
    """Under its parent, only a reply's first line may be indented. Its second printing shows where it ends."""
    return {
        (_time(section.header), line)
        for section in _sections(file)
        if section.header and _IS_A_REPLY in map(str.rstrip, section.body)
        for before, line in pairwise(section.body)
        if not before.strip() and line.rstrip() not in ("", _IS_A_REPLY)
    }


def _without_replies(lines: list[str], paragraphs: _Paragraphs) -> list[str]:
    """Drops the replies that are printed under a part of this message. They are printed again in their turn."""
    kept, reply, gap = [], None, False
    for line in lines:
        if line.startswith(_INDENT) and (header := _HEADER.fullmatch(line.lstrip())) and not header[3]:
            reply = header
        elif reply and gap and line.strip() and not line.startswith(_INDENT) and (_time(reply), line) not in paragraphs:
            reply = None
        if reply is None:
            kept.append(line)
        gap = not line.strip()
    return kept


def _message(time: datetime, sender: str, lines: list[str], folder: Folder) -> list[Event]:
    if lines and lines[0].rstrip() == _WAS_DELETED:
        return [Omitted(DELETED)]
    lines, reactions = _without_tapbacks(lines)
    words: list[str] = []
    media, stubs = [], 0
    for line in lines:
        bare = line.rstrip()
        if item := _media(bare):
            media.append(item)
        elif _STUB.fullmatch(bare):
            stubs += 1
        elif bare != _IS_A_REPLY and not (_EFFECT.fullmatch(bare) and (words or media)):
            words.append(line)
    *earlier, text = _wordings("\n".join(words).strip())
    if stubs and not text and not media:
        return [Omitted("unsent messages")]
    author_id = sender if _HANDLE.fullmatch(sender) else None
    turn = Turn(text, "human", author=sender, author_id=author_id, time=time, edited=bool(earlier), earlier=(*earlier,))
    return post(turn, media, folder, reactions)


def _without_tapbacks(lines: list[str]) -> tuple[list[str], int]:
    kept, count, listing = [], 0, False
    for line, following in pairwise([*lines, ""]):
        if line.rstrip() in ("Reactions:", "Tapbacks:") and _TAPBACK.fullmatch(following.strip()):
            listing = True
        elif listing and _TAPBACK.fullmatch(line.strip()):
            count += 1
        else:
            if line.strip() or not listing:
                kept.append(line)
            listing = False
    return kept, count


def _media(line: str) -> Media | None:
    if line == "Attachment missing!":
        return Media()
    sticker = _STICKER.fullmatch(line)
    path = (sticker[1] if sticker else line).replace("\\", "/")
    if not _PATH.fullmatch(path) and not (sticker and "/" in path):
        return None
    return Media(PurePosixPath(path).name, "sticker" if sticker else None, path=path)


def _wordings(body: str) -> list[str]:
    """An edited message lists its wordings, oldest first."""
    if (first := _FIRST_WORDING.match(body)) and _LATER_WORDING.search(body):
        return [wording.strip() for wording in _LATER_WORDING.split(body[first.end() :])]
    return [body]
