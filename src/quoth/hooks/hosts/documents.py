"""A host's settings file in memory, with the edits that connecting needs."""

import json
import re
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from quoth.core.errors import Unreadable
from quoth.hooks.hosts import jsonc
from quoth.hooks.hosts.jsonc import KeyPath
from quoth.text.encoding import MARK, decode_exactly, encode_like


def read_if_there(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Unreadable(f"{path} cannot be read: {error.strerror}. Nothing was changed.") from None


def open_document(path: Path, trailing_commas: bool = False) -> "Document":
    return TomlDocument(path) if path.suffix == ".toml" else JsonDocument(path, trailing_commas)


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

    def __init__(self, path: Path, trailing_commas: bool) -> None:
        self._trailing_commas = trailing_commas
        super().__init__(path)

    def _write(self, text: str) -> None:
        super()._write(f"{text.rstrip()}\n{self._BLANK}" if jsonc.is_blank(text) else text)

    def _parse(self, text: str) -> Any:
        return jsonc.parse(text, self._trailing_commas)

    def put(self, path: KeyPath, value: Any) -> None:
        parent, key = self.get(path[:-1]), path[-1]
        if parent is None:
            self.put(path[:-1], {key: value} if isinstance(key, str) else [value])
        elif key not in (range(len(parent)) if isinstance(parent, list) else parent):
            self._write(jsonc.add(self._text, path, value))
        elif parent[key] != value:
            self._write(jsonc.replace(self._text, path, value))

    def remove(self, path: KeyPath) -> None:
        self._write(jsonc.remove(self._text, path))


class TomlDocument(Document):
    """Tables and top-level settings come and go as text, since tomlkit moves the blank lines and comments nearby."""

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
        elif not path[1:] and not self.has(path):
            # Before every table, and after directives such as #:schema, which must open the file.
            directives = "".join(re.findall(r"\A(?:#:.*\n)+", self._text))
            return self._write(directives + tomlkit.dumps({str(path[0]): value}) + self._text[len(directives) :])
        document, parent = self._editable(path)
        parent[path[-1]] = value
        self._write(tomlkit.dumps(document))

    def remove(self, path: KeyPath) -> None:
        header = _header_pattern(path)
        # Up to its last setting: comments after that introduce the next table.
        block = rf"\n{{0,2}}^\[{header}(?:\.[^\]\n]+)?\].*(?:(?:\n[ \t\r]*(?:#.*)?$)*+\n[ \t]*[^\s\[#].*)*"
        cut = re.sub(block, "", self._text, flags=re.MULTILINE)
        cut = cut.removeprefix("\n") if re.match(block, self._text, re.MULTILINE) else cut
        if not isinstance(self.get(path), dict):
            cut = re.sub(rf"^{header} = .*\n", "", self._text, count=1, flags=re.MULTILINE)
        document, parent = self._editable(path)
        del parent[path[-1]]
        plain = tomlkit.dumps(document)
        with suppress(ValueError):
            if _pruned(self._parse(cut)) == _pruned(self._parse(plain)):
                return self._write(cut)
        self._write(plain)

    def rename(self, path: KeyPath, key: str) -> None:
        """Give a table another last key, in its header. One that has no header stays as it is."""
        header = rf"^(\[{_header_pattern(path[:-1])}\.){_header_pattern(path[-1:])}(?=\])"
        with suppress(ValueError):  # That key is taken.
            self._write(re.sub(header, lambda found: found[1] + _quoted(key), self._text, flags=re.MULTILINE))

    def _editable(self, path: KeyPath) -> tuple[tomlkit.TOMLDocument, Any]:
        document = tomlkit.parse(self._text)
        parent: Any = document
        for key in path[:-1]:
            parent = parent[key]
        return document, parent


def _header_pattern(path: KeyPath) -> str:
    spellings = ((key, _quoted(key), f"'{key}'") for key in map(str, path))
    return r"\.".join(f"(?:{'|'.join(map(re.escape, each))})" for each in spellings)


def _quoted(key: str) -> str:
    return json.dumps(key, ensure_ascii=False)


def _pruned(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value != {}}
