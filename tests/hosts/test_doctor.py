"""`quoth doctor` starts what a host would start, and says where the chain breaks."""

import json
import os
import shutil

import pytest
from support import assistants as a

from quoth.core.command import own_command, shell_line
from quoth.hooks.hosts import doctor
from quoth.hooks.hosts.catalogue import host_named
from quoth.hooks.hosts.obstacles import untrusted_events
from quoth.hooks.hosts.probes import probe_hook, probe_server
from quoth.hooks.hosts.wiring import HostSettings

pytestmark = pytest.mark.sqlite_only
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
# What Codex 0.177.3 lists for `/opt/quoth hook` with the time-outs that connect writes.
HASHES = {
    "session_start": "sha256:feade578c76cba15e6dd47bed965d3ebb6eb1d24320920e28cfea18b4e25911a",
    "stop": "sha256:d33e03045b0188bebdcb404df5cdf76045a0cbab8e502433b4deac9801edbf99",
}


@pytest.fixture
def unprobed(monkeypatch):
    """For tests of the settings alone: a server takes a second to start."""
    monkeypatch.setattr(doctor, "probe_server", lambda *_: None)
    monkeypatch.setattr(doctor, "probe_hook", lambda *_: None)


def finding(quoth, name, status=0):
    [found] = quoth.json("doctor", name, status=status)["hosts"]
    return found


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_sound_connection_answers_and_shows_its_last_turn(quoth, user_home):
    quoth("connect", "claude-code", "--yes")
    quoth("import", a.write(user_home / "s.jsonl", [a.claude("user", "hello", "u1")]))
    before = files(user_home), quoth.records()
    found = finding(quoth, "claude-code")
    assert (found["answered"], found["problems"], found["notices"]) == (["server", "hooks"], [], [])
    assert found["last_turn"][:19] == before[1][0]["time"][:19]
    assert (files(user_home), quoth.records()) == before


@posix_only
def test_the_hook_is_run_in_the_hosts_shell_and_the_server_with_its_environment(quoth, tmp_path, monkeypatch):
    quoth("connect", "cursor", "--yes")
    shell = a.write(tmp_path / "chatty", '#!/bin/sh\necho Welcome\nexec sh "$@"\n')
    shell.chmod(0o700)
    monkeypatch.setenv("SHELL", str(shell))
    file = host_named("cursor").servers_file
    settings = json.loads(file.read_text())
    settings["mcpServers"]["quoth"]["env"] = {"QUOTH_TIMEZONE": "Nowhere/Land"}
    a.write(file, json.dumps(settings))
    found = finding(quoth, "cursor", 1)
    assert found["answered"] == []
    assert "prints more than the hook's answer" in found["problems"][0] and "Nowhere/Land" in found["problems"][1]


@posix_only
@pytest.mark.parametrize(
    ("probe", "script", "said"),
    [
        (probe_hook, "echo ParserError >&2; exit 1", "The hook fails in sh: ParserError."),
        (probe_hook, "true", "The hook fails in sh."),
        (probe_server, "echo No module >&2", "The server does not answer: No module."),
        (probe_server, "echo Welcome; exec cat", "The server answers with something other than MCP."),
    ],
)
def test_a_probe_says_how_it_failed(probe, script, said):
    assert probe(["sh", "-c", script], os.environ) == said


