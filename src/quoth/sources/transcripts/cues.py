"""Each form of meeting transcript as cues, which join into messages."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from quoth.core.turns import Kind, Omitted, Problem
from quoth.sources.tools.dates import DATE
from quoth.sources.tools.html import decode_entities
from quoth.sources.tools.text import MessageLines, is_topic, looks_like_name

# What every transcript comes down to: cues, which join into messages.

_PAUSE_SECONDS = 5
# People do repeat a word or two, so only a longer run is taken for the captioner's echo.
_ECHO_WORDS = range(40, 2, -1)
STAMP = r"(?:\d{1,3}:)?\d{1,4}:\d\d?(?:[.,]\d{1,3})?"

Lines = Iterable[tuple[int, str]]


@dataclass(frozen=True, slots=True)
class Cue:
    """`start` and `end` are seconds from the start of the recording, or from midnight if the form has clocks."""

    start: float
    speaker: str | None
    text: str
    end: float | None = None
    kind: Kind = "message"
    # The date as written, where the line has one.
    day: str | None = None
    meta: dict[str, Any] = field(default_factory=dict)


Item = Cue | Problem | Omitted


def seconds(stamp: str) -> float:
    """A fraction counts milliseconds however short it is: Teams wrote 40 ms as `.40`."""
    clock, *fraction = re.split("[.,]", stamp)
    whole = sum(int(part) * 60**place for place, part in enumerate(reversed(clock.split(":"))))
    return float(whole + (int(fraction[0]) / 1000 if fraction else 0))


def one_line(lines: Iterable[str]) -> str:
    return " ".join(filter(None, map(str.strip, lines)))


def joined(items: Iterable[Item], echoes: bool = False) -> Iterator[Item]:
    """Joins one speaker's cues until they pause. With `echoes`, a cue may repeat the end of the one before."""
    run: list[Cue] = []
    for item in items:
        if not isinstance(item, Cue):
            yield item
        elif run and _continues(run[-1], item):
            run.append(item)
        else:
            yield from _message(run, echoes)
            run = [item]
    yield from _message(run, echoes)


def _continues(last: Cue, cue: Cue) -> bool:
    pause = round(cue.start - (last.start if last.end is None else last.end), 3)
    same_voice = cue.speaker == last.speaker and cue.kind == last.kind == "message"
    return same_voice and pause < _PAUSE_SECONDS and cue.start > last.start - _PAUSE_SECONDS


def _message(run: list[Cue], echoes: bool) -> Iterator[Cue]:
    texts = [cue.text for cue in run]
    if echoes:
        texts[1:] = map(_without_echo, texts[:-1], texts[1:])
    if run:
        yield replace(run[0], text=one_line(texts))


def _without_echo(before: str, text: str) -> str:
    old, new = before.split(), text.split()
    echo = next((size for size in _ECHO_WORDS if len(new) >= size and old[-size:] == new[:size]), 0)
    return " ".join(new[echo:]) if echo else text


# Turns under a header line: Otter's text, Teams' Word transcript and Zoom's saved captions.

# Two spaces tell a header from a sentence that ends in a time.
_OFFSET_HEADER = re.compile(r"(?:(?P<name>\S.{0,80}?)(?:[ \xa0]{2,8}|\t))?(?P<time>(?:\d\d?:)?\d{1,3}:[0-5]\d)")
CAPTION_HEADER = re.compile(r"\[(?P<name>.{0,120})\] (?P<time>(?:[01]?\d|2[0-3]):[0-5]\d:[0-5]\d)")
_FOOTER = re.compile(r"Transcribed by (?:https?://)?otter\.ai", re.IGNORECASE)
_TEAMS_NOTICE = re.compile(r".{1,80} (?:(?:started|stopped) transcription|(?:joined|left) the meeting)")
_LINES_ABOVE = 12
_EARLY_SECONDS = 300


