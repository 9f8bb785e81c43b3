"""A proposal's unified diff as a page shows it: file by file, with the changed words marked."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from quoth.notes.vault.files import ARCHIVE
from quoth.render.escape import printable

_KINDS = {"+": "added", "-": "removed"}
_TOKEN = re.compile(r"\w+|\n|[^\S\n]+|.")
# Comparing takes quadratic time at worst, and texts that share less than this are better read whole.
_MOST_TOKENS, _LEAST_SHARED = 2000, 0.3
_NO_FILE = "/dev/null"


class DiffLine(NamedTuple):
    """`kind` is heading, gap, added, removed or empty. Each part is a text, and whether it is a changed one."""

    kind: str
    parts: Sequence[tuple[str, bool]]


def diff_lines(diff: str) -> list[DiffLine]:
    """Direction marks are spelled out: what is approved must read as it will be written."""
    lines = printable(diff.replace("\r\n", "\n")).removesuffix("\n").split("\n")
    runs = [list(run) for _, run in groupby(_classified(lines), key=lambda line: line.kind)]
    for at in range(len(runs) - 1):
        if (runs[at][0].kind, runs[at + 1][0].kind) == ("removed", "added"):
            runs[at], runs[at + 1] = _marked(runs[at], runs[at + 1])
    return [line for run in runs for line in run]


def _classified(lines: list[str]) -> Iterator[DiffLine]:
    at = 0
    while at < len(lines):
        line = lines[at]
        heading, length = _heading(*[*lines[at : at + 3], "", ""][:3])
        if heading:
            yield DiffLine("heading", [(heading, False)])
        elif line.startswith("@@"):
            yield DiffLine("gap", [("⋯", False)])
        elif not line.startswith("\\"):
            yield DiffLine(_KINDS.get(line[:1], ""), [(line, False)])
        at += length


def _heading(first: str, second: str, third: str) -> tuple[str | None, int]:
    """What happens to the file whose part starts here, and how many lines say so."""
    if first.startswith("rename from ") and second.startswith("rename to "):
        old, new = first.removeprefix("rename from "), second.removeprefix("rename to ")
        if new.startswith(ARCHIVE):
            return f"{old} is archived. Its text is kept, and it can be restored.", 2
        return f"{_shown(old)} is moved to {new}", 2
    if not (first.startswith("--- ") and second.startswith("+++ ") and third.startswith("@@")):
        return None, 1
    old, new = first[4:].removeprefix("a/"), second[4:].removeprefix("b/")
    if old == _NO_FILE:
        return f"{_shown(new)} is new", 3
    if new == _NO_FILE:
        return f"{_shown(old)} is removed", 3
    # Otherwise these are two lines of a note that only look like a heading.
    return (f"{new} is edited", 3) if old == new and first[4:] != old else (None, 1)


def _shown(path: str) -> str:
    return f"The archived copy of {path.split('/', 2)[-1]}" if path.startswith(ARCHIVE) else path


def _marked(removed: list[DiffLine], added: list[DiffLine]) -> tuple[list[DiffLine], list[DiffLine]]:
    old, new = (_TOKEN.findall("\n".join(line.parts[0][0][1:] for line in run)) for run in (removed, added))
    if max(len(old), len(new)) > _MOST_TOKENS:
        return removed, added
    blocks = SequenceMatcher(str.isspace, old, new, autojunk=False).get_matching_blocks()
    kept_old, kept_new = ({block[side] + n for block in blocks for n in range(block.size)} for side in (0, 1))
    words = min(sum(not token.isspace() for token in tokens) for tokens in (old, new))
    if sum(not old[at].isspace() for at in kept_old) <= _LEAST_SHARED * words:
        return removed, added
    return _with_marks("removed", "-", old, kept_old), _with_marks("added", "+", new, kept_new)


def _with_marks(kind: str, sign: str, tokens: list[str], kept: set[int]) -> list[DiffLine]:
    lines = [[(sign, False)]]
    for at, token in enumerate(tokens):
        is_changed, parts = at not in kept, lines[-1]
        if token == "\n":
            lines.append([(sign, False)])
        elif parts[-1][1] == is_changed:
            parts[-1] = (parts[-1][0] + token, is_changed)
        else:
            parts.append((token, is_changed))
    return [DiffLine(kind, parts) for parts in lines]
