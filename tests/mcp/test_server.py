"""The SDK's own client drives every tool of the real command."""

import json
import os
import re

import anyio
import pytest
from mcp import Client, StdioServerParameters
from support.assistants import write
from support.coding_session import claude_refusal
from support.exports import native
from support.mcp_clients import Session, http_client, http_server, in_process, over_http

from quoth import Memory
from quoth.hooks import launcher
from quoth.render.plain import tokens

NOTE = {"action": "create", "type": "Lesson", "tags": ["tool/ferry"], "summary": "Boats sell out"}


def ref_in(text, letter):
    return re.search(rf"\b{letter}(?=[a-z]*\d|[a-z]{{10}}\")[0-9a-z]{{10}}\b", text)[0]


async def drive_every_tool(client, is_local=True):
    call = Session(client)
    turn = {"conversation": "trip", "text": "The ferry leaves at nine <b>", "author_id": "wa:1", "author_name": "Ana"}
    message = ref_in(await call("memory_record", id="1", **turn), "m")
    assert 'known="1"' in await call("memory_record", id="1", **turn)
    found = await call("memory_search", query="when does the ferry leave?", since="last week")
    assert message in found and "Ana" in found and "nine &lt;b&gt;" in found
    assert "leaves at nine" in await call("memory_read", ref=message)
    assert "leaves at nine" in await call("memory_read", ref="last", view="end")
    assert "<session" in await call("memory_list")

    change = {"key": "tabs", "value": "Indent with tabs", "category": "workflow", "evidence": [message]}
    await call("preference_change", action="add", **change)
    await call("preference_change", action="add", **change | {"key": "indent", "value": "No spaces, please"})
    for action, more in [
        ("reinforce", {}),
        ("update", {"value": "Tabs only"}),
        ("contradict", {}),
        ("merge", {"others": ["indent"]}),
    ]:
        await call("preference_change", action=action, key="tabs", **more)
    await call("preference_change", action="set_field", key="given_name", value="Ana")
    profile = await call("profile_read")
    assert "Tabs only" in profile and "Ana" in profile and "No spaces" not in profile
    await call("preference_change", action="forget", key="tabs")
    assert "Tabs" not in await call("profile_read")

    handoff = await call("handoff", action="write", project="trip", unfinished=["Book the cottage"])
    assert "Book the cottage" in await call("handoff", action="read", project="trip")
    assert "Book the cottage" in await call("memory_read", ref="last-handoff", project="trip")
    assert "Book the cottage" in await call("memory_read", ref=handoff.split()[-1].rstrip("."))

    await call("member_note", action="append", member="wa:1", text="Gets seasick")
    assert "Gets seasick" in await call("member_note", action="read", member="wa:1")
    assert "Gets seasick" in await call("profile_read", member="wa:1")
    await call("member_note", action="delete", member="wa:1")
    assert "no note" in await call("member_note", action="read", member="wa:1")

    await call("note_write", title="Island", text="A place.", **NOTE | {"type": "Entity", "summary": "Where we go"})
    edges = {"applies_to": ["Island"]}
    note = ref_in(
        await call("note_write", title="Ferry booking", text="Book early.", edges=edges, cites=[message], **NOTE), "n"
    )
    await call("note_write", action="append", title=note, text="Dogs need a ticket.")
    assert "Dogs need a ticket" in await call("memory_read", ref=note)
    both = await call("memory_search", query="ferry")
    assert note in both and message in both
    assert "applies_to" in await call("graph", ask="path", about="Ferry booking", to="Island")
    for ask, about in [("hubs", None), ("query", "ferry"), ("explain", "Island"), ("tagged", "tool/ferry")]:
        assert "Ferry booking" in await call("graph", ask=ask, about=about)
    claim = {"kind": "decision", "ref": message, "quote": "leaves at nine", "text": "Take the ferry at nine"}
    assert "<queued" in await call("propose", action="insights", insights=[claim])
    if is_local:
        assert "no longer captured" in await call("memory_exclude", project=True)
    assert call.used == {tool.name for tool in (await client.list_tools()).tools}


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}], ids=["current", "legacy"])
def test_every_tool_over_stdio(quoth, tmp_path, options):
    program, *args = quoth.command("mcp", "--space", "work")

    async def main():
        async with Client(
            StdioServerParameters(command=program, args=args, env=dict(os.environ), cwd=tmp_path), **options
        ) as client:
            await drive_every_tool(client)

    anyio.run(main)
    assert [(record["space"], record["filed_by"]) for record in quoth.records()] == [("work", "mcp")]


