"""Any YAML, as JSON values that know where they are written. No tag is obeyed, and the work is bounded."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from quoth.vault.plain_yaml import plain_value

MAX_LENGTH = 100_000
_MAX_DEPTH = 20
# Counted in characters with every alias spelled out, since that is what a reader of the values goes through.
_MAX_WEIGHT = 4 * MAX_LENGTH
_INDICATOR = re.compile(r"(?:\s|#.*+)*+[:-]")


class BadYaml(Exception):
    pass


@dataclass
class Node:
    """A value and its span. A mapping's children are its keys and values in turn."""

    value: Any
    start: int
    end: int
    # A scalar's quote or block mark; for a collection, "[" in brackets and "-" on lines of its own.
    style: str = ""
    written: str | None = None
    children: list["Node"] = field(default_factory=list)
    weight: int = 1
    height: int = 0


def read_mapping(source: str) -> Node:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    if len(source) > MAX_LENGTH:
        raise BadYaml(f"it is longer than {MAX_LENGTH:,} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            events = iter(YAML(typ="safe", pure=True).parse(source))
            reader = _Reader(source, events)
            roots = [reader.node(next(events), 0) for event in events if _kind(event) == "DocumentStart"]
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:  # The last: a bad escape or directive.
        raise BadYaml(str(getattr(error, "problem", None) or error).partition("\n")[0]) from None
    if not roots:
        return Node({}, 0, 0, "-")
    if len(roots) > 1 or not isinstance(roots[0].value, dict):
        raise BadYaml("it is not a list of `name: value` properties")
    return roots[0]


def _kind(event: object) -> str:
    return type(event).__name__.removesuffix("Event")


class _Reader:
    def __init__(self, source: str, events: Iterator[Any]) -> None:
        self._source = source
        self._events = events
        self._anchors: dict[str, Node] = {}

    def node(self, event: Any, depth: int) -> Node:
        start, end = event.start_mark.index, event.end_mark.index
        if _kind(event) == "Alias":
            if not (named := self._anchors.get(event.anchor)):
                raise BadYaml(f"nothing is anchored as *{event.anchor}")
            return Node(named.value, start, end, "*", named.written, weight=named.weight, height=named.height)
        if _kind(event) == "Scalar":
            value = event.value if event.style or event.tag else plain_value(event.value)
            end = start + len(self._source[start:end].rstrip(" \t\r\n"))
            node = Node(value, start, end, event.style or "", event.value, weight=len(event.value) + 1)
        else:
            node = self._collection(event, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _collection(self, opening: Any, depth: int) -> Node:
        node = Node(None, opening.start_mark.index, opening.end_mark.index, "[" if opening.flow_style else "-")
        while depth + node.height <= _MAX_DEPTH and node.weight <= _MAX_WEIGHT:
            event = next(self._events)
            if _kind(event) in ("SequenceEnd", "MappingEnd"):
                node.end = event.end_mark.index if opening.flow_style else node.children[-1].end
                values = [child.value for child in node.children]
                node.value = values if _kind(event) == "SequenceEnd" else _mapping(node.children)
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


def _mapping(children: list[Node]) -> dict[str | None, Any]:
    if any(key.written is None for key in children[::2]):
        raise BadYaml("a value in braces, such as {{date}}, needs quotes")
    return {key.written: value.value for key, value in zip(children[::2], children[1::2], strict=True)}