def has_offset_headers(lines: list[str]) -> bool:
    filled = [line.strip() for line in lines if line.strip()]
    headers = [(at, match) for at, line in enumerate(filled) if (match := _OFFSET_HEADER.fullmatch(line))]
    if any(match["name"] for _, match in headers):
        headers = [(at, match) for at, match in headers if match["name"]]
    if not headers or headers[0][0] > _LINES_ABOVE:
        return False
    if _FOOTER.fullmatch(filled[-1]) or any(line.endswith(" started transcription") for line in filled[:_LINES_ABOVE]):
        return True
    # A timetable and a track list have the same lines, but no words under them, or no one who comes back.
    places = {at for at, _ in headers}
    spoken = sum(at + 1 not in places and at + 1 < len(filled) for at in places)
    names = [match["name"] for _, match in headers if match["name"]]
    times = [seconds(match["time"]) for _, match in headers]
    rising = sum(map(float.__le__, times, times[1:])) >= 0.8 * (len(times) - 1)
    talk = len(set(names)) < len(names) or (times[0] < _EARLY_SECONDS and not headers[0][0])
    return spoken >= max(2, 0.8 * len(headers) - 1) and rising and talk


def offset_cues(lines: Callable[[], Lines]) -> Iterator[Item]:
    return _cues(lines(), _OFFSET_HEADER)


def caption_cues(lines: Callable[[], Lines]) -> Iterator[Item]:
    return _cues(lines(), CAPTION_HEADER)


def _cues(lines: Lines, pattern: re.Pattern[str]) -> Iterator[Item]:
    header: re.Match[str] | None = None
    words = MessageLines()
    after_blank = True
    for _, raw in lines:
        line = raw.strip()
        match = pattern.fullmatch(line)
        # A time alone in a named turn is something that was said.
        if match and (match["name"] or not header or (words and (after_blank or not header["name"]))):
            yield from _cue(header, words)
            header, words = match, MessageLines()
        elif after_blank and (words or not header) and _TEAMS_NOTICE.fullmatch(line):
            yield from _cue(header, words)
            yield Cue(seconds(header["time"]) if header else 0, None, line, kind="system")
            words = MessageLines()
        elif line and not _FOOTER.fullmatch(line):
            words.append(line)
        after_blank = not line
    yield from _cue(header, words)


def _cue(header: re.Match[str] | None, words: list[str]) -> Iterator[Item]:
    if header and words:
        yield Cue(seconds(header["time"]), (header["name"] or "").strip() or None, one_line(words))
    elif words:
        yield Omitted("lines above a transcript, such as its title", len(words))


# WebVTT, SRT, and the older Word transcript of Teams: text under `start --> end` lines.

TIMING = re.compile(rf"\s*({STAMP}) ?--> ?({STAMP})(?:\s.*)?")
_DAMAGED_TIMING = re.compile(r"\s*\d[\d:.,]{0,12}:\S{0,12} ?--?>.*")
_COUNTER = re.compile(r"\d{1,9}|[\da-f-]{36}(?:/[\d-]+)?")
_NOT_SPEECH = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
# Only the formats' own tags: Zoom does not escape a spoken "<".
_TAG = re.compile(r"</?(?:[cibuv]|lang|ruby|rt|font)(?:[.\s][^<>]*)?>|<\d[\d:.]*>|\{\\[^{}]*\}", re.IGNORECASE)
_LABEL = re.compile(r"(?:- |>> ?)?(.{1,80}?)(?::\s|：|:$)")


@dataclass(slots=True)
class _Block:
    start: float
    end: float
    lines: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return one_line(self.lines)


def vtt_cues(lines: Callable[[], Lines]) -> Iterator[Item]:
    return _subtitles_cues(lines, is_srt=False)


def srt_cues(lines: Callable[[], Lines]) -> Iterator[Item]:
    return _subtitles_cues(lines, is_srt=True)


def named_cues(lines: Callable[[], Lines]) -> Iterator[Item]:
    """The speaker has a line of their own above the words."""
    for block in _blocks(lines()):
        if isinstance(block, Problem):
            yield block
        elif len(block.lines) > 1:
            yield Cue(block.start, block.lines[0].strip(), one_line(block.lines[1:]), block.end)
        elif block.lines:
            yield Cue(block.start, None, block.text, block.end)


def _subtitles_cues(lines: Callable[[], Lines], is_srt: bool) -> Iterator[Item]:
    speakers = _speakers(lines(), is_srt)
    speaker = None
    for block in _blocks(lines()):
        if isinstance(block, Problem):
            yield block
            speaker = None  # The lost cue may have named someone else.
            continue
        for voice, text in _voices(block, speakers):
            speaker = voice or (speaker if is_srt else None)
            if text:
                yield Cue(block.start, speaker, text, block.end)


