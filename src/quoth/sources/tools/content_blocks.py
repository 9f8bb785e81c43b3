"""A message's content as assistants and model APIs write it: one string, or a list of typed blocks."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from quoth.core.turns import Omitted, Role, Turn
from quoth.sources.tools.calls import is_own_call, tool_call, tool_output, without_injected
from quoth.sources.tools.jsonio import Record, as_dict, as_dicts, as_id, as_list, as_text, as_word

# The types of blocks that carry a file, each with the kind of file.
MEDIA = {
    **dict.fromkeys(("image", "image_url", "input_image"), "image"),
    **dict.fromkeys(("audio", "input_audio"), "audio"),
    **dict.fromkeys(("document", "file", "input_file"), "document"),
}
_TEXT = ("text", "input_text", "output_text")
_UNSPOKEN = ("thinking", "reasoning")
_WORDLESS = (
    *("redacted_thinking", "image", "input_image", "local_image", "document", "mention", "skill", "tool_use"),
    *("tool_result", "server_tool_use", "web_search_tool_result", "web_fetch_tool_result"),
)
_KNOWN = frozenset((*_TEXT, *_UNSPOKEN, *_WORDLESS))


def blocks_of(content: Any, *types: str) -> list[Record]:
    """The blocks of these types, or all of them."""
    blocks = []
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else as_list(content):
        if isinstance(block, dict) and (not types or as_word(block.get("type")) in types):
            blocks.append(block)
    return blocks


def texts_of(content: Any) -> list[str]:
    if isinstance(content, str):
        return [content] if content else []
    texts = []
    for block in as_list(content):
        if isinstance(block, dict) and (text := as_text(block.get("text"))) and as_word(block.get("type")) in _TEXT:
            texts.append(text)
    return texts


def words_of(content: Any, role: Role | None = None) -> str:
    """The texts, trimmed, with a blank line between them. A bare string or a block with no type is text too."""
    parts = [content] if isinstance(content, str) else as_list(content)
    blocks = [{"type": "text"} | (as_dict(part) or {"text": part}) for part in parts]
    return "\n\n".join(words for text in texts_of(blocks) if (words := without_injected(text, role).strip()))


def is_ordinary(content: Any) -> bool:
    """A quick test that there is nothing for `faults_in` and `unknown_in` to report."""
    if not isinstance(content, list):
        return isinstance(content, str)
    for block in content:
        if not (isinstance(block, dict) and isinstance(kind := block.get("type"), str) and kind in _KNOWN):
            return False
        if (kind in _TEXT) != isinstance(block.get("text"), str):
            return False
    return True


def faults_in(content: Any) -> list[str]:
    """Why some of a message's words may be missing from `texts_of`. Blocks without words come in ever new types."""
    if not isinstance(content, str | list):
        return ["the message has no content"]
    is_whole = isinstance(content, str) or all(map(_is_understood, content))
    return [] if is_whole else ["a part of the message is damaged, or is text of an unknown type"]


def unknown_in(content: Any) -> list[Omitted]:
    """The blocks without text whose type is new. Those with text are among the `faults_in`."""
    blocks = (block for block in as_dicts(content) if "text" not in block)
    return [Omitted.unknown("blocks", each.get("type")) for each in blocks if as_word(each.get("type")) not in _KNOWN]


def _is_understood(block: Any) -> bool:
    if not isinstance(block, dict):
        return False
    kind = as_word(block.get("type"))
    return kind in _UNSPOKEN or (kind in _TEXT) == isinstance(block.get("text"), str)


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
