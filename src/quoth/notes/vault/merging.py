"""A three-way merge of a note's lines, which needs no git.

Unlike git's, it merges edits of adjacent lines, since most changes append and the next one appends right behind.
"""

import re
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from quoth.text.encoding import decode_exactly, encode_like

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class _Hunk(NamedTuple):
    """The base's lines from `start` up to `end` give way to `lines`."""

    start: int
    end: int
    lines: tuple[str, ...]


def merged(ours: bytes, base: bytes, theirs: bytes) -> bytes | None:
    """`ours` with the changes that lead from `base` to `theirs`, or None where both touch the same lines."""
    original = _lines(base)
    hunks = sorted({*_hunks(original, _lines(ours)), *_hunks(original, _lines(theirs))})
    if any(_collide(first, second, original) for first, second in pairwise(hunks)):
        return None
    lines, done = [], 0
    for hunk in hunks:
        lines += [*original[done : hunk.start], *hunk.lines]
        done = hunk.end
    newline = "\r\n" if "\r\n" in decode_exactly(ours) else "\n"
    return encode_like("".join(line + newline for line in (*lines, *original[done:])), ours)


def same_lines(one: bytes, other: bytes) -> bool:
    """Whether they differ at most in their line ends, which editors and git convert."""
    return _lines(one) == _lines(other)


def _lines(content: bytes) -> list[str]:
    return [line.rstrip("\r\n") for line in _LINE.findall(decode_exactly(content))]


def _hunks(base: list[str], changed: list[str]) -> list[_Hunk]:
    steps = SequenceMatcher(None, base, changed).get_opcodes()
    return [_Hunk(start, end, tuple(changed[at:to])) for kind, start, end, at, to in steps if kind != "equal"]


def _collide(first: _Hunk, second: _Hunk, base: list[str]) -> bool:
    if second.start < first.end or first.start == second.end:
        return True
    # An item that was added under a property or a bullet would be left under another.
    replaced = [_indent(line) for line in base[first.start : first.end] if line.strip()]
    return first.end == second.start and bool(replaced and second.lines) and _indent(second.lines[0]) > min(replaced)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
