"""A body as blocks and sections, which put together again give the same text."""

import re
from typing import NamedTuple

from quoth.vault.markdown import without_fences
from quoth.vault.parsing import fold

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_HEADING = re.compile(r"(#{1,6})[ \t]+(\S.*)")
_BLOCK_ID = re.compile(r"(?<!\S)(\^[\w-]+)[ \t\r]*$", re.MULTILINE)


class Block(NamedTuple):
    """A heading, or lines up to a gap, with the blank lines that follow. Fenced code is never cut."""

    text: str
    level: int = 0
    heading: str = ""
    has_code: bool = False


def lines_of(text: str) -> list[str]:
    return _LINE.findall(text)


def blocks(body: str) -> list[Block]:
    found: list[tuple[list[str], Block]] = []
    ended, in_code = True, False
    for line, prose in zip(lines_of(body), without_fences(body).split("\n"), strict=False):
        if line.strip():
            heading, code = _HEADING.match(prose), not prose.strip()
            if heading:
                found.append(([], Block("", len(heading[1]), heading[2].rstrip("# \t") or heading[2])))
            elif ended and not (code and in_code):
                found.append(([], Block("")))
            if code:
                found[-1] = found[-1][0], found[-1][1]._replace(has_code=True)
            ended, in_code = bool(heading), code
        else:
            found, ended = found or [([], Block(""))], True
        found[-1][0].append(line)
    return [block._replace(text="".join(lines)) for lines, block in found]


def section(all_blocks: list[Block], start: int) -> range:
    """A heading with everything under it, or any other block alone."""
    level = all_blocks[start].level
    ends = (at for at in range(start + 1, len(all_blocks)) if not level or 0 < all_blocks[at].level <= level)
    return range(start, next(ends, len(all_blocks)))


def anchors_of(block: Block) -> list[str]:
    """The keys by which a link can lead to it."""
    return [*map(_key, [block.heading] if block.level else _BLOCK_ID.findall(block.text))]


def anchor_key(anchor: str | None) -> str:
    """Of a link's anchor. One through several headings leads to the last."""
    return _key((anchor or "").rpartition("#")[2])


def _key(name: str) -> str:
    """Obsidian leaves a heading's punctuation out of links to it."""
    return "^" * name.startswith("^") + " ".join(re.findall(r"\w+", fold(name)))
