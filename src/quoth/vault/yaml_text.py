"""Writing a value as YAML that every parser reads the same way."""

import json
import re
from typing import Any

from quoth.vault.plain_yaml import UNUSUAL

_PLAIN = re.compile(r"[^\W\d_][\w/.() -]*(?<! )|\d{4}-\d\d-\d\d")
# Words that one version of YAML or another takes for something else.
_SPECIAL = frozenset({"null", "true", "false", "yes", "no", "on", "off", "y", "n"})


def inline(value: Any, quote: str = "") -> str:
    """A value on one line. Text is put in the given quotes where they can hold it."""
    if isinstance(value, list):
        return "[" + ", ".join(inline(each, quote) for each in value) + "]"
    if isinstance(value, str):
        if quote == "'" and value.isprintable():
            return "'" + value.replace("'", "''") + "'"
        if quote != '"' and _PLAIN.fullmatch(value) and value.lower() not in _SPECIAL:
            return value
    return UNUSUAL.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def property_lines(key: str, value: Any, newline: str = "\n", indent: str = "") -> str:
    """A whole property, laid out as Obsidian does it."""
    if isinstance(value, list) and value:
        lines = [f"{inline(key)}:", *(f"  - {inline(each)}" for each in value)]
    else:
        lines = [f"{inline(key)}: {inline(value)}"]
    return "".join(indent + line + newline for line in lines)
