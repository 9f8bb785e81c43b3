"""`quoth resume` prints each host's own command, and nothing stored can add to it."""

import os
import shlex
import subprocess
from datetime import UTC, datetime

import pytest
from support import assistants as a
from support.exports import native
from support.hosts import HOSTS, Live

from quoth import InvalidInput, NotFound

PROGRAMS = {
    "claude-code": ["claude", "--resume"],
    "codex": ["codex", "resume"],
    "gemini-cli": ["gemini", "--resume"],
    "cursor": ["cursor-agent", "--resume"],
}
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell and its paths")


def claude_session(memory, tmp_path, **fields):
    turn = a.claude("user", "Add a cache", "u1", **fields)
    memory.imports.run(a.write(tmp_path / "session.jsonl", [turn]), embed=False)
    return memory.resume_command("last")


@pytest.mark.parametrize("host", HOSTS)
def test_each_hosts_command_from_any_ref(memory, quoth, tmp_path, host):
    live = Live(host, tmp_path)
    live.say("Add a cache", "Done.")
    quoth("import", live.path)
    message = memory.read("last").messages[0]
    for ref in (message.ref, message.session_ref, message.conversation_ref, a.SESSION, "last"):
        words = shlex.split(quoth("resume", ref).out)
        assert words[-3:] == [*PROGRAMS[host], a.SESSION]
    # The transcripts of the other two do not name their folder.
    assert words[:-3] == (["cd", str(live.folder), "&&"] if host in ("claude-code", "codex") else [])
    assert ("in which the conversation began" in quoth("resume", "last").err) == (not words[:-3])
    assert quoth.json("resume", "last")["arguments"] == words[-3:]


@posix_only
def test_a_shell_reaches_the_folder_in_which_it_began(memory, tmp_path):
    folder = tmp_path / "Ana's $(touch x) `shop`; é"
    folder.mkdir()
    now = datetime.now(UTC).isoformat()
    turns = [a.claude("user", "Hello", f"u{n}", cwd=str(cwd), timestamp=now) for n, cwd in enumerate([folder, "/"])]
    memory.imports.run(a.write(tmp_path / "session.jsonl", turns), embed=False)
    found = memory.resume_command("last")
    script = f'claude() {{ echo "$PWD" "$@"; }}; {found.command}'
    printed = subprocess.run(["/bin/sh", "-c", script], capture_output=True, text=True, check=True, cwd=tmp_path)
    assert printed.stdout == f"{folder} --resume {a.SESSION}\n"
    assert found.notices == () and not (tmp_path / "x").exists()


@posix_only
@pytest.mark.parametrize(
    "folder", ["C:\\code\\tides", "-", "/code/a\nb", "/code/\x1b[2J", "/code/a\\'", "//host/share"]
)
def test_a_folder_that_cannot_be_named_safely_is_only_told(memory, tmp_path, folder):
    found = claude_session(memory, tmp_path, cwd=folder)
    assert found.command == f"claude --resume {a.SESSION}"
    assert repr(folder) in found.notices[0]


@pytest.mark.parametrize("id", ["--dangerously-skip-permissions", "a; rm x", "$(id)"])
def test_an_id_that_is_no_plain_word_is_refused(memory, tmp_path, id):
    with pytest.raises(InvalidInput, match="without an id that Claude Code could reopen"):
        claude_session(memory, tmp_path, sessionId=id)


@posix_only
def test_it_says_what_may_stand_in_the_way(memory, tmp_path):
    found = claude_session(memory, tmp_path, timestamp="2020-01-01T00:00:00Z")
    assert found.command == f"cd /code/tides && claude --resume {a.SESSION}"
    assert "not on this machine" in found.notices[0] and "after 30 days" in found.notices[1]


def test_a_subagent_leads_to_its_parent(memory, quoth, tmp_path):
    turns = [a.claude("user", "Add a cache", "u1"), a.claude("user", "Find it", "u2", isSidechain=True, agentId="a1")]
    quoth("import", a.write(tmp_path / "session.jsonl", turns), "--include-subagents")
    found = memory.resume_command(f"{a.SESSION}/agent-a1")
    assert found.arguments[-1] == a.SESSION and "subagent" in found.notices[0]
    assert memory.read("last").messages[0].text == "Add a cache"


def test_other_sources_and_the_trash_are_refused(memory, quoth, tmp_path):
    quoth("import", native(tmp_path / "chat.jsonl", "The ferry leaves at nine"))
    refused = quoth("resume", "chat", status=2)
    assert "no command to reopen" in refused.err and "quoth read c" in refused.err and not refused.out
    ref = memory.read("chat").messages[0].ref
    memory.conversations.trash("chat")
    with pytest.raises(NotFound, match="or it is in the trash"):
        memory.resume_command(ref)
