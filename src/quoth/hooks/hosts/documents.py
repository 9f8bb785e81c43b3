"""A host's settings file in memory, with the edits that connecting needs."""

import json
import re
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from quoth.core.errors import Unreadable
from quoth.text.encoding import MARK, decode_exactly, encode_like

# Editing JSON, with or without comments, so that every other byte stays. `remove` undoes `add` exactly.

Key = str | int
KeyPath = tuple[Key, ...]

# One that is never closed matches to the end, or it would be tried again from every later mark.
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]++|\\.)*+"?|(//[^\n]*|/\*.*?\*/)|/\*.*', re.DOTALL)
_TOKEN = re.compile(r"\S")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: Key
    start: int
    value: int
    end: int


def parse(text: str) -> Any:
    """Raises ValueError, with the line, for anything but JSON and comments."""
    return json.loads(_without_comments(text))


def add(text: str, path: KeyPath, value: Any) -> str:
    """Put a new last member into the container at `path[:-1]`."""
    bare = _without_comments(text)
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
    return f"{text[: last.end]},{text[last.end : at]}{member}{text[at:]}"


def replace(text: str, path: KeyPath, value: Any) -> str:
    bare = _without_comments(text)
    members, _ = _members(bare, _value_at(bare, path[:-1]))
    member = members[_place(members, path[-1])]
    return text[: member.value] + _written(value, _indent_at(text, member.start), bare) + text[member.end :]


def remove(text: str, path: KeyPath) -> str:
    bare = _without_comments(text)
    opening = _value_at(bare, path[:-1])
    members, _ = _members(bare, opening)
    place = _place(members, path[-1])
    member = members[place]
    before, after = text[: member.start], text[member.end :]
    if place + 1 < len(members):
        comma = bare.index(",", member.end) - member.end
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


# A host's settings file in memory, with the edits that connecting needs.


def read_if_there(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Unreadable(f"{path} cannot be read: {error.strerror}. Nothing was changed.") from None


def open_document(path: Path) -> "Document":
    return TomlDocument(path) if path.suffix == ".toml" else JsonDocument(path)


class Document(ABC):
    _BLANK: str

    def __init__(self, path: Path) -> None:
        self.path = path
        self.original = read_if_there(path)
        try:
            text = decode_exactly(self.original or b"")
            self._bom = MARK * text.startswith(MARK)
            self._newline = "\r\n" if 0 < text.count("\r\n") == text.count("\n") else "\n"
            text = text.removeprefix(MARK).replace(self._newline, "\n")
            self._write(text if text.strip() else self._BLANK or text)
        except (ValueError, RecursionError) as error:
            raise self.refusal(f"it cannot be parsed ({error})") from None
        self._unedited = self._text
        self.table(())

    @property
    def content(self) -> bytes | None:
        if self._text == self._unedited:
            return self.original
        return encode_like(self._bom + self._text.replace("\n", self._newline), self.original or b"")

    @property
    def is_blank(self) -> bool:
        return self._text.strip() == self._BLANK.strip()

    def get(self, path: KeyPath) -> Any:
        value = self._value
        try:
            for key in path:
                value = value[key]
        except (LookupError, TypeError):
            return None
        return value

    def has(self, path: KeyPath) -> bool:
        return path[-1] in self.table(path[:-1])

    def table(self, path: KeyPath) -> Mapping[str, Any]:
        """The object at a path; empty if there is none. Anything else in its place refuses the file."""
        found = self.get(path)
        if isinstance(found, dict):
            return found
        if found is None and path:
            return {}
        raise self.refusal(f"{'.'.join(map(str, path)) or 'its content'} is not a table of settings")

    def refusal(self, reason: str) -> Unreadable:
        return Unreadable(f"{self.path} is left as it is: {reason}. Correct it, and run this again.")

    def _write(self, text: str) -> None:
        self._value, self._text = self._parse(text), text

    @abstractmethod
    def _parse(self, text: str) -> Any: ...

    @abstractmethod
    def put(self, path: KeyPath, value: Any) -> None:
        """Set a value, with whatever tables lead to it."""

    @abstractmethod
    def remove(self, path: KeyPath) -> None: ...


class JsonDocument(Document):
    _BLANK = "{}\n"

    def _parse(self, text: str) -> Any:
        return parse(text)

    def put(self, path: KeyPath, value: Any) -> None:
        parent, key = self.get(path[:-1]), path[-1]
        if parent is None:
            self.put(path[:-1], {key: value} if isinstance(key, str) else [value])
        elif key not in (range(len(parent)) if isinstance(parent, list) else parent):
            self._write(add(self._text, path, value))
        elif parent[key] != value:
            self._write(replace(self._text, path, value))

    def remove(self, path: KeyPath) -> None:
        self._write(remove(self._text, path))


class TomlDocument(Document):
    """Whole tables come and go as text, since tomlkit moves the blank lines and comments around them."""

    _BLANK = ""

    def _parse(self, text: str) -> Any:
        return tomllib.loads(text)

    def put(self, path: KeyPath, value: Any) -> None:
        if self.get(path) == value:
            return
        if isinstance(value, dict):
            block = f"[{'.'.join(map(str, path))}]\n{tomlkit.dumps(value)}".rstrip()
            head = self._text.removesuffix("\n")
            with suppress(ValueError):  # An inline table cannot be added to from outside.
                return self._write(f"{head}\n\n{block}{self._text[len(head) :]}" if self._text else block + "\n")
        document, parent = self._editable(path)
        parent[path[-1]] = value
        self._write(tomlkit.dumps(document))

    def remove(self, path: KeyPath) -> None:
        header = re.escape(".".join(map(str, path)))
        # Up to its last setting: comments after that introduce the next table.
        block = rf"\n{{0,2}}^\[{header}(?:\.[^\]\n]+)?\].*(?:(?:\n[ \t\r]*(?:#.*)?$)*+\n[ \t]*[^\s\[#].*)*"
        cut = re.sub(block, "", self._text, flags=re.MULTILINE)
        cut = cut.removeprefix("\n") if re.match(block, self._text, re.MULTILINE) else cut
        document, parent = self._editable(path)
        del parent[path[-1]]
        plain = tomlkit.dumps(document)
        with suppress(ValueError):
            if _pruned(self._parse(cut)) == _pruned(self._parse(plain)):
                return self._write(cut)
        self._write(plain)

    def _editable(self, path: KeyPath) -> tuple[tomlkit.TOMLDocument, Any]:
        document = tomlkit.parse(self._text)
        parent: Any = document
        for key in path[:-1]:
            parent = parent[key]
        return document, parent


def _pruned(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value != {}}
