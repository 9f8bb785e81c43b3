"""What the two forms must say alike, so that a chat reads the same from either."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from quoth.core.turns import Omitted
from quoth.sources.telegram.elements import Element
from quoth.sources.tools.jsonio import Record, as_text
from quoth.sources.tools.posts import Media, as_keyword

DELETED_ACCOUNT = "Deleted Account"
LOGIN_CODES = "Telegram chats of login codes"


def exported_file(path: str | None, type: str | None, name: str | None = None, size: int | None = None) -> Media:
    return Media(name or (PurePosixPath(path).name if path else None), type, size, path)


def poll(question: str, answers: list[str], type: str = "poll") -> Media:
    return Media(" / ".join(filter(None, (question, *answers))) or None, type)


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


def rich_from_json(message: Record) -> RichMessage:
    """Read a message from Telegram's rich editor: a line for each heading, paragraph, item or cell."""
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


def rich_from_html(message: Element) -> str:
    """The same lines as `rich_from_json` gives, from the HTML form."""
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
