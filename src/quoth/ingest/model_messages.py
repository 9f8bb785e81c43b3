"""Messages as OpenAI's and Anthropic's APIs take and give them, turned into records. Unlike an import of a coding
transcript, this keeps a call's arguments and its output, since in an app they hold the facts."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any

from quoth.chats.ids import call_id, file_id, optional_id, optional_name
from quoth.core.errors import InvalidInput
from quoth.core.groups import CALL_ID
from quoth.core.turns import Role, Turn
from quoth.sources.tools.calls import is_own_tool, without_recalled
from quoth.sources.tools.content_blocks import MEDIA
from quoth.sources.tools.jsonio import Record, as_dict, as_dicts, as_text

_SPEAKERS: dict[str, Role] = {"user": "user", "assistant": "assistant"}
_TEXT = ("text", "input_text", "output_text", "refusal")
# A part with a file has one of these. Without, it is a tool's own data that happens to have such a `type`.
_PAYLOADS = ("source", "image_url", "input_audio", "file", "file_id", "file_data", "file_url", "data", "base64")
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
# In JSON, or in Python's own writing of an object.
_MESSAGE_FIELDS = [
    re.compile(rf"\b{name}_ref\W{{2,8}}{name[0]}[0-9a-z]{{10}}\b") for name in ("session", "conversation")
]
# Instructions and reasoning are no part of the conversation.
_LEFT_OUT = ("system", "developer", "reasoning", "thinking", "redacted_thinking")
# The OpenAI Agents SDK gives it to every item that came through Chat Completions.
_NO_ID = "__fake_id__"


class MessageReader:
    """Reads one list."""

    def __init__(self) -> None:
        self._unknown: Counter[str] = Counter()
        self._tools: dict[str | None, str] = {}

    @property
    def warnings(self) -> list[str]:
        return [
            f"Parts of the unknown type {kind!r} were not stored: {count}." for kind, count in self._unknown.items()
        ]

    def turns(self, messages: Iterable[object]) -> list[Turn]:
        if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
            raise InvalidInput('Give a list of messages, such as [{"role": "user", "content": "Hello"}].')
        records = [_plain(each, number) for number, each in enumerate(messages, 1)]
        ids = [optional_id(each.get("id"), "A message's id") for each in records]
        uses = Counter(ids)
        turns: list[Turn] = []
        for number, (record, id) in enumerate(zip(records, ids, strict=True), 1):
            made = [turn for turn in self._message(record, number) if turn.text.strip()]
            turns += _identified(made, id) if id and id != _NO_ID and uses[id] == 1 else made
        return turns

    def _message(self, record: Record, number: int) -> Iterator[Turn]:
        role, content = record.get("role"), record.get("content")
        if role in ("tool", "function"):
            yield self._output(record.get("tool_call_id"), content, record.get("name"))
        elif isinstance(role, str) and role in _SPEAKERS:
            beside = Turn("", _SPEAKERS[role], author=optional_name(record.get("name")))
            if not content and record.get("parts"):
                raise InvalidInput(f"Message {number} has `parts`, so nothing was stored. Give them as its `content`.")
            spoken = as_dict(record.get("audio")).get("transcript")
            yield from self._content(beside, content or record.get("refusal") or spoken, number)
            for call in [*as_dicts(record.get("tool_calls")), {"function": record.get("function_call")}]:
                if function := as_dict(call.get("function") or call.get("custom")):
                    yield from self._call(function | {"id": call.get("id")})
        elif role is None and isinstance(record.get("type"), str) and record["type"] != "message":
            yield from self._part(record)
        elif role not in _LEFT_OUT:
            raise InvalidInput(
                f"Message {number} has the role {role!r:.40}, so nothing was stored. Use user, assistant, tool, system"
                " or developer."
            )

    def _content(self, beside: Turn, content: Any, number: int) -> Iterator[Turn]:
        if not isinstance(content, str | list | dict | None):
            raise InvalidInput(f"The content of message {number} is neither text nor parts, so nothing was stored.")
        parts = _parts(content)
        results = [part for part in parts if part.get("type") == "tool_result"]
        yield from (turn for part in results for turn in self._part(part))
        yield replace(beside, text=without_recalled(_words(parts), beside.role))
        for part in parts:
            if kind := MEDIA.get(str(part.get("type"))):
                name = as_text(part.get("filename") or as_dict(part.get("file")).get("filename") or part.get("title"))
                meta = {"name": name, "type": kind} if name else {"type": kind}
                yield replace(beside, text=name or kind, kind="attachment", meta=meta)
            elif "type" not in part and "text" not in part:
                self._unknown.update(key[:60] for key in part)
            elif part.get("type", "text") not in (*_TEXT, "tool_result"):
                yield from self._part(part)

    def _part(self, part: Record) -> Iterator[Turn]:
        """A block of Anthropic's, or an item of OpenAI's Responses."""
        kind = str(part.get("type"))
        if kind.endswith(("tool_use", "function_call", "custom_tool_call")):
            yield from self._call(part)
        elif kind.endswith(("tool_result", "_call_output")):
            yield self._output(part.get("tool_use_id") or part.get("call_id"), part.get("output", part.get("content")))
        elif kind not in _LEFT_OUT:
            self._unknown[kind[:60]] += 1

    def _call(self, call: Record) -> Iterator[Turn]:
        name, id = as_text(call.get("name")) or "tool", as_text(call.get("call_id") or call.get("id"))
        self._tools[id] = name
        if not is_memory_tool(name):
            yield call_turn(name, call.get("arguments", call.get("input")), id)

    def _output(self, id: Any, content: Any, name: Any = None) -> Turn:
        tool = self._tools.get(as_text(id)) or as_text(name)
        return output_turn(tool, content, as_text(id))


def is_memory_tool(name: str) -> bool:
    """Whether it is one of Quoth's tools, over MCP or from an adapter."""
    return name in ("memory_read", "memory_save_preference") or is_own_tool(name)


