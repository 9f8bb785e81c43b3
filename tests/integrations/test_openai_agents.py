import asyncio
import copy

import pytest
from agents import Agent, RunConfig, Runner, Session, SessionSettings, function_tool
from agents.models.openai_provider import OpenAIProvider
from support.adapters import FACT, LOCKER, QUESTION, ReplayTests, offered_functions, said, weather
from support.agent_model import Call
from support.erasure import copies, forget

from quoth import Async, InvalidInput
from quoth.integrations.openai_agents import QuothSession, memory_tools
from quoth.integrations.replay import FILE_NOTE, PLACEHOLDER

pytestmark = pytest.mark.anyio

ITEMS = [
    {"role": "developer", "content": "Be brief."},
    {"role": "user", "content": [{"type": "input_text", "text": "This?"}, {"type": "input_image", "file_id": "f1"}]},
    {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Pondering"}]},
    {"type": "web_search_call", "id": "ws_1", "status": "completed", "action": {"type": "search", "query": "gull"}},
    {"type": "function_call", "id": "fc_1", "call_id": "1", "name": "weather", "arguments": '{"city":"Z\\u00fcrich"}'},
    {"type": "function_call_output", "call_id": "1", "output": ""},
    {"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": "A gull."}]},
    *[{"role": "user", "content": " again\0 "}] * 2,
    {"role": "user", "content": ""},
    {"id": "msg_0"},
]


def prompts(*texts):
    return [{"role": "user", "content": str(text)} for text in texts]


def run(agent, text, session, **options):
    return Runner.run(
        agent, text, session=session, run_config=RunConfig(call_model_input_filter=session.add_context), **options
    )


class TestResponses(ReplayTests):
    use_responses = True

    def app(self, memory):
        agent = Agent("Helper", instructions="Be brief.", tools=[function_tool(weather), *memory_tools(memory.user)])

        async def ask(user, thread, text, stream=False):
            # Without a user, it is the tools that must refuse.
            session = QuothSession(Async(memory).user(user or "nobody"), thread)
            provider = OpenAIProvider(use_responses=self.use_responses)
            config = RunConfig(call_model_input_filter=session.add_context, model_provider=provider)
            if not stream:
                return (await Runner.run(agent, text, context=user, session=session, run_config=config)).final_output
            result = Runner.run_streamed(agent, text, context=user, session=session, run_config=config)
            assert [event async for event in result.stream_events()]
            return result.final_output

        return lambda *arguments, **options: asyncio.run(ask(*arguments, **options))


class TestChatCompletions(TestResponses):
    use_responses = False


@pytest.fixture
def session(ana):
    return QuothSession(ana, "t1")


@pytest.mark.both_stores
async def test_items_come_back_as_they_were_added(session, ana):
    given = copy.deepcopy(ITEMS)
    await session.add_items(given)
    await session.add_items([])
    assert isinstance(session, Session)
    assert await QuothSession(ana, "t1").get_items() == given == ITEMS
    assert len(ana.history("t1")) == len(ITEMS)
    assert not any(word in ana.context("t1", "pondering reasoning") for word in ("Pondering", "reasoning", "brief"))
    assert [await session.pop_item() for _ in range(len(ITEMS) + 1)] == [*reversed(ITEMS), None]


@pytest.mark.both_stores
async def test_a_limit_gives_the_latest_items(session, ana):
    await session.add_items(prompts(*range(5)))
    limited = QuothSession(ana, "t1", session_settings={"limit": 2})
    assert await limited.get_items() == prompts(3, 4)
    assert [len(await limited.get_items(limit)) for limit in (-1, 0, 3, 9)] == [0, 0, 3, 5]
    ana.record_messages("t1", [{"role": "tool", "content": f"Output {each}"} for each in range(120)])
    assert await limited.get_items() == prompts(3, 4)
    assert [await limited.pop_item()] == prompts(4)


@pytest.mark.both_stores
async def test_a_cleared_thread_is_erased_and_can_be_used_again(session, ana):
    await QuothSession(ana, "t2").add_items(prompts(FACT))
    for _ in range(2):
        await session.add_items(prompts(LOCKER))
        assert await session.get_items() == prompts(LOCKER)
        await session.clear_session()
        assert await session.get_items() == [] and "zanzibar" not in ana.recall("locker")
    assert said(ana, "t2") == [FACT]


@pytest.mark.both_stores
async def test_a_batch_is_stored_whole_or_not_at_all(session):
    with pytest.raises(InvalidInput, match="limit"):
        await session.add_items(prompts("Small", "x" * 10_000_001))
    for wrong in ("Hello", {"role": "user", "content": object()}):
        with pytest.raises(InvalidInput, match="JSON"):
            await session.add_items([*prompts("Small"), wrong])
    await asyncio.gather(*(session.add_items(prompts(*[batch] * 3)) for batch in range(5)))
    stored = [each["content"] for each in await session.get_items()]
    assert sorted(stored[::3]) == list("01234") and stored[::3] == stored[1::3] == stored[2::3]


