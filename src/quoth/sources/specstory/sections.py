"""SpecStory's Markdown, cut into sections. Nothing in it is escaped, so a tool's output can hold headers of its own."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from quoth.sources.tools.text import MessageLines
from quoth.sources.tools.transcript import utc_time

_HEADER = re.compile(r"_\*\*(User|Agent|Assistant)( - sidechain)?(?: \((.{0,300})\))?\*\*_\s*")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[\d.]*(?:Z|[+-]\d\d:?\d\d)")
_OPENINGS = ("<tool-use ", "<think>")
_CLOSING = re.compile(r"(?:</details>\s*)?</(?:tool-use|think)>|<think>.*</think>")
_FENCE = re.compile(r"(?:Input[^`]{0,20})?(`{3,})([^`]*)")


@dataclass
class Section:
    """What stands under one header: its own lines, and its blocks of a call or of thinking."""

    line: int
    is_users: bool
    is_subagents: bool
    model: str
    time: datetime | None
    lines: list[str] = field(default_factory=MessageLines)
    blocks: list[list[str]] = field(default_factory=list)

    @property
    def text(self) -> str:
        """Without the rule that stands before the next speaker."""
        return re.sub(r"(?:\A|\n)---\Z", "", "\n".join(self.lines).strip()).strip()


@dataclass
class _Nesting:
    """The tags and code fences that are open in a section. Either can be unbalanced, as where an output was cut."""

    tags: int = 0
    fences: list[int] = field(default_factory=list)
    # The last line of any weight closed the outermost tag, but stood within a fence.
    may_have_ended: bool = False

    def follow(self, line: str) -> None:
        if line in ("", "---"):
            return
        closes = line.endswith(">") and bool(_CLOSING.fullmatch(line))
        self.may_have_ended = closes and self.tags == 1 and bool(self.fences)
        if closes:
            self.tags -= bool(self.tags) and not self.may_have_ended
        elif "```" in line and (mark := _FENCE.fullmatch(line)):
            width, innermost = len(mark[1]), self.fences[-1] if self.fences else 0
            if innermost and width >= innermost and not mark[2].strip():
                self.fences.pop()
            elif width >= innermost:
                self.fences.append(width)

    def admits(self, time: datetime | None, prompted: datetime | None, latest: datetime | None) -> bool:
        """Whether a header here is real. In doubt the time decides, since what is quoted is mostly older."""
        is_since_prompt = not (time and prompted and time < prompted)
        if not self.tags:
            return is_since_prompt or not self.fences
        if self.may_have_ended:
            return is_since_prompt
        return bool(time and latest and time >= latest)


def sections_in(lines: Iterable[tuple[int, str]]) -> Iterator[Section]:
    section, nesting = None, _Nesting()
    # A call has the time of its end, so a later section can be older than the latest. It is not older than its prompt.
    prompted = latest = None
    for number, line in lines:
        if line.startswith("_**") and (header := _HEADER.fullmatch(line)):
            stamp = _TIME.search(header[3] or "")
            time = utc_time(stamp and stamp[0])
            if nesting.admits(time, prompted, latest):
                if section:
                    yield section
                section = Section(number, header[1] == "User", bool(header[2]), header[3] or "", time)
                nesting, latest = _Nesting(), time or latest
                prompted = time if section.is_users and not section.is_subagents else prompted
                continue
        if section is None or (not section.lines and line.startswith("<!-- message-id: ")):
            continue
        # A reply can show such a tag in a code fence.
        if line.startswith(_OPENINGS) and not section.is_users and (nesting.tags or not nesting.fences):
            if not nesting.tags:
                section.blocks.append(MessageLines())
            nesting.tags += 1
        if nesting.tags:
            section.blocks[-1].append(line.rstrip())
        else:
            section.lines.append(line)
        nesting.follow(line.rstrip())
    if section:
        yield section
