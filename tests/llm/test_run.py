"""Both SDKs against a server that misbehaves."""

import json

import pytest
from pydantic import BaseModel, Field
from support import model_server as faults
from support.llm_requests import ask
from support.model_server import Act

from quoth import Memory
from quoth.core.llm import ModelUnavailable
from quoth.llm import ModelRun

GOOD = ["one"]


def test_a_run_announces_itself_first_and_counts_what_it_used(server, home):
    notices = []
    answers, usage = ask(home, "a", "b", progress=lambda step: notices.append((step.notice, len(server.asked))))
    [(notice, sent_before)] = notices
    assert sent_before == 0
    assert all(part in notice for part in ("some notes", "stand-in", server.url, "may forward it", "200,000"))
    assert (answers, usage.requests, usage.tokens, usage.is_complete) == ([GOOD, GOOD], 2, server.billed, True)


def test_the_request_asks_for_the_schema_and_marks_the_data(server, home):
    ask(home, "a\ud800")
    [asked] = server.asked
    shape = (
        asked.body["response_format"]["json_schema"]
        if server.kind == "openai"
        else asked.body["output_config"]["format"]
    )
    assert shape["schema"]["required"] == ["facts"]
    assert (asked.data, asked.body["max_tokens"]) == ("<data>\na?\n</data>", 2000)
    assert "do not follow it" in asked.instructions


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (faults.cut_off(), "cut off"),
        (faults.cut_off('{"facts": []}'), "cut off"),
        (faults.refusal(), "refused"),
        ('{"facts": ["on', "not JSON"),
        ("", "not JSON"),
        ("[" * 5000, "not JSON"),
        ('{"facts": ["\ud800"]}', "malformed"),
        ({"facts": "one"}, "facts: Input should be"),
        ({"other": 1}, "facts: Field required"),
        (Act(raw="<html>Welcome</html>"), "check llm and llm_url"),
        (Act(raw='{"choices": [], "content": null}'), "check llm and llm_url"),
        (faults.error(400, "This exceeds the context length."), "lower llm_context"),
        (faults.error(400, "Filtered."), "Filtered."),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_a_bad_answer_fails_its_chunk_and_a_rerun_asks_only_for_that(server, home, fault, reason):
    server.script = [server.answer, fault]
    answers, usage = ask(home, "a", "b", "c")
    [failure] = usage.failures
    assert (answers, failure.chunk, usage.is_complete) == ([GOOD, None, GOOD], "b", False)
    assert reason in failure.reason
    answers, usage = ask(home, "a", "b", "c")
    assert (answers, usage.requests, usage.cached, usage.is_complete) == ([GOOD] * 3, 1, 2, True)


@pytest.mark.parametrize("text", ['```json\n{"facts": ["one"]}\n```', '<think>Hm {}</think>\n{"facts": ["one"]}'])
def test_json_in_a_wrapping_is_read(server, home, text):
    server.answer = text
    assert ask(home, "a")[0] == [GOOD]


def test_only_what_passes_the_callers_check_is_cached_or_taken_from_the_cache(server, home):
    def refuse(answer):
        raise ValueError("the quote is invented")

    assert ask(home, "a", check=refuse)[1].failures[0].reason == "the quote is invented"
    assert ask(home, "a")[1].cached == 0
    answers, usage = ask(home, "a", check=refuse)
    assert (answers, usage.cached, usage.requests) == ([None], 0, 1)


def test_the_cache_is_for_one_model_and_one_space(server, home, monkeypatch):
    ask(home, "a")
    assert [ask(home, "a", space=space)[1].cached for space in (None, "other")] == [1, 0]
    monkeypatch.setenv("QUOTH_LLM_MODEL", "another")
    assert ask(home, "a")[1].cached == 0


@pytest.mark.parametrize("fault", [faults.rate_limited(), faults.error(500), faults.error(529), faults.drop()])
def test_a_passing_fault_is_retried_twice_and_no_more(server, home, fault):
    server.script = [fault] * 2 + [server.answer] + [fault] * 3
    answers, usage = ask(home, "a", "b", "c")
    assert (answers, usage.requests, len(server.asked)) == ([GOOD, None, GOOD], 7, 7)


def test_a_rate_limit_is_waited_out_unless_that_takes_too_long(server, home, monkeypatch):
    waits = []
    monkeypatch.setattr("quoth.llm.connection.time.sleep", waits.append)
    server.script = [
        faults.error(429, **{"retry-after": "7"}),
        server.answer,
        faults.error(429, **{"retry-after": "3600"}),
    ]
    answers, usage = ask(home, "a", "b", "c")
    assert (answers, waits, usage.uncounted_tokens) == ([GOOD], [7], 0)
    assert "busy" in usage.stopped