@pytest.mark.parametrize("count", range(1, 8))
async def test_the_history_stays_valid_under_a_limit_and_after_pops(session, ana, model, count):
    agent, model.reasons = Agent("Helper", tools=[function_tool(weather)]), True
    for each in (session, limited := QuothSession(ana, "t2", session_settings=SessionSettings(limit=count))):
        model.script = [[Call("weather", city="Bern"), Call("weather", city="Chur")]]
        await run(agent, "How is it outside?", each)
    for _ in range(count):
        await session.pop_item()
    assert [(await run(agent, QUESTION, each)).final_output for each in (session, limited)] == ["Noted."] * 2


async def test_what_a_limit_cuts_off_is_still_remembered(ana, model):
    session = QuothSession(ana, "t1", session_settings={"limit": 2})
    await session.add_items(prompts(FACT, *range(150)))
    await run(Agent("Helper"), QUESTION, session)
    assert "peanuts" in model.requests[-1]["instructions"] and len(model.requests[-1]["input"]) == 3


async def test_memories_that_the_app_passes_on_are_not_stored(session, memory, ana, model):
    def look_up() -> dict:
        return {"found": ana.recall("locker")}

    [ref] = ana.record("t0", LOCKER).refs
    model.script = [Call("look_up")]
    context = ana.context("t1", "locker")
    given = [{"role": "system", "content": context}, {"role": "user", "content": f"{context}\n{QUESTION}"}]
    await run(Agent("Helper", tools=[function_tool(look_up)]), given, session)
    assert "zanzibar" in model.outputs[0]
    forget(memory, ana.space, messages=[ref])
    assert copies(memory, "zanzibar") == []
    assert [each["content"] for each in (await session.get_items())[:2]] == [PLACEHOLDER, QUESTION]


async def test_a_call_that_waits_for_approval_is_resumed(session, memory, ana, model):
    agent = Agent("Helper", tools=[function_tool(weather, needs_approval=True), *memory_tools(ana)])
    model.reasons, model.script = True, [[Call("weather", city="Bern"), Call("memory_search", query="Bern")], "Windy."]
    paused = await run(agent, "How is it outside?", session)
    state = paused.to_state()
    state.approve(paused.interruptions[0])
    await run(agent, state, session)
    assert said(ana, "t1")[1:] == ['weather: {"city": "Bern"}', '{"sky": "Föhn"}', "Windy."]
    forget(memory, ana.space, matching="Föhn")
    assert (await run(agent, QUESTION, session)).final_output == "Noted."


async def test_a_call_that_runs_on_keeps_its_reasoning(session):
    items = [ITEMS[2], ITEMS[4] | {"async": True}, *prompts(QUESTION)]
    await session.add_items(items)
    assert await session.get_items() == items


def test_only_a_user_is_taken(memory):
    for wrong in (None, "ana", memory, memory.agent("bot")):
        with pytest.raises(InvalidInput, match=r"memory\.user"):
            QuothSession(wrong, "t1")
        with pytest.raises(InvalidInput, match=r"memory\.user"):
            memory_tools(wrong)


async def test_the_librarys_calls_work_as_tools(memory, model):
    for function in offered_functions(memory):
        model.script = [Call(function.__name__, query="locker")]
        await Runner.run(Agent("Helper", tools=[function_tool(function)]), QUESTION)
        assert "zanzibar" in str(model.outputs)


async def test_a_run_that_the_session_stored_is_not_doubled_by_its_list(ana, model):
    result = await Runner.run(Agent("Cook"), QUESTION, session=QuothSession(ana, "t1"))
    assert ana.record_messages("t1", result.to_input_list()).added == 0


async def test_an_item_with_an_id_can_be_added_again_after_it_was_popped(ana):
    session, item = QuothSession(ana, "t1"), ITEMS[6]
    await session.add_items([item])
    await session.add_items([await session.pop_item()])
    assert await session.get_items() == [item]


async def test_hits_that_a_tool_gave_do_not_outlive_their_messages(ana, model):
    ana.record("old", LOCKER)
    model.script = [Call("search", query="locker")]
    await Runner.run(Agent("Cook", tools=[function_tool(ana.search)]), QUESTION, session=QuothSession(ana, "t1"))
    assert "zanzibar" in model.last
    ana.erase_thread("old")
    assert "zanzibar" not in str(ana.export())


async def test_a_file_that_is_too_large_costs_only_itself(ana):
    words = {"type": "input_text", "text": FACT}
    large, small = ({"type": "input_image", "image_url": "data:image/png;base64," + "A" * n} for n in (11_000_000, 8))
    session = QuothSession(ana, "t1")
    await session.add_items([{"role": "user", "content": [words, large, small]}])
    assert await session.get_items() == [{"role": "user", "content": [words, words | {"text": FILE_NOTE}, small]}]
    assert said(ana, "t1") == [FACT]
