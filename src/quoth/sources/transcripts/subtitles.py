"""WebVTT, SRT, and the older Word transcript of Teams: text under `start --> end` lines."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from quoth.core.turns import Problem
from quoth.sources.tools.html import decode_entities
from quoth.sources.tools.speakers import is_topic, looks_like_name
from quoth.sources.tools.text import MessageLines
from quoth.sources.transcripts.cues import STAMP, Cue, Item, Lines, one_line, seconds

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
    return _cues(lines, is_srt=False)


def srt_cues(lines: Callable[[], Lines]) -> Iterator[Item]:
    return _cues(lines, is_srt=True)


def named_cues(lines: Callable[[], Lines]) -> Iterator[Item]:
    """The speaker has a line of their own above the words."""
    for block in _blocks(lines()):
        if isinstance(block, Problem):
            yield block
        elif len(block.lines) > 1:
            yield Cue(block.start, block.lines[0].strip(), one_line(block.lines[1:]), block.end)
        elif block.lines:
            yield Cue(block.start, None, block.text, block.end)


def _cues(lines: Callable[[], Lines], is_srt: bool) -> Iterator[Item]:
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
