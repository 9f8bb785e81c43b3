"""Text, Markdown, Word and PDF as one kind of line."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from quoth.model.errors import NotAConversation
from quoth.model.stream import Problem
from quoth.sources.files import File
from quoth.sources.minutes.pdf import is_pdf, pdf_lines
from quoth.sources.tools.docx import is_docx, paragraphs
from quoth.sources.tools.text import numbered_lines

_LARGEST_TEXT = 20 << 20
_OPENING_LINES = 400
_OPENING_PAGES = 3
_HEADING = re.compile(r"#{1,6}\s+(.*)")
_BOLD_LINE = re.compile(r"(?:\*\*|__)([^*_:]{1,100})(?:\*\*|__)")
_BULLET = re.compile(
    r"(?:[-*+–]|\d{1,2}(?:\.\d{1,2}){0,3}[.)]|\d{1,2}(?:\.\d{1,2}){1,3}(?=\s+[A-Z]))\s+|[•◦▪●○\uf0b7]\s*"
)
_RULE = re.compile(r"[-=_*|: ]{3,}")
_LABELLED = re.compile(r"([*_]{0,3})([^:：*]{1,80}?)([*_]{0,3}) ?[:：](.*)")


@dataclass(frozen=True, slots=True)
class Line:
    """A line without its markers. An empty one ends a paragraph."""

    number: int
    text: str = ""
    indent: int = 0
    bullet: bool = False
    heading: bool = False
    fenced: bool = False

    @property
    def labelled(self) -> tuple[str, str] | None:
        """What stands before the first colon, without its emphasis, and what follows."""
        match = None if self.fenced else _LABELLED.fullmatch(self.text)
        if not match:
            return None
        words = match[4] if match[3] else match[4].removeprefix(match[1])
        # An address or a clock time.
        if words.startswith("//") or (words[:1].isdigit() and match[2][-1].isdigit()):
            return None
        return match[2].strip(), words.strip()


def read_document(file: File, opening_only: bool = False) -> tuple[list[Line], list[Problem]]:
    lines: Iterable[Line]
    problems: list[Problem] = []
    if is_pdf(file):
        texts, problems = pdf_lines(file, _OPENING_PAGES if opening_only else None)
        lines = _marked_up(enumerate(texts, 1))
    elif is_docx(file):
        lines = _marked_up(_word_lines(file))
    elif opening_only:
        lines = _marked_up(enumerate(file.head_text.split("\n", _OPENING_LINES), 1))
    elif file.size > _LARGEST_TEXT:
        raise NotAConversation("the file is too large to be minutes; split it by meeting")
    elif not file.head_text:
        raise NotAConversation("this is not text, Markdown, docx or PDF; save the minutes as one of those")
    else:
        lines = _marked_up(numbered_lines(file))
    return list(islice(lines, _OPENING_LINES if opening_only else None)), problems


def _word_lines(file: File) -> Iterator[tuple[int, str]]:
    """The document as Markdown, numbered by paragraph."""
    in_list = False
    for number, paragraph in enumerate(paragraphs(file), 1):
        text = paragraph.text
        if paragraph.cells:
            text = _row(paragraph.cells)
        elif paragraph.heading:
            text = "# " + text.replace("\n", " ")
        elif paragraph.level is not None:
            text = "  " * paragraph.level + "- " + text
        if paragraph.level is None or not in_list:
            yield number, ""
        in_list = paragraph.level is not None
        yield from ((number, line) for line in text.split("\n"))


def _row(cells: Iterable[str]) -> str:
    """A row that starts with a short cell reads as that label and its value."""
    label, *values = [cell.strip() for cell in cells if cell.strip()] or [""]
    if not values or "\n" in label or ":" in label.strip(":*"):
        return "\n".join((label, *values))
    if len(values) == 3 and len(values[1]) < 20 and label.strip(":*").lower() in ("date", "time", "location", "chair"):
        return f"{_row((label, values[0]))}\n{_row(values[1:])}"
    value = " | ".join(values)
    return label.strip(":*") + (":\n" if "\n" in value else ": ") + value


def _marked_up(lines: Iterable[tuple[int, str]]) -> Iterator[Line]:
    fenced = False
    held: Line | None = None
    for number, raw in lines:
        text = raw.strip()
        if text.startswith(("```", "~~~")):
            fenced = not fenced
            continue
        # Dashes also close front matter, whose lines have colons.
        if held and held.text and not fenced and re.fullmatch("={3,}|-{3,}", text):
            held = replace(held, heading=held.heading or not (held.bullet or held.indent or ":" in held.text))
        is_row = not fenced and text.startswith("|") and not _RULE.fullmatch(text)
        for piece in [*_row(text.split("|")).split("\n"), ""] if is_row else [raw]:
            yield from [held] if held else []
            held = Line(number, text, fenced=True) if fenced else _line(number, piece)
    yield from [held] if held else []


def _line(number: int, raw: str) -> Line:
    text = raw.strip()
    indent = len(raw[: len(raw) - len(raw.lstrip())].expandtabs(4))
    if _RULE.fullmatch(text):
        return Line(number)
    if heading := _HEADING.fullmatch(text) or _BOLD_LINE.fullmatch(text):
        return Line(number, heading[1].strip(" #"), heading=True)
    bullet = _BULLET.match(text)
    return Line(number, text[bullet.end() if bullet else 0 :], indent, bool(bullet))
