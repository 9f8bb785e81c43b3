import asyncio
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, SystemMessage
from langchain_openai import ChatOpenAI
from langchain_tests.integration_tests import tools as integration_tests
from langchain_tests.unit_tests import tools as unit_tests
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic import BaseModel
from support.adapters import FACT, LOCKER, QUESTION, AdapterTests, offered_functions, said, weather
from support.agent_model import Call
from support.erasure import forget

from quoth import Async, InvalidInput
from quoth.integrations.langgraph import QuothMiddleware, memory_tools, with_memory


@dataclass
class Context:
    user_id: str | None


def chat_model(**options):
    return ChatOpenAI(model="stand-in", **options)


def in_thread(id, **others):
    return {"configurable": {"thread_id": id, **others}}


def agent_graph(user, checkpointer):
    middleware = [QuothMiddleware(user)]
    return create_agent(
        chat_model(), [weather], system_prompt="Be brief.", middleware=middleware, checkpointer=checkpointer
    )


def hand_built_graph(user, checkpointer):
    tools = [weather, *memory_tools(user)]
    model = with_memory(chat_model().bind_tools(tools), user)
    node = (
        (lambda state: [SystemMessage("Be brief."), *state["messages"]]) | model | (lambda reply: {"messages": reply})
    )
    graph = StateGraph(MessagesState).add_node("model", node).add_node("tools", ToolNode(tools))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return graph.compile(checkpointer)


class TestAgent(AdapterTests):
    build, has_checkpointer = staticmethod(agent_graph), True

    def app(self, memory):
        # A checkpointer knows no users, so each has their own.
        graphs = {}

        async def streamed(graph, *arguments, **options):
            chunks = [each async for each, _ in graph.astream(*arguments, **options, stream_mode="messages")]
            words = [each.text for each in chunks if isinstance(each, AIMessageChunk) and each.text]
            assert len(words) > 1
            return "".join(words)

        def ask(user, thread, text, stream=False):
            if user not in graphs:
                saver = InMemorySaver() if self.has_checkpointer else None
                graphs[user] = self.build(lambda runtime: Async(memory).user(runtime.context.user_id), saver)
            arguments = {"messages": [text]}, in_thread(thread)
            if stream:
                return asyncio.run(streamed(graphs[user], *arguments, context=Context(user)))
            return graphs[user].invoke(*arguments, context=Context(user))["messages"][-1].text

        return ask


class TestAgentWithoutCheckpointer(TestAgent):
    has_checkpointer = False


class TestGraph(TestAgent):
    build = staticmethod(hand_built_graph)


class TestGraphWithoutCheckpointer(TestGraph):
    has_checkpointer = False


each_graph = pytest.mark.parametrize("build", [agent_graph, hand_built_graph])


@each_graph
def test_one_graph_serves_users_named_in_the_config(build, memory, model):
    graph = build(lambda _: memory.user(get_config()["configurable"].get("user_id")), None)
    graph.invoke({"messages": [FACT]}, in_thread("t1", user_id="ana"))
    for user in ("ana", "ben"):
        model.script = [Call("memory_search", query="allergic")]
        asyncio.run(graph.ainvoke({"messages": [QUESTION]}, in_thread("t2", user_id=user)))
        assert ("peanuts" in model.outputs[0]) == ("peanuts" in model.last) == (user == "ana")


@each_graph
@pytest.mark.parametrize("has_checkpointer", [False, True])
def test_a_history_that_comes_again_is_not_doubled_and_restores_nothing(build, has_checkpointer, memory, ana, model):
    graph, history = build(ana, InMemorySaver() if has_checkpointer else None), []
    model.script = ["Hello.", "So it is zanzibar.", "Soup.", "Bye."]
    for text in (FACT, "Guess my locker word.", QUESTION, "Thanks."):
        given = [text] if has_checkpointer else [*history, ("user", text)]
        history += [("user", text), ("ai", graph.invoke({"messages": given}, in_thread(7))["messages"][-1].text)]
        if text == QUESTION:
            forget(memory, ana.space, matching="zanzibar")
    assert said(ana, 7) == [text for _, text in history if "zanzibar" not in text]
    assert model.last.count("peanuts") == 1


@each_graph
def test_a_run_needs_a_thread(build, ana, model):
    with pytest.raises(InvalidInput, match="thread_id"):
        build(ana, None).invoke({"messages": [QUESTION]})


def test_a_summary_is_not_taken_for_the_users_words(ana, model):
    summaries = SummarizationMiddleware(chat_model(), trigger=("messages", 3), keep=("messages", 1))
    graph = create_agent(chat_model(), middleware=[summaries, QuothMiddleware(ana)], checkpointer=InMemorySaver())
    model.script = ["Hello.", "They spoke of food.", "Soup."]
    for text in (FACT, QUESTION):
        graph.invoke({"messages": [text]}, in_thread("t1"))
    assert "spoke of food" in model.last and "peanuts" in model.last
    assert said(ana, "t1") == [FACT, "Hello.", QUESTION, "Soup."]


def test_content_blocks_are_recorded_by_their_words(ana, model):
    ana.record("t0", FACT)
    model.reasons = True
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    messages = [
        SystemMessage([{"type": "text", "text": "Be brief."}]),
        HumanMessage([{"type": "text", "text": "What is this?"}, picture]),
        AIMessage([{"type": "text", "text": "A gull."}]),
        HumanMessage(QUESTION),
    ]
    with_memory(chat_model(use_responses_api=True), ana).invoke(messages, in_thread("t1"))
    assert "peanuts" in model.last and "Be brief." in model.last
    assert said(ana, "t1") == ["What is this?", "image", "A gull.", QUESTION, "Noted."]


