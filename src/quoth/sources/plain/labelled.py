"""Turns that open with a label, such as `User:` and `Assistant:`."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from quoth.model.stream import Role, Turn
from quoth.sources.files import File
from quoth.sources.plain.lines import Line, is_title, turn_of, unfenced_lines
from quoth.sources.tools.body import Body

# A closed list, since `Note:` and `Error:` open lines too.
_NAME = r"(?:(?P<user>user|human|you|(?P<me>me))|(?P<bot>bot)|assistant|ai|claude|chatgpt|gemini|copilot)(?:\ssaid)?"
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
    # `Me:` and `Bot:` also stand in what people quote.
    weak: bool


def recognise(file: File) -> bool:
    """Both sides speak, from the top of the file: further down, labels are more likely a document's example."""
    if not any(_labels(unfenced_lines(file.head_text[:_TOP]))):
        return False
    lines = unfenced_lines(file.head_text)
    labels = [(number, label) for number, label in enumerate(_labels(lines)) if label]
    if not labels or not is_title(lines[: labels[0][0]]):
        return False
    if labels[0][1].lower_case and all(label.words and " " not in label.words.strip() for _, label in labels):
        return False  # Settings, such as `user: root`.
    first_turn_fills_head = labels[0][0] == 0 and len(labels) == 1 and file.size > len(file.head)
    return len({label.role for _, label in labels}) == 2 or first_turn_fills_head


def has_turns(head_text: str) -> bool:
    """Enough for a file that the person named: it opens with a label, or the sides take turns twice."""
    labels = _labels(unfenced_lines(head_text))
    return any(labels[:1]) or len(list(groupby(label.role for label in labels if label))) >= 4


def read(lines: Iterable[Line], head_text: str) -> Iterator[Turn]:
    labels = list(filter(None, _labels(unfenced_lines(head_text))))
    # Where both sides' labels have capitals, `user: root` is a line of someone's words.
    needs_capital = len({label.role for label in labels if not label.lower_case}) == 2
    weak_sides = {label.role for label in labels if label.weak}
    role: Role | None = None
    words = Body()
    for line in lines:
        label = None if line.fenced else _label(line.text)
        if label and not (needs_capital and label.lower_case) and (not label.weak or label.role in weak_sides):
            yield from turn_of(words, role)
            role, words = label.role, Body([label.words])
        else:
            words.append(line.text)
    yield from turn_of(words, role)


def _labels(lines: list[str]) -> list[_Label | None]:
    """Each line's label. A weak one counts only if its side has no other, and the other side has a firm one."""
    labels = list(map(_label, lines))
    firm = {label.role for label in labels if label and not label.weak}
    return [None if label and label.weak and (label.role in firm or not firm) else label for label in labels]


def _label(line: str) -> _Label | None:
    for pattern in _LABELS:
        if match := pattern.match(line):
            role: Role = "user" if match["user"] else "assistant"
            return _Label(role, match[0].islower(), line[match.end() :], bool(match["me"] or match["bot"]))
    return None
