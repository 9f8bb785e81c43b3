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


WRITES = [
    ("note_write", {"text": "The quokka server listens on 5433."}),
    ("preference_change", {"action": "add", "key": "pets", "value": "Likes a quokka", "category": "communication"}),
    ("preference_change", {"action": "set_field", "key": "role", "value": "quokka keeper"}),
    ("handoff", {"action": "write", "settled": ["The quokka is fed."]}),
    ("memory_record", {"conversation": "aside", "text": "A quokka."}),
]


def refusals(memory, client, calls, meta=None):
    """Which of the calls, made over one connection, were refused."""

    async def main():
        async with Client(stdio_server(memory, None), client_info=Implementation(name=client, version="1")) as session:
            return [await session.call_tool(name, arguments, meta=meta) for name, arguments in calls]

    results = anyio.run(main)
    assert all("excluded" in each.content[0].text for each in results if each.is_error)
    return [each.is_error for each in results]


def saved(memory):
    agent = memory.agent()
    return [*memory.vault().notes(), *agent.profile.read().preferences, *memory.conversations.list()]


@pytest.mark.parametrize("project", [False, True])
@pytest.mark.parametrize("client", [*CLIENTS.values(), "Visual Studio Code"])
def test_nothing_is_saved_from_an_excluded_conversation(client, project, start, memory):
    for host in CLIENTS:
        start(host, str(uuid4()))
    calls = [("memory_exclude", {"project": project}), *WRITES, ("handoff", {"action": "read"}), ("profile_read", {})]
    assert refusals(memory, client, calls) == [False, *[True] * len(WRITES), False, False]
    assert saved(memory) == []


def test_a_restarted_server_still_refuses_until_the_owner_includes_it(start, exclude, memory):
    start("claude-code", "private")
    exclude("claude-code")
    assert all(refusals(memory, "claude-code", WRITES))
    memory.capture().exclusions.include("private")
    assert not any(refusals(memory, "claude-code", WRITES))
    assert len(saved(memory)) == 3


def test_the_next_conversation_saves_again(start, exclude, memory):
    start("claude-code", "private")
    exclude("claude-code")
    start("claude-code", "private", "stop")
    start("claude-code", "next")
    assert not any(refusals(memory, "claude-code", WRITES))


def test_codex_is_refused_by_the_session_that_it_names(start, exclude, memory):
    start("codex", "open")
    private, other = ({"x-codex-turn-metadata": {"session_id": each}} for each in ("unseen", "open"))
    exclude("codex-mcp-client", private)
    assert all(refusals(memory, "codex-mcp-client", WRITES, private))
    assert not any(refusals(memory, "codex-mcp-client", WRITES, other))


def test_naming_the_conversation_does_not_get_a_handoff_past_a_pending_exclusion(memory):
    memory.agent(name="mcp").record("chat", "Stored before.")
    named = ("handoff", {"action": "write", "settled": ["A quokka."], "conversation": "chat"})
    assert refusals(memory, "Visual Studio Code", [named, ("memory_exclude", {}), named]) == [False, False, True]
