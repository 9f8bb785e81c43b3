"""What each host needs in its settings, beyond a server and hooks."""

import asyncio
import json
import shutil
import subprocess
import sys
import tomllib

import pytest
from support import assistants as a

from quoth.core.command import command_in, windows_line
from quoth.hooks.events import event_of
from quoth.hooks.hosts import jsonc
from quoth.hooks.hosts.catalogue import CODEX_GRACE, READ_ONLY_TOOLS, host_named
from quoth.hooks.hosts.doctor import Doctor

pytestmark = pytest.mark.sqlite_only


def read(path):
    return tomllib.loads(path.read_text()) if path.suffix == ".toml" else jsonc.parse(path.read_text(), True)


@pytest.mark.parametrize(
    ("before", "grace"),
    [("#:schema x\n[tui]\non = true\n", 0), ("[profiles.a]\nmodel = 'o'", 0), (f"{CODEX_GRACE} = 9000\n", 9000)],
)
def test_codex_waits_for_the_server_unless_the_user_chose_how_long(quoth, before, grace):
    file = a.write(host_named("codex").servers_file, before)
    assert (CODEX_GRACE in quoth("connect", "codex", "--yes").out.split("is connected")[1]) == (grace == 0)
    assert read(file)[CODEX_GRACE] == grace
    assert file.read_text().startswith("#:schema") == before.startswith("#:schema")
    quoth("disconnect", "codex", "--yes")
    assert file.read_text() == before


def test_gemini_runs_no_hook_before_each_request(quoth):
    theirs, file = {"type": "command", "command": "say"}, host_named("gemini-cli").hooks_file
    a.write(file, json.dumps({"hooks": {"PreCompress": [{"hooks": [{"command": "quoth hook"}, theirs]}]}}))
    quoth("connect", "gemini-cli", "--yes")
    first, second = read(file)["hooks"]["PreCompress"]
    assert first == {"hooks": [theirs]} and second["matcher"] == "manual"
    kinds = [event_of({"hook_event_name": "PreCompress", "trigger": each}).kind for each in ("auto", "manual")]
    assert kinds == [None, "compact"]


def test_the_tools_that_need_no_prompt_are_those_that_only_read(memory):
    from quoth.mcp.server import stdio_server

    tools = asyncio.run(stdio_server(memory, None).list_tools())
    assert {tool.name for tool in tools if tool.annotations.read_only_hint} == set(READ_ONLY_TOOLS)


def test_each_host_is_told_of_those_tools_in_its_own_way(quoth):
    permissions = a.write(host_named("cursor").allowlist.file, '{"mcpAllowlist": ["git:*"]}')
    for name in ("claude-code", "gemini-cli", "cline", "cursor"):
        assert "without a prompt: memory_search, " in quoth("connect", name, "--yes").out
    tools = [*READ_ONLY_TOOLS, "memory_exclude"]
    assert read(host_named("claude-code").hooks_file)["permissions"] == {"allow": [f"mcp__quoth__{t}" for t in tools]}
    rule = {"mcpName": "quoth", "toolName": tools, "decision": "allow", "priority": 0}
    assert read(host_named("gemini-cli").folder / "policies" / "quoth.toml") == {"rule": [rule]}
    assert "trust" not in read(host_named("gemini-cli").servers_file)["mcpServers"]["quoth"]
    assert read(host_named("cline").servers_file)["mcpServers"]["quoth"]["autoApprove"] == tools
    assert read(permissions)["mcpAllowlist"] == ["git:*", *(f"quoth:{tool}" for tool in tools)]
    quoth("disconnect", "cursor", "--yes")
    assert permissions.read_text() == '{"mcpAllowlist": ["git:*"]}'


def test_no_list_is_begun_that_would_replace_the_one_in_cursors_window(quoth):
    assert "No permission was added" in quoth("connect", "cursor", "--yes").out
    assert not host_named("cursor").allowlist.file.exists()