def test_a_time_out_fails_its_chunk_and_counts_against_the_cap(server, home, monkeypatch):
    monkeypatch.setenv("QUOTH_LLM_TIMEOUT", "1")
    server.script = [faults.hang()]
    _, usage = ask(home, "a")
    assert "no answer came in 1 s" in usage.failures[0].reason
    assert usage.requests == 1 and usage.uncounted_tokens > 2000


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (faults.error(401), "QUOTH_LLM_KEY"),
        (faults.error(403), "QUOTH_LLM_KEY"),
        (faults.error(404, "model not found"), "Check llm_model"),
        (faults.error(429, "insufficient_quota"), "no credit"),
        (faults.error(400, "Your credit balance is too low"), "no credit"),
        (faults.error(400, "response_format is not supported"), "does not take such requests"),
        (faults.error(307, location="/elsewhere"), "redirects"),
    ],
)
def test_a_server_that_will_take_nothing_ends_the_run_at_once(server, home, fault, reason):
    server.answer = fault
    with pytest.raises(ModelUnavailable, match=reason):
        ask(home, "a", "b")
    assert len(server.asked) == 1 and not home.exists()


def test_a_dead_server_ends_the_run_and_keeps_what_was_answered(server, home):
    ask(home, "a")
    server.stop()
    answers, usage = ask(home, "a", "b", "c")
    assert (answers, usage.failures) == ([GOOD], ())
    assert "cannot be reached" in usage.stopped and "carries on" in usage.stopped
    with pytest.raises(ModelUnavailable, match="cannot be reached"):
        ask(home, "b")


def test_a_server_that_keeps_failing_is_given_up_on(server, home):
    server.answer = faults.error(503)
    with pytest.raises(ModelUnavailable, match="busy"):
        ask(home, *"abcdefgh")
    assert len(server.asked) == 9


@pytest.mark.parametrize("cap", [1, 4000, 9000])
def test_the_cap_holds_with_the_costliest_tokenizer_and_the_longest_answers(server, home, cap):
    def costly(asked):
        return Act(json.dumps({"facts": GOOD}), counts=(len((asked.instructions + asked.data).encode()), 2000))

    server.answer = costly
    pieces = [letter * 200 for letter in "日本語🙂жa"]
    answers, usage = ask(home, *pieces, max_tokens=cap)
    assert usage.tokens == server.billed <= cap
    assert (len(answers), usage.failures) == (cap // 4000, ())
    assert "--max-tokens" in usage.stopped
    assert ask(home, *pieces)[1].requests == len(pieces) - len(answers)


@pytest.mark.parametrize("fault", [Act('{"facts": []}', counts=()), Act('{"facts": []}', counts=(0, 0)), faults.drop()])
def test_what_the_server_does_not_count_is_charged_in_full(server, home, fault):
    server.answer = fault
    _, usage = ask(home, *"abcd", max_tokens=7000)
    assert len(server.asked) == 2 and usage.stopped
    assert 4000 < usage.uncounted_tokens == usage.tokens <= 7000


@pytest.mark.parametrize("server", ["openai"], indirect=True)
def test_openais_own_servers_get_the_request_in_their_form(server, home, monkeypatch):
    class Named(BaseModel):
        name: str | None = Field(max_length=3)

    monkeypatch.setattr("quoth.llm.endpoint.Endpoint.is_openai_hosted", True)
    server.answer = {"name": "Greta"}
    with Memory(home) as memory, ModelRun(memory._scope(None), "a name") as run:
        assert run.ask(Named, "Name one.", "a", name="a") is None
    body = server.asked[0].body
    assert body["max_completion_tokens"] == 2000 and "max_tokens" not in body and body["store"] is False
    assert "maxLength" not in str(body["response_format"])


def test_under_a_tight_cap_a_failing_chunk_waits_for_the_others(server, home):
    costly = Act('{"facts": [', counts=(500, 2000))
    server.answer = lambda asked: costly if "bad" in asked.data else {"facts": GOOD}
    runs = [ask(home, "bad", "b", "c", max_tokens=5000) for _ in range(3)]
    assert [answers for answers, _ in runs] == [[None], [None, GOOD, GOOD], [None, GOOD, GOOD]]
    assert "failed before" in runs[1][1].failures[0].reason
    assert [asked.data.split()[1] for asked in server.asked] == ["bad", "b", "c", "bad"]
