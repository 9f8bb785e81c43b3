"""The chat of a Zoom meeting, saved locally (clock times) or with a cloud recording (offsets)."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from quoth.core.turns import Omitted, Problem
from quoth.sources.tools.dates import DATE
from quoth.sources.tools.text import MessageLines
from quoth.sources.transcripts.cues import Cue, Item, Lines, seconds

# "From" and "to" in the client's language.
_TO = {"from": "to", "von": "an", "de": "à|a|para", "van": "aan|naar", "da": "a", "fra": "til", "från": "till"}
_RECIPIENT = {start: re.compile(rf"(.+)\s(?:{to})\s(.+)", re.IGNORECASE) for start, to in _TO.items()}
SAVED = re.compile(
    rf"(?:(?P<day>{DATE}) )?(?P<time>(?:[01]?\d|2[0-3]):[0-5]\d:[0-5]\d)\s{{1,4}}(?P<from>{'|'.join(_TO)})\s"
    r"(?P<people>.{1,300}?):(?:\s(?P<text>.*))?",
    re.IGNORECASE,
)
CLOUD = re.compile(r"(?P<time>\d\d?:[0-5]\d:[0-5]\d)\t(?P<people>[^\t]{1,200}):(?:\t(?P<text>.*))?")
_TIMED = re.compile(rf"(?:{DATE} )?\d\d?:\d\d:\d\d\s")
_DAMAGED_HEADER = re.compile(_TIMED.pattern + r"\s*From\b")
_PRIVATE = re.compile(r"(.*)\((?:direct message|privately|direktnachricht|message direct|mensaje directo)\)", re.I)
_PREVIEW = r"[\"“].{0,200}?[\"”]"
_REACTION = re.compile(rf"Reacted to {_PREVIEW} with \S+|Removed an? \S+ reaction from {_PREVIEW}", re.DOTALL)
_REPLY = re.compile(rf"Replying to {_PREVIEW}:?[ \t]*(?:\n|$)", re.DOTALL)


def is_saved_chat(lines: list[str]) -> bool:
    """In a log, few of the lines that start with a time go on like a chat's."""
    timed = [line for line in lines if _TIMED.match(line)]
    return 2 * sum(bool(SAVED.fullmatch(line)) for line in timed) > len(timed)


def saved_cues(lines: Callable[[], Lines]) -> Iterator[Item]:
    return _cues(lines(), SAVED)


def cloud_cues(lines: Callable[[], Lines]) -> Iterator[Item]:
    return _cues(lines(), CLOUD)


def _cues(lines: Lines, pattern: re.Pattern[str]) -> Iterator[Item]:
    cue: Cue | None = None
    body = MessageLines()
    opened = 0
    for number, line in lines:
        match = pattern.fullmatch(line)
        if match or (pattern is SAVED and _DAMAGED_HEADER.match(line)):
            yield from _finished(cue, body, opened)
            cue, body, opened = (
                _opened(match) if match else None,
                MessageLines([match["text"] or ""] if match else []),
                number,
            )
        else:
            body.append(line.removeprefix("\t"))
    yield from _finished(cue, body, opened)


def _opened(header: re.Match[str]) -> Cue:
    people, fields = header["people"].strip(), header.groupdict()
    cue = Cue(seconds(header["time"]), people, "", day=fields.get("day"))
    pair = _RECIPIENT.get(fields.get("from", "").lower())
    if not pair or not (both := pair.fullmatch(people)):
        return cue
    private = _PRIVATE.fullmatch(both[2])
    return replace(cue, speaker=both[1].strip(), meta={"private_to": private[1].strip()} if private else {})


def _finished(cue: Cue | None, body: list[str], line: int) -> Iterator[Item]:
    text = "\n".join(body).strip()
    if preview := _REPLY.match(text):
        text = text[preview.end() :].strip()
    if cue and _REACTION.fullmatch(text):
        yield Omitted("reactions")
    elif cue and text:
        yield replace(cue, text=text)
    elif line:
        yield Problem("a chat message is cut off, or its header cannot be read", line)
    elif text:
        yield Omitted("lines above a transcript, such as its title", sum(map(bool, body)))
