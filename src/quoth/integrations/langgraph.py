"""Memory for LangGraph and LangChain's agents: tools, and recording and recalling around a model call."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, TypeVar

from pydantic_core import to_json

from quoth.core.errors import InvalidInput
from quoth.ingest.model_messages import is_recalled, prompts_in
from quoth.integrations.extras import needs_extra
from quoth.integrations.replay import PLACEHOLDER, without_memories
from quoth.integrations.tools import bound_tools
from quoth.integrations.users import UserSource, context_for, user_finder
from quoth.user import UserMemory

with needs_extra("langgraph"):
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
    from langchain_core.messages import (
        AIMessage,
        BaseMessage,
        HumanMessage,
        SystemMessage,
        ToolMessage,
        convert_to_messages,
    )
    from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda, ensure_config
    from langchain_core.tools import BaseTool, StructuredTool
    from langgraph.constants import CONFIG_KEY_CHECKPOINTER
    from langgraph.runtime import Runtime, get_runtime

__all__ = ["QuothMiddleware", "memory_tools", "with_memory"]

_ROLES = {"human": "user", "ai": "assistant", "HumanMessageChunk": "user", "AIMessageChunk": "assistant"}
_Reply = TypeVar("_Reply")


def memory_tools(user: UserSource) -> list[BaseTool]:
    """Make the tools `memory_search`, `memory_read` and `memory_save_preference`.

    Args:
        user: A user, or a function that gets the run's `Runtime` and returns its user.

    Returns:
        Tools for `bind_tools` and a `ToolNode`.

    Raises:
        InvalidInput: `user` is neither. If the function gives no user, the run fails.
    """
    current = _current_user(user)
    tools = bound_tools(lambda _: current())
    return [StructuredTool.from_function(tool, parse_docstring=True) for tool in tools]


def with_memory(model: Runnable[Any, _Reply], user: UserSource, *, budget: int = 2000) -> Runnable[Any, _Reply]:
    """Wrap a chat model for a graph's node. Each call is given the user's context, and recorded with its reply.

    The thread is the `thread_id` of the run's config.

    Args:
        model: The model, with any tools or structured output already bound.
        user: A user, or a function that gets the run's `Runtime` and returns its user.
        budget: The most tokens that the context may have.

    Returns:
        A runnable from a list of messages to the model's reply.

    Raises:
        InvalidInput: `user` is neither. A run fails with it if it has no user or no `thread_id`.
    """
    threads = _Threads(user, budget)

    def before(given: Iterable[Any]) -> tuple[list[BaseMessage], list[BaseMessage]]:
        messages = convert_to_messages([given] if isinstance(given, str) else given)
        threads.record(messages)
        return messages, threads.request(messages)

    def call(given: Iterable[Any], config: RunnableConfig) -> _Reply:
        messages, request = before(given)
        reply = model.invoke(request, config)
        threads.record([*messages, _as_message(reply)])
        return reply

    async def acall(given: Iterable[Any], config: RunnableConfig) -> _Reply:
        messages, request = await asyncio.to_thread(before, given)
        reply = await model.ainvoke(request, config)
        await asyncio.to_thread(threads.record, [*messages, _as_message(reply)])
        return reply

    return RunnableLambda(call, acall, name="with_memory")


class QuothMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """For `create_agent`: adds the memory tools, gives each model call the user's context, and records the thread.

    The thread is the `thread_id` of the run's config.

    Args:
        user: A user, or a function that gets the run's `Runtime` and returns its user.
        budget: The most tokens that the context may have.
        tools: False leaves out the tools.

    Raises:
        InvalidInput: `user` is neither. A run fails with it if it has no user or no `thread_id`.
    """

    def __init__(self, user: UserSource, *, budget: int = 2000, tools: bool = True) -> None:
        self._threads = _Threads(user, budget)
        self.tools = memory_tools(user) if tools else []

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._prepared(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(await asyncio.to_thread(self._prepared, request))

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        self._threads.record(state["messages"])

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await asyncio.to_thread(self.after_agent, state, runtime)

    def _prepared(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        # The state has what was said. Other middleware may have trimmed or cleared the request's messages.
        self._threads.record(request.state["messages"])
        messages: list[Any] = self._threads.request([*filter(None, [request.system_message]), *request.messages])
        system = messages.pop(0) if messages and isinstance(messages[0], SystemMessage) else None
        return request.override(system_message=system, messages=messages)


class _Threads:
    """Records to, and recalls for, the thread of the run from which it is called."""

    def __init__(self, user: UserSource, budget: int) -> None:
        self._user = _current_user(user)
        self._budget = budget

    def record(self, messages: Sequence[BaseMessage]) -> None:
        config = ensure_config()["configurable"]
        # A model wrote the prompt of an agent that a tool runs. The thread has that exchange as the call.
        if any(step.startswith("tools:") for step in config.get("checkpoint_ns", "").split("|")):
            return
        # Some servers use a reply's id again, and only a checkpointer takes that for an edit.
        with_ids = ("user", "assistant", "tool") if config.get(CONFIG_KEY_CHECKPOINTER) else ("user",)
        self._user().merge(_thread_id(), _plain(messages, with_ids))

    def request(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        """The messages to send: with the context, and without what was recalled in earlier turns."""
        context = context_for(self._user(), _thread_id(), prompts_in(_plain(messages)), self._budget)
        turn = max((at for at, each in enumerate(messages) if isinstance(each, HumanMessage)), default=0)
        sent = [*map(_without_recalled, messages[:turn]), *messages[turn:]]
        if not context:
            return sent
        if not (sent and isinstance(system := sent[0], SystemMessage)):
            return [SystemMessage(context), *sent]
        own = system.content
        content = f"{own}\n\n{context}" if isinstance(own, str) else [*own, {"type": "text", "text": context}]
        return [system.model_copy(update={"content": content}), *sent[1:]]


def _current_user(source: UserSource) -> Callable[[], UserMemory]:
    """A fixed user needs no runtime, and so works outside a graph too."""
    user_of = user_finder(source)
    return lambda: user_of(get_runtime() if callable(source) else None)


def _thread_id() -> Any:
    if (id := ensure_config()["configurable"].get("thread_id")) is None:
        raise InvalidInput('The run names no thread. Pass the config {"configurable": {"thread_id": ...}}.')
    return id


def _as_message(reply: object) -> BaseMessage:
    """A structured output is kept as its JSON."""
    raw = reply.get("raw") if isinstance(reply, dict) else reply
    if isinstance(raw, BaseMessage):
        return raw
    return AIMessage(reply if isinstance(reply, str) else to_json(reply, fallback=str).decode())


def _without_recalled(message: BaseMessage) -> BaseMessage:
    """A checkpoint keeps the tools' answers, whose words may have been forgotten since."""
    if not isinstance(message, ToolMessage):
        return message
    content = PLACEHOLDER if is_recalled(message.name, message.content) else without_memories(message.content)
    return message.model_copy(update={"content": content})


def _plain(messages: Sequence[BaseMessage], with_ids: Sequence[str] = ()) -> list[dict[str, Any]]:
    """The messages in OpenAI's shape. LangChain's own converter refuses some providers' blocks."""
    plain = []
    for message in messages:
        role = "tool" if isinstance(message, ToolMessage) else _ROLES.get(message.type, getattr(message, "role", None))
        # LangChain's summary of earlier turns comes as a message of the user's.
        if role not in ("user", "assistant", "tool") or message.additional_kwargs.get("lc_source") == "summarization":
            continue
        calls = getattr(message, "tool_calls", ())
        blocks = [each for each in message.content_blocks if each["type"] in ("text", "image", "audio", "file")]
        is_text = isinstance(message.content, str) or role == "tool"
        plain.append(
            {
                "role": role,
                "id": message.id if role in with_ids else None,
                "name": message.name if role == "tool" else None,
                "content": message.content if is_text else blocks,
                "tool_call_id": getattr(message, "tool_call_id", None),
                "tool_calls": [
                    {"id": call["id"], "function": {"name": call["name"], "arguments": call["args"]}} for call in calls
                ],
            }
        )
    return plain
