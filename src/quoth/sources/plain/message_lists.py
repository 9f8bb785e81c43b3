"""Lists of `role` and `content` objects, as the OpenAI and Anthropic APIs take them, in JSON or JSON Lines."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from quoth.core.errors import Unreadable
from quoth.core.turns import Chat, Event, Omitted, Problem, Role, Turn
from quoth.sources.base import ReadOptions
from quoth.sources.files import File
from quoth.sources.tools.content_blocks import MEDIA, ToolLog, words_of
from quoth.sources.tools.exports import opening_keys
from quoth.sources.tools.jsonio import BrokenJson, JsonStream, Record, as_dict, as_dicts, as_text, open_json
from quoth.sources.tools.posts import attachment
from quoth.sources.tools.text import numbered_lines

_SPEAKERS: dict[str, Role] = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}
_INSTRUCTIONS = ("system", "developer")
_TOOLS = ("tool", "function")
_ROLE = re.compile(rf'"role"\s*:\s*"(?:{"|".join((*_SPEAKERS, *_INSTRUCTIONS))})"', re.IGNORECASE)
_OTHER_PARTS = (
    "reasoning",
    "text",
    "input_text",
    "output_text",
    "tool_use",
    "tool_result",
    "thinking",
    "redacted_thinking",
)
_DEEPEST = 3


class _ListedMessage(NamedTuple):
    line: int
    value: Any


# A Chat here marks where a list starts.
_Found = Chat | _ListedMessage | Problem


def recognise(head_text: str) -> bool:
    if not _ROLE.search(head_text):
        return False
    # The first line of JSON Lines may be the damaged one.
    starts = _first_lines(head_text) if _is_json_lines(head_text) else [head_text]
    return any({"role", "content"} <= opening_keys(start, "messages") for start in starts)


def read(file: File, options: ReadOptions) -> Iterator[Event]:
    unopened: Chat | None = Chat()
    tools, turns = ToolLog(options.tool_output), 0
    try:
        for found in _in_lines(file) if _is_json_lines(file.head_text) else _in_document(file):
            if isinstance(found, Chat):
                unopened, tools = found, ToolLog(options.tool_output)
                continue
            for event in [found] if isinstance(found, Problem) else _events(found, tools):
                if isinstance(event, Turn):
                    yield from [unopened] if unopened else ()
                    unopened, turns = None, turns + 1
                yield event
    except BrokenJson as error:
        if not turns:
            raise Unreadable(f"{error} on line {error.line}; save the file again") from None
        yield Problem(f"{error}, and the rest is unread", error.line)
    if not turns:
        raise Unreadable('this JSON holds no message with the "role" user or assistant and some "content"')


def _first_lines(head_text: str) -> list[str]:
    return [line.strip() for line in head_text.split("\n", 40)[:40] if line.strip()]


def _is_json_lines(head_text: str) -> bool:
    lines = _first_lines(head_text)
    whole = sum(line.startswith(("{", "[")) and line.endswith(("}", "]")) for line in lines)
    return len(lines) > 1 and whole * 2 > len(lines)


def _in_document(file: File) -> Iterator[_Found]:
    with open_json(file) as stream:
        while stream.peek():
            yield from _walk(stream, 0)


def _in_lines(file: File) -> Iterator[_Found]:
    for number, line in numbered_lines(file):
        stream = JsonStream(io.StringIO(line))
        try:
            while stream.peek():
                for found in _walk(stream, 0):
                    yield _ListedMessage(number, found.value) if isinstance(found, _ListedMessage) else found
        except BrokenJson as error:
            yield Problem(str(error), number)


def _walk(stream: JsonStream, depth: int) -> Iterator[_Found]:
    """The messages in one value: a message, a list, or an object whose `messages` is a list."""
    opener, line = stream.peek(), stream.line
    if depth > _DEEPEST or opener not in ("[", "{"):
        yield _ListedMessage(line, stream.value())
    elif opener == "[":
        yield Chat()
        for _ in stream.items():
            yield from _walk(stream, depth + 1)
    else:
        record: Record = {}
        wraps = False
        for key in stream.keys():  # noqa: SIM118
            if key == "messages" and stream.peek() == "[":
                wraps = True
                yield Chat(title=as_text(record.get("title")))
                yield from (_ListedMessage(start, stream.value()) for start in stream.items())
            else:
                record[key] = stream.value()
        if not wraps:
            yield _ListedMessage(line, record)


def _events(message: _ListedMessage, tools: ToolLog) -> Iterator[Event]:
    record = as_dict(message.value)
    role, content = str(record.get("role")).lower(), record.get("content")
    if isinstance(content, dict):
        content = [content]
    if role in _TOOLS:
        yield from tools.output(
            Turn("", "assistant"), record.get("tool_call_id") or record.get("name"), words_of(content)
        )
    elif role in _SPEAKERS and isinstance(content, str | list | None):
        yield from _turns(Turn("", _SPEAKERS[role]), record, content, tools)
    elif role in _SPEAKERS:
        yield Problem('"content" is neither text nor a list of parts', message.line)
    elif role not in _INSTRUCTIONS:
        yield Problem('not a message with a known "role", such as user or assistant', message.line)


def _turns(beside: Turn, record: Record, content: Any, tools: ToolLog) -> Iterator[Event]:
    if text := words_of(content, beside.role) or words_of(record.get("refusal"), beside.role):
        yield replace(beside, text=text)
    parts = as_dicts(content)
    for part in parts:
        if kind := MEDIA.get(str(part.get("type"))):
            name = as_text(part.get("filename")) or as_text(as_dict(part.get("file")).get("filename"))
            yield attachment(beside, name=name, type=kind)
        elif part.get("type", "text") not in _OTHER_PARTS:
            yield Omitted.unknown("parts", part["type"])
    yield from tools.among(parts, beside)
    for call in [*as_dicts(record.get("tool_calls")), {"function": record.get("function_call")}]:
        if function := as_dict(call.get("function")):
            yield from tools.call(beside, function.get("name"), function.get("arguments"), call.get("id"))
