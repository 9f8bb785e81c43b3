"""Pairs the tool calls in a list of messages with their outputs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from quoth.model.stream import Turn
from quoth.sources.tools.blocks import words_of
from quoth.sources.tools.calls import is_own_call, tool_call, tool_output
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.values import as_id


class ToolLog:
    """One conversation's tool calls. An output is kept only if it was asked for and is not Quoth's."""

    def __init__(self, keep_output: bool) -> None:
        self._keep_output = keep_output
        self._names: dict[str, str | None] = {}

    def call(self, beside: Turn, name: Any, arguments: Any, key: Any = None) -> Iterator[Turn]:
        """`key` is what the output will refer to: the call's id, or by default the tool's name."""
        tool = as_id(name) or "tool"
        turn = tool_call(beside, tool, arguments)
        if self._keep_output:
            self._names[as_id(key) or tool] = None if is_own_call(tool, arguments) else tool
        if turn:
            yield turn

    def output(self, beside: Turn, key: Any, text: str) -> Iterator[Turn]:
        if (tool := self._names.get(as_id(key) or "")) and (turn := tool_output(beside, tool, text)):
            yield turn

    def among(self, parts: Iterable[Record], beside: Turn) -> Iterator[Turn]:
        """The calls and outputs among the parts of one message."""
        for number, part in enumerate(parts, 1):
            if part.get("type") == "tool_use":
                yield from self.call(_numbered(beside, number), part.get("name"), part.get("input"), part.get("id"))
            elif part.get("type") == "tool_result":
                key = part.get("tool_use_id") or part.get("name")
                yield from self.output(_numbered(beside, number), key, words_of(part.get("content")))


def _numbered(beside: Turn, number: int) -> Turn:
    return replace(beside, id=beside.id and f"{beside.id}#part{number}")
