"""`imessage-exporter -f txt`: a line with the time, a line with the sender, the body, and an empty line."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from pathlib import PurePosixPath

from quoth.model.stream import Chat, Event, Omitted, Problem, Turn
from quoth.sources.files import File, Folder
from quoth.sources.tools.clock import read_clock
from quoth.sources.tools.posts import DELETED, Block, Media, blocks, post
from quoth.sources.tools.text import numbered_lines

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WHEN = rf"({'|'.join(_MONTHS)})[a-z]{{0,6}}\s(\d\d?),\s(\d{{4}})\s\s?(\d\d?:\d\d:\d\d\s[AP]M)"
# The last group is an announcement's words.
_HEADER = re.compile(rf"{_WHEN}(?:\s\((?:Read|Delivered)\s.*\)|\s(\S.*))?\s*+", re.IGNORECASE)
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
        if (header := _HEADER.fullmatch(line)) and not header[5]:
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
    for block in _blocks(file):
        if block.header is None:
            yield Problem("text before the first message is not read", block.line)
        elif (time := _time(block.header)) is None:
            yield Problem("the message's date or time is impossible", block.line)
        elif announcement := block.header[5]:
            yield Turn("\n".join([announcement, *block.body]).strip(), "human", "system", time=time)
        elif not block.body or not block.body[0].strip():
            yield Problem("the message has no sender: the file is cut off or damaged", block.line)
        else:
            yield from _message(time, block.body[0].strip(), _without_replies(block.body[1:], paragraphs), file.folder)


def _blocks(file: File) -> Iterator[Block[re.Match[str]]]:
    return blocks(numbered_lines(file), _HEADER.fullmatch, after_blank=True)


def _time(header: re.Match[str]) -> datetime | None:
    clock = read_clock(header[4])
    try:
        day = datetime(int(header[3]), _MONTHS.index(header[1].lower()) + 1, int(header[2]))
    except ValueError:
        return None
    return None if clock is None else datetime.combine(day, clock)


def _paragraphs_of_replies(file: File) -> _Paragraphs:
    """Under its parent, only a reply's first line may be indented. Its second printing shows where it ends."""
    return {
        (_time(block.header), line)
        for block in _blocks(file)
        if block.header and _IS_A_REPLY in map(str.rstrip, block.body)
        for before, line in pairwise(block.body)
        if not before.strip() and line.rstrip() not in ("", _IS_A_REPLY)
    }


def _without_replies(lines: list[str], paragraphs: _Paragraphs) -> list[str]:
    """Drops the replies that are printed under a part of this message. They are printed again in their turn."""
    kept, reply, gap = [], None, False
    for line in lines:
        if line.startswith(_INDENT) and (header := _HEADER.fullmatch(line.lstrip())) and not header[5]:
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
