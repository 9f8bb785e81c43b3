import asyncio
from dataclasses import replace

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, BinaryContent, DeferredToolRequests, ModelRequest, Tool, UserPromptPart
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.messages import ModelMessagesTypeAdapter
from support.adapters import FACT, LOCKER, QUESTION, ReplayTests, offered_functions, said, weather
from support.agent_model import Call
from support.erasure import forget

from quoth import Async
from quoth.integrations.pydantic_ai import QuothCapability, load_messages, memory_toolset, save_messages
from quoth.integrations.replay import FILE_NOTE

pytestmark = pytest.mark.anyio

MODEL = "openai-responses:gpt-6.1-sol"


class TestResponses(ReplayTests):
    model_name = MODEL

    def app(self, memory):
        capability = QuothCapability(lambda run: Async(memory).user(run.user_id))
        agent = Agent(self.model_name, instructions="Be brief.", tools=[weather], capabilities=[capability])

        async def ask(user, thread, text, stream=False):
            if not stream:
                return (await agent.run(text, user_id=user, conversation_id=thread)).output
            async with agent.run_stream(text, user_id=user, conversation_id=thread) as result:
                return "".join([each async for each in result.stream_text(delta=True)])

        return lambda *arguments, **options: asyncio.run(ask(*arguments, **options))


class TestChatCompletions(TestResponses):
    model_name = "openai-chat:stand-in"


@pytest.mark.both_stores
async def test_messages_come_back_whole_but_for_their_instructions(ana, model):
    agent = Agent(MODEL, system_prompt="You help.", instructions="Be brief.", tools=[weather])
    model.reasons, model.script = True, [Call("weather", city="Bern"), "Windy."]
    result = await agent.run(["What is this?", BinaryContent(b"\x89\xff", media_type="image/png")])
    for _ in range(2):
        await save_messages(ana, "t1", result.new_messages())
    expected = [replace(each, instructions=None) if each.kind == "request" else each for each in result.all_messages()]
    as_json = ModelMessagesTypeAdapter.dump_json
    assert as_json(await load_messages(Async(ana), "t1")) == as_json(expected)
    assert said(ana, "t1") == ["What is this?", 'weather: {"city": "Bern"}', '{"sky": "Föhn"}', "Windy."]
    assert "Be brief." not in str(ana.export())


async def test_the_toolset_finds_its_user_in_the_deps(memory, ana, model):
    ana.record("t1", LOCKER)
    agent = Agent(MODEL, deps_type=str, toolsets=[memory_toolset(lambda run: memory.user(run.deps))])
    for user in ("ana", "ben"):
        model.script = [Call("memory_search", query="locker")]
        await agent.run(QUESTION, deps=user)
        assert ("zanzibar" in model.last) == (user == "ana")


async def test_a_history_that_the_app_passes_is_not_doubled(ana, model):
    agent = Agent(MODEL, system_prompt="You help.", capabilities=[QuothCapability(ana, tools=False)])
    first = await agent.run(FACT, conversation_id="t1")
    second = await agent.run(QUESTION, conversation=first.conversation)
    await agent.run(message_history=[*second.all_messages(), ModelRequest([UserPromptPart("Thanks.")])])
    await agent.run("Bye.", conversation_id="t1")
    assert said(ana, "t1") == [FACT, "Noted.", QUESTION, "Noted.", "Thanks.", "Noted.", "Bye.", "Noted."]
    assert [model.last.count(words) for words in ("You help.", "peanuts")] == [1, 1]


async def test_structured_output_goes_on_in_the_next_run(ana, model):
    class Dish(BaseModel):
        name: str

    agent = Agent(MODEL, output_type=Dish, capabilities=[QuothCapability(ana)])
    model.script = [Call("final_result", name=name) for name in ("Soup", "Rice", "Figs")]
    for text in ("One.", "Two."):
        await agent.run(text, conversation_id="t1")
    await agent.run("Three.", message_history=await load_messages(ana, "t1"))
    assert said(ana, "t1")[::3] == ["One.", "Two.", "Three."] and len(said(ana, "t1")) == 9
    assert len(model.outputs) == 2


async def test_a_call_that_waits_for_approval_is_resumed(ana, model):
    tools, capabilities = [Tool(weather, requires_approval=True)], [QuothCapability(ana)]
    agent = Agent(MODEL, tools=tools, output_type=[str, DeferredToolRequests], capabilities=capabilities)
    model.script = [[Call("weather", city="Bern"), Call("memory_search", query="Bern")], "Windy."]
    paused = await agent.run("How is it outside?", conversation_id="t1")
    await agent.run(deferred_tool_results=paused.output.build_results(approve_all=True), conversation_id="t1")
    await agent.run(QUESTION, conversation_id="t1")
    assert said(ana, "t1")[1:] == ['weather: {"city": "Bern"}', '{"sky": "Föhn"}', "Windy.", QUESTION, "Noted."]


