"""Markdown as Obsidian sees it: links, tags, blocks and sections. Every pattern takes linear time."""

import re
import unicodedata
from collections import defaultdict, deque
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from quoth.core.notes import Link

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


_LINK = re.compile(
    r"\[(?<!\\\[)(?:\[(?!\[)(?P<wiki>(?:[^\[\]\n]++|\[(?!\[)|\](?!\]))++)\]\]"
    r"|(?:[^\[\]\n]++|\[[^\[\]\n]*+\])*+\]\( *+(?:<(?P<angled>[^<>\n]*+)>|(?P<bare>(?:[^\s()]++|\([^\s()]*+\))++))"
    r"""(?: ++(?:"[^"\n]*+"|'[^'\n]*+'))? *+\))"""
)
_WIKI_TARGET_END = re.compile(r"#|\\?\|")
_TARGET_END = re.compile("#")
_EXTERNAL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
# Anything but spaces and punctuation; the joiners inside emoji and Persian words belong to a tag.
TAG_LETTERS = (
    r"[^\s\x00-,.:-@\[-^`{-\x7f«»\u2000-\u200b\u200e-\u206f\u2e00-\u2e7f\u3001\u3002\u3008-\u3011，！？：；（）]"
)
_TAG = re.compile(rf"#(?<![^\s*>]#)({TAG_LETTERS}++)")
_TICKS = re.compile(r"`+")
# Inline code ends with its paragraph, list item, heading or table row.
_BLOCK_START = re.compile(r"(\n(?=[ \t>]*+(?:\n|[-*+] |#{1,6} |\d{1,9}[.)] |\|)))")
_BLANK = "\0"
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_HEADING = re.compile(r"(#{1,6})[ \t]+(\S.*)")
_BLOCK_ID = re.compile(r"(?<!\S)(\^[\w-]+)[ \t\r]*$", re.MULTILINE)


def links_in(text: str, key: str | None = None) -> list[Link]:
    """The links in a property's text, where nothing is code."""
    return [link for found in _LINK.finditer(text) if (link := _link(found, text, key))]


def scan(body: str) -> tuple[list[Link], list[str]]:
    """A body's links and tags, leaving out what is in code."""
    prose = _prose(body)
    links = [link for found in _LINK.finditer(prose) if (link := _link(found, body, None))]
    tags = _TAG.findall(_LINK.sub(_BLANK, prose)) if _TAG.search(prose) else []
    return links, [tag for tag in tags if not tag.isdecimal()]


def with_targets(text: str, rewrite: Callable[[Link, str], str], *, is_body: bool) -> str:
    """The text with each link's target, as it is written, passed through `rewrite`. Anchors and labels stay."""
    pieces, at = [], 0
    for found in _LINK.finditer(_prose(text) if is_body else text):
        if link := _link(found, text, None):
            start, stop = found.span(found.lastgroup or "")
            ending = (_WIKI_TARGET_END if link.wikilink else _TARGET_END).search(text, start, stop)
            end = ending.start() if ending else stop
            pieces += [text[at:start], rewrite(link, text[start:end])]
            at = end
    return "".join(pieces) + text[at:]


def without_links(text: str, goes: Callable[[Link], bool], mark: str) -> str:
    """The text with `mark` in place of each link of which `goes` is true, label and all."""
    return _LINK.sub(lambda found: mark if (link := _link(found, text, None)) and goes(link) else found[0], text)


def without_fences(body: str) -> str:
    """The body at the same length, with line feeds for line ends and with fenced code blanked out."""
    text = body.replace("\r\n", " \n").replace("\r", "\n") if "\r" in body else body
    if "```" not in text and "~~~" not in text:
        return text
    lines = text.split("\n")
    for token in _block_parser().parse(text):
        if token.type == "fence" and token.map:
            first, stop = token.map
            lines[first:stop] = [" " * len(line) for line in lines[first:stop]]
    return "\n".join(lines)


def comments(body: str) -> list[tuple[int, int]]:
    """The span of each `%%comment%%` that does not begin in code, with its signs."""
    signs = [found.span() for found in re.finditer("%%", _prose(body))] if "%%" in body else []
    return [(start, end) for (start, _), (_, end) in zip(signs[::2], signs[1::2], strict=False)]


