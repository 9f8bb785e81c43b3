"""A text in which each message stands under a header line."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from quoth.sources.tools.body import Body

Header = TypeVar("Header")


@dataclass(slots=True)
class Section(Generic[Header]):
    """A header and the lines up to the next one. Text before the first header has none."""

    line: int
    header: Header | None
    body: list[str]


def sections(
    lines: Iterable[tuple[int, str]], header_of: Callable[[str], Header | None], *, after_blank: bool = False
) -> Iterator[Section[Header]]:
    """Cuts a text at its headers. With `after_blank`, a header counts only if it is the first or follows a gap."""
    section: Section[Header] | None = None
    gap = True
    for number, line in lines:
        may_start = gap or not after_blank or section is None or section.header is None
        gap = not line.strip()
        if may_start and not gap and (header := header_of(line)) is not None:
            if section:
                yield section
            section = Section(number, header, Body())
        elif section is None:
            section = None if gap else Section(number, None, [])
        elif section.header is not None:
            section.body.append(line)
    if section:
        yield section
