"""One message of the tree: words, a tool call or its output, or machinery."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from quoth.model.stream import Omitted, Turn
from quoth.sources.chatgpt.citations import without_citations
from quoth.sources.chatgpt.media import MediaFiles, pointed_at
from quoth.sources.tools.calls import without_injected
from quoth.sources.tools.exports import utc_time
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.tool_log import ToolLog
from quoth.sources.tools.values import as_dict, as_dicts, as_id, as_list, as_text

_SPOKEN = ("text", "multimodal_text")
_WORDED_PARTS = ("audio_transcription", "text")
_MACHINERY = (
    *("user_editable_context", "model_editable_context", "thoughts", "reasoning_recap", "code", "execution_output"),
    *("tether_quote", "tether_browsing_display", "sonic_webpage", "system_error", "computer_output"),
)
# Connectors are all called through one tool, with the server and its tool in a path.
_CONNECTOR_PATH = re.compile(r'"path"\s*:\s*"/?([^"]{1,300})"')


class DamagedMessage(ValueError):
    pass


def read_message(key: str, message: Any, media: MediaFiles, tools: ToolLog) -> Iterator[Turn | Omitted]:
    if message is None:
        return
    role = _role(as_dict(message))
    if role is None or not isinstance(message.get("content"), dict):
        raise DamagedMessage("it has no author or no content")
    turn_id = as_id(message.get("id")) or key
    beside = Turn("", "user" if role == "user" else "assistant", id=turn_id, time=time_of(message))
    if role == "tool":
        name = as_text(message["author"].get("name")) or ""
        yield from tools.output(beside, name.partition(".")[0], _tool_text(message["content"]))
        yield from media.generated(beside, as_dicts(message["content"].get("parts")))
        if report := _research_report(message):
            said = replace(
                beside, id=as_id(report.get("id")) or f"{turn_id}#report", time=time_of(report) or beside.time
            )
            yield from _shown(replace(said, since=2), report, media)
    elif role == "assistant" and (recipient := _recipient(message)) != "all":
        tool, arguments = recipient, _tool_text(message["content"])
        if recipient.startswith("api_tool") and (connector := _CONNECTOR_PATH.search(arguments)):
            tool, arguments = connector[1], ""
        yield from tools.call(beside, tool, arguments, recipient.partition(".")[0])
    elif _is_shown(message):
        yield from _shown(beside, message, media)
    elif role not in ("user", "assistant", "system"):
        yield Omitted.unknown("authors' messages", role)


def is_spoken(message: Record) -> bool:
    content = as_dict(message.get("content"))
    return _is_shown(message) and _content_type(content) in _SPOKEN and bool(_words(content).strip())


def time_of(message: Record) -> datetime | None:
    return utc_time(message.get("create_time"))


def _research_report(message: Record) -> Record | None:
    """Deep Research keeps its report as a whole message, in the state of the widget that shows it."""
    state = as_dict(as_dict(message.get("metadata")).get("chatgpt_sdk")).get("widget_state")
    try:
        state = json.loads(text, strict=False) if (text := as_text(state)) else state
    except (ValueError, RecursionError):
        raise DamagedMessage("its widget's state is not JSON") from None
    report = as_dict(as_dict(state).get("report_message"))
    return report if isinstance(report.get("content"), dict) else None


def _shown(beside: Turn, message: Record, media: MediaFiles) -> Iterator[Turn | Omitted]:
    content = message["content"]
    if _content_type(content) not in _SPOKEN:
        if _content_type(content) not in _MACHINERY:
            yield Omitted.unknown("messages", _content_type(content))
        return
    if not isinstance(content.get("parts"), list | None):
        raise DamagedMessage('"parts" is not a list')
    text = without_injected(_words(content), beside.role)
    if beside.role == "assistant":
        text = without_citations(text)
    if text.strip():
        yield replace(beside, text=text)
    for part in as_dicts(content.get("parts")):
        if part.get("content_type") not in _WORDED_PARTS and not pointed_at(part):
            yield Omitted.unknown("parts", part.get("content_type"))
    uploads = as_dicts(as_dict(message.get("metadata")).get("attachments"))
    yield from media.attached(beside, as_dicts(content.get("parts")), uploads)


def _is_shown(message: Record) -> bool:
    hidden = as_dict(message.get("metadata")).get("is_visually_hidden_from_conversation") is True
    return _role(message) in ("user", "assistant") and _recipient(message) == "all" and not hidden


def _role(message: Record) -> str | None:
    role = as_text(as_dict(message.get("author")).get("role"))
    return role and role.lower()


def _recipient(message: Record) -> str:
    return as_text(message.get("recipient")) or "all"


def _content_type(content: Record) -> str:
    return as_text(content.get("content_type")) or "text"


def _words(content: Record) -> str:
    """A voice turn's words are in a part of their own."""
    parts = (
        part.get("text") if as_dict(part).get("content_type") in _WORDED_PARTS else part
        for part in as_list(content.get("parts"))
    )
    return "\n".join(filter(as_text, parts))


def _tool_text(content: Record) -> str:
    return _words(content) or as_text(content.get("text")) or as_text(content.get("result")) or ""
