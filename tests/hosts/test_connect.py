import json
import os
import tomllib
from pathlib import Path

import pytest
from support import assistants as a
from support.postgres import free_port
from support.terminal import needs_terminal, on_terminal

from quoth.hooks.failures import log_failure
from quoth.hooks.hosts import changes, jsonc, plan
from quoth.hooks.hosts.catalogue import NAMES, host_named

ROOT = Path(__file__).parents[2]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and permissions")
THEIRS = '{"hooks": [{"type": "command", "command": "say done && quoth hook"}]}'
JSON_FILES = [
    None,
    "",
    "{}",
    '{"$schema": "mine", "permissions": {"allow": []}}',
    '{"permissions":{"allow":["mcp__quoth__graph"]},"mcpServers":{},"hooks":{"Stop":[],"stop":[]},"n":1.50}',
    f'\ufeff{{\r\n\t// mine\r\n\t"z": "é//", /* x */\r\n\t"hooks": {{"Stop": [{THEIRS}]}} // last\r\n}}\r\n',
    '{\n    "mcpServers": {\n        "other": {"command": "x"}\n    },\n    "hooks": {\n    }\n}\n',
]
TOML_FILES = [
    None,
    "",
    'model = "o"  # mine',
    "[mcp_servers]\n",
    "#:schema ./config.json\nmcp_optional_startup_grace_ms = 0\n",
    '# top\r\n[mcp_servers.other]\r\ncommand = "x"\r\n\r\n# about tui\r\n[tui]\r\non = true\r\n\r\n',
    'mcp_servers = { other = { command = "x" } }\n',
]


