"""Where each host keeps its settings, and what Quoth puts there."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from quoth.core.command import Command
from quoth.core.errors import InvalidInput
from quoth.sources.tools.assistant_files import application_data, folder_in
from quoth.sources.tools.editors import CLINE_EDITORS, VS_CODE_BUILDS, user_folders

SERVER = "quoth"
# The host's own limit, in seconds. The hook gives up well before it.
TIMEOUT = 15
# Named here because the server's module takes a second to load. A test compares the two.
READ_ONLY_TOOLS = ("memory_search", "memory_read", "memory_list", "profile_read", "graph")
# With nobody to ask, a host refuses any other tool, and a conversation would be stored against the owner's word.
UNPROMPTED_TOOLS = (*READ_ONLY_TOOLS, "memory_exclude")
CODEX_GRACE = "mcp_optional_startup_grace_ms"
# What moves the folders of the hosts that have no hooks.
HOOKLESS_VARIABLES = {
    "copilot-cli": ("COPILOT_HOME",),
    "vscode": ("XDG_CONFIG_HOME", "APPDATA"),
    "cline": ("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_MCP_SETTINGS_PATH", "XDG_CONFIG_HOME", "APPDATA"),
}
_ALLOWED = f"These tools only read or stop a capture, and may run without a prompt: {', '.join(UNPROMPTED_TOOLS)}."


class Allowlist(NamedTuple):
    """A list, in a host's settings, of the tools that run without a prompt."""

    file: Path
    keys: tuple[str, ...]
    # What the host puts before a tool's name.
    prefix: str = ""
    # False where starting the list would switch off the one that the user keeps in the host's own window.
    may_create: bool = True


@dataclass(frozen=True, kw_only=True)
class Host:
    name: str
    title: str
    # The source that reads its transcripts.
    source: str | None
    folder: Path
    servers_file: Path
    # Where its other builds keep that file. An entry of Quoth's there is moved to `servers_file`.
    other_files: tuple[Path, ...] = ()
    servers_key: str = "mcpServers"
    # The `type` of a server that speaks over standard input and output, where the entry needs one.
    transport: str | None = None
    # Whether `command` holds the arguments too.
    command_is_list: bool = False
    # Settings that are added where the user has none: in the server's entry, and at the top of its file.
    server_defaults: Mapping[str, Any] = field(default_factory=dict)
    defaults: Mapping[str, Any] = field(default_factory=dict)
    allows_trailing_commas: bool = False
    hooks_file: Path | None = None
    # The time-out of each event, in the host's unit.
    events: Mapping[str, int] = field(default_factory=dict)
    # For an event of which only some occasions are wanted.
    matchers: Mapping[str, str] = field(default_factory=dict)
    # Whether handlers stand directly under their event, and not in groups.
    flat_hooks: bool = False
    has_skills: bool = True
    # Whole files of Quoth's, by their path in `folder`. Like skills, they stay once the user has changed them.
    files: Callable[[Command], Mapping[str, bytes]] = lambda command: {}
    allowlist: Allowlist | None = None
    # What `connect` says of the host's prompts before a tool runs.
    prompts: str
    next_step: str

    def other_builds(self) -> list["Host"]:
        """This host as it is where each of `other_files` lies."""
        moved = (
            (file, self.allowlist and self.allowlist._replace(file=file))
            for file in self.other_files
            if file != self.servers_file
        )
        return [
            replace(self, folder=file.parent, servers_file=file, allowlist=allowlist, other_files=())
            for file, allowlist in moved
        ]


def host_named(name: str) -> Host:
    if name.lower() not in _HOSTS:
        raise InvalidInput(f"There is no host called {name!r}. The hosts are: {', '.join(NAMES)}.")
    return _HOSTS[name.lower()]()


def all_hosts() -> list[Host]:
    return [build() for build in _HOSTS.values()]