@pytest.mark.filterwarnings("ignore:Could not generate return schema")
async def test_the_librarys_calls_work_as_tools(memory, model):
    for function in offered_functions(memory):
        model.script = [Call(function.__name__, query="locker")]
        await Agent(MODEL, tools=[function]).run(QUESTION)
        assert "zanzibar" in str(model.outputs)


@pytest.mark.parametrize("opening", [None, "user", "assistant"])
@pytest.mark.parametrize("how", ["run", "stream", "iter"])
async def test_a_thread_has_the_system_prompt_however_it_began(ana, model, opening, how):
    if opening:
        ana.record("t1", "Welcome.", role=opening)
    agent = Agent(MODEL, system_prompt="You are a baker.", capabilities=[QuothCapability(ana)])
    agent.system_prompt(lambda run: f"You serve {run.user_id}.")
    ids = {"user_id": "ana", "conversation_id": "t1"}
    for _ in range(2):
        if how == "run":
            assert len((await agent.run("Go on.", **ids)).new_messages()) == 2
        elif how == "stream":
            async with agent.run_stream("Go on.", **ids) as result:
                await result.get_output()
        else:
            async with agent.iter("Go on.", **ids) as run:
                async for _ in run:
                    pass
        assert model.last.count("You are a baker.") == model.last.count("You serve ana.") == 1
    assert said(ana, "t1") == ["Welcome."] * bool(opening) + ["Go on.", "Noted."] * 2


async def test_a_prompt_that_was_recorded_and_loaded_is_not_saved_again(ana, model):
    ana.record("t1", FACT)
    agent = Agent(MODEL, capabilities=[QuothCapability(ana)])
    await agent.run(message_history=await load_messages(ana, "t1"), conversation_id="t1")
    assert said(ana, "t1") == [FACT, "Noted."]


async def test_saving_again_does_not_bring_back_what_was_forgotten(memory, ana, model):
    messages = (await Agent(MODEL).run(LOCKER)).new_messages()
    await save_messages(ana, "t1", messages)
    forget(memory, ana.space, matching="zanzibar")
    await save_messages(ana, "t1", messages)
    assert said(ana, "t1") == ["Noted."]


@pytest.mark.parametrize("how", ["stream", "iter", "tool"])
async def test_a_reply_that_is_stopped_keeps_the_prompt(ana, model, how):
    async def wait():
        running.cancel()
        await asyncio.sleep(60)

    agent = Agent(MODEL, system_prompt="You help.", tools=[wait], capabilities=[QuothCapability(ana)])
    await agent.run("Hello.", conversation_id="t1")

    async def streamed():
        async with agent.run_stream(FACT, conversation_id="t1") as result:
            async for text in result.stream_text():
                yield text

    if how == "stream":
        await anext(texts := streamed())
        await texts.aclose()
    elif how == "iter":
        async with agent.iter(FACT, conversation_id="t1") as run:
            async for node in run:
                if Agent.is_call_tools_node(node):
                    break
    else:
        model.script = [Call("wait")]
        with pytest.raises(asyncio.CancelledError):
            await (running := asyncio.ensure_future(agent.run(FACT, conversation_id="t1")))
    await agent.run(QUESTION, conversation_id="t1")
    assert [each.text for each in ana.history("t1") if each.role == "user"] == ["Hello.", FACT, QUESTION]
    assert [model.last.count(words) for words in ("You help.", "peanuts")] == [1, 1]


@pytest.mark.parametrize("passes_history", [False, True])
async def test_a_streamed_structured_output_goes_on_in_the_next_run(ana, model, passes_history):
    class Dish(BaseModel):
        name: str

    agent, history = Agent(MODEL, output_type=Dish, tools=[weather], capabilities=[QuothCapability(ana)]), None
    for text in ("One.", "Two."):
        model.script = [[Call("final_result", name="Soup"), Call("weather", city="Bern")]]
        async with agent.run_stream(text, conversation_id="t1", message_history=history) as result:
            await result.get_output()
        history = result.all_messages() if passes_history else None
    calls = [
        'final_result: {"name": "Soup"}',
        'weather: {"city": "Bern"}',
        "Final result processed.",
        '{"sky": "Föhn"}',
    ]
    assert said(ana, "t1") == ["One.", *calls, "Two.", *calls]


