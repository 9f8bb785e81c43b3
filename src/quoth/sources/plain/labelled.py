"""Turns that open with a label, such as `User:` and `Assistant:`."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from quoth.model.stream import Role, Turn
from quoth.sources.files import File
from quoth.sources.plain.lines import Line, is_title, turn_of, unfenced_lines

# A closed list, since `Note:` and `Error:` open lines too.
_NAME = r"(?:(?P<user>user|human|you)|assistant|ai|claude|chatgpt|gemini|copilot)(?:\ssaid)?"
_COLON = r"\s?[:：]"
_LABELS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:#{{1,6}}\s)?(?P<bold>\*\*|__)?{_NAME}(?(bold)(?:{_COLON}(?P=bold)|(?P=bold){_COLON})|{_COLON}(?!:|//))",
        rf"#{{1,6}}\s(?:\*\*)?{_NAME}(?:\*\*)?\s*$",
        rf"\*\*{_NAME}\*\*\s*$",
    )
)
_TOP = 8000


class _Label(NamedTuple):
    role: Role
    lower_case: bool
    words: str


def recognise(file: File) -> bool:
    """Both sides speak, from the top of the file: further down, labels are more likely a document's example."""
    if not any(map(_label, unfenced_lines(file.head_text[:_TOP]))):
        return False
    lines = unfenced_lines(file.head_text)
    labels = [(number, label) for number, label in enumerate(map(_label, lines)) if label]
    if not labels or not is_title(lines[: labels[0][0]]):
        return False
    if labels[0][1].lower_case and all(label.words and " " not in label.words.strip() for _, label in labels):
        return False  # Settings, such as `user: root`.
    first_turn_fills_head = labels[0][0] == 0 and len(labels) == 1 and file.size > len(file.head)
    return len({label.role for _, label in labels}) == 2 or first_turn_fills_head


def has_turns(head_text: str) -> bool:
    """Enough for a file that the person named: it opens with a label, or the sides take turns twice."""
    labels = list(map(_label, unfenced_lines(head_text)))
    return any(labels[:1]) or len(list(groupby(label.role for label in labels if label))) >= 4


def read(lines: Iterable[Line], head_text: str) -> Iterator[Turn]:
    labels = list(filter(None, map(_label, unfenced_lines(head_text))))
    # Where both sides' labels have capitals, `user: root` is a line of someone's words.
    needs_capital = len({label.role for label in labels if not label.lower_case}) == 2
    role: Role | None = None
    words: list[str] = []
    for line in lines:
        label = None if line.fenced else _label(line.text)
        if label and not (needs_capital and label.lower_case):
            yield from turn_of(words, role)
            role, words = label.role, [label.words]
        else:
            words.append(line.text)
    yield from turn_of(words, role)


def _label(line: str) -> _Label | None:
    for pattern in _LABELS:
        if match := pattern.match(line):
            return _Label("user" if match["user"] else "assistant", match[0].islower(), line[match.end() :])
    return None
