"""Ollama, gateways and models that think."""

import pytest
from support import model_server as faults
from support.llm_requests import ask
from support.model_server import Act

from quoth.core.llm import ModelUnavailable

GOOD = ["one"]
LOCAL = {"details": {"family": "qwen3"}}
THOUGHT_OUT = Act(ending="cut", thinking="Let me see.")
openai_only = pytest.mark.parametrize("server", ["openai"], indirect=True)


@pytest.mark.parametrize(
    ("model", "shown", "place"),
    [
        ("qwen3:8b", LOCAL, "(on this machine)"),
        ("word-cloud:7b", LOCAL, "(on this machine)"),
        ("gpt-oss:120b-cloud", LOCAL, "(not on this machine: Ollama forwards it to ollama.com)"),
        ("glm-4.6:Cloud", LOCAL, "(not on this machine: Ollama forwards it to ollama.com)"),
        ("my-copy", LOCAL | {"remote_host": "https://far.example:443"}, "Ollama forwards it to far.example)"),
        ("my-copy", faults.error(500), "may forward it)"),
        ("gpt-oss:120b-cloud", None, "(not on this machine)"),
        ("gpt-5", None, "may forward it)"),
    ],
)
def test_only_a_model_that_is_known_to_run_here_is_announced_so(server, home, monkeypatch, model, shown, place):
    monkeypatch.setenv("QUOTH_LLM_MODEL", model)
    server.shown, notices = shown, []
    assert ask(home, "a", progress=lambda step: notices.append((step.notice, len(server.asked))))[0] == [GOOD]
    [(notice, sent_before)] = notices
    assert place in notice and sent_before == 0
    assert ("num_ctx" in str(server.asked[0].body)) == bool(shown and "Ollama forwards" not in place)


@pytest.mark.parametrize(("family", "think"), [("qwen3", False), ("gptoss", "low")])
def test_ollama_is_told_the_context_and_not_to_think_or_cut(server, home, monkeypatch, family, think):
    monkeypatch.setenv("QUOTH_LLM_CONTEXT", "12000")
    server.shown = {"details": {"family": family}}
    answers, usage = ask(home, "a\ud800")
    body = server.asked[0].body
    assert (answers, usage.tokens, body["format"]["required"]) == ([GOOD], server.billed, ["facts"])
    assert (body["options"]["num_ctx"], body["options"]["num_predict"]) == (12000, 3000)
    assert (body["think"], body["truncate"], body["shift"]) == (think, False, False)


def test_ollamas_faults_are_told_apart_as_any_servers_are(server, home):
    server.shown = LOCAL
    server.script = [faults.drop(), server.answer, faults.error(400, "longer than the context"), faults.cut_off()]
    answers, usage = ask(home, "a", "b", "c")
    assert answers == [GOOD, None, None]
    assert "lower llm_context" in usage.failures[0].reason and "cut off" in usage.failures[1].reason
    for status, advice in ((404, "Check llm_model"), (401, "ollama signin")):
        server.answer = faults.error(status)
        with pytest.raises(ModelUnavailable, match=advice):
            ask(home, "d")


@openai_only
@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("temperature", faults.error(400, "Unsupported value: 'temperature' does not support 0.2 with this model.")),
        ("temperature", faults.error(500, "UnsupportedParamsError: these models don't support temperature=0.2")),
        ("store", faults.error(400, 'Unknown name "store": Cannot find field.')),
        ("store", Act(status=422, raw='{"detail": [{"type": "extra_forbidden", "loc": ["body", "store"]}]}')),
    ],
)
def test_a_parameter_that_is_refused_is_left_out_for_the_rest_of_the_run(server, home, name, refusal):
    server.answer = lambda asked: refusal if name in asked.body else {"facts": GOOD}
    answers, usage = ask(home, "a", "b")
    assert (answers, usage.requests) == ([GOOD, GOOD], 3)
    assert {"store", "temperature"} - server.asked[-1].body.keys() == {name}


@openai_only
def test_no_other_fault_lets_the_server_keep_a_request(server, home):
    server.script = [faults.error(500, "Could not store the log."), faults.error(400, "Invalid prompt: the store")]
    server.script += [server.answer, faults.error(400, "Flagged: an unknown store")]
    ask(home, "a", "b", "c", "d")
    assert [asked.body["store"] for asked in server.asked] == [False] * 5


@pytest.mark.parametrize("shown", [None, LOCAL])
def test_a_model_that_thinks_its_answer_away_gets_more_room_once(server, home, shown):
    server.shown, server.script = shown, [THOUGHT_OUT, server.answer, THOUGHT_OUT]
    answers, usage = ask(home, "a", "b", "c")
    rooms = [asked.body["options"]["num_predict"] if shown else asked.body["max_tokens"] for asked in server.asked]
    assert (answers, rooms, usage.tokens) == ([GOOD, None, GOOD], [2000, 10000, 10000, 10000], server.billed)


def test_that_room_is_under_the_cap(server, home):
    server.answer = lambda asked: Act(ending="cut", thinking="Hm.", counts=(300, asked.body["max_tokens"]))
    _, usage = ask(home, "a", max_tokens=7000)
    assert server.asked[1].body["max_tokens"] > 2000 and usage.tokens == server.billed <= 7000


@openai_only
def test_a_server_without_that_room_is_still_asked_to_think_less(server, home):
    def small(asked):
        if asked.body["max_tokens"] > 2000:
            return faults.error(400, "'max_tokens' is too large for this model's context.")
        return {"facts": GOOD} if asked.body.get("reasoning_effort") == "none" else Act("<think>Hm", ending="cut")

    server.answer = small
    answers, usage = ask(home, "a", "b")
    assert (answers, usage.requests) == ([GOOD, GOOD], 4)