def is_recalled(tool: str | None, output: Any) -> bool:
    """Whether a tool's output is Quoth's answer, or has messages as the library's `search` and `read` give them."""
    text = str(output)
    return is_memory_tool(tool or "") or all(field.search(text) for field in _MESSAGE_FIELDS)


def prompts_in(messages: Iterable[Record]) -> list[str]:
    """The words of each of the user's messages, as they would be stored."""
    said = (_words(_parts(each.get("content"))) for each in messages if each.get("role") == "user")
    return [text for text in map(without_recalled, said) if text.strip()]


def call_turn(name: str, arguments: Any, id: str | None) -> Turn:
    """The record of a tool call. `arguments` is an object or its JSON."""
    given = arguments if isinstance(arguments, str) else json.dumps(arguments or {}, ensure_ascii=False)
    return Turn(
        f"{name}: {_unescaped(given)}", "assistant", "tool", meta={"tool": name} | ({CALL_ID: id} if id else {})
    )


def output_turn(name: str | None, content: Any, id: str | None) -> Turn:
    """The record of what a tool gave. Its text is empty if that was only Quoth's own memories."""
    parts = _parts(content)
    text = _words(parts) if all(map(_is_text_or_file, parts)) else json.dumps(content, ensure_ascii=False)
    meta = {"tool": name, "output": True, CALL_ID: id}
    kept = "" if is_recalled(name, text) else without_recalled(_unescaped(text))
    return Turn(kept, "assistant", "tool", meta={key: value for key, value in meta.items() if value})


def _is_text_or_file(part: Record) -> bool:
    if part.get("type") in _TEXT:
        return isinstance(part.get("text", part.get("refusal")), str)
    return part.get("type") in (*MEDIA, "computer_screenshot") and any(key in part for key in _PAYLOADS)


def _unescaped(text: str) -> str:
    """JSON with its letters written out, or neither a search nor a forget would find "Zürich" in it."""
    if "\\u" in text:
        with suppress(ValueError, RecursionError):
            json.loads(text)
            # String by string, so that numbers stay as they were written.
            return _JSON_STRING.sub(lambda found: json.dumps(json.loads(found[0]), ensure_ascii=False), text)
    return text


def _plain(message: object, number: int) -> Record:
    """A message as JSON values. The SDKs' own objects, which are pydantic's, may stand anywhere in it."""

    def dumped(value: Any) -> Any:
        return dict(value) if isinstance(value, Mapping) else value.model_dump(mode="json", exclude_none=True)

    try:
        if isinstance(record := json.loads(json.dumps(message, default=dumped)), dict):
            return record
    except (AttributeError, TypeError, ValueError, RecursionError):
        pass
    raise InvalidInput(f"Message {number} is not an object of JSON values, so nothing was stored.")


def _parts(content: Any) -> list[Record]:
    listed = content if isinstance(content, list) else [] if content is None else [content]
    return [each if isinstance(each, dict) else {"type": "text", "text": str(each)} for each in listed]


def _words(parts: list[Record]) -> str:
    texts = []
    for is_text, grouped in groupby(parts, lambda part: part.get("type", "text") in _TEXT):
        run = list(grouped) if is_text else []
        pieces = [as_text(part.get("text") or part.get("refusal")) or "" for part in run]
        # Anthropic cuts a reply around each citation, in the middle of a sentence too.
        is_cut = any(part.get("citations") or part.get("annotations") for part in run)
        texts += ["".join(pieces)] if is_cut else pieces
    return "\n\n".join(filter(None, texts))


def _identified(turns: list[Turn], id: str) -> Iterator[Turn]:
    """Give a message's records the ids under which `retract` finds them all."""
    counts: Counter[str] = Counter()
    for turn in turns:
        counts[turn.kind] += 1
        numbered = file_id if turn.kind == "attachment" else call_id
        yield replace(turn, id=id if turn.kind == "message" else numbered(id, counts[turn.kind]))
