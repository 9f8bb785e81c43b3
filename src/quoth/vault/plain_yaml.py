"""The flat YAML that nearly all frontmatter is, read many times faster than a YAML parser reads it.

Whatever is not certain to mean the same to a YAML parser is left to one.
"""

import re
from typing import Any

_WORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(\.[0-9]{1,15})?")
UNUSUAL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_QUOTED = r""""[^"\\]*+"|'[^']*+'"""
_ITEM = rf"{_QUOTED}|\w[\w/.-]*+(?: ++[\w/.-]++)*+"
_SCALAR = rf"{_QUOTED}|[\w/(](?:[^ :]++|:(?=[^ ])| ++(?=[^ #]))*+"
_PAIR = re.compile(
    rf"(\w[\w -]{{0,99}}(?<! )):(?: ++(?:({_SCALAR})|(\[ *+(?:(?:{_ITEM})(?:, *+(?:{_ITEM}))*+)? *+\])))? *+"
)
_ENTRY = re.compile(rf"( *+)- ++({_SCALAR}) *+")
_ITEMS = re.compile(_ITEM)


def plain_value(word: str) -> Any:
    """What an unquoted scalar means. Dates stay text, as JSON needs them."""
    if word in _WORDS:
        return _WORDS[word]
    if number := _NUMBER.fullmatch(word):
        return float(word) if number[1] else int(word)
    return word


def read_plain(source: str) -> dict[str, Any] | None:
    """Properties that hold scalars and lists of scalars; None if there is anything else."""
    source = source.replace("\r\n", "\n")
    if UNUSUAL.search(source):
        return None
    properties: dict[str, Any] = {}
    open_key = indent = None
    for line in source.split("\n"):
        if pair := _PAIR.fullmatch(line):
            key, scalar, flow = pair.groups()
            properties[key] = [*map(_scalar, _ITEMS.findall(flow))] if flow else _scalar(scalar or "")
            open_key, indent = None if scalar or flow else key, None
        elif open_key and (entry := _ENTRY.fullmatch(line)) and indent in (None, entry[1]):
            if indent is None:
                properties[open_key], indent = [], entry[1]
            properties[open_key].append(_scalar(entry[2]))
        elif line.lstrip(" ")[:1] not in ("", "#"):
            return None
    return properties


def _scalar(written: str) -> Any:
    return written[1:-1] if written.startswith(('"', "'")) else plain_value(written)