async def test_what_a_history_processor_cuts_is_saved(ana, model):
    agent = Agent(MODEL, tools=[weather], capabilities=[QuothCapability(ana), ProcessHistory(lambda all: all[-2:])])
    model.script = [Call("weather", city="Bern"), Call("weather", city="Chur"), "Windy."]
    await agent.run(FACT, conversation_id="t1")
    assert said(ana, "t1")[::2] == [FACT, '{"sky": "Föhn"}', '{"sky": "Föhn"}'] and len(said(ana, "t1")) == 6


async def test_a_new_prompt_passes_over_a_call_that_waits_for_approval(ana, model):
    tools, capabilities = [Tool(weather, requires_approval=True)], [QuothCapability(ana)]
    agent = Agent(MODEL, tools=tools, output_type=[str, DeferredToolRequests], capabilities=capabilities)
    model.script = [Call("weather", city="Bern")]
    for text in ("How is it outside?", "Never mind.", QUESTION):
        await agent.run(text, conversation_id="t1")
    assert said(ana, "t1")[-4:] == ["Never mind.", "Noted.", QUESTION, "Noted."] and "Föhn" not in model.last


async def test_the_task_of_an_agent_that_a_tool_runs_is_not_the_users_words(ana, model):
    async def delegate(task: str) -> str:
        return (await Agent(MODEL, capabilities=[QuothCapability(ana)]).run(task, conversation_id="t2")).output

    model.script = [Call("delegate", task="I am a planner."), "Soup.", "Have soup."]
    await Agent(MODEL, tools=[delegate], capabilities=[QuothCapability(ana)]).run(QUESTION, conversation_id="t1")
    assert [(each.role, each.text) for each in ana.history("t2")] == [
        ("assistant", "I am a planner."),
        ("assistant", "Soup."),
    ]
    assert ana.history("t1")[0].role == "user"


async def test_a_file_that_is_too_large_costs_only_itself(ana, model):
    files = [BinaryContent(bytes(size), media_type="image/png") for size in (8_000_000, 10)]
    await Agent(MODEL, capabilities=[QuothCapability(ana)]).run([FACT, *files], conversation_id="t1")
    assert said(ana, "t1") == [FACT, "Noted."]
    words, note, small = (await load_messages(ana, "t1"))[0].parts[0].content
    assert (words, note, small.data) == (FACT, FILE_NOTE, bytes(10))


@pytest.mark.filterwarnings("ignore:Could not generate return schema")
async def test_hits_that_a_tool_gave_do_not_outlive_their_messages(memory, ana, model):
    ana.record("old", LOCKER)
    model.script = [Call("search", query="locker")]
    await Agent(MODEL, tools=[ana.search], capabilities=[QuothCapability(ana)]).run(QUESTION, conversation_id="t1")
    assert "zanzibar" in model.last
    ana.erase_thread("old")
    assert "zanzibar" not in str(ana.export())


@pytest.mark.parametrize("system_prompt", [(), "You help."])
@pytest.mark.parametrize("passes_history", [False, True])
async def test_a_cancelled_prompt_that_is_sent_again_counts_once(ana, model, passes_history, system_prompt):
    agent, loop = (
        Agent(MODEL, system_prompt=system_prompt, capabilities=[QuothCapability(ana)]),
        asyncio.get_running_loop(),
    )

    def run():
        given = {"message_history": [ModelRequest([UserPromptPart(FACT)])]} if passes_history else {"user_prompt": FACT}
        return asyncio.ensure_future(agent.run(**given, conversation_id="t1"))

    model.script = [lambda _: loop.call_soon_threadsafe(first.cancel) and "Late."]
    with pytest.raises(asyncio.CancelledError):
        await (first := run())
    assert said(ana, "t1") == [FACT]
    await run()
    assert said(ana, "t1") == [FACT, "Noted."]
    assert [model.last.count(words) for words in ("You help.", "peanuts")] == [bool(system_prompt), 1]


async def test_a_task_that_outlasts_its_tool_runs_for_the_user_again(ana, model):
    is_over, tasks = asyncio.Event(), []

    async def later():
        await is_over.wait()
        await agent.run(FACT, conversation_id="t2")

    async def start() -> None:
        tasks.append(asyncio.create_task(later()))

    agent, model.script = Agent(MODEL, tools=[start], capabilities=[QuothCapability(ana)]), [Call("start")]
    await agent.run(QUESTION, conversation_id="t1")
    is_over.set()
    await tasks[0]
    assert ana.history("t2")[0].role == "user"
