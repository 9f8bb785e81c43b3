"""What the two forms must say alike, so that a chat reads the same from either."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import PurePosixPath
from typing import Any

from quoth.core.turns import Omitted
from quoth.sources.tools.jsonio import Record, as_text
from quoth.sources.tools.posts import Media, as_keyword

DELETED_ACCOUNT = "Deleted Account"
LOGIN_CODES = "Telegram chats of login codes"


def exported_file(path: str | None, type: str | None, name: str | None = None, size: int | None = None) -> Media:
    return Media(name or (PurePosixPath(path).name if path else None), type, size, path)


def poll(question: str, answers: list[str], type: str = "poll") -> Media:
    return Media(" / ".join(filter(None, (question, *answers))) or None, type)


# An HTML page as a stream of small trees, one for each element that is asked for.

# Telegram nests about ten deep. Tags past this are passed over, so that walking a tree cannot overflow the stack.
_DEEPEST = 60
# The parser raises an error on a character whose number has thousands of digits.
_NO_SUCH_CHARACTER = re.compile(r"&#[0-9]{20,};?")
_NEVER_CLOSED = ("br", "img", "meta", "link", "hr", "input", "source", "wbr")


@dataclass(slots=True)
class Element:
    tag: str
    attributes: dict[str, str]
    classes: list[str]
    line: int
    children: list["Element | str"] = field(default_factory=list)

    def child(self, class_name: str) -> "Element | None":
        return next((each for each in self.children if isinstance(each, Element) and class_name in each.classes), None)

    def descendants(self) -> Iterator["Element"]:
        for each in self.children:
            if isinstance(each, Element):
                yield each
                yield from each.descendants()

    def find(self, class_name: str) -> "Element | None":
        return next((each for each in self.descendants() if class_name in each.classes), None)

    @property
    def text(self) -> str:
        """The words, without the white space that lays out the page."""
        return self._padded_text().strip(" \t\n")

    @property
    def own_text(self) -> str:
        return " ".join("".join(each for each in self.children if isinstance(each, str)).split())

    def _padded_text(self) -> str:
        if self.tag == "br":
            return "\n"
        return "".join(each if isinstance(each, str) else each._padded_text() for each in self.children)


class ElementCollector(HTMLParser):
    """Collects the outermost elements that `wanted` accepts, and holds nothing else."""

    def __init__(self, wanted: Callable[[Element], bool]) -> None:
        super().__init__()
        self._wanted = wanted
        self._open: list[Element] = []
        self._whole: list[Element] = []
        self.page_ended = False

    def take(self, text: str) -> list[Element]:
        """The elements that these next lines of the page complete."""
        self.feed(_NO_SUCH_CHARACTER.sub("\ufffd", text))
        whole, self._whole = self._whole, []
        return whole

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        element = Element(tag, attributes, attributes.get("class", "").split(), self.getpos()[0])
        if self._wanted(element):
            self._close(0)  # A lost end tag must not swallow the messages after it.
            self._open.append(element)
        elif 0 < len(self._open) < _DEEPEST:
            self._open[-1].children.append(element)
            if tag not in _NEVER_CLOSED:
                self._open.append(element)

    def handle_endtag(self, tag: str) -> None:
        if tag in ("body", "html"):
            self.page_ended = True
            self._close(0)
        for depth in reversed(range(len(self._open))):
            if self._open[depth].tag == tag:
                self._close(depth)
                return

    def handle_data(self, data: str) -> None:
        if self._open:
            self._open[-1].children.append(data)

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        # In older Pythons, a stray `<![` fails an assertion.
        return self.parse_bogus_comment(i)

    def _close(self, depth: int) -> None:
        if self._open and not depth:
            self._whole.append(self._open[0])
        del self._open[depth:]


# Messages from Telegram's rich editor. Both forms read alike: a line for each heading, paragraph, item or cell.

_MEDIA = ("photo", "video", "audio", "file")
_BLOCKS = {
    *_MEDIA,
    *("paragraph", "heading", "footer", "thinking", "code", "math", "quote", "list", "table", "details", "divider"),
    *("anchor", "author_date", "cover", "collage", "slideshow", "embed", "embed_post", "map", "input_map", "channel"),
    *("button_row", "related_articles"),
}
# The fields that hold words, and those that hold further blocks, in reading order.
_WORDS = ("title", "author", "text", "formula", "description", "credit")
_PARTS = ("block", "blocks", "items", "rows", "cells", "buttons", "articles", "caption")
_TASK_MARKS = {"checked": "☑", "unchecked": "☐"}
_BLOCK_TAGS = {
    *("p", "div", "pre", "blockquote", "li", "th", "td", "caption", "figcaption", "summary", "footer", "cite"),
    *("h1", "h2", "h3", "h4", "h5", "h6"),
}


@dataclass(slots=True)
class RichMessage:
    """What a `rich_message` of the JSON holds."""

    lines: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    media: list[Record] = field(default_factory=list)
    omitted: list[Omitted] = field(default_factory=list)


def from_json(message: Record) -> RichMessage:
    rich, mark = RichMessage(), ""
    if message.get("part") is True:
        rich.omitted.append(Omitted("ends of rich messages that Telegram Desktop did not export"))
    pending: list[Any] = [message]
    while pending:
        block = pending.pop()
        if isinstance(block, list):
            pending += reversed(block)
        elif isinstance(block, dict):
            kind = as_keyword(block.get("type"))
            mark = _TASK_MARKS.get(as_keyword(block.get("task_state")) or "", mark)
            lines = [line for name in _WORDS if (line := "".join(_inline(block.get(name), rich.links)).strip("\n"))]
            parts = [block[name] for name in _PARTS if block.get(name)]
            if mark and lines:
                lines[0], mark = f"{mark} {lines[0]}", ""
            rich.lines += lines
            pending += reversed(parts)
            if kind in _MEDIA:
                rich.media.append(block)
            elif kind and kind not in _BLOCKS and kind != "empty" and not (lines or parts):
                rich.omitted.append(Omitted.unknown("blocks", block.get("source_type", kind)))
        elif isinstance(block, str):
            rich.lines.append(block)
    return rich


def _inline(text: Any, links: list[str]) -> Iterator[str]:
    pending = [text]
    while pending:
        piece = pending.pop()
        if isinstance(piece, list):
            pending += reversed(piece)
        elif isinstance(piece, dict):
            links += filter(None, [as_text(piece.get("href"))])
            pending.append(piece.get("text", piece.get("source")))
        elif isinstance(piece, str):
            yield piece


def from_html(message: Element) -> str:
    lines, mark = [], ""
    for block in "".join(_marked_up(message)).split("\0"):
        line = block.strip(" \t\n")
        if line in _TASK_MARKS.values():
            mark = f"{line} "
        elif line:
            lines.append(mark + line)
            mark = ""
    return "\n".join(lines)


def _marked_up(element: Element) -> Iterator[str]:
    """The words, with NUL between blocks. The labels of media are the page's own."""
    is_block = element.tag in _BLOCK_TAGS or "rich_task_marker" in element.classes
    yield "\n" if element.tag == "br" else "\0" * is_block
    for child in element.children:
        if isinstance(child, str):
            yield child
        elif not {"media_wrap", "rich_fallback"}.intersection(child.classes):
            yield from _marked_up(child)
    yield "\0" * is_block