def _prose(body: str) -> str:
    text = without_fences(body)
    return "".join(map(_without_code, _BLOCK_START.split(text))) if "`" in text else text


def _link(found: re.Match[str], text: str, key: str | None) -> Link | None:
    form = found.lastgroup or ""
    written, embed = text[found.start(form) : found.end(form)], text[found.start() - 1 : found.start()] == "!"
    if form == "wiki":
        target, _, anchor = written.replace("\\|", "|").partition("|")[0].partition("#")
    elif _EXTERNAL.match(written):
        return None
    else:
        target, _, anchor = map(unquote, written.partition("#"))
    target, anchor = target.strip(), anchor.strip()
    return Link(target, anchor or None, key, embed, form == "wiki") if target or anchor else None


@cache
def _block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # People indent freely in Obsidian, so only a fence makes a block of code.
    return MarkdownIt("zero", {"maxNesting": 50}).enable(["fence", "blockquote", "list"]).disable("inline")


def _without_code(block: str) -> str:
    """The block with its inline code blanked out, at the same length."""
    if "`" not in block:
        return block
    runs = [found.span() for found in _TICKS.finditer(block)]
    starts: defaultdict[int, deque[int]] = defaultdict(deque)
    for start, end in runs:
        starts[end - start].append(start)
    pieces, at = [], 0
    for start, end in runs:
        if start < at:
            continue
        length = end - start - (block[start - 1 : start] == "\\")
        closers = starts[length]
        while closers and closers[0] < end:
            closers.popleft()
        if closers:
            stop = closers[0] + length
            pieces += [block[at:start], _BLANK * (stop - start)]
            at = stop
    return "".join(pieces) + block[at:]


class MarkdownBlock(NamedTuple):
    """A heading, or lines up to a gap, with the blank lines that follow. Fenced code is never cut."""

    text: str
    level: int = 0
    heading: str = ""
    has_code: bool = False


def lines_of(text: str) -> list[str]:
    return _LINE.findall(text)


def blocks(body: str) -> list[MarkdownBlock]:
    """Split a body into blocks, which joined give the same text."""
    found: list[tuple[list[str], MarkdownBlock]] = []
    ended, in_code = True, False
    for line, prose in zip(lines_of(body), without_fences(body).split("\n"), strict=False):
        if line.strip():
            heading, code = _HEADING.match(prose), not prose.strip()
            if heading:
                found.append(([], MarkdownBlock("", len(heading[1]), heading[2].rstrip("# \t") or heading[2])))
            elif ended and not (code and in_code):
                found.append(([], MarkdownBlock("")))
            if code:
                found[-1] = found[-1][0], found[-1][1]._replace(has_code=True)
            ended, in_code = bool(heading), code
        else:
            found, ended = found or [([], MarkdownBlock(""))], True
        found[-1][0].append(line)
    return [block._replace(text="".join(lines)) for lines, block in found]


def section(all_blocks: list[MarkdownBlock], start: int) -> range:
    """A heading with everything under it, or any other block alone."""
    level = all_blocks[start].level
    ends = (at for at in range(start + 1, len(all_blocks)) if not level or 0 < all_blocks[at].level <= level)
    return range(start, next(ends, len(all_blocks)))


def anchors_of(block: MarkdownBlock) -> list[str]:
    """The keys of the anchors by which a link can lead to this block."""
    return [*map(_key, [block.heading] if block.level else _BLOCK_ID.findall(block.text))]


def anchor_key(anchor: str | None) -> str:
    """The key of a link's anchor, to compare with `anchors_of`. A path of several headings leads to the last."""
    return _key((anchor or "").rpartition("#")[2])


def _key(name: str) -> str:
    """Obsidian leaves a heading's punctuation out of links to it."""
    return "^" * name.startswith("^") + " ".join(re.findall(r"\w+", fold_name(name)))


def fold_name(name: str) -> str:
    """A name or a tag as Obsidian compares it: in lower case and NFC."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name.lower())
