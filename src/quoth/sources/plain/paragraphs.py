"""Text that has no turns, a paragraph at a time."""

from collections.abc import Iterable, Iterator

from quoth.model.stream import Turn
from quoth.sources.plain.lines import Line, turn_of

# Text with no blank lines is cut at a line end, so that it is never held whole.
_LONGEST_PARAGRAPH = 64 * 1024


def read(lines: Iterable[Line]) -> Iterator[Turn]:
    held: list[str] = []
    size = 0
    for line in lines:
        if size > _LONGEST_PARAGRAPH or not (line.fenced or line.text.strip()):
            yield from turn_of(held, "human")
            held, size = [], 0
        held.append(line.text)
        size += len(line.text) + 1
    yield from turn_of(held, "human")
