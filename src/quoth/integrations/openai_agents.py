"""Memory for the OpenAI Agents SDK: a session, and tools."""

import asyncio
import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, cast

from pydantic_core import to_jsonable_python

from quoth.chats.ids import required_id
from quoth.core.errors import InvalidInput
from quoth.core.groups import Id
from quoth.core.records import Message
from quoth.core.turns import Turn
from quoth.ingest.model_messages import MessageReader, is_memory_tool, is_recalled, prompts_in
from quoth.integrations.extras import needs_extra
from quoth.integrations.replay import (
    FILE_NOTE,
    PLACEHOLDER,
    Group,
    incomplete,
    new_group,
    record_of,
    without_large_files,
    without_memories,
)
from quoth.integrations.tools import bound_tools
from quoth.integrations.users import User, UserSource, context_for, plain_user, user_finder

with needs_extra("openai-agents"):
    from agents import RunContextWrapper, SessionSettings, Tool, TResponseInputItem, function_tool
    from agents.memory import await_session_mutation, coerce_session_settings, resolve_session_limit
    from agents.run import CallModelData, ModelInputData

__all__ = ["QuothSession", "memory_tools"]

_FRAMEWORK = "openai_agents"
# So many records are read beyond a limit, to find the calls of the first outputs.
_MARGIN = 100

_Item = dict[str, Any]


def memory_tools(user: UserSource) -> list[Tool]:
    """Make the tools `memory_search`, `memory_read` and `memory_save_preference`.

    Args:
        user: A user, or a function that gets the run's `context` and returns its user.

    Returns:
        Tools for an `Agent`.

    Raises:
        InvalidInput: `user` is neither. If the function gives no user, the run fails before the model is called.
    """
    user_of = user_finder(user)

    def has_user(run: RunContextWrapper[Any], _: object) -> bool:
        # Inside a tool, the SDK would hide the error and go on.
        return bool(user_of(run.context))

    tools = bound_tools(lambda run: user_of(run.context), RunContextWrapper[Any])
    return [function_tool(tool, is_enabled=has_user) for tool in tools]


