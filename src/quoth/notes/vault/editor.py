"""Edits of a note's text that change only the characters they mean to.

Each edit of a property splices the text, and then reads the result back to check that nothing else changed.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from quoth.core.errors import InvalidInput
from quoth.notes.vault.frontmatter import (
    BadYaml,
    NoteParts,
    YamlNode,
    entries,
    inline,
    property_lines,
    read_mapping,
    read_properties,
    split,
)
from quoth.notes.vault.markdown import without_fences
from quoth.notes.vault.parser import texts

_LINE_END = re.compile(r"\r?\n|\Z")
_COLON = re.compile(r"\s*:")
_COMMA = re.compile(r"\s*,\s*")
_DASH = re.compile(r" *- +")


class _PropertySpan(NamedTuple):
    """Where a property is written, in the frontmatter's source."""

    start: int
    colon: int
    value: YamlNode


def append(text: str, addition: str) -> str:
    """Add a new paragraph at the end."""
    newline, parts = _newline(text), split(text)
    addition = _with_line_ends(addition.strip("\r\n"), newline) + newline
    if not parts.closing and not parts.body:
        # At the very start, a rule would open frontmatter.
        return text + newline * addition.startswith("---") + addition
    if fence := _open_fence(parts.body):
        text += newline * (not text.endswith("\n")) + fence + newline
    gap = "" if text.endswith(("\n\n", "\n\r\n")) else newline * (1 if text.endswith("\n") else 2)
    return _with_same_frontmatter(text, text + gap + addition)


def _open_fence(body: str) -> str | None:
    """What closes the code block that a note ends in, which would swallow an addition."""

    def is_closed(text: str) -> bool:
        return without_fences(f"{text}\n\nprose").rstrip().endswith("prose")

    fences = dict.fromkeys(re.findall(r"^ {0,3}(`{3,}|~{3,})", body, re.MULTILINE))
    return None if not fences or is_closed(body) else next((f for f in fences if is_closed(f"{body}\n{f}")), None)


def replace_body(text: str, body: str) -> str:
    newline, parts = _newline(text), split(text)
    head = text[: len(text) - len(parts.body)]
    if body == parts.body:
        return text
    gap = newline if parts.closing and not head.endswith("\n") else ""
    return _with_same_frontmatter(text, head + gap + _with_line_ends(body, newline))


def replace_text(text: str, old: str, new: str) -> str:
    """Replace the one place in the body where `old` stands."""
    newline, body = _newline(text), split(text).body
    old = old if old in body else _with_line_ends(old, newline)
    count = body.count(old) if old else 0
    if count != 1:
        raise InvalidInput(f"The text to replace occurs {count} times in the note's body. Give text that occurs once.")
    edited = text[: len(text) - len(body)] + body.replace(old, _with_line_ends(new, newline))
    return _with_same_frontmatter(text, edited)


def set_property(text: str, key: str, value: Any) -> str:
    newline, parts = _newline(text), split(text)
    properties = read_properties(parts.source)[0]
    if key in properties and repr(properties[key]) == repr(value):
        return text
    if not parts.closing:
        parts = NoteParts(f"{parts.opening}---{newline}", "", f"---{newline}", parts.body)
    root, place = _find(parts.source, key)
    if place:
        source = _replace(parts.source, place, value, newline, root.style == "[")
    else:
        source = _insert(parts.source, root, key, value, newline)
    return _checked(parts._replace(source=source), key, properties | {key: value})


def add_to_property(text: str, key: str, values: Sequence[Any]) -> str:
    """Add to a list what it lacks. A single value becomes the list's first."""
    old = read_properties(split(text).source)[0].get(key)
    match old:
        case [[str() | int()]]:
            held = list(texts(old))
        case list():
            held = old
        case _:
            held = [] if old is None else [old]
    new = [value for value in dict.fromkeys(values) if value not in held]
    return set_property(text, key, held + new) if new else text


def remove_property(text: str, key: str) -> str:
    parts = split(text)
    source, properties = parts.source, read_properties(parts.source)[0]
    root, place = _find(source, key)
    if not place:
        raise InvalidInput(f"The note has no property {key!r}.")
    if root.style == "-":
        start, end = _lines(source, place.start, place.value.end)
    elif comma := _COMMA.match(source, place.value.end):
        start, end = place.start, comma.end()
    else:
        start, end = (
            max((each.end for each in root.children if each.end <= place.start), default=place.start),
            place.value.end,
        )
    properties.pop(key, None)
    return _checked(parts._replace(source=source[:start] + source[end:]), key, properties)


def _find(source: str, key: str) -> tuple[YamlNode, _PropertySpan | None]:
    """The frontmatter's mapping, and the last place of a key in it."""
    try:
        root = read_mapping(source)
    except BadYaml:
        return YamlNode({}, 0, 0, "-"), _find_in_broken(source, key)
    for name, value in zip(root.children[-2::-2], root.children[::-2], strict=True):
        if name.written == key:
            colon = _COLON.match(source, name.end)
            return root, _PropertySpan(name.start, colon.end() if colon else name.end, value)
    return root, None


