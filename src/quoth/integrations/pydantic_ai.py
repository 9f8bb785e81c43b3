"""Memory for Pydantic AI: a toolset, a thread's history, and a capability that joins them."""

import asyncio
import json
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from itertools import groupby, takewhile
from typing import Any, NamedTuple, Self

from quoth.core.groups import Id
from quoth.core.records import Message
from quoth.core.turns import Role, Turn
from quoth.ingest.model_messages import call_turn, is_memory_tool, is_recalled, output_turn
from quoth.integrations.extras import needs_extra
from quoth.integrations.replay import (
    FILE_NOTE,
    PLACEHOLDER,
    incomplete,
    new_group,
    record_of,
    without_large_files,
    without_memories,
)
from quoth.integrations.tools import bound_tools
from quoth.integrations.users import User, UserSource, context_for, plain_user, user_finder
from quoth.sources.tools.calls import without_recalled
from quoth.user import UserMemory

with needs_extra("pydantic-ai"):
    from pydantic_ai import (
        AgentRunResult,
        DeferredToolRequests,
        FunctionToolset,
        PendingModelResponse,
        RunContext,
        UserPromptNode,
    )
    from pydantic_ai.capabilities import AbstractCapability, WrapRunHandler
    from pydantic_ai.messages import (
        ModelMessage,
        ModelMessagesTypeAdapter,
        ModelRequest,
        ModelResponse,
        SystemPromptPart,
        TextContent,
        TextPart,
        ToolCallPart,
        ToolReturn,
        ToolReturnPart,
        UserPromptPart,
        repair_messages,
    )

__all__ = ["QuothCapability", "load_messages", "memory_toolset", "save_messages"]

_FRAMEWORK = "pydantic_ai"
_INSTRUCTIONS = ("instruction-baseline", "instruction-delta")
# So many more records than are saved are checked for parts that the thread already has.
_MARGIN = 50
# What Pydantic AI answers to the call that gives a structured output.
_FINAL_OUTPUT = "Final result processed."

# Set while the tool runs. A task that it starts inherits the event, and can outlast it.
_in_tool: ContextVar[asyncio.Event | None] = ContextVar("quoth_in_tool", default=None)


def memory_toolset(user: UserSource) -> FunctionToolset[Any]:
    """Make the tools `memory_search`, `memory_read` and `memory_save_preference`.

    Args:
        user: A user, or a function that gets the `RunContext` and returns its user.

    Returns:
        A toolset for an `Agent`.

    Raises:
        InvalidInput: `user` is neither. If the function gives no user, the run fails.
    """
    return FunctionToolset(bound_tools(user_finder(user), RunContext[Any]), id="quoth")


async def load_messages(user: User, thread: Id) -> list[ModelMessage]:
    """Load a thread with its tool calls. Messages that were recorded in another way come as plain ones.

    Args:
        user: The user.
        thread: The thread's id.

    Returns:
        A run's `message_history`, with a placeholder for what Quoth itself gave the model.

    Raises:
        InvalidInput: `user` is no user, or the id is empty.
    """
    return await asyncio.to_thread(_load, plain_user(user), thread)


async def save_messages(user: User, thread: Id, messages: Sequence[ModelMessage]) -> None:
    """Add messages to a thread, all or none, without their instructions. It is safe to repeat.

    Args:
        user: The user.
        thread: The thread's id.
        messages: A result's `new_messages()`.

    Raises:
        InvalidInput: `user` is no user, the id is empty, or a part is too large.
    """
    await asyncio.to_thread(_save, plain_user(user), thread, messages)


