"""Finding a note's frontmatter, and reading all that can be read of it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from quoth.vault.full_yaml import MAX_LENGTH, BadYaml, read_mapping
from quoth.vault.plain_yaml import read_plain

BOM = "\ufeff"
_OPENING = re.compile(rf"{BOM}?---[ \t]*\r?\n")
_CLOSING = re.compile(r"^---[ \t]*\r?(?:\n|\Z)", re.MULTILINE)
_KEY = re.compile(r"""^["']?([^\s#"'-][^:\n"']{0,200})["']?:(?!\S)""", re.MULTILINE)
_FILLED_LINE = re.compile(r"^[ \t]*+[^#\r\n].*\n?", re.MULTILINE)


class Parts(NamedTuple):
    """A note's text in four pieces. Without frontmatter, `opening` is at most a byte order mark."""

    opening: str
    source: str
    closing: str
    body: str


def split(text: str) -> Parts:
    if (opening := _OPENING.match(text)) and (closing := _CLOSING.search(text, opening.end())):
        return Parts(opening[0], text[opening.end() : closing.start()], closing[0], text[closing.end() :])
    return Parts(BOM * text.startswith(BOM), "", "", text.removeprefix(BOM))


def read_properties(source: str) -> tuple[dict[str, Any], str | None]:
    """The properties, and what is wrong with them. One bad property stays as its raw text and costs no other."""
    try:
        return _read(source), None
    except BadYaml as error:
        problem = str(error)
    properties: dict[str, Any] = {}
    for number, (key, start, colon, end) in enumerate(entries(source)):
        try:
            # A parser is slow to start, so it is not tried on more than a person would write.
            found = _read(source[start:end]) if end <= MAX_LENGTH and number < 200 else read_plain(source[start:end])
        except BadYaml:
            found = None
        properties |= found or {key: source[colon:end].strip()}
    return properties, problem


def entries(source: str) -> Iterator[tuple[str, int, int, int]]:
    """Each property by the look of its lines alone: its key, its start, the end of its colon, and its value's."""
    keys = list(_KEY.finditer(source))
    ends = [key.start() for key in keys[1:]] + [len(source)]
    for key, end in zip(keys, ends, strict=False):
        last = max(line.end() for line in _FILLED_LINE.finditer(source, key.start(), end))
        yield key[1].strip(), key.start(), key.end(), last


def _read(source: str) -> dict[str, Any]:
    plain = read_plain(source)
    return read_mapping(source).value if plain is None else plain
