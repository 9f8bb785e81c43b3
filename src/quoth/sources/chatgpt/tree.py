"""One conversation: the branch of its tree that the person last saw."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from quoth.model.stream import Chat, Event, Omitted, Problem
from quoth.sources.base import ReadOptions
from quoth.sources.chatgpt.media import MediaFiles
from quoth.sources.chatgpt.messages import DamagedMessage, is_spoken, read_message, time_of
from quoth.sources.tools.exports import LONG_AGO, OTHER_BRANCHES, branch_to, under_chat
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.tool_log import ToolLog
from quoth.sources.tools.values import as_dict, as_id, as_list, as_text


def read_conversation(line: int, record: Record, media: MediaFiles, options: ReadOptions) -> Iterator[Event]:
    chat = Chat(as_id(record.get("conversation_id")) or as_id(record.get("id")), as_text(record.get("title")))
    return under_chat(chat, line, _events(record, media, ToolLog(options.tool_output)))


def _events(record: Record, media: MediaFiles, tools: ToolLog) -> Iterator[Event]:
    nodes = record["mapping"]
    if not isinstance(nodes, dict) or (nodes and not any("message" in as_dict(node) for node in nodes.values())):
        yield Problem('"mapping" is not a tree of messages')
        return
    parents = _parents(nodes)
    leaf = as_id(record.get("current_node"))
    branch = branch_to(leaf if leaf in nodes else _newest_leaf(nodes, parents), parents)
    # Order is the tree's: an answer is often stamped before its question.
    for key in branch:
        try:
            yield from read_message(key, _message(nodes[key]), media, tools)
        except DamagedMessage as error:
            yield Problem(f"message {key[:40]} is damaged ({error})")
    if others := sum(is_spoken(as_dict(_message(nodes[key]))) for key in nodes.keys() - set(branch)):
        if branch and (parents[branch[0]] is not None or not isinstance(nodes[branch[0]], dict)):
            yield Problem(f"the chain of messages is broken, which cuts off {others} of them")
        else:
            yield Omitted(OTHER_BRANCHES, others)


def _message(node: Any) -> Any:
    return node.get("message") if isinstance(node, dict) else node


def _parents(nodes: Record) -> dict[str, str | None]:
    listed_by = {as_id(child): key for key, node in nodes.items() for child in as_list(as_dict(node).get("children"))}
    parents = {key: as_id(as_dict(node).get("parent")) for key, node in nodes.items()}
    return {key: parent if parent in nodes else listed_by.get(key, parent) for key, parent in parents.items()}


def _newest_leaf(nodes: Record, parents: dict[str, str | None]) -> str | None:
    def written(key: str) -> datetime:
        # A hidden leaf has no time of its own.
        times = (time_of(as_dict(_message(nodes.get(each or "")))) for each in (key, parents[key]))
        return next(filter(None, times), LONG_AGO)

    inner = set(parents.values())
    return max(reversed([key for key in nodes if key not in inner] or list(nodes)), key=written, default=None)
