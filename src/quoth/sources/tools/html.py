"""HTML as the text that a reader would see."""

import re
from collections.abc import Callable, Iterator
from html import unescape
from html.parser import HTMLParser
from itertools import count

# Tells from an element's tag and classes whether it quotes someone else.
QuoteTest = Callable[[str, list[str]], bool]

_UNSEEN = {"script", "style", "template", "title", "xml"}
_PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "pre"}
_BLOCKS = {"address", "article", "blockquote", "dd", "div", "dl", "dt", "footer", "header", "hr", "li", "ol"}
_BLOCKS |= {"section", "table", "tr", "ul", *_PARAGRAPHS}
_VOID = {"area", "base", "br", "col", "hr", "img", "input", "link", "meta", "source", "wbr"}
_WHITE = re.compile(r"[ \t\r\n\f]+")
_HIDDEN = re.compile(r"display\s*:\s*none", re.IGNORECASE)
# `html.unescape` raises on a number of thousands of digits.
_HUGE_REFERENCE = re.compile(r"&#\d{20,};?")


def decode_entities(text: str) -> str:
    return unescape(_HUGE_REFERENCE.sub("\ufffd", text))


def html_to_text(
    markup: str, is_quote: QuoteTest = lambda tag, classes: tag == "blockquote", *, marks_layout: bool = False
) -> str:
    """Blocks become lines, quoted lines start with `> `, and a link's address follows its words.

    `marks_layout` also numbers ordered lists and puts a bar between cells. Mail lays out its prose in tables.
    """
    renderer = _Renderer(is_quote, marks_layout)
    # The last tag flushes the text. `close` would, too, but takes quadratic time on unfinished tags in older Pythons.
    renderer.feed(_HUGE_REFERENCE.sub("\ufffd", markup) + "<br>")
    return renderer.text()


class _Span:
    """Follows one element to its end tag, past nested elements of the same name."""

    def __init__(self) -> None:
        self._tag = ""
        self._depth = 0

    def __bool__(self) -> bool:
        return self._depth > 0

    def start(self, tag: str, opens: bool) -> None:
        if self._depth:
            self._depth += tag == self._tag
        elif opens and tag not in _VOID:
            self._tag, self._depth = tag, 1

    def end(self, tag: str) -> None:
        if self._depth and tag == self._tag:
            self._depth -= 1


class _Renderer(HTMLParser):
    def __init__(self, is_quote: QuoteTest, marks_layout: bool) -> None:
        super().__init__()
        self._is_quote = is_quote
        self._marks_layout = marks_layout
        # For each open list, its numbers if it has any; and the number that the next line starts with.
        self._lists: list[Iterator[int] | None] = []
        self._number = ""
        self._lines: list[str] = []
        self._pieces: list[str] = []
        self._unseen, self._quoted, self._verbatim = _Span(), _Span(), _Span()
        self._address = ""
        self._link_words: list[str] = []

    def text(self) -> str:
        self._end_line()
        return "\n".join(self._lines).strip()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value or "" for name, value in attrs}
        # Only tags whose end cannot be left out: otherwise the rest of the page would be lost.
        hidden = tag in ("div", "span", "table") and bool(_HIDDEN.search(values.get("style", "")))
        self._unseen.start(tag, tag in _UNSEEN or hidden)
        if self._unseen:
            return
        if tag == "br":
            self._end_line(blank_if_empty=True)
        elif tag in _BLOCKS:
            self._end_line()
            if tag in ("ol", "ul") and self._marks_layout:
                start = values.get("start", "")[:9]
                self._lists.append(count(int(start) if start.isdecimal() else 1) if tag == "ol" else None)
            elif tag == "li" and self._lists and (numbers := self._lists[-1]):
                self._number = f"{next(numbers)}. "
        elif tag in ("td", "th"):
            self.handle_data(" | " if self._marks_layout and self._pieces else " ")
        elif tag == "a":
            self._address, self._link_words = values.get("href", "").strip(), []
        self._quoted.start(tag, self._is_quote(tag, values.get("class", "").split()))
        self._verbatim.start(tag, tag == "pre")

    def handle_endtag(self, tag: str) -> None:
        if self._unseen:
            self._unseen.end(tag)
            return
        if tag == "a":
            self._end_link()
        elif tag in _BLOCKS and self._end_line() and tag in _PARAGRAPHS:
            self._end_line(blank_if_empty=True)
        if tag in ("ol", "ul") and self._lists:
            self._lists.pop()
            self._number = ""
        self._quoted.end(tag)
        self._verbatim.end(tag)

    def handle_data(self, data: str) -> None:
        if self._unseen:
            return
        if self._address:
            self._link_words.append(data)
        if self._verbatim:
            *whole, data = data.replace("\r\n", "\n").split("\n")
            for line in whole:
                self._pieces.append(line)
                self._end_line(blank_if_empty=True)
        else:
            data = _WHITE.sub(" ", data)
            if not self._pieces or self._pieces[-1].endswith(" "):
                data = data.lstrip(" ")
        if data:
            self._pieces.append(data)

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        # Older Pythons raise on an unknown `<![`; browsers take it for a comment.
        return self.parse_bogus_comment(i)

    def _end_link(self) -> None:
        address, self._address = self._address, ""
        words = "".join(self._link_words).strip()
        if (
            words
            and address.startswith(("http://", "https://"))
            and not address.rstrip("/").endswith(words.rstrip("/"))
        ):
            self.handle_data(f" ({address})")

    def _end_line(self, blank_if_empty: bool = False) -> bool:
        """Returns whether the line had words."""
        line = "".join(self._pieces).replace("\xa0", " ").rstrip()
        self._pieces = []
        if line:
            line, self._number = self._number + line, ""
            self._lines.append(f"> {line}" if self._quoted else line)
        elif blank_if_empty and self._lines and self._lines[-1]:
            self._lines.append("")
        return bool(line)
