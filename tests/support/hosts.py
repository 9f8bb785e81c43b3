"""Hosts as their documentation describes them: each one's events, and its transcript as it grows."""

import json
import time
from dataclasses import dataclass
from pathlib import Path

from quoth.chats.live_conversations import LiveConversation
from support import assistants as a

HOSTS = ("claude-code", "codex", "gemini-cli", "cursor")
_EVENTS = {
    "claude-code": ("SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd"),
    "codex": ("SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd"),
    "gemini-cli": ("SessionStart", "BeforeAgent", "AfterAgent", "PreCompress", "SessionEnd"),
    "cursor": ("sessionStart", "beforeSubmitPrompt", "stop", "preCompact", "sessionEnd"),
}
_MOMENTS = ("start", "prompt", "stop", "compact", "end")
_FIELDS = {
    "start": {"source": "startup"},
    "stop": {"stop_hook_active": False},
    "compact": {"trigger": "manual"},
    "end": {"reason": "other"},
}


@dataclass
class Live:
    """One running conversation."""

    host: str
    root: Path
    session: str = a.SESSION
    project: str = "tides"
    turns: int = 0

    def __post_init__(self):
        self.folder = self.root / "code" / self.project
        self.folder.mkdir(parents=True, exist_ok=True)
        prefix = {"codex": "rollout-2026-03-05T14-02-00-", "gemini-cli": "session-"}.get(self.host, "")
        self.path = self.root / self.host / f"{prefix}{self.session}.jsonl"
        opening = {
            "codex": [a.codex_session(self.session, cwd=str(self.folder))],
            "gemini-cli": [a.gemini_header(sessionId=self.session)],
        }
        a.write(self.path, opening.get(self.host, []))

    def add(self, content):
        with self.path.open("ab") as file:
            file.write(content if isinstance(content, bytes) else a.lines(content))

    def record(self, role, text, **more):
        self.turns += 1
        id = f"{self.session}-{self.turns}"
        if self.host == "claude-code":
            return a.claude(role, text, id, sessionId=self.session, cwd=str(self.folder)) | more
        if self.host == "gemini-cli":
            return a.gemini("user" if role == "user" else "gemini", text, id) | more
        return a.codex_event(role, text) | more if self.host == "codex" else a.cursor(role, text)

    def say(self, prompt, reply=None, **more):
        turns = [("user", prompt), ("assistant", reply)]
        self.add([self.record(role, text, **more) for role, text in turns if text])

    def state(self, moment="stop", age=0):
        return LiveConversation(self.host, moment, self.session, str(self.path), str(self.folder), time.time() - age)

    def event(self, moment, **more):
        name = _EVENTS[self.host][_MOMENTS.index(moment)]
        common = {"session_id": self.session, "cwd": str(self.folder)}
        own = {
            "claude-code": common | {"permission_mode": "default"},
            "codex": common | {"model": "gpt"} | ({} if moment in ("start", "end") else {"turn_id": "7"}),
            "gemini-cli": common | {"timestamp": a.TIME},
            "cursor": {"conversation_id": self.session, "generation_id": "g1", "workspace_roots": [str(self.folder)]},
        }
        fields = {"hook_event_name": name, "transcript_path": str(self.path)} | own[self.host]
        return json.dumps(fields | _FIELDS.get(moment, {}) | more)


def context_in(output):
    """What a hook's output injects."""
    answer = json.loads(output or "{}")
    return answer.get("additional_context") or answer.get("hookSpecificOutput", {}).get("additionalContext", "")


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