@dataclass
class QuothCapability(AbstractCapability[Any]):
    """Adds the memory tools and the user's context to an agent, and keeps the thread of each run.

    The thread is the run's `conversation_id`. A run that is given no history starts from the stored one, and a run
    that succeeds or is cancelled is saved.

    Args:
        user: A user, or a function that gets the `RunContext` and returns its user.
        budget: The most tokens that the context may have.
        tools: False leaves out the tools.

    Raises:
        InvalidInput: `user` is neither. If the function gives no user, the run fails before the model is called.
    """

    user: UserSource
    _: KW_ONLY
    budget: int = 2000
    tools: bool = True

    def __post_init__(self) -> None:
        user_finder(self.user)
        self._log = _RunLog()

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        own = copy(self)
        own._log = _RunLog()
        return own

    @classmethod
    def get_serialization_name(cls) -> None:
        """A spec cannot name a user."""

    def get_toolset(self) -> FunctionToolset[Any] | None:
        return memory_toolset(self.user) if self.tools else None

    def get_instructions(self) -> Any:
        async def context(run: RunContext[Any]) -> str:
            sent = [part.content for each in run.messages for part in each.parts if isinstance(part, UserPromptPart)]
            prompts = [text for each in (*sent, run.prompt or "") if (text := _prompt_text(each)).strip()]
            user = user_finder(self.user)(run)
            return await asyncio.to_thread(context_for, user, run.conversation_id or "", prompts, self.budget)

        return context

    async def wrap_run(self, ctx: RunContext[Any], *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        user, thread, log = user_finder(self.user)(ctx), ctx.conversation_id or "", self._log
        log.start(ctx)
        if log.is_from_store:
            ctx.messages[:] = await load_messages(user, thread)
        try:
            result = await handler()
        except asyncio.CancelledError:
            # The user stopped the reply, and their words still count. A run that fails is left out instead: what a
            # model refused would be sent again with each later one.
            await asyncio.to_thread(_save, user, thread, log.messages(None), log.prompter)
            raise
        await asyncio.to_thread(_save, user, thread, log.messages(result), log.prompter)
        return result

    async def before_node_run(self, ctx: RunContext[Any], *, node: Any) -> Any:
        self._log.watch(ctx, node)
        if not (isinstance(node, UserPromptNode) and ctx.messages):
            return node
        if self._log.is_from_store and node.user_prompt is not None and not node.deferred_tool_results:
            # The user has moved on from calls that waited for approval.
            ctx.messages[:] = repair_messages(_without_last_prompt(ctx.messages, node.user_prompt))
        # Pydantic AI gives its system prompt only to a run with no history, and a thread may have begun elsewhere.
        parts = [part for message in ctx.messages for part in message.parts]
        if parts and not any(isinstance(part, SystemPromptPart) for part in parts):
            texts = [*node.system_prompts, *[await each.run(ctx) for each in node.system_prompt_functions]]
            if missing := [SystemPromptPart(text) for text in texts if text]:
                ctx.messages.insert(0, ModelRequest(missing))
        return node

    async def wrap_tool_execute(self, ctx: RunContext[Any], *, call: ToolCallPart, args: Any, **step: Any) -> Any:
        token = _in_tool.set(running := asyncio.Event())
        running.set()
        try:
            output = await step["handler"](args)
        finally:
            running.clear()
            _in_tool.reset(token)
        self._log.outputs[call.tool_call_id] = output.return_value if isinstance(output, ToolReturn) else output
        return output


class _RunLog:
    """What one run adds to its thread. Its result can lack what a history processor cut, and the last outputs."""

    def __init__(self) -> None:
        self.is_from_store = False
        # The prompt of an agent that a tool runs is a model's.
        self.prompter: Role = "assistant" if (tool := _in_tool.get()) and tool.is_set() else "user"
        self.outputs: dict[str, Any] = {}
        self._unanswered: list[ModelMessage] = []
        self._seen: dict[object, ModelMessage] = {}
        self._run: RunContext[Any] | None = None

    def start(self, run: RunContext[Any]) -> None:
        self.is_from_store = not run.messages
        # A front end passes the new prompt as the end of the history, and it is not among the new messages then.
        last = takewhile(lambda each: isinstance(each, ModelRequest), reversed(run.messages))
        self._unanswered = [each for each in last if not _is_earlier_output(each)][::-1]

    def watch(self, run: RunContext[Any], node: object) -> None:
        self._run = run
        self._seen |= {_key(each): each for each in self._made() if isinstance(each, ModelResponse) or each.timestamp}
        if (final := getattr(node, "final_result", None)) and final.tool_call_id:
            self.outputs.setdefault(final.tool_call_id, _FINAL_OUTPUT)

    def messages(self, result: AgentRunResult[Any] | None) -> list[ModelMessage]:
        """With no result, those of a run that was cancelled."""
        kept = result.new_messages() if result else self._made()
        keys = set(map(_key, kept))
        made = [*(each for key, each in self._seen.items() if key not in keys), *kept]
        waits = result and isinstance(result.output, DeferredToolRequests | PendingModelResponse)
        if made and isinstance(last := made[-1], ModelResponse) and last.tool_calls and not waits:
            ran = [call for call in last.tool_calls if call.tool_call_id in self.outputs]
            parts = [ToolReturnPart(call.tool_name, self.outputs[call.tool_call_id], call.tool_call_id) for call in ran]
            made += [ModelRequest(parts)] * bool(parts)
        return [*self._unanswered, *made]

    def _made(self) -> list[ModelMessage]:
        return [each for each in self._run.messages if each.run_id == self._run.run_id] if self._run else []


def _without_last_prompt(messages: list[ModelMessage], prompt: object) -> list[ModelMessage]:
    """A prompt whose run was cancelled is often sent again."""
    *earlier, last = messages
    if isinstance(last, ModelRequest) and isinstance(part := last.parts[-1], UserPromptPart) and part.content == prompt:
        return [*earlier, replace(last, parts=last.parts[:-1])] if last.parts[1:] else earlier
    return messages


def _key(message: ModelMessage) -> object:
    return message.kind, message.timestamp


def _is_earlier_output(message: ModelMessage) -> bool:
    """The run that made it has saved it."""
    return bool(message.run_id) and all(isinstance(part, ToolReturnPart) for part in message.parts)


class _Piece(NamedTuple):
    """One part of a message. Its `id` outlasts a forget, so that holds only its time."""

    words: Turn | None
    replay: dict[str, Any]
    id: str


def _save(user: UserMemory, thread: Id, messages: Sequence[ModelMessage], prompter: Role = "user") -> None:
    stored = user.history(thread, limit=sum(len(each.parts) for each in messages) + _MARGIN)
    known, waiting = _identities(stored), _unanswered_prompts(stored)
    pieces: list[_Piece] = []
    for message in messages:
        waiting = waiting if isinstance(message, ModelRequest) else []
        unknown = (piece for piece in _pieces(message) if _identity(piece.replay) not in known)
        new = [piece for piece in unknown if _prompt_of(piece.replay) not in waiting]
        known |= {_identity(piece.replay) for piece in new}
        group = new_group(len(new))
        pieces += [piece._replace(replay=piece.replay | {"group": group}) for piece in new]
    # A part belongs to two groups: its message, and all that was saved with it.
    run = {"run": new_group(len(pieces))}
    records = [record_of(words, each["part"]["part_kind"], _FRAMEWORK, each | run, id) for words, each, id in pieces]
    user.append(thread, [replace(each, role=prompter) if each.role == "user" else each for each in records])


def _unanswered_prompts(stored: Sequence[Message]) -> list[object]:
    """Those at the thread's end. One that comes again has a new time."""
    said = (each for each in reversed(stored) if each.kind != "system")
    return list(takewhile(bool, (_prompt_of(_replay(each)) for each in said)))


def _prompt_of(replay: dict[str, Any] | None) -> object:
    return replay["part"]["content"] if replay and replay["part"]["part_kind"] == "user-prompt" else None


def _identities(stored: Sequence[Message]) -> set[str]:
    """Those of the parts that loading these records gives, plain ones included."""
    own = [replay for each in stored if (replay := each.meta.get(_FRAMEWORK))]
    plain = [replay for each in stored if _FRAMEWORK not in each.meta and (replay := _replay(each))]
    loaded = _validated([each["message"] | {"parts": [each["part"]]} for each in plain])
    return {*map(_identity, own), *(_identity(piece.replay) for message in loaded for piece in _pieces(message))}


def _pieces(message: ModelMessage) -> Iterator[_Piece]:
    [dumped] = ModelMessagesTypeAdapter.dump_python([message], mode="json")
    envelope = without_memories({key: value for key, value in dumped.items() if key not in ("parts", "instructions")})
    for at, (part, plain) in enumerate(zip(message.parts, dumped["parts"], strict=True)):
        if isinstance(part, ToolReturnPart) and part.retry is None and is_recalled(part.tool_name, plain["content"]):
            plain["content"] = PLACEHOLDER
        if plain["part_kind"] not in _INSTRUCTIONS:
            kept = plain if isinstance(part, TextPart) else without_large_files(without_memories(plain), FILE_NOTE)
            time = plain.get("timestamp") or f"{envelope.get('timestamp')}-{at}"
            yield _Piece(_words(part), {"message": envelope, "part": kept}, f"{plain['part_kind']}-{time}")


def _identity(replay: dict[str, Any]) -> str:
    """A request's part has a time of its own, and keeps it when requests are merged."""
    message, part = replay["message"], replay["part"]
    return json.dumps([part, part.get("timestamp") or message.get("timestamp")], sort_keys=True)


def _words(part: object) -> Turn | None:
    if isinstance(part, UserPromptPart):
        return Turn(_prompt_text(part.content), "user")
    if isinstance(part, TextPart):
        return Turn(part.content, "assistant")
    if isinstance(part, ToolCallPart) and not is_memory_tool(part.tool_name):
        return call_turn(part.tool_name, part.args, part.tool_call_id)
    if isinstance(part, ToolReturnPart):
        return output_turn(part.tool_name, part.model_response_str(wrap_if_error=False), part.tool_call_id)
    return None


def _prompt_text(content: str | Sequence[object]) -> str:
    listed = [content] if isinstance(content, str) else content
    texts = (each.content if isinstance(each, TextContent) else each for each in listed)
    return "\n\n".join(filter(None, (without_recalled(each) for each in texts if isinstance(each, str))))


def _load(user: UserMemory, thread: Id) -> list[ModelMessage]:
    replays = [replay for record in user.history(thread) if (replay := _replay(record))]
    broken, dumped = incomplete(each["group"] for each in replays), []
    for (id, _), grouped in groupby(replays, lambda each: each["group"]):
        pieces = list(grouped)
        message, parts = pieces[0]["message"], [each["part"] for each in pieces]
        if id in broken and message["kind"] == "response":
            parts = _standing_alone(parts)
        dumped += [message | {"parts": parts}] if parts else []
    messages = _validated(dumped)
    # Calls at the end wait for deferred results, unless their outputs were there and have been erased.
    cut = incomplete(each["run"] for each in replays)
    return repair_messages(messages, repair_last_response=replays[-1]["run"][0] in cut) if cut else messages


def _validated(dumped: list[dict[str, Any]]) -> list[ModelMessage]:
    return ModelMessagesTypeAdapter.validate_json(json.dumps(dumped))


def _replay(record: Message) -> dict[str, Any] | None:
    if _FRAMEWORK in record.meta:
        return dict(record.meta[_FRAMEWORK])
    if record.kind != "message":
        return None
    time = {"timestamp": record.time.isoformat()} if record.time else {}
    part = {"part_kind": "text"} if record.role == "assistant" else {"part_kind": "user-prompt"} | time
    message = {"kind": "response" if record.role == "assistant" else "request"} | time
    alone = [record.ref, 1]
    return {"message": message, "part": part | {"content": record.text}, "group": alone, "run": alone}


def _standing_alone(parts: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Providers take reasoning, and the ids that refer to it, only with the whole response."""
    return [part | {"id": None} for part in parts if part["part_kind"] in ("text", "tool-call")]
