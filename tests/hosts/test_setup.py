"""`quoth setup` and `quoth.Setup`."""

import os
import shlex

import pytest
from support import assistants as a
from support.terminal import needs_terminal, on_terminal

import quoth as library
from quoth.hooks.hosts.catalogue import host_named
from quoth.hooks.hosts.wiring import HostSettings

pytestmark = pytest.mark.sqlite_only
# By name the oldest comes first, and the newest neither first nor last.
SAID = {
    "a": (1, "Rename the harbour table"),
    "b": (3, "Why does the tide gauge drift?"),
    "c": (2, "Add the moon phases"),
}


@pytest.fixture
def machine(user_home):
    """It has Claude Code with three sessions, and Codex with none."""
    for name, (day, text) in SAID.items():
        record = a.claude("user", text, name) | {"sessionId": name, "timestamp": f"2024-03-0{day}T10:00:00Z"}
        os.utime(a.write(user_home / ".claude/projects/-code-tides" / f"{name}.jsonl", [record]), (day, day))
    a.write(user_home / ".codex" / "config.toml", 'model = "o"\n')
    return user_home


def tree(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def wired(name):
    return HostSettings(host_named(name)).commands()


def test_it_connects_what_it_finds_imports_and_ends_with_a_search_that_works(quoth, machine):
    shown = quoth("setup", "--yes").out
    assert wired("claude-code") and wired("codex") and not host_named("cursor").folder.exists()
    assert "Imported 3 conversations" in shown and "trust the new hooks" in shown
    line, _, hits = shown.partition("\n$ ")[2].partition("\n")
    assert "drift" in line and SAID["b"][1] in hits
    assert quoth.json(*shlex.split(line)[1:])["hits"][0]["text"] == SAID["b"][1]
    before, again = tree(machine), quoth.json("setup", "--yes")
    assert tree(machine) == before and again["imported"]["added"] == 0 and again["hits"]
    assert "Read 3 conversations: nothing new" in quoth("setup", "--yes").out


def test_nothing_is_written_in_a_dry_run_or_without_a_yes(quoth, machine, home):
    before = tree(machine)
    shown = quoth("setup", "--dry-run", "--yes").out
    assert "+[mcp_servers.quoth]" in shown and str(machine / ".claude" / "projects") in shown
    assert "sessions will be stored" in shown and "files of Quoth's own" in shown and "0.0 MB" not in shown
    assert "--yes" in quoth("setup", status=2).err
    assert tree(machine) == before and not home.exists()


@needs_terminal
@pytest.mark.parametrize(("answer", "status", "stored"), [("n", 2, 0), ("", 0, 3)])
def test_a_terminal_is_asked_once(quoth, machine, answer, status, stored):
    assert on_terminal(quoth.command("setup"), answer).status == status
    assert len(quoth.texts()) == stored and bool(wired("codex")) == bool(stored)


def test_the_library_plans_and_runs_it_and_stores_the_newest_first(memory, machine):
    setup = library.Setup(memory, ["claude-code"], space="work")
    plan = setup.plan()
    assert (
        [host.host for host in plan.hosts] == ["claude-code"]
        and plan.history[0].files == 3
        and not wired("claude-code")
    )
    report = setup.run()
    assert [file.file[-7] for file in report.imported.files] == ["b", "c", "a"]
    assert report.hits[0].text == SAID["b"][1] and wired("claude-code")[0].memory == (memory.home.as_posix(), "work")


def test_a_host_that_cannot_be_connected_stops_no_other(quoth, machine):
    a.write(machine / ".codex" / "config.toml", "= broken")
    assert "Codex is not connected" in quoth("setup", "--yes", status=1).out
    assert wired("claude-code") and len(quoth.texts()) == 3


def test_a_host_with_another_memory_keeps_it_and_its_history_unless_it_is_named(quoth, machine):
    quoth("connect", "claude-code", "--yes", "--space", "work")
    quoth("connect", "codex", "--yes", "--share", "mail")
    assert "It uses another home or space" in quoth("setup", "--yes").out
    assert wired("claude-code")[0].option("--space") == "work" and quoth.texts() == []
    assert wired("codex")[0].option("--share") == "mail"
    quoth("setup", "claude-code", "--yes", "--no-import")
    assert wired("claude-code")[0].option("--space") is None and quoth.texts() == []


def test_a_machine_with_no_agent_is_told_what_to_do(quoth, home):
    assert "name it: claude-code, codex" in quoth("setup", "--yes", status=2).err and not home.exists()
