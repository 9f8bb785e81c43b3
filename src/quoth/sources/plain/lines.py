"""What the text forms share: lines that know whether they are in a code block, where a marker is only text."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from quoth.model.stream import Kind, Role, Turn
from quoth.sources.files import File
from quoth.sources.tools.calls import without_injected
from quoth.sources.tools.text import numbered_lines

# A block may open right after a speaker's label.
_FENCE = re.compile(r"(?:\s*+|[\w* ]{1,24}:\**+\s*+)(`{3,}+|~{3,}+)\s*+([^`]*)")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]{0,20}m")
_MOST_FENCED_LINES = 50_000
_MOST_TITLE_LINES = 6
_INTRODUCES_EXAMPLE = re.compile(r"\b(?:examples?|usage|template|format)\b|\"\"\"|'''|[={(`]$", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\A\s*+---\n(?:[\w -].*\n){1,60}?---\n")


class Line(NamedTuple):
    text: str
    fenced: bool


def lines_of(file: File) -> Iterator[Line]:
    return _marked(line for _, line in numbered_lines(file))


def unfenced_lines(head_text: str) -> list[str]:
    """The lines with words on them, outside code blocks and front matter."""
    lines = (line.rstrip("\n") for line in io.StringIO(_FRONT_MATTER.sub("", head_text)))
    return [line.text for line in _marked(lines) if not line.fenced and line.text.strip()]


def is_title(lines: list[str]) -> bool:
    """Whether the lines above a first turn are no more than a title and a few facts."""
    if len(lines) > _MOST_TITLE_LINES or sum(line.startswith("#") for line in lines) > 2:
        return False
    return not any(_INTRODUCES_EXAMPLE.search(line) for line in lines if "://" not in line)


def turn_of(lines: list[str], role: Role | None) -> Iterator[Turn]:
    """The turn that the lines make, if they hold words. Without a role, they are what stands above the first turn."""
    kind: Kind = "message" if role else "system"
    if text := without_injected("\n".join(lines), role).strip():
        yield Turn(text, role or "user", kind)


def _marked(lines: Iterable[str]) -> Iterator[Line]:
    """A block counts only once it closes: an answer that was cut off in one must not swallow the turns after it."""
    held: list[str] = []
    opening, nests = "", False
    for raw in lines:
        # Text that was captured from a terminal has colour codes before its markers.
        line = _COLOUR_CODE.sub("", raw)
        match = _FENCE.fullmatch(line) if "```" in line or "~~~" in line else None
        fence, language = (match[1], match[2].strip()) if match else ("", "")
        if opening and fence.startswith(opening) and not language and line.lstrip().startswith(fence):
            yield from (Line(each, True) for each in (*held, line))
            held, opening = [], ""
        elif opening and (fence != opening or nests) and len(held) < _MOST_FENCED_LINES:
            held.append(line)
        else:
            yield from (Line(each, False) for each in (*held, line))
            held, opening, nests = [], fence, language in ("markdown", "md")
    yield from (Line(each, False) for each in held)
