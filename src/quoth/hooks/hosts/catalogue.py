"""Where each host keeps its settings, and which of its events Quoth asks for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from quoth.core.errors import InvalidInput
from quoth.sources.tools.assistant_files import application_data, folder_in

NAMES = ("claude-code", "codex", "gemini-cli", "cursor", "claude-desktop")
SERVER = "quoth"
# The host's own limit, in seconds. The hook gives up well before it.
TIMEOUT = 15


@dataclass(frozen=True, kw_only=True)
class Host:
    name: str
    title: str
    folder: Path
    servers_file: Path
    servers_key: str = "mcpServers"
    # Whether a server's entry must say that it speaks over standard input and output.
    names_transport: bool = False
    hooks_file: Path | None = None
    # The time-out of each event, in the host's unit.
    events: Mapping[str, int] = field(default_factory=dict)
    # Whether handlers stand directly under their event, and not in groups.
    flat_hooks: bool = False
    has_skills: bool = True
    next_step: str


def host_named(name: str) -> Host:
    for host in all_hosts():
        if host.name == name.lower():
            return host
    raise InvalidInput(f"There is no host called {name!r}. The hosts are: {', '.join(NAMES)}.")


def all_hosts() -> list[Host]:
    return [_claude_code(), _codex(), _gemini_cli(), _cursor(), _claude_desktop()]


def _claude_code() -> Host:
    moved = folder_in("CLAUDE_CONFIG_DIR")
    folder = moved or Path.home() / ".claude"
    events = ("SessionStart", "UserPromptSubmit", "Stop", "SubagentStop", "PreCompact", "SessionEnd")
    return Host(
        name="claude-code",
        title="Claude Code",
        folder=folder,
        servers_file=(moved or Path.home()) / ".claude.json",
        names_transport=True,
        hooks_file=folder / "settings.json",
        events=dict.fromkeys(events, TIMEOUT),
        next_step="Start a new Claude Code session.",
    )


def _codex() -> Host:
    folder = folder_in("CODEX_HOME") or Path.home() / ".codex"
    return Host(
        name="codex",
        title="Codex",
        folder=folder,
        servers_file=folder / "config.toml",
        servers_key="mcp_servers",
        hooks_file=folder / "hooks.json",
        # Codex allows SessionEnd no more than three seconds.
        events=dict.fromkeys(("SessionStart", "UserPromptSubmit", "Stop", "PreCompact"), TIMEOUT) | {"SessionEnd": 3},
        next_step="Start Codex and trust the new hooks in /hooks. Until then it skips them.",
    )


def _gemini_cli() -> Host:
    folder = (folder_in("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
    events = ("SessionStart", "BeforeAgent", "AfterAgent", "PreCompress", "SessionEnd")
    return Host(
        name="gemini-cli",
        title="Gemini CLI",
        folder=folder,
        servers_file=folder / "settings.json",
        hooks_file=folder / "settings.json",
        events=dict.fromkeys(events, 1000 * TIMEOUT),
        next_step="Start a new Gemini CLI session.",
    )


def _cursor() -> Host:
    folder = Path.home() / ".cursor"
    return Host(
        name="cursor",
        title="Cursor",
        folder=folder,
        servers_file=folder / "mcp.json",
        names_transport=True,
        hooks_file=folder / "hooks.json",
        events=dict.fromkeys(("sessionStart", "beforeSubmitPrompt", "stop", "preCompact", "sessionEnd"), TIMEOUT),
        flat_hooks=True,
        next_step="Restart Cursor.",
    )


def _claude_desktop() -> Host:
    folder = application_data() / "Claude"
    return Host(
        name="claude-desktop",
        title="Claude Desktop",
        folder=folder,
        servers_file=folder / "claude_desktop_config.json",
        has_skills=False,
        next_step="Restart Claude Desktop. It has no hooks, so its chats are not captured: import its export.",
    )
