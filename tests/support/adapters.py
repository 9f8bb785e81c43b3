"""What every adapter must do. Each framework's test file subclasses these with its own app."""

import asyncio
import json
import re

import pytest

from quoth import Async, InvalidInput, Memory, UserMemory
from quoth.integrations.replay import PLACEHOLDER
from support.agent_model import Call
from support.erasure import copies, forget

FACT = "I'm vegetarian and allergic to peanuts."
QUESTION = "Suggest dinner."
LOCKER = "The locker word is zanzibar."


def weather(city: str) -> str:
    """Tell the weather in a city."""
    return json.dumps({"sky": "Föhn"})


def said(user, thread):
    return [each.text for each in user.history(thread) if each.kind != "system"]


def offered_functions(memory):
    """Calls of the library that an app may pass to a framework as they are."""
    bot, user = memory.agent("bot"), memory.user("ana")
    for each in (bot, user):
        each.record("old", LOCKER)
    return [bot.search, user.search, user.recall, Async(user).recall]


class AdapterTests:
    def app(self, memory):
        """One agent for all users, with `weather` and the memory tools, as `ask(user, thread, text, stream=False)`."""
        raise NotImplementedError

    @pytest.fixture
    def ask(self, memory, model):
        return self.app(memory)

    @pytest.mark.both_stores
    def test_a_fact_reaches_the_next_thread_after_a_restart_and_no_other_user(self, home, model):
        with Memory(home) as memory:
            self.app(memory)("ana", "t1", FACT)
        with Memory(home) as memory:
            ask = self.app(memory)
            ask("ana", "t2", QUESTION)
            assert "peanuts" in model.last and "Be brief." in model.last
            ask("Ana", "t1", QUESTION)
            assert "peanuts" not in model.last
            ask("ana", "t1", QUESTION)
            assert model.last.count("peanuts") == 1

    @pytest.mark.both_stores
    @pytest.mark.parametrize("stream", [False, True])
    def test_a_thread_is_stored_once_with_its_calls(self, ask, model, ana, stream):
        ana.record("t0", FACT)
        model.script = [Call("weather", city="Zürich"), "Windy."]
        assert ask("ana", "t1", "How is it outside?", stream) == "Windy."
        assert "peanuts" in model.last
        for _ in range(2):
            ask("ana", "t1", "yes", stream)
        assert "Windy." in model.last
        assert said(ana, "t1") == [
            *("How is it outside?", 'weather: {"city": "Zürich"}', '{"sky": "Föhn"}', "Windy."),
            *("yes", "Noted.", "yes", "Noted."),
        ]

    @pytest.mark.both_stores
    def test_what_the_tools_found_is_not_stored_and_stays_forgotten(self, ask, model, memory, ana):
        ask("ana", "t1", LOCKER)
        model.script = [
            Call("memory_search", query="locker"),
            lambda request: Call("memory_read", ref=re.search(r'ref=\\"(m\w{10})', json.dumps(model.outputs))[1]),
            "Found it.",
        ]
        ask("ana", "t2", "What opens the locker?")
        assert ["zanzibar" in each for each in model.outputs] == [True, True]
        assert said(ana, "t2") == ["What opens the locker?", "Found it."]
        forget(memory, ana.space, messages=[ana.history("t1")[0].ref])
        assert copies(memory, "zanzibar") == []
        for thread in ("t3", "t2"):
            ask("ana", thread, "And the locker word?")
            assert "zanzibar" not in model.last
        assert set(model.outputs) <= {PLACEHOLDER}

    def test_the_tools_reach_only_the_runs_user(self, ask, model, ana):
        [ref] = ana.record("t1", LOCKER).refs
        model.script = [[Call("memory_search", query="locker"), Call("memory_read", ref=ref)], "Nothing."]
        assert ask("ben", "t1", "What opens the locker?") == "Nothing."
        assert "zanzibar" not in model.last and "Failed: " in model.outputs[1]
        tools = [each.get("function", each) for each in model.requests[-1]["tools"]]
        assert {each["name"]: list(each["parameters"]["properties"]) for each in tools} == {
            "weather": ["city"],
            "memory_search": ["query"],
            "memory_read": ["ref", "after", "start"],
            "memory_save_preference": ["key", "value", "category"],
        }
        assert all(each["description"] for each in tools)

    def test_a_preference_is_saved_and_reworded(self, ask, model, ana):
        for thread, value in (("t1", "Reply in French"), ("t2", "Reply in Dutch")):
            model.script = [Call("memory_save_preference", key="language", value=value, category="communication")]
            ask("ana", thread, "Switch, please.")
        assert [each.value for each in ana.profile.read().preferences] == ["Reply in Dutch"]
        ask("ana", "t3", QUESTION)
        assert "Dutch" in model.last and "French" not in model.last

    def test_an_error_goes_to_the_model_masked_and_escaped(self, ask, model):
        secret = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
        model.script = [Call("memory_read", ref=f"<b> {secret}"), "Sorry."]
        assert ask("ana", "t1", QUESTION) == "Sorry."
        [output] = model.outputs
        assert "Failed: " in output and "&lt;b&gt;" in output and secret not in output

    def test_a_run_without_a_user_fails_before_the_model_is_called(self, ask, model):
        with pytest.raises(InvalidInput, match="user's id"):
            ask(None, "t1", QUESTION)
        assert model.requests == []

    def test_memory_is_never_used_on_the_event_loop(self, ask, model, monkeypatch):
        on_loop = {}

        def watched(name, method):
            def call(*arguments, **options):
                on_loop[name] = on_loop.get(name) or asyncio._get_running_loop() is not None
                return method(*arguments, **options)

            return call

        for name in ("context", "history", "append", "merge", "recall"):
            monkeypatch.setattr(UserMemory, name, watched(name, getattr(UserMemory, name)))
        model.script = [Call("memory_search", query="dinner")]
        ask("ana", "t1", QUESTION, stream=True)
        assert len(on_loop) == 4 and not any(on_loop.values())