def _claude_code() -> Host:
    moved = folder_in("CLAUDE_CONFIG_DIR")
    folder = moved or Path.home() / ".claude"
    events = ("SessionStart", "UserPromptSubmit", "Stop", "SubagentStop", "PreCompact", "SessionEnd")
    return Host(
        name="claude-code",
        title="Claude Code",
        source="claude-code",
        folder=folder,
        servers_file=(moved or Path.home()) / ".claude.json",
        transport="stdio",
        hooks_file=folder / "settings.json",
        events=dict.fromkeys(events, TIMEOUT),
        allowlist=Allowlist(folder / "settings.json", ("permissions", "allow"), f"mcp__{SERVER}__"),
        prompts=_ALLOWED,
        next_step="Start a new Claude Code session.",
    )


def _codex() -> Host:
    folder = folder_in("CODEX_HOME") or Path.home() / ".codex"
    return Host(
        name="codex",
        title="Codex",
        source="codex",
        folder=folder,
        servers_file=folder / "config.toml",
        servers_key="mcp_servers",
        # Codex would wait one second for its servers, and then send the first request without their tools.
        defaults={CODEX_GRACE: 0},
        hooks_file=folder / "hooks.json",
        # Codex allows SessionEnd no more than three seconds.
        events=dict.fromkeys(("SessionStart", "UserPromptSubmit", "Stop", "PreCompact"), TIMEOUT) | {"SessionEnd": 3},
        prompts="Codex runs the tools that only read without a prompt by itself, so no permission was added.",
        next_step="Start Codex and trust the new hooks in /hooks. Until then it skips them.",
    )


