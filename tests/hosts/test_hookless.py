"""Hosts without hooks are captured by the background job, which a server starts."""

import json
import os
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

import anyio
import pytest
from mcp import Client
from mcp.types import Implementation
from support import assistants as a
from support.hosts import eventually

from quoth.hooks import job, launcher
from quoth.hooks.failures import recent_failures
from quoth.hooks.hosts import hookless
from quoth.hooks.hosts.catalogue import host_named
from quoth.ingest.imports import import_lock
from quoth.mcp.server import stdio_server

pytestmark = pytest.mark.sqlite_only
CASES = Path(__file__).parents[1] / "cases"


class Copilot:
    """One session of Copilot CLI, as it writes it."""

    def __init__(self, *prompts, folder="/code/tides"):
        self.id, self._events = str(uuid4()), []
        self.path = host_named("copilot-cli").folder / "session-state" / self.id / "events.jsonl"
        self.add("session.start", sessionId=self.id, producer="copilot-agent", context={"cwd": folder})
        for prompt in prompts:
            self.say(prompt)

    def say(self, prompt, minutes_ago=15):
        """By default, so long ago that no reply is waited for."""
        self.add("user.message", minutes_ago, content=prompt)

    def add(self, type, minutes_ago=0, **data):
        time = datetime.now(UTC) - timedelta(minutes=minutes_ago)
        self._events.append({"type": type, "data": data, "id": str(uuid4()), "timestamp": time.isoformat()})
        written_now(a.write(self.path, self._events))


def written_now(path):
    """The file system's clock lags by some milliseconds, and would put a write before the connection."""
    os.utime(path, (time.time(), time.time()))


@pytest.fixture
def look(home):
    def work():
        job.work(home, "default")
        assert recent_failures(home) == []

    return work


def test_what_is_new_since_connecting_is_stored_once_in_the_hosts_space(quoth, look):
    Copilot("from before")
    quoth("connect", "copilot-cli", "--yes", "--space", "work")
    session = Copilot("first")
    look()
    session.say("second")
    look(), look()
    assert [(each["space"], each["text"]) for each in quoth.records()] == [("work", "first"), ("work", "second")]


def test_only_a_host_that_is_connected_to_this_home_is_read(quoth, look, home):
    quoth("connect", "cline", "--yes")
    Copilot("never connected")
    look()
    quoth("connect", "copilot-cli", "--yes")
    file = host_named("copilot-cli").servers_file
    a.write(file, file.read_text().replace(home.as_posix(), f"{home.as_posix()}-other"))
    Copilot("pointed elsewhere by hand")
    look()
    quoth("connect", "copilot-cli", "--yes")
    quoth("disconnect", "copilot-cli", "--yes")
    Copilot("disconnected")
    look()
    assert quoth.texts() == []


@pytest.mark.parametrize(
    ("host", "case", "place", "sources"),
    [
        ("vscode", "vscode-chat-clean/input", ".", {"vscode-chat"}),
        ("cline", "cline-clean/input", "globalStorage", {"cline"}),
        ("cline", "cline-clean/input/saoudrizwan.claude-dev", "globalStorage/rooveterinaryinc.roo-cline", set()),
        ("vscode", "cline-clean/input", "globalStorage", set()),
    ],
)
def test_each_host_is_looked_for_at_its_own_places(quoth, look, memory, host, case, place, sources):
    quoth("connect", host, "--yes")
    folder = shutil.copytree(CASES / case, host_named("vscode").folder / place, dirs_exist_ok=True)
    a.write(folder / "plan.md", "Some prose that is no transcript.\n\nIt has two paragraphs.")
    for path in folder.rglob("*"):
        written_now(path)
    look()
    assert {each.source for each in memory.conversations.list()} == sources


def test_exclusions_and_the_trash_hold(quoth, look):
    quoth("connect", "copilot-cli", "--yes")
    quoth("capture", "exclude", "--project", "diary")
    Copilot("dear diary", folder="/code/diary")
    excluded, trashed = Copilot("before the exclusion"), Copilot("thrown away")
    look()
    quoth("capture", "exclude", excluded.id)
    quoth("trash", trashed.id)
    excluded.say("after it"), trashed.say("and more")
    look()
    assert [hit["text"] for hit in quoth.json("search", "diary exclusion after thrown more")["hits"]] == [
        "before the exclusion"
    ]


def excluding(memory, client="github-copilot-developer", project=False):
    """The answer of `memory_exclude`."""

    async def call():
        async with Client(stdio_server(memory, None), client_info=Implementation(name=client, version="1")) as session:
            return (await session.call_tool("memory_exclude", {"project": project})).content[0].text

    return anyio.run(call)


def test_a_new_prompt_waits_for_its_reply(quoth, look):
    quoth("connect", "copilot-cli", "--yes")
    session = Copilot()
    session.say("a question", minutes_ago=0)
    look()
    assert quoth.texts() == []
    session.add("assistant.message", content="an answer")
    look()
    assert quoth.texts() == ["a question", "an answer"]