class ReplayTests(AdapterTests):
    """For an adapter that gives the framework its history."""

    def test_a_thread_that_was_recorded_by_hand_goes_on(self, ask, model, ana):
        ana.record("t1", LOCKER, answer="Kept.")
        ana.record_messages("t1", [{"role": "tool", "tool_call_id": "1", "content": "21 degrees"}])
        ask("ana", "t1", QUESTION)
        sent = model.requests[-1].get("messages") or model.requests[-1]["input"]
        assert [each["role"] for each in sent][-3:] == ["user", "assistant", "user"]
        assert "zanzibar" in str(sent[-3]) and "Kept." in str(sent[-2])

    @pytest.mark.both_stores
    @pytest.mark.parametrize("lost", [*([at] for at in range(8)), [4, 5, 6, 7]], ids=str)
    def test_the_history_stays_valid_whatever_is_forgotten(self, ask, model, memory, ana, lost):
        model.reasons = True
        model.script = [[Call("weather", city="Bern"), Call("weather", city="Chur")], "Windy."]
        ask("ana", "t1", "How is it outside?")
        records = ana.history("t1")
        if len(records) == 6:  # Chat Completions has no reasoning items.
            lost = [at - 1 - at // 7 for at in lost if at not in (0, 6)] or [0]
        forget(memory, ana.space, messages=[records[at].ref for at in lost])
        assert ask("ana", "t1", QUESTION) == "Noted."
        for word in ("outside", "Bern", "Chur", "Windy"):
            if any(word in records[at].text for at in lost):
                assert word not in model.last
        assert ("Windy" in model.last) == (len(records) - 1 not in lost)

    def test_a_forget_by_words_finds_them_in_json(self, ask, model, memory, ana):
        model.script = [Call("weather", city="Zürich")]
        ask("ana", "t1", "How is it outside?")
        for words in ("Zürich", "Föhn"):
            forget(memory, ana.space, matching=words)
        assert said(ana, "t1") == ["How is it outside?", "Noted."]
