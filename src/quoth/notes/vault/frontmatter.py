"""A note's frontmatter: finding it, reading its YAML, and writing values that every parser reads alike.

PyYAML only parses. Values are built here, so that no tag is obeyed, the work is bounded, and its YAML 1.1 rules
do not turn `no`, `012`, `1:30` or a date into something else.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

MAX_LENGTH = 100_000
_MAX_DEPTH = 20
# Counted in characters with every alias spelled out, since that is what a reader of the values goes through.
_MAX_WEIGHT = 4 * MAX_LENGTH

_BOM = "\ufeff"
_OPENING = re.compile(rf"{_BOM}?---[ \t]*\r?\n")
_CLOSING = re.compile(r"^---[ \t]*\r?(?:\n|\Z)", re.MULTILINE)
_KEY = re.compile(r"""^["']?([^\s#"'-][^:\n"']{0,200})["']?:(?!\S)""", re.MULTILINE)
_FILLED_LINE = re.compile(r"^[ \t]*+[^#\r\n].*\n?", re.MULTILINE)
_INDICATOR = re.compile(r"(?:\s|#.*+)*+[:-]")
# libyaml refuses the escaped surrogates with which JSON writes an emoji, and miscounts places after a byte order mark.
_NOT_FOR_LIBYAML = re.compile(rf"\\u[dD][89a-fA-F]|{_BOM}")

_WORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(\.[0-9]{1,15})?")
_PLAIN = re.compile(r"[^\W\d_][\w/.() -]*(?<! )|\d{4}-\d\d-\d\d")
# Words that one version of YAML or another takes for something else.
_SPECIAL = frozenset({"null", "true", "false", "yes", "no", "on", "off", "y", "n"})
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


class BadYaml(Exception):
    """The frontmatter is not YAML, or is beyond the limits."""


class NoteParts(NamedTuple):
    """A note's text in four pieces. Without frontmatter, `opening` is at most a byte order mark."""

    opening: str
    source: str
    closing: str
    body: str


def split(text: str) -> NoteParts:
    if (opening := _OPENING.match(text)) and (closing := _CLOSING.search(text, opening.end())):
        return NoteParts(opening[0], text[opening.end() : closing.start()], closing[0], text[closing.end() :])
    return NoteParts(_BOM * text.startswith(_BOM), "", "", text.removeprefix(_BOM))


def read_properties(source: str) -> tuple[dict[str, Any], str | None]:
    """The properties, and what is wrong with them. One bad property stays as its raw text and costs no other."""
    try:
        return read_mapping(source).value if source else {}, None
    except BadYaml as error:
        problem = str(error)
    properties: dict[str, Any] = {}
    budget = MAX_LENGTH
    for key, start, colon, end in entries(source):
        found = None
        if end - start <= budget:
            budget -= end - start
            with suppress(BadYaml):
                found = read_mapping(source[start:end]).value
        properties |= found or {key: source[colon:end].strip()}
    return properties, problem


def entries(source: str) -> Iterator[tuple[str, int, int, int]]:
    """Each property by the look of its lines alone: its key, its start, the end of its colon, and its value's."""
    keys = list(_KEY.finditer(source))
    ends = [key.start() for key in keys[1:]] + [len(source)]
    for key, end in zip(keys, ends, strict=False):
        last = max(line.end() for line in _FILLED_LINE.finditer(source, key.start(), end))
        yield key[1].strip(), key.start(), key.end(), last


def plain_value(word: str) -> Any:
    """What an unquoted scalar means. Dates stay text, as JSON needs them."""
    if word in _WORDS:
        return _WORDS[word]
    if number := _NUMBER.fullmatch(word):
        return float(word) if number[1] else int(word)
    return word


@dataclass(slots=True)
class YamlNode:
    """A value and its span. A mapping's children are its keys and values in turn."""

    value: Any
    start: int
    end: int
    # A scalar's quote or block mark; for a collection, "[" in brackets and "-" on lines of its own.
    style: str = ""
    written: str | None = None
    children: list["YamlNode"] = field(default_factory=list)
    weight: int = 1
    height: int = 0