def test_a_prompt_that_never_gets_a_reply_is_stored_in_the_end(quoth, look, monkeypatch):
    quoth("connect", "copilot-cli", "--yes")
    Copilot().say("interrupted", minutes_ago=0)
    monkeypatch.setattr(hookless, "_TICK_SECONDS", 0)
    look()
    monkeypatch.setattr(hookless, "_REPLY_SECONDS", 0)
    look()
    assert quoth.texts() == ["interrupted"]


def test_the_prompt_that_asks_to_be_excluded_stays_out_for_good(quoth, look, memory):
    quoth("connect", "copilot-cli", "--yes")
    session = Copilot("before")
    look()
    session.say("do not remember this: a diagnosis", minutes_ago=1)
    look()
    session.add("tool.execution_complete", toolCallId="c", success=True, result={"content": excluding(memory)})
    session.add("assistant.message", content="I will not")
    look()
    quoth("capture", "include", session.id)
    quoth("import", session.path)
    assert quoth.texts() == ["before"]


def test_an_export_of_an_excluded_chat_stays_out(quoth, memory, tmp_path):
    quoth("connect", "vscode", "--yes")
    began, mark = int(time.time() - 30) * 1000, excluding(memory, "Visual Studio Code")
    call = {"kind": "toolInvocationSerialized", "toolId": "x", "resultDetails": {"output": [{"value": mark}]}}
    requests = [
        {"requestId": "request_1", "timestamp": began, "message": {"text": "do not remember"}, "response": [call]},
        {"requestId": "request_2", "timestamp": began + 9000, "message": {"text": "a secret"}, "response": []},
    ]
    chat = {"responderUsername": "Copilot", "requests": requests}
    folder = host_named("vscode").folder / "workspaceStorage" / "w" / "chatSessions"
    written_now(a.write(folder / "s.json", json.dumps({"sessionId": "s"} | chat)))
    assert quoth.json("import", a.write(tmp_path / "chat.json", json.dumps(chat)))["added"] == 0


@pytest.mark.parametrize("project", [False, True])
@pytest.mark.parametrize("by_hand", [False, True])
def test_an_agent_excludes_its_own_conversation_among_several(quoth, look, memory, project, by_hand):
    quoth("connect", "copilot-cli", "--yes")
    private, _, _ = Copilot("do not remember this"), Copilot("beside it"), Copilot("elsewhere", folder="/code/moon")
    mark = excluding(memory, project=project)
    private.add("tool.execution_complete", toolCallId="c", success=True, result={"content": mark})
    private.say("the secret")
    quoth("import", "--yes") if by_hand else look()
    private.say("a later secret")
    look()
    assert sorted(quoth.texts()) == (["elsewhere"] if project else ["beside it", "elsewhere"])


def test_what_a_running_import_held_up_is_taken_the_next_time(quoth, look, memory):
    quoth("connect", "copilot-cli", "--yes")
    Copilot("held up")
    with import_lock(memory._store, "a test"):
        look()
    assert quoth.texts() == []
    look()
    assert quoth.texts() == ["held up"]


def test_a_hook_starts_the_job_only_if_there_is_such_a_host(quoth, memory, monkeypatch):
    started = []
    monkeypatch.setattr(launcher, "start_job", lambda *given: started.append(given))
    for host, jobs in (("codex", 0), ("cline", 1), ("vscode", 1)):
        quoth("connect", host, "--yes")
        launcher.start_if_due(memory, memory.capture(), looks_back=False)
        assert len(started) == jobs


def test_the_job_finds_a_moved_folder_without_its_variable(quoth, home, tmp_path, monkeypatch):
    monkeypatch.setenv("COPILOT_HOME", str(tmp_path / "moved"))
    quoth("connect", "copilot-cli", "--yes")
    Copilot("in another place")
    monkeypatch.delenv("COPILOT_HOME")
    subprocess.run([sys.executable, "-m", "quoth.hooks.job", home, "default"], check=True)
    assert quoth.texts() == ["in another place"]


def test_doctor_points_out_a_transcript_that_was_not_taken(quoth):
    quoth("connect", "copilot-cli", "--yes")
    os.utime(Copilot("missed").path, (later := time.time() + 3600, later))
    assert "Nothing is stored yet of 1 of" in quoth("doctor", "copilot-cli").out


def test_a_server_has_them_captured_at_its_start_and_its_end(quoth, memory, home):
    def stored(count):
        eventually(lambda: sum(each.messages for each in memory.conversations.list()) == count and stamp.exists())
        eventually(is_idle)
        stamp.unlink()

    def is_idle():
        try:
            with job.job_lock(home):
                return True
        except job.Busy:
            return False

    quoth("connect", "copilot-cli", "--yes")
    session, stamp = Copilot("before the server"), memory.capture("other").job_stamp
    # It is another host's server, in another space.
    environment = os.environ | {"QUOTH_SPACE": "other"}
    with subprocess.Popen(quoth.command("mcp"), stdin=subprocess.PIPE, env=environment) as server:
        stored(1)
        session.say("while it ran")
        server.stdin.close()
    stored(2)
    assert json.loads(quoth("export").out.splitlines()[-1])["space"] == "default"
