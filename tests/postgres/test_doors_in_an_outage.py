"""What servers and hooks do while the database is down, or hangs."""

import json
import re

import anyio
import pytest
from mcp import Client
from support.hosts import Live
from support.mcp_clients import Session
from support.postgres import PASSWORD
from support.relay import Relay
from support.web_server import serving, started

from quoth import Memory
from quoth.hooks import launcher, runner
from quoth.hooks.failures import recent_failures
from quoth.mcp.server import stdio_server
from quoth.store.postgres import pool

pytestmark = pytest.mark.postgres_only


@pytest.fixture
def relay(postgres_server, database_url, home, monkeypatch):
    """In front of the database of a worker that has an index."""
    monkeypatch.setattr(pool, "RESTART_SECONDS", 0)
    with Relay(postgres_server.port) as running:
        monkeypatch.setenv("QUOTH_DATABASE_URL", postgres_server.url(database_url.rpartition("/")[2], running.port))
        with Memory(home) as memory:
            memory.agent().record("group", "first")
            memory.indexes.update()
        yield running


def test_mcp_over_http_says_that_the_database_is_away(relay, memory):
    headers = {"Authorization": f"Bearer {memory.tokens.create('bot')[1]}"}
    with serving(memory) as site:
        relay.go_down()
        answer = site.request("POST", "/mcp", json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), headers)
    assert (answer.status, answer.json["error"]["code"]) == (503, "unavailable")
    assert "cannot be reached" in answer.text and PASSWORD not in answer.text


def test_an_outage_just_after_a_commit_is_no_error_for_the_agent(relay, memory, monkeypatch):
    async def record():
        async with Client(stdio_server(memory, None)) as client:
            return await Session(client)("memory_record", conversation="notes", text="second")

    def start_in_an_outage(*given, **named):
        relay.go_down()
        launcher.start_if_due(*given, **named)

    monkeypatch.setattr("quoth.mcp.server.start_if_due", start_in_an_outage)
    assert 'added="1"' in anyio.run(record)
    assert relay.refuses


def test_a_server_stops_although_its_database_hangs(relay, quoth):
    with started(quoth) as (process, site):
        relay.hangs = True
        assert site.request("GET", "/readyz").status == 503
        process.terminate()
        assert process.wait(50) == 0
        log = process.stderr.read()
    assert re.search(r"(?m)^[-\d :,]+ WARNING Not ready. The database did not answer within 3 seconds.$", log)
    assert "Traceback" not in log


def test_a_hook_notes_its_event_without_the_database(relay, home, tmp_path, monkeypatch):
    def fire(moment):
        (tmp_path / "event").write_text(live.event(moment))
        with (tmp_path / "event").open("rb") as event:
            runner.HookRun(["--home", str(home)]).run(event.fileno())

    monkeypatch.setattr(runner, "LIMIT_SECONDS", 60)
    monkeypatch.setattr(launcher, "start_job", lambda *_: None)
    live = Live("claude-code", tmp_path)
    live.say("second")
    relay.hangs = True
    fire("prompt")
    assert (relay.swallowed, recent_failures(home)) == (0, [])
    relay.go_down()
    fire("end")
    assert "cannot be reached" in recent_failures(home)[0].reason

    relay.hangs = relay.refuses = False
    live = Live("claude-code", tmp_path, session="next")
    fire("start")
    with Memory(home) as memory:
        capture = memory.capture()
        assert [capture.take(each).complaint for each in capture.unfinished()] == [None]
        assert [record["text"] for record in memory.export()] == ["first", "second"]