def read_mapping(source: str) -> YamlNode:
    """Parse frontmatter into JSON values that know where they are written. Raises `BadYaml`."""
    import yaml

    if len(source) > MAX_LENGTH:
        raise BadYaml(f"it is longer than {MAX_LENGTH:,} characters")
    loader = yaml.CBaseLoader if yaml.__with_libyaml__ and not _NOT_FOR_LIBYAML.search(source) else yaml.BaseLoader
    try:
        next_event = loader(source).get_event
        reader = _YamlReader(source, next_event)
        roots = [
            reader.node(next_event(), 0) for event in iter(next_event, None) if _kind(event) == "DocumentStartEvent"
        ]
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise BadYaml(str(getattr(error, "problem", None) or error).partition("\n")[0]) from None
    if not roots:
        return YamlNode({}, 0, 0, "-")
    if len(roots) > 1 or not isinstance(roots[0].value, dict):
        raise BadYaml("it is not a list of `name: value` properties")
    return roots[0]


def _kind(event: object) -> str:
    return type(event).__name__


class _YamlReader:
    def __init__(self, source: str, next_event: Callable[[], Any]) -> None:
        self._source = source
        self._next_event = next_event
        self._anchors: dict[str, YamlNode] = {}

    def node(self, event: Any, depth: int) -> YamlNode:
        start, end = event.start_mark.index, event.end_mark.index
        if _kind(event) == "AliasEvent":
            if not (named := self._anchors.get(event.anchor)):
                raise BadYaml(f"nothing is anchored as *{event.anchor}")
            return YamlNode(named.value, start, end, "*", named.written, weight=named.weight, height=named.height)
        if _kind(event) == "ScalarEvent":
            value = event.value if event.style or event.tag else plain_value(event.value)
            end = start + len(self._source[start:end].rstrip(" \t\r\n"))
            node = YamlNode(value, start, end, event.style or "", event.value, weight=len(event.value) + 1)
        else:
            node = self._collection(event, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _collection(self, opening: Any, depth: int) -> YamlNode:
        node = YamlNode(None, opening.start_mark.index, opening.end_mark.index, "[" if opening.flow_style else "-")
        while depth + node.height <= _MAX_DEPTH and node.weight <= _MAX_WEIGHT:
            event = self._next_event()
            if _kind(event) in ("SequenceEndEvent", "MappingEndEvent"):
                node.end = event.end_mark.index if opening.flow_style else node.children[-1].end
                values = [child.value for child in node.children]
                node.value = values if _kind(event) == "SequenceEndEvent" else _mapping(node.children)
                return node
            child = self.node(event, depth + 1)
            if child.start == child.end:
                child.start = child.end = self._after_indicator(node.children[-1].end if node.children else node.start)
            node.children.append(child)
            node.weight += child.weight
            node.height = max(node.height, child.height + 1)
        raise BadYaml("it is nested too deeply, or its aliases expand too far")

    def _after_indicator(self, at: int) -> int:
        """Where an empty value stands: behind its colon or dash. The parser puts it at whatever comes next."""
        found = _INDICATOR.match(self._source, at)
        return found.end() if found else at


def _mapping(children: list[YamlNode]) -> dict[str | None, Any]:
    if any(key.written is None for key in children[::2]):
        raise BadYaml("a value in braces, such as {{date}}, needs quotes")
    return {key.written: value.value for key, value in zip(children[::2], children[1::2], strict=True)}


def inline(value: Any, quote: str = "") -> str:
    """A value on one line. Text is put in the given quotes where they can hold it."""
    if isinstance(value, list):
        return "[" + ", ".join(inline(each, quote) for each in value) + "]"
    if isinstance(value, str):
        if quote == "'" and value.isprintable():
            return "'" + value.replace("'", "''") + "'"
        if quote != '"' and _PLAIN.fullmatch(value) and value.lower() not in _SPECIAL:
            return value
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def property_lines(key: str, value: Any, newline: str = "\n", indent: str = "") -> str:
    """A whole property, laid out as Obsidian does it."""
    if isinstance(value, list) and value:
        lines = [f"{inline(key)}:", *(f"  - {inline(each)}" for each in value)]
    else:
        lines = [f"{inline(key)}: {inline(value)}"]
    return "".join(indent + line + newline for line in lines)