def test_every_tool_over_http_inside_the_tokens_space(quoth, home):
    family, work = (quoth.json("tokens", "create", name, "--space", name)["token"] for name in ("family", "work"))

    async def main(address):
        async with over_http(address, family) as client:
            await drive_every_tool(client, is_local=False)
        [record] = quoth.records()
        assert (record["space"], record["filed_by"]) == ("family", "mcp:family")
        async with over_http(address, work, mode="legacy") as client:
            call = Session(client)
            assert "nine" not in await call("memory_search", query="ferry")
            assert "`space`" in await call("memory_search", query="ferry", space="family", fails=True)
            assert "Ferry" not in await call("graph", ask="hubs") and "Ana" not in await call("profile_read")
            await call("memory_read", ref=record["ref"], fails=True)
            await call("graph", ask="hubs", code=True, fails=True)
        quoth("tokens", "revoke", "work")
        for token in (None, "quoth_guess", work):
            async with http_client(token) as http:
                assert (await http.post(address, json={})).status_code == 401

    with http_server(quoth) as address:
        anyio.run(main, address)
    assert [token["name"] for token in quoth.json("tokens", "list")["tokens"]] == ["family"]
    assert not any(family.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_the_tools_are_few_cheap_and_truly_annotated(memory):
    tools = in_process(memory, lambda call: call.client.list_tools()).tools
    listing = json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in tools])
    assert len(tools) <= 12 and tokens(listing) <= 2500
    assert {t.name for t in tools if t.annotations.read_only_hint} == {
        "memory_search",
        "memory_read",
        "memory_list",
        "profile_read",
        "graph",
    }
    assert {t.name for t in tools if t.annotations.destructive_hint} == {
        "memory_record",
        "member_note",
        "preference_change",
    }
    assert not any("space" in tool.input_schema["properties"] for tool in tools)
    assert not memory.home.exists()


def test_answers_fit_their_budget_and_hide_secrets(memory, tmp_path):
    secret = "sk-ant-" + "api03-" + "a1B2c3D4" * 6
    records = [f"ferry {n}: my key is {secret} " + f"timetable number {n} " * 60 for n in range(30)]
    memory.imports.run(native(tmp_path / "a.jsonl", *records))
    memory.vault().create("Ferry", "ferry timetable\n" * 300, summary="The ferry", type="Entity", tags=["tool/ferry"])

    async def script(call):
        for budget in (60, 150, 700):
            answers = [await call("memory_search", query="ferry timetable", budget=budget)]
            answers += [await call("memory_read", ref=ref, budget=budget) for ref in ("chat", "Ferry")]
            answers += [
                await call("graph", ask="query", about="ferry", budget=budget),
                await call("profile_read", budget=budget),
            ]
            assert all(0 < tokens(answer) <= budget and secret[:20] not in answer for answer in answers)

    in_process(memory, script)


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("memory_read", {"ref": "m0000000000"}, "Search"),
        ("memory_search", {"query": "x", "since": "whenever"}, "2024"),
        ("memory_search", {"query": "x", "conversation": "<b>"}, "&lt;b&gt;"),
        ("preference_change", {"action": "add", "key": "k", "value": "v"}, "needs `category`"),
        ("member_note", {"action": "append", "member": "1"}, "needs `text`"),
        ("profile_read", {"budget": 10}, "greater than or equal to 50"),
        ("graph", {"ask": "path", "about": "a"}, "needs `to`"),
        ("note_write", {"action": "create", "title": "T", "text": "x", "type": "Lesson"}, "summary"),
    ],
)
def test_an_error_says_what_to_do(memory, tool, arguments, advice):
    assert advice in in_process(memory, lambda call: call(tool, fails=True, **arguments))


def test_it_starts_without_the_model(quoth, monkeypatch):
    monkeypatch.delenv("QUOTH_EMBEDDER")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    started = quoth.process("mcp")
    assert started.status == 0 and "quoth.mcp.server" in started.err
    assert not re.search(r"\| +(onnxruntime|tokenizers|huggingface_hub|numpy)\b", started.err)


def test_recorded_turns_start_one_job_for_their_vectors(home, monkeypatch):
    started = []
    monkeypatch.delenv("QUOTH_EMBEDDER")
    monkeypatch.setattr(launcher, "start_job", lambda home, space: started.append(space))

    async def script(call):
        for text in ("one", "two"):
            await call("memory_record", conversation="c", text=text)

    with Memory(home) as memory:
        in_process(memory, script, "work")
    assert started == ["work"]


def test_an_agent_sees_that_a_call_was_refused(memory, tmp_path):
    memory.imports.run(write(tmp_path / "session.jsonl", claude_refusal("c1", "use yarn")), embed=False)

    async def script(call):
        found = await call("memory_search", query="npm install left-pad")
        return found, await call("memory_read", ref=ref_in(found, "m"))

    assert all('outcome="refused"' in answer for answer in in_process(memory, script))


def test_a_plain_fact_takes_one_call_and_answers_a_search(memory):
    memory.agent().record("chat", "staging listens on 5432, I believe")

    async def script(call):
        assert "Staging listens on 5433" in await call("note_write", text="staging listens on 5433")
        found = await call("memory_search", query="which port does staging listen on?")
        assert found.index("5433") < found.index("5432")

    in_process(memory, script)