def test_codex_trusts_a_hook_only_as_it_stood(unprobed, quoth):
    host = host_named("codex")

    def skipped(line, state=""):
        group = [{"hooks": [{"type": "command", "command": line, "timeout": 15}]}]
        a.write(host.hooks_file, json.dumps({"hooks": {"SessionStart": group, "Stop": group}}))
        tables = (
            f"[hooks.state.'{host.hooks_file}:{label}:0:0']\ntrusted_hash = '{hash}'\n"
            for label, hash in HASHES.items()
        )
        a.write(host.servers_file, "".join(tables) + state)
        return untrusted_events(host, HostSettings(host))

    quoth("connect", "codex", "--yes")
    [problem] = finding(quoth, "codex", 1)["problems"]
    assert "skips the hooks for SessionStart" in problem
    assert skipped("/opt/quoth hook") == []
    assert skipped("/opt/quoth hook", "enabled = false\n") == ["Stop"]
    assert skipped("/opt/quoth hook --share all") == ["SessionStart", "Stop"]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("codex", "[features]\nhooks = false\n", "Hooks are turned off"),
        ("codex", "mcp_optional_startup_grace_ms = 500\n", "may not wait"),
        ("codex", '[mcp_servers.quoth]\ncommand = "quoth"\nargs = ["mcp"]\nenabled = false\n', "server is turned off"),
        ("gemini-cli", '{"mcp": {"allowed": ["git"]}}', "server is turned off"),
        ("gemini-cli", '{"hooksConfig": {"enabled": false}}', "Hooks are turned off"),
        ("gemini-cli", '{"hooksConfig": {"disabled": [LINE]}}', "hook is disabled"),
    ],
)
def test_what_the_user_turned_off_is_said_by_connect_and_by_doctor(unprobed, quoth, home, name, text, said):
    line = shell_line(own_command(home, None).words("hook"))
    a.write(host_named(name).servers_file, text.replace("LINE", json.dumps(line)))
    assert said in quoth("connect", name, "--yes").out
    assert said in quoth("doctor", status=1).out


def test_a_moved_home_is_noticed_even_after_a_hook_made_a_new_one(unprobed, quoth, home, tmp_path):
    quoth("connect", "claude-code", "--yes")
    shutil.move(home, tmp_path / "moved")
    assert "is not there" in finding(quoth, "claude-code", 1)["problems"][0] and not home.exists()
    quoth("profile", "set", "timezone", "UTC")
    assert "a new one in its place" in finding(quoth, "claude-code", 1)["problems"][0]
    quoth.home = tmp_path / "moved"
    quoth("connect", "claude-code", "--yes")
    assert finding(quoth, "claude-code")["home"] == quoth.home.as_posix()
    quoth.home = home
    assert f"It uses the home {tmp_path / 'moved'}" in finding(quoth, "claude-code", 1)["problems"][0]


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("codex", ["does not wait for the server"]),
        ("gemini-cli", ["PreCompress runs more often", "quoth.toml is missing"]),
        ("claude-code", ["ask for permission"]),
    ],
)
def test_a_connection_of_format_11_is_pointed_out_and_mended(unprobed, quoth, home, name, said):
    host, command = host_named(name), own_command(home, None)
    program, *args = command.words("mcp")
    handler = {"type": "command", "command": shell_line(command.words("hook"))}
    hooks = {"hooks": {event: [{"hooks": [handler | {"timeout": time}]}] for event, time in host.events.items()}}
    server = {"mcpServers": {"quoth": {"command": program, "args": args}}}
    table = f"[mcp_servers.quoth]\ncommand = {json.dumps(program)}\nargs = {json.dumps(args)}\n"
    a.write(host.servers_file, table if name == "codex" else json.dumps(server))
    a.write(host.hooks_file, json.dumps(hooks | server if host.hooks_file == host.servers_file else hooks))
    a.write(host.folder / "quoth-connection.json", '{"created": [], "skills": {}, "replaced": {}}')
    shown, written = quoth("doctor", status=1).out, host.hooks_file.read_text()
    assert all(part in shown for part in said)
    quoth("connect", name, "--yes")
    shown = quoth("doctor", status=int(name == "codex")).out
    assert not any(part in shown for part in said)
    # A changed hook would have to be trusted again.
    assert name != "codex" or host.hooks_file.read_text() == written


def test_a_transcript_that_no_hook_saw_is_pointed_out(unprobed, quoth, user_home):
    transcript = a.write(user_home / ".claude/projects/-code/s.jsonl", [a.claude("user", "hello", "u1")])
    quoth("connect", "claude-code", "--yes")
    assert finding(quoth, "claude-code")["notices"] == []
    os.utime(transcript, (later := transcript.stat().st_mtime + 3600, later))
    assert "No hook seems to have run for 1 of" in finding(quoth, "claude-code")["notices"][0]


def test_the_broken_settings_of_a_host_that_is_not_connected_are_no_fault(quoth):
    a.write(host_named("vscode").servers_file, "{ broken")
    assert "cannot be parsed" in finding(quoth, "vscode")["notices"][0]


def test_the_table_has_no_empty_column(unprobed, quoth):
    quoth("connect", "cursor", "--yes")
    heading = quoth("doctor").out.splitlines()[0]
    assert "STATE" in heading and "SPACE" not in heading
