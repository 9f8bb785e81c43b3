"""The links in an Obsidian canvas: cards that show a file, and cards of Markdown. An edit keeps all other bytes."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from quoth.core.errors import NotFound, Unreadable
from quoth.core.notes import Link
from quoth.notes.vault.files import Listing, read_bytes
from quoth.notes.vault.links import is_canvas
from quoth.notes.vault.markdown import scan
from quoth.notes.vault.moves import Moves
from quoth.text.encoding import decode_exactly

_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'
_FIELD = re.compile(
    rf'(?<!\\)"(?P<key>file|text)"\s*:\s*(?P<value>{_STRING})(?:\s*,\s*"subpath"\s*:\s*(?P<subpath>{_STRING}))?'
)


def canvases(root: Path, listing: Listing) -> Iterator[tuple[str, bytes]]:
    """The path and content of each canvas that can be read."""
    for path in sorted(filter(is_canvas, listing.attachments)):
        with suppress(NotFound, Unreadable):
            yield path, read_bytes(root, path)


def links(content: bytes) -> Iterator[Link]:
    for field in _FIELD.finditer(decode_exactly(content)):
        value = json.loads(field["value"])
        yield from [Link(f"/{value}", _anchor(field))] if field["key"] == "file" else scan(value)[0]


def relinked(text: str, path: str, moves: Moves) -> str:
    """The canvas with its links following the moved notes."""

    def rewrite(field: re.Match[str]) -> str:
        old = json.loads(field["value"])
        new = moves.place(old, _anchor(field)) if field["key"] == "file" else moves.in_body(old, path, path)
        if new == old:
            return field[0]
        start, end = field.span("value")
        return text[field.start() : start] + json.dumps(new, ensure_ascii=False) + text[end : field.end()]

    return _FIELD.sub(rewrite, text)


def _anchor(field: re.Match[str]) -> str | None:
    return json.loads(field["subpath"] or '""').removeprefix("#") or None
