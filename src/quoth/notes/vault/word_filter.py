"""Narrow a vault to the notes that hold some words. It needs no index, so a word may be unfinished."""

import re
from collections.abc import Iterable
from contextlib import suppress

from quoth.core.errors import NotFound, Unreadable
from quoth.notes.vault.files import read_bytes
from quoth.notes.vault.frontmatter import split
from quoth.notes.vault.reader import VaultReader
from quoth.text.encoding import decode_exactly
from quoth.text.typed_words import TypedWords

_ALIASES = re.compile(r"^alias(?:es)?:(.*+(?:\n[ \t-].*+)*+)", re.MULTILINE)


def notes_holding(vault: VaultReader, paths: Iterable[str], typed: str) -> list[str]:
    """Those of the paths whose notes hold the words: first in the title, then with the aliases, then anywhere."""
    words, ranks = TypedWords(typed), {}
    for path in paths:
        name = path[: -len(".md")]
        if words.are_in(name.rpartition("/")[2]):
            ranks[path] = 0
            continue
        with suppress(NotFound, Unreadable):
            text = decode_exactly(read_bytes(vault.folder, path))
            if words.are_in(name, text):
                ranks[path] = 1 if words.are_in(name, *_ALIASES.findall(split(text).source)) else 2
    return sorted(ranks, key=ranks.__getitem__)