def _gemini_cli() -> Host:
    folder = (folder_in("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
    events = ("SessionStart", "BeforeAgent", "AfterAgent", "PreCompress", "SessionEnd")
    return Host(
        name="gemini-cli",
        title="Gemini CLI",
        source="gemini-cli",
        folder=folder,
        servers_file=folder / "settings.json",
        hooks_file=folder / "settings.json",
        events=dict.fromkeys(events, 1000 * TIMEOUT),
        # With "auto" it fires before every request to the model, whether or not anything is compressed.
        matchers={"PreCompress": "manual"},
        files=lambda command: {f"policies/{SERVER}.toml": _gemini_policy()},
        prompts=_ALLOWED,
        next_step="Start a new Gemini CLI session. It runs hooks only in folders that you trust.",
    )


def _gemini_policy() -> bytes:
    tools = ", ".join(f'"{tool}"' for tool in UNPROMPTED_TOOLS)
    return (
        "# Quoth's tools that only read or stop a capture. At priority 0, a rule of yours with any higher one wins.\n"
        f'[[rule]]\nmcpName = "{SERVER}"\ntoolName = [{tools}]\ndecision = "allow"\npriority = 0\n'
    ).encode()


def _cursor() -> Host:
    folder = Path.home() / ".cursor"
    return Host(
        name="cursor",
        title="Cursor",
        source="cursor",
        folder=folder,
        servers_file=folder / "mcp.json",
        transport="stdio",
        hooks_file=folder / "hooks.json",
        events=dict.fromkeys(("sessionStart", "beforeSubmitPrompt", "stop", "preCompact", "sessionEnd"), TIMEOUT),
        flat_hooks=True,
        allowlist=Allowlist(folder / "permissions.json", ("mcpAllowlist",), f"{SERVER}:", may_create=False),
        prompts=_ALLOWED,
        next_step="Restart Cursor.",
    )


def _opencode() -> Host:
    folder = (folder_in("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"
    # It merges the three, and the first wins.
    files = [folder / name for name in ("opencode.jsonc", "opencode.json", "config.json")]
    return Host(
        name="opencode",
        title="OpenCode",
        source="opencode",
        folder=folder,
        servers_file=next(filter(_names_server, files), None) or _first_present(files) or files[1],
        servers_key="mcp",
        transport="local",
        command_is_list=True,
        # OpenCode would add it, and a file of our making would then outlast `disconnect`.
        defaults={"$schema": "https://opencode.ai/config.json"},
        allows_trailing_commas=True,
        files=lambda command: {f"plugins/{SERVER}.js": _opencode_plugin(command)},
        prompts="OpenCode runs tools without a prompt unless you set it to ask, so no permission was added.",
        next_step="Start a new OpenCode session.",
    )


def _opencode_plugin(command: Command) -> bytes:
    plugin = (Path(__file__).parents[1] / "opencode.js").read_text("utf-8")
    return plugin.replace('["quoth", "hook"]', json.dumps(command.words("hook"))).encode()


def _copilot_cli() -> Host:
    folder = folder_in("COPILOT_HOME") or Path.home() / ".copilot"
    return Host(
        name="copilot-cli",
        title="Copilot CLI",
        source="copilot-cli",
        folder=folder,
        servers_file=folder / "mcp-config.json",
        transport="local",
        server_defaults={"tools": ["*"]},
        has_skills=False,
        prompts="Copilot CLI runs the tools that only read without a prompt by itself, so no permission was added.",
        next_step="Start a new Copilot CLI session.",
    )


def _vscode() -> Host:
    files = [application_data() / build / "User" / "mcp.json" for build in VS_CODE_BUILDS]
    folder = (next(filter(_names_server, files), None) or files[0]).parent
    folder = _first_present([folder, *(file.parent for file in files)]) or folder
    return Host(
        name="vscode",
        title="VS Code",
        source="vscode-chat",
        folder=folder,
        servers_file=folder / "mcp.json",
        servers_key="servers",
        transport="stdio",
        allows_trailing_commas=True,
        has_skills=False,
        prompts="VS Code runs the tools that only read without a prompt by itself, so no permission was added.",
        next_step="Open a new chat in VS Code, and trust the server when it asks.",
    )


def _cline() -> Host:
    data = folder_in("CLINE_DATA_DIR") or (folder_in("CLINE_DIR") or Path.home() / ".cline") / "data"
    # Older versions of the extension have a file of their own.
    editors = dict.fromkeys([_vscode().folder, *user_folders(CLINE_EDITORS)])
    extensions = (each / "globalStorage" / "saoudrizwan.claude-dev" for each in editors)
    files = [each / "settings" / "cline_mcp_settings.json" for each in (data, *extensions)]
    file = folder_in("CLINE_MCP_SETTINGS_PATH") or _first_present(files) or files[0]
    return Host(
        name="cline",
        title="Cline",
        source="cline",
        folder=file.parent,
        servers_file=file,
        other_files=tuple(files[1:]),
        # In seconds. Without it, some versions drop a server that takes a second and a half to start.
        server_defaults={"timeout": 60},
        has_skills=False,
        allowlist=Allowlist(file, ("mcpServers", SERVER, "autoApprove")),
        prompts=f"{_ALLOWED} Newer versions of Cline go by their own auto-approval setting instead.",
        next_step="Start a new Cline task.",
    )


def _claude_desktop() -> Host:
    name = "claude_desktop_config.json"
    packages = (folder_in("LOCALAPPDATA") or Path.home() / "AppData" / "Local") / "Packages"
    installed = sorted(packages.glob("Claude_*")) if sys.platform.startswith("win") else []
    # Windows shows a packaged program its own copy of a file, and the usual one only while it has no copy.
    files = [*(each / "LocalCache" / "Roaming" / "Claude" / name for each in installed)]
    files.append(application_data() / "Claude" / name)
    file = _first_present(files) or files[0]
    return Host(
        name="claude-desktop",
        title="Claude Desktop",
        source=None,
        folder=file.parent,
        servers_file=file,
        other_files=tuple(files),
        has_skills=False,
        prompts="Claude Desktop keeps its approvals in its own window, so no permission was added.",
        next_step="Restart Claude Desktop. It has no hooks, so its chats are not captured: import its export.",
    )


def _first_present(paths: Iterable[Path]) -> Path | None:
    return next(filter(os.path.exists, paths), None)


def _names_server(file: Path) -> bool:
    with suppress(OSError):
        return f'"{SERVER}"'.encode() in file.read_bytes()
    return False


_HOSTS = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini-cli": _gemini_cli,
    "cursor": _cursor,
    "opencode": _opencode,
    "copilot-cli": _copilot_cli,
    "vscode": _vscode,
    "cline": _cline,
    "claude-desktop": _claude_desktop,
}
NAMES = tuple(_HOSTS)