class QuothSession:
    """One thread of a user, as the SDK's `Session`.

    Items come back as they were added, with two exceptions. What Quoth itself gave the model, and files past 6 MB in
    one item, are replaced by a placeholder. And where an item is missing, what the API would refuse without it is
    left out.

    Args:
        user: The user.
        session_id: The thread's id.
        session_settings: The SDK's settings, such as a `limit`.
        budget: The most tokens that `add_context` adds.

    Raises:
        InvalidInput: `user` is no user, or the id is empty.
    """

    def __init__(
        self,
        user: User,
        session_id: Id,
        *,
        session_settings: SessionSettings | dict[str, Any] | None = None,
        budget: int = 2000,
    ) -> None:
        self._user = plain_user(user)
        self._budget = budget
        self.session_id = required_id(session_id, "The session's id")
        self.session_settings: SessionSettings | None = coerce_session_settings(session_settings or SessionSettings())

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The latest items in their order. Messages that were recorded in another way come as plain ones."""
        items = await asyncio.to_thread(self._latest, resolve_session_limit(limit, self.session_settings))
        return cast(list[TResponseInputItem], items)

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """Store all of the items, or none."""
        await await_session_mutation(asyncio.to_thread(lambda: self._user.append(self.session_id, _records(items))))

    async def pop_item(self) -> TResponseInputItem | None:
        """Erase the last item for good, and return it."""
        return cast(TResponseInputItem | None, await await_session_mutation(asyncio.to_thread(self._pop)))

    async def clear_session(self) -> None:
        """Erase the thread for good. Its id can be used again."""
        await await_session_mutation(asyncio.to_thread(self._user.erase_thread, self.session_id))

    async def add_context(self, call: CallModelData[Any]) -> ModelInputData:
        """Add what is known of the user to a request's instructions. Pass it as `call_model_input_filter`.

        Args:
            call: The request, from the SDK.

        Returns:
            The request with the user's `context` for its last message.
        """
        data = call.model_data
        context = await asyncio.to_thread(
            lambda: context_for(self._user, self.session_id, prompts_in(map(_kept, data.input)), self._budget)
        )
        return ModelInputData(data.input, "\n\n".join(filter(None, (data.instructions, context))) or None)

    def _latest(self, limit: int | None) -> list[_Item]:
        if limit is not None and limit < 1:
            return []
        reach = limit and limit + _MARGIN
        while True:
            records = self._user.history(self.session_id, limit=reach)
            entries = list(_without_orphans(filter(None, map(_entry, records))))
            if not (reach and limit and records.has_more and len(entries) < limit):
                return list(_without_loose_reasoning(entries[-limit:] if limit else entries))
            reach *= 2

    def _pop(self) -> _Item | None:
        while record := self._user.pop(self.session_id):
            if entry := _entry(record):
                return entry.item
        return None


class _Entry(NamedTuple):
    item: _Item
    # A reasoning item with those that came of it. The API takes these only together.
    group: Group | None = None


def _kept(item: object) -> _Item:
    """An item as JSON values, without Quoth's memories. An assistant's words are its own, whatever they quote."""
    try:
        plain: _Item = {**json.loads(json.dumps(item, default=to_jsonable_python))}
    except (TypeError, ValueError):
        raise InvalidInput("An item is not an object of JSON values, so nothing was stored.") from None
    return plain if plain.get("role") == "assistant" else dict(without_memories(plain))


def _records(given: Iterable[object]) -> list[Turn]:
    items, reader, own_calls, records = [_kept(each) for each in given], MessageReader(), set(), []
    for item, group in zip(items, _groups(items), strict=True):
        label = item.get("role") or item.get("type")  # A reference to an item may have only its id.
        words = next(iter(reader.turns([item])), None) if label else None
        if item.get("type") == "function_call" and is_memory_tool(item.get("name", "")):
            own_calls.add(item.get("call_id"))
        elif item.get("type") == "function_call_output" and (
            item.get("call_id") in own_calls or is_recalled(None, item.get("output"))
        ):
            item["output"] = PLACEHOLDER
        item = without_large_files(item, {"type": "input_text", "text": FILE_NOTE})
        replay: _Item = {"item": item, "group": group} if group else {"item": item}
        records.append(record_of(words, label or "item", _FRAMEWORK, replay))
    return records


def _groups(items: list[_Item]) -> Iterator[Group | None]:
    runs: list[list[_Item]] = []
    for item in items:
        if not runs or _is_prompt(item) or (_is_reasoning(item) and not _is_reasoning(runs[-1][-1])):
            runs.append([])
        runs[-1].append(item)
    for run in runs:
        yield from [new_group(len(run)) if _is_reasoning(run[0]) else None] * len(run)


def _entry(record: Message) -> _Entry | None:
    if replay := record.meta.get(_FRAMEWORK):
        return _Entry(replay["item"], replay.get("group"))
    role = "assistant" if record.role == "assistant" else "user"
    return _Entry({"role": role, "content": record.text}) if record.kind == "message" else None


def _without_orphans(entries: Iterable[_Entry]) -> Iterator[_Entry]:
    """Leave out the outputs whose calls were forgotten. The SDK itself leaves out the calls that have no output."""
    asked: set[object] = set()
    for entry in entries:
        if not (call := _answered_call(entry.item)):
            asked |= {entry.item.get("call_id"), entry.item.get("id")}
        if not call or call in asked:
            yield entry


def _without_loose_reasoning(entries: list[_Entry]) -> Iterator[_Item]:
    """Of a group that is no longer whole, give only what can stand alone, without the ids that tie it to the rest."""
    broken = incomplete(entry.group for entry in entries if entry.group) | _partly_answered(entries)
    for item, group in entries:
        if not (group and group[0] in broken):
            yield item
        elif item.get("role") or item.get("type") in ("function_call", "custom_tool_call"):
            yield {key: value for key, value in item.items() if key != "id"}
        elif "call_id" in item or "approval" in str(item.get("type")):
            yield item


def _partly_answered(entries: list[_Entry]) -> set[str]:
    """The past groups in which only some calls have outputs. The SDK drops their reasoning, and keeps those calls."""
    answered = {_answered_call(entry.item) for entry in entries}
    # Calls at the very end may still wait for their outputs.
    past = max((at for at, entry in enumerate(entries) if entry.item.get("role")), default=0)
    calls = {
        (group[0], item["call_id"] in answered)
        for item, group in entries[:past]
        if group and item.get("call_id") and not item.get("async")
    }
    return {id for id, has_output in calls if (id, not has_output) in calls}


def _answered_call(item: _Item) -> str | None:
    is_output = str(item.get("type")).endswith(("_output", "_approval_response"))
    return (item.get("call_id") or item.get("approval_request_id")) if is_output else None


def _is_prompt(item: _Item) -> bool:
    return item.get("role") == "user"


def _is_reasoning(item: _Item) -> bool:
    return item.get("type") == "reasoning"
