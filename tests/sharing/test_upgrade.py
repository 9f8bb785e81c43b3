"""A home and a connection from before sharing are safe with no action by the owner."""

import json
from hashlib import sha256

import pytest
from promises.released import FOLDERS, unpack
from support.hosts import Live

from quoth.hooks.hosts import plan
from quoth.hooks.hosts.catalogue import host_named
from quoth.hooks.hosts.wiring import Receipt

OLD_SKILL = b"Use `quoth search` in a shell.\n"
RECALL, QUERY, REMEMBER = (f"quoth-{name}/SKILL.md" for name in ("recall", "vault-query", "remember"))


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_the_first_hook_on_a_home_of_format_11_keeps_its_chats_back(hook, tmp_path, monkeypatch):
    monkeypatch.setenv("QUOTH_RECALL_ON_PROMPT", "true")
    event = Live("claude-code", tmp_path).event("prompt", prompt="when does the ferry leave the pier?")

    def injected(name, *flags):
        unpack(FOLDERS[0] / "home.tar.gz", tmp_path / name)
        return hook(tmp_path / name, event, *flags)

    assert "ferry leaves at nine" in injected("shared", "--share", "chats")
    assert "ferry leaves at nine" not in injected("untouched")


@pytest.fixture
def host(quoth):
    """Connected by an older release, whose skills were other ones."""
    quoth("connect", "claude-code", "--yes")
    host = host_named("claude-code")
    receipt = Receipt.of(host)
    for name in (RECALL, QUERY, REMEMBER):
        (host.folder / "skills" / name).write_bytes(OLD_SKILL)
        receipt.skills[name] = sha256(OLD_SKILL).hexdigest()
    Receipt.path(host).write_bytes(receipt.content())
    return host


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_the_server_renews_the_skills_that_the_owner_left_as_they_were(host, quoth):
    folder, settings = host.folder / "skills", host.hooks_file.read_bytes()
    (folder / QUERY).write_bytes(b"Mine")
    (folder / REMEMBER).unlink()
    started = quoth.process("mcp")
    assert (started.status, started.out) == (0, "")
    assert (folder / RECALL).read_bytes() == plan.shipped()[RECALL]
    assert (folder / QUERY).read_bytes() == b"Mine" and not (folder / REMEMBER).exists()
    assert host.hooks_file.read_bytes() == settings
    quoth("disconnect", "claude-code", "--yes")
    assert [path for path in folder.rglob("*") if path.is_file()] == [folder / QUERY]


@pytest.mark.slow
@pytest.mark.sqlite_only
def test_the_skills_of_a_host_that_starts_another_copy_of_quoth_stay(host, quoth):
    program = json.loads(host.servers_file.read_text())["mcpServers"]["quoth"]["command"]
    for file in (host.servers_file, host.hooks_file):
        file.write_text(file.read_text().replace(program, f"/elsewhere{program}"))
    assert quoth.process("mcp").status == 0
    assert (host.folder / "skills" / RECALL).read_bytes() == OLD_SKILL