def _find_in_broken(source: str, key: str) -> _PropertySpan | None:
    for name, start, colon, end in reversed(list(entries(source))):
        if name == key:
            try:
                # Blank lines in place of what comes before keep every position right.
                return _PropertySpan(start, colon, read_mapping("\n" * start + source[start:end]).children[1])
            except (BadYaml, IndexError):
                raw = source[colon:end].rstrip()
                raw = raw if "\n" in raw else raw.partition(" #")[0].rstrip()
                return _PropertySpan(
                    start, colon, YamlNode(None, colon + len(raw) - len(raw.lstrip(" ")), colon + len(raw))
                )
    return None


def _insert(source: str, root: YamlNode, key: str, value: Any, newline: str) -> str:
    if root.style == "-":
        indent = source[_lines(source, root.start, root.start)[0] : root.start]
        return source + property_lines(key, value, newline, indent if indent.isspace() else "")
    at = root.children[-1].end if root.children else root.end - 1
    pair = inline(key, '"') + ": " + inline(value, '"')
    return source[:at] + ", " * bool(root.children) + pair + source[at:]


def _replace(source: str, place: _PropertySpan, value: Any, newline: str, in_braces: bool) -> str:
    old, colon = place.value, place.colon
    filled_list = isinstance(value, list) and bool(value)
    if old.style == "-":
        if filled_list and isinstance(old.value, list):
            return _replace_lines(source, old, value, newline)
        start, end = _lines(source, old.start, old.end)
        return f"{source[:colon]} {inline(value)}{source[colon:start]}{source[end:]}"
    if old.start == old.end and filled_list and not in_braces:
        start, end = _lines(source, place.start, colon)
        indent = " " * (place.start - start + 2)
        return source[:end] + "".join(f"{indent}- {inline(each)}{newline}" for each in value) + source[end:]
    if filled_list and old.style == "[" and isinstance(old.value, list) and old.children:
        return _replace_items(source, old, value)
    written = inline(value, '"' if in_braces else old.style)
    if old.start == colon:
        written = " " + written
    if old.style in ("|", ">"):  # A comment can stand behind the mark that opens a block of text.
        comment = re.search(r"(?<! ) +#[^\r\n]*", source[old.start : _lines(source, old.start, old.start)[1]])
        written += comment[0] if comment else ""
    return source[: old.start] + written + source[old.end :]


def _replace_lines(source: str, old: YamlNode, values: list[Any], newline: str) -> str:
    """A list with an item to a line: the lines of the items that stay, and the comments between, are kept."""
    spans = [_lines(source, item.start, item.end) for item in old.children]
    dash = _DASH.match(source, spans[0][0])
    lead, quote = dash[0] if dash else " " * (old.start - spans[0][0]) + "- ", _quote(old)
    matcher = SequenceMatcher(None, [*map(repr, old.value)], [*map(repr, values)], autojunk=False)
    for operation, low, high, first, stop in reversed(matcher.get_opcodes()):
        if operation != "equal":
            at = spans[low][0] if low < len(spans) else spans[-1][1]
            for start, end in reversed(spans[low:high]):
                source = source[:start] + source[end:]
            added = "".join(lead + inline(each, quote) + newline for each in values[first:stop])
            source = source[:at] + added + source[at:]
    return source


def _replace_items(source: str, old: YamlNode, values: list[Any]) -> str:
    """A list in brackets: the items that stay keep their quoting, and those that stay at its start keep everything."""
    same = 0
    while same < min(len(values), len(old.children)) and repr(values[same]) == repr(old.value[same]):
        same += 1
    written = {repr(item.value): source[item.start : item.end] for item in old.children}
    rest = "".join(", " + (written.get(repr(each)) or inline(each, _quote(old))) for each in values[same:])
    start = old.children[same - 1].end if same else old.children[0].start
    return source[:start] + (rest if same else rest[2:]) + source[old.children[-1].end :]


def _quote(items: YamlNode) -> str:
    return items.children[-1].style


def _lines(source: str, start: int, end: int) -> tuple[int, int]:
    """A span widened to whole lines."""
    return source.rfind("\n", 0, start) + 1, source.find("\n", end) + 1 or len(source)


def _checked(parts: NoteParts, key: str, expected: dict[str, Any]) -> str:
    text = "".join(parts)
    if split(text) != parts or read_properties(parts.source)[0] != expected:
        raise InvalidInput(f"{key!r} cannot be changed without disturbing other properties. Change it in an editor.")
    return text


def _with_same_frontmatter(text: str, edited: str) -> str:
    if split(edited)[:2] != split(text)[:2]:
        raise InvalidInput("A line of --- in this text would be read as frontmatter. Use *** for a rule.")
    return edited


def _newline(text: str) -> str:
    found = _LINE_END.search(text)
    return (found and found[0]) or "\n"


def _with_line_ends(text: str, newline: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", newline)