def _voices(block: _Block, speakers: set[str]) -> Iterator[tuple[str | None, str]]:
    untagged, *tagged = _VOICE.split(block.text)
    if tagged:
        yield None, _plain(untagged)
        yield from ((_plain(name) or None, _plain(text)) for name, text in zip(tagged[::2], tagged[1::2], strict=True))
        return
    # Two people may share a cue, on a line each.
    turns: list[tuple[str | None, list[str]]] = [(None, [])]
    for number, line in enumerate(map(_plain, block.lines)):
        label = _LABEL.match(line)
        if label and _name(label) in speakers and (not number or looks_like_name(label[1])):
            turns.append((_name(label), []))
            line = line[label.end() :]
        turns[-1][1].append(line)
    yield from ((speaker, one_line(words)) for speaker, words in turns)


def _speakers(lines: Lines, is_srt: bool) -> set[str]:
    """The labels that are speakers, judged over the whole file: speech has colons too."""
    labels: Counter[str] = Counter()
    cues, first = 0, None
    for block in _blocks(lines):
        if isinstance(block, Problem) or not block.lines:
            continue
        if _VOICE.search(block.text):
            return set()
        cues += 1
        if label := _LABEL.match(_plain(block.lines[0])):
            labels[_name(label)] += 1
            first = _name(label) if cues == 1 else first
    names = {label for label in labels if looks_like_name(label)}
    if labels.total() >= 0.6 * cues:
        # People type anything as their name in a meeting, and Zoom labels nearly every cue.
        longest = 2 if is_srt or labels.total() < 0.8 * cues else 8
        short = {label for label in labels if len(label.split()) <= longest and not is_topic(label)}
        return names | short | {label for label, uses in labels.items() if uses > 1}
    return names if first in names or sum(labels[name] for name in names) >= max(2, cues / 20) else set()


def _name(label: re.Match[str]) -> str:
    return " ".join(label[1].split())


def _plain(text: str) -> str:
    return decode_entities(_TAG.sub("", text)).strip()


def _blocks(lines: Lines) -> Iterator[_Block | Problem]:
    timing: re.Match[str] | None = None
    under: list[tuple[int, str]] = []
    counter, opened, body = "", 0, MessageLines()
    for number, line in lines:
        match = TIMING.fullmatch(line)
        if not match and not _DAMAGED_TIMING.fullmatch(line):
            body.append(line)
            under.append((number, line))
            continue
        counter = _pop_identifier(under, counter, opened=bool(timing))
        if timing:
            yield from _block(timing, under)
        if not match:
            yield Problem("a cue's times cannot be read, so its words are left out", number)
        timing, under, opened, body = match, [], number, MessageLines()
    if timing:
        yield from _block(timing, under)
        if not any(line.strip() for _, line in under):
            yield Problem("the last cue has no words: the file is cut off", opened)


def _pop_identifier(under: list[tuple[int, str]], previous: str, opened: bool) -> str:
    """Takes the next cue's identifier off the end of this cue's lines."""
    spaced = False
    while under and not under[-1][1].strip():
        under.pop()
        spaced = True
    last = under[-1][1].strip() if under else ""
    alone = len(under) > 1 and not under[-2][1].strip()
    counts_on = previous.isdecimal() and len(previous) < 10 and last == str(int(previous) + 1)
    if under and (not opened or counts_on or (alone and (not spaced or _COUNTER.fullmatch(last)))):
        return under.pop()[1].strip()
    return ""


def _block(timing: re.Match[str], under: list[tuple[int, str]]) -> Iterator[_Block | Problem]:
    block = _Block(seconds(timing[1]), seconds(timing[2]))
    damage = []
    for filled, group in groupby(under, key=lambda numbered: bool(numbered[1].strip())):
        numbers, lines = zip(*group, strict=True)
        if not filled or (numbers[0] != under[0][0] and _NOT_SPEECH.match(lines[0])):
            continue
        if block.lines and _COUNTER.fullmatch(lines[0].strip()):
            damage.append(Problem("a cue is cut off or has no times, so its words are left out", numbers[0]))
        else:
            block.lines += lines
    yield block
    yield from damage


# The chat of a Zoom meeting, saved locally (clock times) or with a cloud recording (offsets).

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
    return _zoom_chat_cues(lines(), SAVED)


def cloud_cues(lines: Callable[[], Lines]) -> Iterator[Item]:
    return _zoom_chat_cues(lines(), CLOUD)


def _zoom_chat_cues(lines: Lines, pattern: re.Pattern[str]) -> Iterator[Item]:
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
