"""The real command, in a process of its own."""

import json
import os
import subprocess
import sys

import pytest
from support.hosts import HOSTS, Live, context_in, eventually
from support.records import store_of

from quoth.hooks.hosts.catalogue import host_named
from quoth.hooks.hosts.wiring import HostSettings

SAID = ["Why is the gauge off?", "It rounds too early.", "Fix it.", "We decided to round last.", "Thanks.", "Bye."]


def installed_line(host, event):
    wiring = HostSettings(host_named(host))
    (path,) = [path for path, _ in wiring.handlers() if path[1] == json.loads(event)["hook_event_name"]]
    return wiring.documents[host_named(host).hooks_file].get(path)["command"]


@pytest.mark.parametrize("host", HOSTS)
def test_a_hosts_events_are_replayed_against_the_command_that_connect_installs(host, quoth, memory, tmp_path):
    def replay(event):
        line = installed_line(host, event)
        done = subprocess.run(line, shell=True, input=event, capture_output=True, text=True, cwd=live.folder)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    live = Live(host, tmp_path)
    (live.folder / "json.py").write_text("raise SystemExit(2)")
    quoth("connect", host, "--yes")
    quiet = "" if host == "claude-code" else "{}\n"
    assert replay(live.event("start")) == quiet
    assert replay(live.event("prompt", prompt=SAID[0])) == ('{"continue": true}\n' if host == "cursor" else quiet)
    for count, moment in ((2, "stop"), (4, "compact"), (6, "end")):
        live.say(*SAID[count - 2 : count])
        assert replay(live.event(moment)) == quiet
        # On a very busy machine the hook leaves the work to the background job.
        eventually(lambda: not memory.capture().unfinished())
        assert quoth.texts() == SAID[:count]

    event = Live(host, tmp_path, session="next").event("start")
    output = replay(event)
    context = context_in(output)
    specific = {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": context}}
    assert json.loads(output) == ({"additional_context": context} if host == "cursor" else specific)
    assert "We decided to round last." in context
    assert quoth.json("import", live.path)["added"] == 0


@pytest.mark.parametrize(
    ("args", "given", "reason"),
    [
        ([], "", "no event"),
        ([], "[1, 2]", "no event"),
        (["--nonsense"], '{"hook_event_name": "Stop"}', "no option --nonsense"),
    ],
)
def test_bad_input_is_logged_and_the_status_is_zero(quoth, reasons, args, given, reason):
    result = quoth.process("hook", *args, input=given)
    assert (result.status, result.err) == (0, "")
    assert reason in reasons()[0]


def test_help_is_shown(quoth):
    result = quoth.process("hook", "--help", "--nonsense")
    assert result.status == 0 and "Handle one event" in result.out


def test_a_broken_installation_does_not_break_the_host(quoth, reasons, tmp_path, monkeypatch):
    (tmp_path / "sqlite3.py").write_text("raise ImportError(name='sqlite3')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    result = quoth.process("hook", input=Live("codex", tmp_path).event("stop"))
    assert (result.status, result.out) == (0, "{}\n")
    assert "sqlite3 cannot be loaded" in reasons()[0]


@pytest.mark.slow
@pytest.mark.parametrize("is_whole", [True, False])
def test_input_that_is_never_closed_does_not_hold_the_hook(quoth, memory, reasons, tmp_path, is_whole):
    live = Live("claude-code", tmp_path)
    with subprocess.Popen(quoth.command("hook"), stdin=subprocess.PIPE) as hook:
        hook.stdin.write(live.event("prompt").encode()[: None if is_whole else 20])
        hook.stdin.flush()
        assert hook.wait(50) == 0
    assert bool(memory.capture().live_conversations.all()) == is_whole
    assert any("No whole event" in reason for reason in reasons()) != is_whole


@pytest.mark.slow
def test_a_locked_database_does_not_hold_the_host_and_the_job_stores_the_turn(quoth, memory, home, reasons, tmp_path):
    live = Live("claude-code", tmp_path)
    live.say(*SAID[:2])
    memory.capture().take(live.state())
    live.say(*SAID[2:4])
    with store_of(home) as other, other.transaction():
        assert quoth.process("hook", input=live.event("stop")).status == 0
        assert "background job" in reasons()[0]
        assert quoth.texts() == SAID[:2]
    eventually(lambda: quoth.texts() == SAID[:4])


def test_overlapping_hooks_store_each_turn_once(quoth, memory, tmp_path):
    live = Live("codex", tmp_path)
    said = [f"turn {number}" for number in range(60)]
    for number in range(0, len(said), 2):
        live.say(*said[number : number + 2])
    hooks = [subprocess.Popen(quoth.command("hook"), stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
    for hook in hooks:
        hook.stdin.write(live.event("stop").encode())
        hook.stdin.flush()
    assert [hook.communicate()[0].strip() for hook in hooks] == [b"{}"] * 3
    eventually(lambda: not memory.capture().unfinished())
    assert quoth.texts() == said


def test_no_event_loads_a_model_or_a_web_library(home, memory, tmp_path):
    live = Live("claude-code", tmp_path)
    live.say(*SAID[:2])
    memory.agent().notes.create("Gauges", "See [[Tides]].", summary="About gauges", type="Entity", tags=["tool/gauge"])
    script = (
        "import json, sys; from quoth.hooks import events, handlers, launcher, state\n"
        "launcher.start_job = lambda *_: None\n"
        "for event in (events.event_of(json.loads(each)) for each in sys.argv[2:]):\n"
        "    handlers.handle(state.HookState(), event); print(*sys.modules)"
    )
    prompt = Live("claude-code", tmp_path, "later").event("prompt", prompt="the gauge rounds early")
    events = [live.event("end"), live.event("start"), prompt]
    environment = os.environ | {"QUOTH_HOME": str(home), "QUOTH_EMBEDDER": "", "QUOTH_RECALL_ON_PROMPT": "on"}
    done = subprocess.run([sys.executable, "-c", script, "", *events], env=environment, capture_output=True, text=True)
    _, at_start, at_prompt = (set(line.split()) for line in done.stdout.splitlines())
    assert "numpy" not in at_start and "quoth.search.engine" in at_prompt
    assert not at_prompt & {
        "onnxruntime",
        "tokenizers",
        "huggingface_hub",
        "mcp",
        "starlette",
        "httpx",
        "click",
        "rich",
    }


@pytest.mark.parametrize(
    ("moment", "unneeded"),
    [
        ("prompt", {"tzlocal", "quoth.sources", "quoth.render", "quoth.core.notes"}),
        ("stop", {"tzlocal", "quoth.render", "quoth.core.notes"}),
        ("start", set()),
    ],
)
def test_a_hook_loads_only_what_its_event_needs(home, tmp_path, moment, unneeded):
    live = Live("claude-code", tmp_path)
    live.say(*SAID[:2])
    script = (
        "import json, sys; from quoth.hooks import events, handlers, launcher, state\n"
        "launcher.start_job = lambda *_: None\n"
        "handlers.handle(state.HookState(), events.event_of(json.loads(sys.argv[1]))); print(*sys.modules)"
    )
    command, environment = [sys.executable, "-c", script, live.event(moment)], os.environ | {"QUOTH_HOME": str(home)}
    loaded = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout.split()
    assert not {"Stemmer", "tantivy", "numpy", "quoth.core.review", *unneeded}.intersection(loaded)


@pytest.mark.parametrize(("seconds", "folder"), [(0.2, "."), (600, "gone")])
def test_the_job_ends_when_its_time_is_up_or_its_home_is_gone(tmp_path, seconds, folder):
    script = (
        "import pathlib, sys, time; from quoth.hooks import job\n"
        f"job.LIMIT_SECONDS = {seconds}\n"
        f"job.work = lambda home, _: ({folder != '.'} and home.rmdir(), time.sleep(100), sys.exit(1))\n"
        "job.main(pathlib.Path(sys.argv[1]), 'default')"
    )
    (tmp_path / folder).mkdir(exist_ok=True)
    assert subprocess.run([sys.executable, "-c", script, tmp_path / folder], timeout=60).returncode == 0