@pytest.mark.parametrize("name", ["opencode", "vscode"])
@pytest.mark.parametrize(
    "text",
    ['{\n  "a": [1,], // x,\n  "KEY": {\n    "o": {"b": ",}",},\n  },\n}\n', '{"a": 1, /* , */ }', '{"KEY": {},}'],
)
def test_trailing_commas_are_kept_where_the_host_takes_them(quoth, name, text):
    host = host_named(name)
    file = host.folder / "opencode.jsonc" if name == "opencode" else host.servers_file
    a.write(file, text := text.replace("KEY", host.servers_key))
    quoth("connect", name, "--yes")
    assert command_in(read(file)[host.servers_key]["quoth"], "mcp")
    quoth("disconnect", name, "--yes")
    assert file.read_text() == text


def test_opencodes_entry_is_found_after_another_settings_file_appears(quoth):
    quoth("connect", "opencode", "--yes")
    file = host_named("opencode").servers_file
    assert read(file)["mcp"]["quoth"].keys() == {"type", "command"}
    a.write(file.with_suffix(".jsonc"), "{}")
    quoth("disconnect", "opencode", "--yes")
    assert [path.name for path in file.parent.iterdir()] == ["opencode.jsonc"]


def test_clines_entry_is_known_after_cline_has_rewritten_it(quoth):
    quoth("connect", "cline", "--yes")
    file = host_named("cline").servers_file
    entry = read(file)["mcpServers"]["quoth"]
    entry["transport"] = {"type": "stdio", "command": entry.pop("command"), "args": entry.pop("args")}
    a.write(file, json.dumps({"mcpServers": {"quoth": entry}}))
    quoth("connect", "cline", "--yes", "--share", "mail")
    entry["transport"]["args"] += ["--share", "mail"]
    assert read(file) == {"mcpServers": {"quoth": entry}}
    quoth("disconnect", "cline", "--yes")
    assert not file.exists() or read(file) == {}


def test_a_packaged_claude_desktop_gets_the_entry_that_was_put_where_it_does_not_look(quoth, user_home, monkeypatch):
    def on_windows(*words):
        with monkeypatch.context() as patched:
            patched.setattr(sys, "platform", "win32")
            return quoth(*words)

    quoth("connect", "claude-desktop", "--dry-run")  # Modules must not load under another platform's name.
    on_windows("connect", "claude-desktop", "--yes", "--share", "mail")
    usual = user_home / "Claude" / "claude_desktop_config.json"
    assert read(usual)["mcpServers"]["quoth"]
    packaged = a.write(user_home / "Packages/Claude_x1/LocalCache/Roaming/Claude" / usual.name, "{}")
    with monkeypatch.context() as patched:
        patched.setattr(sys, "platform", "win32")
        host = host_named("claude-desktop")
    assert f"but Claude Desktop reads {packaged}" in Doctor(quoth.home).examine(host).problems[0]
    on_windows("connect", "claude-desktop", "--yes")
    assert read(packaged)["mcpServers"]["quoth"]["args"][-2:] == ["--share", "mail"] and not usual.parent.exists()
    on_windows("disconnect", "claude-desktop", "--yes")
    assert packaged.read_text() == "{}"


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for Quoth is a shell script")
@pytest.mark.parametrize("shell", [("bash", "-c"), ("pwsh", "-NoProfile", "-Command")], ids=lambda shell: shell[0])
def test_a_line_for_windows_runs_in_each_of_its_shells(shell, tmp_path):
    if not shutil.which(shell[0]):
        pytest.skip(f"{shell[0]} is not installed")
    commands = []
    for name in ("Ana Ruiz", "O'Brien (x86) & co", "a$HOME `b` “c” ’d"):
        program = a.write(tmp_path / name / "quoth", '#!/bin/sh\nprintf "%s\\n" "$0" "$@"\n')
        program.chmod(0o700)
        commands.append([str(program), "hook", "--home", str(program.parent), "--share", "mail,meetings"])
    done = subprocess.run([*shell, "; ".join(map(windows_line, commands))], capture_output=True, encoding="utf-8")
    assert done.stdout.splitlines() == [word for words in commands for word in words], done.stderr
    assert [command_in({"command": windows_line(words)}, "hook").words("hook") for words in commands] == commands


def test_a_line_for_windows_is_known_again_as_it_was_written_or_mended():
    words = ["C:/Users/Ana Ruiz/quoth.exe", "hook"]
    assert windows_line(words) == 'C:/"Users/Ana Ruiz/quoth.exe" hook'
    for line in (f'"{words[0]}" hook', f'& "{words[0]}" hook'):
        assert command_in({"command": line}, "hook").words("hook") == words
