"""`memory_exclude` finds the conversation that it is called from, or excludes none."""

from uuid import uuid4

import anyio
import pytest
from mcp import Client
from mcp.types import Implementation
from support.hosts import Live

from quoth.mcp.server import stdio_server

CLIENTS = {
    "claude-code": "claude-code",
    "codex": "codex-mcp-client",
    "gemini-cli": "gemini-cli-mcp-client",
    "cursor": "cursor-vscode",
}


@pytest.fixture
def start(memory, tmp_path, monkeypatch):
    """Begins a conversation in the server's folder, as a hook notes it."""

    def started(host, session, moment="prompt"):
        live = Live(host, tmp_path, session)
        monkeypatch.chdir(live.folder)
        memory.capture().live_conversations.note(live.state(moment))
        return live

    return started


@pytest.fixture
def exclude(memory):
    """Gives the tool's answer, and the names of all that is excluded."""

    def called(client, meta=None, **arguments):
        async def main():
            server, named = stdio_server(memory, None), Implementation(name=client, version="1")
            async with Client(server, client_info=named) as session:
                return await session.call_tool("memory_exclude", arguments, meta=meta)

        result, names = anyio.run(main), [each.name for each in memory.capture().exclusions.list()]
        assert result.is_error == (not names)
        return result.content[0].text, names

    return called


@pytest.mark.parametrize("host", CLIENTS)
def test_the_callers_conversation_stays_out_and_other_hosts_go_on(host, start, exclude, memory, quoth):
    running = {each: start(each, str(uuid4())) for each in CLIENTS}
    start(host, "waiting", "stop")
    live = running[host]
    live.say("before", "ok")
    memory.capture().take(live.state())
    live.say("do not remember this")
    answer, names = exclude(CLIENTS[host])
    assert names == [live.session] and memory.conversations.list()[0].ref in answer
    live.say("private", "hushed")
    memory.capture().take(live.state())
    assert quoth.texts() == ["before", "ok"]


def test_between_two_turns_it_does_not_guess(start, exclude):
    start("gemini-cli", "one")
    start("gemini-cli", "two")
    assert "Nothing was excluded" in exclude("gemini-cli-mcp-client")[0]
    assert exclude("gemini-cli-mcp-client", conversation="three")[1] == []
    assert exclude("gemini-cli-mcp-client", conversation="two")[1] == ["two"]


def test_a_host_without_hooks_does_not_exclude_its_neighbour(start, exclude):
    start("claude-code", "neighbour")
    assert exclude("claude-ai")[1] == []
    assert exclude("claude-ai", project=True)[1] == ["tides"]


def test_codex_knows_better_than_its_agent(start, exclude):
    start("codex", "other")
    meta = {"x-codex-turn-metadata": {"session_id": "unseen"}}
    assert exclude("codex-mcp-client", meta, conversation="other")[1] == ["unseen"]


@pytest.mark.parametrize(("moment", "excluded"), [("prompt", "first"), ("stop", "second"), ("end", "second")])
def test_the_servers_environment_counts_only_while_that_conversation_is_in_a_turn(
    start, exclude, monkeypatch, moment, excluded
):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "first")
    start("claude-code", "first", moment)
    start("claude-code", "second")
    assert exclude("claude-code")[1] == [excluded]
