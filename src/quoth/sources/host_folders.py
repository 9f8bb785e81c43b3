"""What to leave unopened in an assistant's own folder, which also holds logins, backups of files and programs."""

import re
from collections.abc import Collection
from typing import NamedTuple


class _HostFolder(NamedTuple):
    title: str
    # Patterns: the end of the folder's path, an entry that shows it to be the host's, and the entries that are read.
    path: str
    sign: str
    wanted: str


_VS_CODE = r"(?:Code|Code - Insiders|VSCodium|\.vscode-server(?:-insiders)?/data)"
_CLINE = r"saoudrizwan\.claude-dev|rooveterinaryinc\.roo-cline"
_TASK_FILES = r"ui_messages\.json|api_conversation_history\.json"
_OPENCODE_DB = r"opencode[\w.-]*\.db(?:-\w+)?"
_FOLDERS = (
    _HostFolder("OpenCode", "opencode", rf"{_OPENCODE_DB}|auth\.json", f"{_OPENCODE_DB}|storage"),
    _HostFolder("OpenCode", "opencode/storage", "session|session_diff|migration", "session"),
    _HostFolder("Copilot CLI", r"\.copilot", ".*", "session-state"),
    _HostFolder("Copilot CLI", "session-state/[^/]+", r"events\.jsonl|workspace\.yaml", r"events\.jsonl"),
    _HostFolder("VS Code", _VS_CODE, "User", "User"),
    _HostFolder("VS Code", f"{_VS_CODE}/User(?:/profiles/[^/]+)?", ".*", "workspaceStorage|globalStorage|profiles"),
    _HostFolder(
        "VS Code", f"{_VS_CODE}/User(?:/profiles/[^/]+)?/globalStorage", ".*", f"emptyWindowChatSessions|{_CLINE}"
    ),
    _HostFolder("VS Code", f"{_VS_CODE}/User/workspaceStorage/[^/]+", ".*", "chatSessions"),
    _HostFolder("VS Code", "workspaceStorage/[^/]+", "chatSessions", r"chatSessions|state\.vscdb(?:-\w+)?"),
    _HostFolder("Cline", r"\.cline", "data", "data"),
    _HostFolder("Cline", rf"\.cline/data|{_CLINE}", ".*", "sessions|tasks"),
    _HostFolder("Cline", "tasks/[^/]+", _TASK_FILES, _TASK_FILES),
    _HostFolder("Pi", r"\.pi", "agent", "agent"),
    _HostFolder("Pi", r"\.pi/agent", ".*", "sessions"),
    _HostFolder("OpenClaw", r"\.openclaw", ".*", "agents"),
    _HostFolder("OpenClaw", r"\.openclaw/agents/[^/]+", ".*", "sessions"),
    _HostFolder("SpecStory", r"\.specstory", "history", "history"),
    _HostFolder("Gemini", "Takeout/[^/]+/[^/]*Gemini[^/]*", r".*\.(?:json|html)", r".*\.(?:json|html)"),
)
_ANY = re.compile(rf"/(?:{'|'.join(each.path for each in _FOLDERS)})\Z")


def unread_entries(label: str, names: Collection[str]) -> dict[str, str]:
    """The entries of a folder that are not looked at, each with the reason. `label` is the folder's path."""
    path = label.replace("\\", "/")
    for title, end, sign, wanted in _FOLDERS if _ANY.search(path) else ():
        if re.search(rf"/(?:{end})\Z", path) and any(re.fullmatch(sign, name) for name in names):
            reason = f"a file or folder of {title}'s that holds no conversation"
            return {name: reason for name in names if not re.fullmatch(wanted, name)}
    return {}
