"""One event of a host, and the answer in the form that this host accepts."""

import json
import os
import re
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from quoth.core.errors import InvalidInput
from quoth.text.encoding import decode

Kind = Literal["start", "prompt", "stop", "compact", "end", "subagent"]

MOST_BYTES = 32_000_000
# Cursor and VS Code run this host's hooks too, connected or not. So its hook's line names it.
BORROWED_HOST = "claude-code"
_GEMINI_ONLY: dict[str, Kind] = {"BeforeAgent": "prompt", "AfterAgent": "stop", "PreCompress": "compact"}
_KINDS: dict[str, Kind] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "Stop": "stop",
    "SubagentStop": "subagent",
    "PreCompact": "compact",
    "PostCompact": "compact",
    "SessionEnd": "end",
    # Cursor's. It has the others too, with a small first letter.
    "BeforeSubmitPrompt": "prompt",
    "AfterAgentResponse": "stop",
    **_GEMINI_ONLY,
}


class Event(NamedTuple):
    host: str
    name: str
    # None for an event that Quoth has no use for.
    kind: Kind | None
    session: str | None
    transcript: str | None
    folder: str | None
    prompt: str
    # A start that follows a compaction, in the same conversation.
    is_compacted: bool = False
    # The reply with which the turn ended, where the host tells.
    reply: str = ""

    @property
    def takes_context(self) -> bool:
        return self.kind == "start" or (self.kind == "prompt" and self.host != "cursor")

    def is_from(self, host: str) -> bool:
        """Claude Code also tells its hooks the session in their environment, which holds if its events change form."""
        return host == self.host or bool(self.session and self.session == os.environ.get("CLAUDE_CODE_SESSION_ID"))

    def wordless(self) -> "Event":
        return self._replace(prompt="", reply="")


def read_event(descriptor: int) -> Event:
    """Returns once the object is whole, since a host need not close the pipe."""
    received = bytearray()
    while len(received) <= MOST_BYTES and (chunk := os.read(descriptor, 1 << 20)):
        received += chunk
        if chunk.rstrip().endswith(b"}") and (payload := _parsed(received)) is not None:
            return event_of(payload)
    if len(received) > MOST_BYTES:
        raise InvalidInput(f"The host's event is larger than {MOST_BYTES // 10**6} MB.")
    if (payload := _parsed(received)) is None:
        raise InvalidInput("Standard input held no event. A host sends one JSON object there.")
    return event_of(payload)


def event_of(payload: dict[str, Any]) -> Event:
    name = _text(payload.get("hook_event_name"))
    if not name:
        raise InvalidInput("The host's event has no hook_event_name.")
    kind = _KINDS.get(name[0].upper() + name[1:])
    if name == "PreCompress" and payload.get("trigger") == "auto":
        kind = None  # Gemini sends it before every request to the model, whether or not anything is compressed.
    host = _host(payload, name)
    if host == "gemini-cli" and kind == "start" and payload.get("source") == "clear":
        kind = None  # Gemini drops the answer to this one. The conversation starts with its first prompt instead.
    roots = payload.get("workspace_roots")
    folder = _text(roots[0]) if isinstance(roots, list) and roots else _text(payload.get("cwd"))
    transcript = _text(payload.get("agent_transcript_path" if kind == "subagent" else "transcript_path"))
    return Event(
        host=host,
        name=name,
        kind=kind,
        session=_text(payload.get("conversation_id")) or _text(payload.get("session_id")),
        transcript=transcript and _absolute(transcript),
        # Cursor on Windows writes /c:/code.
        folder=folder and re.sub(r"^/(?=[A-Za-z]:[/\\])", "", folder),
        prompt=_text(payload.get("prompt")) or "",
        is_compacted=kind == "start" and payload.get("source") == "compact",
        reply=_text(payload.get("last_assistant_message")) or "",
    )


def answer(event: Event | None, context: str) -> dict[str, Any] | None:
    """None for no output at all: Claude Code can take even `{}` for text."""
    if event is None:
        return None
    if event.host == "cursor":
        return {"continue": True} if event.kind == "prompt" else {"additional_context": context} if context else {}
    if context:
        return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": context}}
    return None if event.host == "claude-code" else {}


def _host(payload: dict[str, Any], name: str) -> str:
    if payload.get("host") == "opencode":  # Quoth's own plugin sends these.
        return "opencode"
    if name[0].islower() or "cursor_version" in payload or "workspace_roots" in payload:
        return "cursor"
    transcript = re.split(r"[\\/]", _text(payload.get("transcript_path")) or "")[-1]
    if "turn_id" in payload or transcript.startswith("rollout-"):
        return "codex"
    if name in _GEMINI_ONLY or "timestamp" in payload:
        return "gemini-cli"
    return "claude-code" if transcript else "codex"


def _absolute(path: str) -> str:
    with suppress(ValueError):  # What follows the ~ can be no user's name.
        path = os.path.expanduser(path)  # noqa: PTH111
    return os.path.abspath(path)  # noqa: PTH100


def _parsed(received: bytearray) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        payload = json.loads(decode(bytes(received)), strict=False)
        return payload if isinstance(payload, dict) else None
    return None


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None