def tree(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def parsed(path):
    text = path.read_text("utf-8-sig")
    return tomllib.loads(text) if path.suffix == ".toml" else jsonc.parse(text)


def server_of(host):
    return parsed(host.servers_file)[host.servers_key]["quoth"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("sample", range(len(JSON_FILES)))
def test_connect_is_safe_to_repeat_and_disconnect_restores_every_byte(name, sample, quoth, home, user_home):
    host = host_named(name)
    for path in filter(None, (host.servers_file, host.hooks_file)):
        if (text := (TOML_FILES if path.suffix == ".toml" else JSON_FILES)[sample]) is not None:
            a.write(path, text)
    before = tree(user_home)
    assert "quoth" in quoth("connect", name, "--dry-run").out
    assert "--yes" in quoth("connect", name, status=2).err
    assert tree(user_home) == before

    quoth("connect", name, "--yes", "--space", "work")
    server = server_of(host)
    words = server["command"] if host.command_is_list else [server["command"], *server["args"]]
    assert Path(words[0]).is_absolute()
    assert words[-5:] == ["mcp", "--home", home.as_posix(), "--space", "work"]
    if host.hooks_file:
        hooks = parsed(host.hooks_file)["hooks"]
        assert all("--space work" in json.dumps(hooks[event][-1]) for event in host.events)
        assert {path.parent.name for path in host.folder.glob("skills/*/SKILL.md")} == {
            path.parent.name for path in plan.SHIPPED.glob("*/SKILL.md")
        }
    connected = tree(user_home)
    assert quoth.json("connect", name, "--space", "work")["changes"] == []
    assert tree(user_home) == connected

    quoth("connect", name, "--yes")
    assert not any(
        b"--space" in content for path, content in tree(user_home).items() if path.suffix in (".json", ".toml")
    )
    quoth("disconnect", name, "--yes")
    assert tree(user_home) == before and not home.exists()
    assert quoth.json("disconnect", name)["changes"] == []


def test_each_host_gets_its_own_shape(quoth):
    for name in ("codex", "gemini-cli", "cursor"):
        quoth("connect", name, "--yes")
    codex, gemini, cursor = (parsed(host_named(name).hooks_file) for name in ("codex", "gemini-cli", "cursor"))
    assert codex["hooks"]["SessionEnd"][0]["hooks"][0]["timeout"] == 3
    assert gemini["hooks"]["AfterAgent"][0]["hooks"][0]["timeout"] == 15_000
    assert cursor["version"] == 1 and cursor["hooks"]["stop"][0].keys() == {"command", "timeout"}


def test_what_the_user_added_since_stays(quoth):
    host = host_named("codex")
    quoth("connect", "codex", "--yes")
    later = "\n# about tui\n[tui]\non = true\n"
    a.write(host.servers_file, host.servers_file.read_text() + '[mcp_servers.quoth.env]\nA = "1"\n' + later)
    hooks = parsed(host.hooks_file)
    hooks["hooks"]["Stop"][0]["hooks"].append({"command": "say done"})
    a.write(host.hooks_file, json.dumps(hooks))
    skill = a.write(host.folder / "skills" / "quoth-recall" / "SKILL.md", "mine")
    assert "left alone" in quoth("connect", "codex", "--yes", "--space", "work").out
    assert server_of(host)["env"] == {"A": "1"}
    quoth("disconnect", "codex", "--yes")
    assert host.servers_file.read_text() == later
    assert parsed(host.hooks_file) == {"hooks": {"Stop": [{"hooks": [{"command": "say done"}]}]}}
    assert [path for path in host.folder.glob("skills/**/*") if path.is_file()] == [skill]


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1,}',
        "[]",
        '{"hooks": []}',
        '{"hooks": {"Stop": {"a": 1}}}',
        '{"hooks": {"Stop": ""}}',
        b"\xff\xfe{",
        "[" * 100_000,
        '{"a": "' + '\\"' * 50_000,
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_understood_is_refused_and_nothing_changes(quoth, user_home, text):
    path = a.write(user_home / ".claude" / "settings.json", text)
    before = tree(user_home)
    assert str(path) in quoth("connect", "claude-code", "--yes", status=2).err
    assert tree(user_home) == before


def test_null_is_taken_as_nothing(quoth):
    host = host_named("gemini-cli")
    a.write(host.hooks_file, '{"mcpServers": null, "hooks": {"AfterAgent": null}}')
    quoth("connect", "gemini-cli", "--yes")
    assert server_of(host) and parsed(host.hooks_file)["hooks"]["AfterAgent"]


def test_a_failed_write_undoes_the_others(quoth, user_home, monkeypatch):
    path, write = a.write(user_home / ".claude.json", "{}"), changes.write_atomically

    def failing(target, content):
        if target.name == "settings.json":
            raise OSError(28, "No space left on device")
        write(target, content)

    monkeypatch.setattr(changes, "write_atomically", failing)
    quoth("connect", "claude-code", "--yes", status=2)
    assert {each: content for each, content in tree(user_home).items() if content} == {path: b"{}"}


@posix_only
def test_links_and_permissions_are_kept(quoth, tmp_path):
    link, real = host_named("gemini-cli").hooks_file, a.write(tmp_path / "dotfiles" / "gemini.json", "{}")
    real.chmod(0o664)
    link.parent.mkdir()
    link.symlink_to(real)
    quoth("connect", "gemini-cli", "--yes")
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o664 and "hooks" in parsed(real)


def test_the_diff_hides_other_servers_keys(quoth, user_home):
    key = "ghp_" + "a1B2" * 9
    a.write(user_home / ".cursor" / "mcp.json", json.dumps({"mcpServers": {"git": {"env": {"TOKEN": key}}}}))
    shown = quoth("connect", "cursor", "--dry-run").out
    assert "TOKEN" in shown and key not in shown


def test_the_plugin_replaces_the_settings_entries(quoth, user_home, monkeypatch):
    host = host_named("claude-code")
    quoth("connect", "claude-code", "--yes")
    a.write(host.hooks_file, json.dumps(parsed(host.hooks_file) | {"enabledPlugins": {"quoth@quoth": True}}))
    assert "runs twice" in quoth("doctor", status=1).out
    assert "plugin" in quoth("connect", "claude-code", "--yes").out
    assert parsed(host.hooks_file) == {"enabledPlugins": {"quoth@quoth": True}}
    assert not host.servers_file.exists() and not (host.folder / "skills").exists()


def test_the_plugin_has_what_connect_installs():
    manifest = parsed(ROOT / ".claude-plugin" / "plugin.json")
    (listed,) = parsed(ROOT / ".claude-plugin" / "marketplace.json")["plugins"]
    assert (listed["name"], listed["source"]) == (manifest["name"], "./")
    assert {path.parent.name for path in (ROOT / manifest["skills"]).glob("*/SKILL.md")} == {
        name.partition("/")[0] for name in plan.shipped()
    }
    assert parsed(ROOT / manifest["hooks"])["hooks"] == {
        event: [{"hooks": [{"type": "command", "command": "quoth hook claude-code", "timeout": timeout}]}]
        for event, timeout in host_named("claude-code").events.items()
    }
    assert parsed(ROOT / manifest["mcpServers"]) == {"mcpServers": {"quoth": {"command": "quoth", "args": ["mcp"]}}}


@pytest.fixture
def transcript(user_home):
    return a.write(user_home / ".claude" / "projects" / "-code-tides" / "s.jsonl", [a.claude("user", "hello", "u1")])


def test_existing_transcripts_are_offered_and_imported_only_on_request(quoth, transcript):
    assert "quoth import" in quoth("connect", "claude-code", "--yes").err
    quoth("connect", "claude-code", "--import", "--dry-run")
    assert quoth.json("connect", "codex", "--yes", "--import")["transcripts"] == []
    assert quoth.texts() == []
    assert quoth.json("connect", "claude-code", "--import")["imported"]["added"] == 1


@needs_terminal
@pytest.mark.parametrize(("answers", "status", "stored"), [(["", "n"], 2, []), (["", "y", "y"], 0, ["hello"])])
def test_a_terminal_is_asked(quoth, transcript, answers, status, stored):
    assert on_terminal(quoth.command("connect", "claude-code"), *answers).status == status
    assert host_named("claude-code").hooks_file.exists() == (status == 0)
    assert quoth.texts() == stored


def shared_with(quoth, name):
    [finding] = (each for each in quoth.json("doctor")["hosts"] if each["host"] == name)
    return finding["share"]


@needs_terminal
def test_a_terminal_is_asked_what_to_share_and_offered_the_last_answer(quoth):
    asked = on_terminal(quoth.command("connect", "cursor"), "letters", "Mail, chats", "y")
    assert "no kind of conversation called 'letters'" in asked.err and shared_with(quoth, "cursor") == "chats,mail"
    asked = on_terminal(quoth.command("connect", "cursor"), "")
    assert "[chats,mail]" in asked.err and "connected already" in asked.out


def test_the_server_and_every_hook_get_the_choice_and_keep_it(quoth):
    host = host_named("claude-code")
    assert "no other conversation" in quoth("connect", "claude-code", "--yes").out
    assert shared_with(quoth, "claude-code") == "none"
    quoth("connect", "claude-code", "--yes", "--share", "meetings", "--share", "mail")
    assert server_of(host)["args"][-2:] == ["--share", "mail,meetings"]
    assert host.hooks_file.read_text().count("--share mail,meetings") == len(host.events)
    assert quoth.json("connect", "claude-code", "--yes")["changes"] == []
    assert "mail,meetings" in quoth("doctor").out
    a.write(host.hooks_file, host.hooks_file.read_text().replace("mail,meetings", "all", 1))
    assert "same --share" in quoth("doctor", status=1).out
    # A choice is about one memory, and is not carried to another.
    assert quoth.json("connect", "claude-code", "--yes", "--space", "work")["share"] == "all"
    assert quoth.json("connect", "claude-code", "--yes")["share"] == "none"


def test_doctor_finds_what_broke_and_connect_mends_it(quoth, home):
    host = host_named("cursor")
    assert "No host is connected" in quoth("doctor").out
    quoth("connect", "cursor", "--yes")
    hooks = parsed(host.hooks_file)
    del hooks["hooks"]["stop"]
    hooks["hooks"]["sessionEnd"] = [{"command": "/moved/bin/quoth hook"}] * 2
    a.write(host.hooks_file, json.dumps(hooks))
    (host.folder / "skills" / "quoth-recall" / "SKILL.md").unlink()
    log_failure(home, "cursor stop", "The disk is full.")
    shown = quoth("doctor", status=1).out
    for part in (
        "hook for stop",
        "sessionEnd twice",
        "/moved/bin/quoth is not there",
        "skills",
        "same home",
        "disk is full",
    ):
        assert part in shown
    quoth("connect", "cursor", "--yes")
    assert [each["host"] for each in quoth.json("doctor")["hosts"] if each["connected"]] == ["cursor"]


@pytest.mark.sqlite_only
def test_doctor_finds_a_record_that_cannot_be_read(quoth, home, monkeypatch):
    a.write(home / "memory.db", "not a database" * 100)
    assert "damaged" in quoth("doctor", status=1).out
    monkeypatch.setenv("QUOTH_DATABASE_URL", f"postgresql://127.0.0.1:{free_port()}/memory")
    assert "cannot be reached" in quoth("doctor", status=1).out


@pytest.mark.postgres_only
def test_connect_says_that_a_host_may_not_get_the_database_from_the_environment(quoth, home, database_url, monkeypatch):
    assert "set database_url" in quoth("connect", "cursor", "--yes").err
    monkeypatch.delenv("QUOTH_DATABASE_URL")
    a.write(home / "config.toml", f'database_url = "{database_url}"')
    assert "database_url" not in quoth("connect", "cursor", "--yes").err


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_another_server_of_the_name_is_put_back(name, quoth):
    host, theirs = host_named(name), {"command": "npx", "args": ["other"], "env": {"K": "v"}}
    toml = '[mcp_servers.quoth]\ncommand = "npx"\nargs = ["other"]\nenv = { K = "v" }\n'
    a.write(host.servers_file, toml if name == "codex" else json.dumps({"mcpServers": {"quoth": theirs}}))
    assert "puts that back" in quoth("connect", name, "--yes").out
    quoth("connect", name, "--yes", "--space", "work")
    assert "mcp" in server_of(host)["args"]
    for _ in range(2):
        quoth("disconnect", name, "--yes")
        assert server_of(host) == theirs
    assert "No host is connected" in quoth("doctor").out


@pytest.mark.parametrize("name", ["copilot-cli", "codex"])
def test_an_entry_that_the_user_wrote_is_put_back(name, quoth):
    host, theirs = host_named(name), {"command": "quoth", "args": ["mcp", "--share", "all"], "env": {"K": "v"}}
    toml = '[mcp_servers.quoth]\ncommand = "quoth"\nargs = ["mcp", "--share", "all"]\nenv = { K = "v" }\n'
    a.write(host.servers_file, toml if name == "codex" else json.dumps({"mcpServers": {"quoth": theirs}}))
    quoth("connect", name, "--yes")
    quoth("connect", name, "--yes", "--space", "work")
    assert "Disconnect again" in quoth("disconnect", name, "--yes").out
    assert server_of(host) == theirs
    quoth("disconnect", name, "--yes")
    assert "quoth" not in host.servers_file.read_text()


def test_a_file_with_nothing_but_a_comment_is_taken_as_empty(quoth):
    host = host_named("vscode")
    a.write(host.servers_file, "// no servers yet")
    quoth("connect", "vscode", "--yes")
    assert "mcp" in server_of(host)["args"]
    quoth("disconnect", "vscode", "--yes")
    assert parsed(host.servers_file) == {} and host.servers_file.read_text().startswith("// no servers yet\n")


@pytest.mark.parametrize("editor", ["Code", "Cursor", "Windsurf"])
def test_cline_is_connected_in_whichever_editor_has_it(editor, quoth):
    extension = host_named("vscode").folder.parents[1] / editor / "User/globalStorage/saoudrizwan.claude-dev"
    file = a.write(extension / "settings/cline_mcp_settings.json", '{"mcpServers": {}}')
    quoth("connect", "cline", "--yes")
    assert "mcp" in parsed(file)["mcpServers"]["quoth"]["args"]


@pytest.mark.parametrize("line", ["QUOTH_SPACE=work quoth hook", "uvx quoth hook", "cd /x && '/a b/quoth' hook"])
def test_a_handwritten_hook_is_pointed_out(line, quoth):
    a.write(host_named("cursor").hooks_file, json.dumps({"version": 1, "hooks": {"stop": [{"command": line}]}}))
    assert "runs twice" in quoth("connect", "cursor", "--yes").out
    assert "a second time for stop" in quoth("doctor", status=1).out
    assert "goes on capturing" in quoth("disconnect", "cursor", "--yes").out


def test_doctor_checks_the_hosts_when_the_settings_are_broken(quoth, home):
    quoth("connect", "cursor", "--yes")
    host_named("cursor").hooks_file.unlink()
    a.write(home / "config.toml", "= broken")
    shown = quoth("doctor", status=1).out
    assert "not valid TOML" in shown and "lacks the hook" in shown
