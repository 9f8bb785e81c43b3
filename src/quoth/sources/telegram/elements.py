"""An HTML page as a stream of small trees, one for each element that is asked for."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from html.parser import HTMLParser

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
