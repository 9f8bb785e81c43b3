"""Targets that read what other programs write: hosts' events and settings, our own settings, models' answers."""

import json
import os
import re
from functools import partial
from unittest.mock import patch

from pytest import MonkeyPatch
from support.curator_notes import BACKUPS, new_note, operation, write
from support.model_server import KINDS, Act, serving

from fuzzing.exports import new_memory
from fuzzing.target import Sample, Target, samples_of
from fuzzing.texts import MESSAGES, NOW
from quoth import Memory
from quoth.core.command import Command
from quoth.core.files import CONFIG_FILE
from quoth.core.settings import Settings, shown_url
from quoth.hooks.events import answer, read_event
from quoth.hooks.hosts.catalogue import all_hosts
from quoth.hooks.hosts.plan import connecting, disconnecting
from quoth.llm.endpoint import configured

_EVENT = {"hook_event_name": "Stop", "session_id": "a", "transcript_path": "~/a.jsonl", "cwd": "/c:/a", "prompt": "b"}
_CONFIG = """space = "work"
timezone = "Europe/Berlin"
max_file_size = "2 GB"
tool_output = true
llm = "openai"
llm_model = "a"
llm_url = "http://ana:b@localhost:1/v1"
llm_timeout = 30
database_url = "postgresql://ana:b@[::1]:1/c?sslmode=require"
curator_threshold = 0.9
[rooms]
garden = ["soil", "seed"]
"""
_HOOKS = {"Stop": [{"matcher": "", "hooks": [{"type": "command", "command": "quoth hook --space 'a'"}]}]}
_HOST_JSON = json.dumps({"hooks": _HOOKS, "mcpServers": {"quoth": {"command": "quoth", "args": ["mcp"]}}}, indent=2)
_HOST_TOML = '# Mine\nmodel = "a"\n[features]\nhooks = true\n[mcp_servers.quoth]\ncommand = "quoth"\nargs = ["mcp"]\n'
_RECEIPT = '{"created": ["a#hooks"], "skills": {"quoth": "1"}, "replaced": {"command": "a"}}'
_GRAPH = {
    "nodes": [{"id": "a", "label": "ferry()", "source_file": "a.py", "tags": ["b"]}, {"id": 2, "label": "Boat"}],
    "links": [{"source": "a", "target": 2, "relation": "calls"}],
}
_INSIGHT = {"n": 1, "quote": "We decided to use Postgres", "kind": "task", "text": "Use Postgres", "due": "2024-03-08"}
_ANSWERS = {
    "summaries": {"chunks": [{"start": 1, "summary": "They choose a database.", "keywords": ["Postgres"]}]},
    "insights": {"insights": [_INSIGHT, {**_INSIGHT, "kind": "relationship", "subject": "Ben", "object": "X Ltd"}]},
    "curator": {"operations": [new_note(cites=["TURN"]), operation("update", "NOTE", text="Weekly.", cites=["TURN"])]},
}


def _event(sample, scratch):
    with (sample.written(scratch) / sample.name).open("rb") as stream:
        answer(read_event(stream.fileno()), "context")


def _settings(sample, scratch):
    settings = Settings.load(sample.written(scratch))
    NOW.astimezone(settings.zone), configured(settings), shown_url(settings.database_url or "")


def _at_home(folder):
    return patch.dict(os.environ, dict.fromkeys(("HOME", "USERPROFILE", "APPDATA"), str(folder)))


def _hosts(sample, scratch):
    with _at_home(sample.written(scratch)):
        for host in all_hosts():
            if sample.name.startswith(host.folder.name):
                disconnecting(host), connecting(host, Command(("quoth",)), None)


def _graph(sample, scratch):
    with Memory(scratch / "reader") as memory:
        graph = memory.graph().of_file(sample.written(scratch) / sample.name)
        graph.hubs(), graph.query("ferry"), graph.explain("Boat")


def _summarize(memory):
    memory.summaries().run()


def _find_insights(memory):
    memory.insights().run("chat")


def _curate(memory):
    memory.curator().curate("chat")


def _answered(work, sample, scratch):
    """A model's answer, or the whole body of its server's reply if the sample is named for a protocol."""

    def act(asked):
        if sample.name in KINDS:
            return Act(raw=sample.content.decode(errors="replace"))
        note, turn = re.search(r'<note id="(\w+)"', asked.data), re.search(r'<turn ref="(\w+)"', asked.data)
        return sample.text.replace("NOTE", note[1] if note else "").replace("TURN", turn[1] if turn else "")

    kind = sample.name if sample.name in KINDS else KINDS[0]
    with MonkeyPatch.context() as monkeypatch, serving(monkeypatch, kind) as server, new_memory(scratch) as memory:
        server.answer = act
        for text in MESSAGES[:2]:
            memory.agent().record("chat", text, author_id="ana", time=NOW)
        write(scratch / "home" / "spaces" / "default" / "vault", "Backups", BACKUPS)
        work(memory)
        assert server.asked, "the model was not asked"


def _replies():
    text = json.dumps(_ANSWERS["summaries"])
    choice = {"finish_reason": "stop", "message": {"content": f"```json\n{text}\n```"}}
    openai = {"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 9}}
    anthropic = {"content": [{"type": "text", "text": text}], "usage": {"input_tokens": 9, "output_tokens": 9}}
    return [Sample(kind, json.dumps(body).encode()) for kind, body in zip(KINDS, (openai, anthropic), strict=True)]


def targets():
    events = samples_of(json.dumps(_EVENT), json.dumps(_EVENT | {"workspace_roots": ["/a"], "conversation_id": "c"}))
    yield Target("hook-events", _event, events, ("hooks.events",))
    yield Target("settings", _settings, samples_of(_CONFIG, name=CONFIG_FILE), ("core.settings",))
    files = {
        **dict.fromkeys((".claude/settings.json", ".claude.json", ".cursor/hooks.json"), _HOST_JSON),
        ".gemini/settings.json": "// Mine\n" + _HOST_JSON.replace("{", "{ /* a */", 2),
        ".codex/config.toml": _HOST_TOML,
        ".codex/quoth-connection.json": _RECEIPT,
    }
    yield Target(
        "hosts", _hosts, [Sample(name, text.encode()) for name, text in files.items()], ("hooks.hosts",), quick=40
    )
    yield Target("graph-files", _graph, samples_of(json.dumps(_GRAPH)), ("notes.graph.graphify",), quick=60)
    for name, work in (("summaries", _summarize), ("insights", _find_insights), ("curator", _curate)):
        answers = samples_of(json.dumps(_ANSWERS[name]))
        yield Target(f"answers-{name}", partial(_answered, work), answers, (f"derived.{name}",), quick=8)
    yield Target("replies", partial(_answered, _summarize), _replies(), ("llm.clients",), quick=8)
