"""Editing JSON, with or without comments, so that every other byte stays. `remove` undoes `add` exactly."""

import json
import re
from typing import Any, NamedTuple

Key = str | int
KeyPath = tuple[Key, ...]

# One that is never closed matches to the end, or it would be tried again from every later mark.
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]++|\\.)*+"?|(//[^\n]*|/\*.*?\*/)|/\*.*', re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(r'"(?:[^"\\]++|\\.)*+"?|(,)(?=\s*+[\]}])', re.DOTALL)
_TOKEN = re.compile(r"\S")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: Key
    start: int
    value: int
    end: int


def parse(text: str, trailing_commas: bool = False) -> Any:
    """Raises ValueError, with the line, for anything but JSON and comments."""
    return json.loads(_bare(text) if trailing_commas else _without_comments(text))


def is_blank(text: str) -> bool:
    """Whether it holds nothing but comments."""
    return not _without_comments(text).strip()


def add(text: str, path: KeyPath, value: Any) -> str:
    """Put a new last member into the container at `path[:-1]`."""
    bare = _bare(text)
    opening = _value_at(bare, path[:-1])
    members, closing = _members(bare, opening)
    name = f"{json.dumps(path[-1])}: " if bare[opening] == "{" else ""
    if not members:
        outer = _indent_at(text, opening)
        inner = outer + _step(bare)
        return f"{text[: opening + 1]}\n{inner}{name}{_written(value, inner, bare)}\n{outer}{text[opening + 1 :]}"
    last = members[-1]
    # After any comments, which belong to the members before them.
    at = len(text[:closing].rstrip())
    if "\n" in text[opening:closing]:
        inner = _indent_at(text, last.start)
        member = f"\n{inner}{name}{_written(value, inner, bare)}"
    else:
        member = f" {name}{json.dumps(value, ensure_ascii=False)}"
    if "," in _without_comments(text[last.end : closing]):
        return f"{text[:at]}{member},{text[at:]}"
    return f"{text[: last.end]},{text[last.end : at]}{member}{text[at:]}"


def replace(text: str, path: KeyPath, value: Any) -> str:
    bare = _bare(text)
    members, _ = _members(bare, _value_at(bare, path[:-1]))
    member = members[_place(members, path[-1])]
    return text[: member.value] + _written(value, _indent_at(text, member.start), bare) + text[member.end :]


def remove(text: str, path: KeyPath) -> str:
    bare = _bare(text)
    opening = _value_at(bare, path[:-1])
    members, closing = _members(bare, opening)
    place = _place(members, path[-1])
    member = members[place]
    before, after = text[: member.start], text[member.end :]
    following = members[place + 1].start if place + 1 < len(members) else closing
    if (comma := _without_comments(text[member.end : following]).find(",")) >= 0:
        after = after[:comma] + after[comma + 1 :]
    elif place:
        comma = bare.index(",", members[place - 1].end)
        before = before[:comma] + before[comma + 1 :]
    elif not text[opening + 1 : member.start].strip():
        return before.rstrip() + after.removeprefix("\n" + _indent_at(text, opening))
    # The line break before the member may be what ends a comment.
    keeps_its_line = "\n" in before[len(before.rstrip()) :] and not re.match(r"[ \t\r]*\n", after)
    ends_a_comment = keeps_its_line and "//" in before.rstrip().rpartition("\n")[2]
    return (before if ends_a_comment else before.rstrip()) + after


def _without_comments(text: str) -> str:
    """Comments become spaces, so that places and line numbers hold."""
    return _STRING_OR_COMMENT.sub(lambda found: re.sub(".", " ", found[0]) if found[1] else found[0], text)


def _bare(text: str) -> str:
    """Plain JSON in which everything has the same place."""
    return _STRING_OR_TRAILING_COMMA.sub(lambda found: " " if found[1] else found[0], _without_comments(text))


def _next_token(bare: str, start: int) -> int:
    found = _TOKEN.search(bare, start)
    assert found
    return found.start()


def _members(bare: str, opening: int) -> tuple[list[_Member], int]:
    """The members of an object or a list, and where it closes."""
    members: list[_Member] = []
    at = _next_token(bare, opening + 1)
    while bare[at] not in "]}":
        key: Key = len(members)
        value = at
        if bare[opening] == "{":
            key, end = _DECODER.raw_decode(bare, at)
            value = _next_token(bare, bare.index(":", end) + 1)
        _, end = _DECODER.raw_decode(bare, value)
        members.append(_Member(key, at, value, end))
        at = _next_token(bare, end)
        at = _next_token(bare, at + 1) if bare[at] == "," else at
    return members, at


def _place(members: list[_Member], key: Key) -> int:
    """Of two members with one name, the last counts."""
    return max(place for place, member in enumerate(members) if member.key == key)


def _value_at(bare: str, path: KeyPath) -> int:
    at = _next_token(bare, 0)
    for key in path:
        members, _ = _members(bare, at)
        at = members[_place(members, key)].value
    return at


def _indent_at(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _step(bare: str) -> str:
    found = re.search(r'\n([ \t]+)"', bare)
    return found[1] if found else "  "


def _written(value: Any, indent: str, bare: str) -> str:
    return json.dumps(value, indent=_step(bare), ensure_ascii=False).replace("\n", "\n" + indent)