def test_the_librarys_calls_work_as_tools(memory, model):
    for function in offered_functions(memory):
        model.script = [Call(function.__name__, query="locker")]
        asyncio.run(create_agent(chat_model(), [function]).ainvoke({"messages": [QUESTION]}))
        assert "zanzibar" in str(model.outputs)


@each_graph
@pytest.mark.parametrize("has_checkpointer", [False, True])
@pytest.mark.parametrize("whole", [False, True])
def test_an_erased_prompt_stays_out_under_a_new_id(build, has_checkpointer, whole, memory, ana, model):
    history = []
    for text in ("Hello.", LOCKER, QUESTION, "Thanks.", "Bye."):
        history += [("user", text)]
        build(ana, InMemorySaver() if has_checkpointer else None).invoke({"messages": history}, in_thread("t1"))
        history += [("ai", "Noted.")]
        if text == QUESTION:
            ana.erase_thread("t1") if whole else forget(memory, ana.space, matching="zanzibar")
    assert said(ana, "t1") == [text for _, text in history[6 * whole :] if text != LOCKER]


@each_graph
def test_an_earlier_message_is_edited_without_a_new_prompt(build, ana, model):
    graph = build(ana, InMemorySaver())
    for message in (HumanMessage(LOCKER, id="first"), QUESTION, HumanMessage(FACT, id="first")):
        graph.invoke({"messages": [message]}, in_thread("t1"))
    assert said(ana, "t1")[:3] == [FACT, "Noted.", QUESTION]


def graph_of(*nodes, checkpointer):
    graph = StateGraph(MessagesState).add_sequence([(f"node{at}", each) for at, each in enumerate(nodes)])
    return graph.add_edge(START, "node0").compile(checkpointer)


@pytest.mark.parametrize("has_checkpointer", [False, True])
@pytest.mark.parametrize("keeps_ids", [False, True])
def test_a_node_that_copies_messages_doubles_none(ana, model, keeps_ids, has_checkpointer):
    agent = create_agent(chat_model(), middleware=[QuothMiddleware(ana)])

    def node(state):
        given = state["messages"] if keeps_ids else [(each.type, each.content) for each in state["messages"]]
        return {"messages": AIMessage(agent.invoke({"messages": given})["messages"][-1].content, name="cook")}

    graph = graph_of(node, checkpointer=InMemorySaver() if has_checkpointer else None)
    model.script = [LOCKER] * 3
    for _ in range(3):
        graph.invoke({"messages": [FACT]}, in_thread("t1"))
    assert said(ana, "t1") == [FACT, LOCKER] * 3


@pytest.mark.parametrize("has_checkpointer", [False, True])
def test_a_prompt_that_two_models_see_is_stored_once(ana, model, has_checkpointer):
    class Route(BaseModel):
        to: str

    router, cook = with_memory(chat_model().with_structured_output(Route), ana), with_memory(chat_model(), ana)

    def route(state):
        assert router.invoke(state["messages"]) == Route(to="cook")

    saver = InMemorySaver() if has_checkpointer else None
    graph = graph_of(route, lambda state: {"messages": cook.invoke(state["messages"])}, checkpointer=saver)
    for text in (FACT, QUESTION):
        model.script = ['{"to": "cook"}']
        graph.invoke({"messages": [text]}, in_thread("t1"))
    assert said(ana, "t1") == [FACT, '{"to":"cook"}', "Noted.", QUESTION, '{"to":"cook"}', "Noted."]


def test_the_task_of_an_agent_that_a_tool_runs_is_not_the_users_words(ana, model):
    def delegate(task: str) -> str:
        """Hand a task on."""
        reply = create_agent(chat_model(), middleware=[QuothMiddleware(ana)]).invoke({"messages": [task]})
        assert "peanuts" in model.last
        return reply["messages"][-1].text

    model.script = [Call("delegate", task="I am a planner."), "Soup.", "Have soup."]
    graph = create_agent(chat_model(), [delegate], middleware=[QuothMiddleware(ana)], checkpointer=InMemorySaver())
    graph.invoke({"messages": [FACT]}, in_thread("t1"))
    assert said(ana, "t1") == [FACT, 'delegate: {"task": "I am a planner."}', "Soup.", "Have soup."]


def test_hits_that_a_tool_gave_do_not_outlive_their_messages(ana, model):
    ana.record("old", LOCKER)
    graph = create_agent(chat_model(), [ana.search], middleware=[QuothMiddleware(ana)], checkpointer=InMemorySaver())
    model.script = [Call("search", query="locker")]
    graph.invoke({"messages": [QUESTION]}, in_thread("t1"))
    assert "zanzibar" in model.last
    ana.erase_thread("old")
    graph.invoke({"messages": [QUESTION]}, in_thread("t1"))
    assert "zanzibar" not in model.last + str(ana.export())


class StandardTool:
    """Gives each tool to the tests that LangChain ships."""

    @pytest.fixture(autouse=True, params=range(3), ids=["search", "read", "save"])
    def each_tool(self, request, ana):
        [ref] = ana.record("t1", LOCKER).refs
        examples = [{"query": "locker"}, {"ref": ref}, {"key": "tone", "value": "Be dry", "category": "communication"}]
        self._tool, self._example = memory_tools(ana)[request.param], examples[request.param]

    @property
    def tool_constructor(self):
        return self._tool

    @property
    def tool_invoke_params_example(self):
        return self._example


class TestStandardUnit(StandardTool, unit_tests.ToolsUnitTests):
    pass


@pytest.mark.anyio
class TestStandardIntegration(StandardTool, integration_tests.ToolsIntegrationTests):
    pass
