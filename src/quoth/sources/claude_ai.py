"""The data export of Claude's web and desktop chat."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from quoth.core.errors import NotAConversation
from quoth.core.turns import Chat, Event, Omitted, Problem, Role, Turn
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import File
from quoth.sources.tools import exports
from quoth.sources.tools.content_blocks import ToolLog, words_of
from quoth.sources.tools.jsonio import Record, as_dict, as_dicts, as_id, as_size, as_text
from quoth.sources.tools.posts import attachment

_ROLES: dict[str, Role] = {"human": "user", "assistant": "assistant"}
_KNOWN = ("text", "thinking", "tool_use", "tool_result", "token_budget", "injected_prompt_block")
_ROOT = "00000000-0000-4000-8000-000000000000"
_PLACEHOLDER = re.compile(r"```\nThis block is not supported on your current device yet\.\n```")
# What each of the export's other files holds, and a key that only it has.
_OTHER_FILES = {
    "users.json": ("account details", '"verified_phone_number"'),
    "projects.json": ("project descriptions and documents", '"is_starter_project"'),
    "memories.json": ("summaries that Claude wrote", '"conversations_memory"'),
}


def _recognise(file: File) -> bool:
    head = file.head_text
    if exports.has_export_name(file) and '"uuid"' in head and ('"chat_messages"' in head or exports.is_cut_short(file)):
        return True  # However early it is damaged, it should get a true error.
    if '"chat_messages"' in head and "chat_messages" in (keys := exports.opening_keys(head)):
        return "uuid" in keys or '"sender"' in head
    if file.name in _OTHER_FILES:
        contents, key = _OTHER_FILES[file.name]
        if key in head or exports.is_beside_export(file):
            raise NotAConversation(f"this part of a Claude.ai export holds {contents}; import conversations.json")
    if "claude.ai/export/" in head and "data_files" in exports.opening_keys(head):
        raise NotAConversation("this lists the parts of a Claude.ai export; download them, and import the zips")
    return False


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    for item in exports.each_conversation(file, "chat_messages", "Claude.ai"):
        if isinstance(item, Problem):
            yield item
            continue
        line, record = item
        chat = Chat(as_id(record.get("uuid")), as_text(record.get("name")))
        yield from exports.under_chat(chat, line, _conversation(record, ToolLog(options.tool_output)))


def _conversation(record: Record, tools: ToolLog) -> Iterator[Event]:
    messages = record["chat_messages"]
    if not isinstance(messages, list | None):
        yield Problem('"chat_messages" is not a list')
        return
    shown = _current_branch([as_dict(message) for message in messages or ()], record.get("current_leaf_message_uuid"))
    for number, message in enumerate(messages or ()):
        role = _ROLES.get(str(as_dict(message).get("sender")).lower())
        if role is None:
            yield Problem(f'message {number + 1} has no "sender" that is human or assistant')
        elif not isinstance(message.get("content") or message.get("text"), list | str | None):
            yield Problem(f"the content of message {number + 1} is neither text nor a list")
        elif number in shown:
            yield from _turns(message, role, tools)
        elif _words(message, role):
            yield Omitted(exports.OTHER_BRANCHES)


def _current_branch(messages: list[Record], marked_leaf: Any) -> set[int]:
    """The places of the messages that the person last saw: up from the marked leaf, or else from the newest."""
    places = {as_id(message.get("uuid")) or f"#{number}": number for number, message in enumerate(messages)}
    named = [as_id(message.get("parent_message_uuid")) for message in messages]
    if not any(parent in places for parent in named):
        return set(range(len(messages)))
    parents: dict[str, str | None] = {}
    previous = None
    for key, number in places.items():
        # Older messages name no parent, and one may be lost. They follow the message before them.
        parents[key] = named[number] if named[number] in places or named[number] == _ROOT else previous
        previous = key
    leaf = as_id(marked_leaf)
    if leaf not in places:
        leaves = places.keys() - set(parents.values()) or places.keys()
        leaf = max(leaves, key=lambda key: (_time(messages[places[key]]) or exports.LONG_AGO, places[key]))
    return {places[key] for key in exports.branch_to(leaf, parents)}


def _turns(message: Record, role: Role, tools: ToolLog) -> Iterator[Event]:
    beside = Turn("", role, id=as_id(message.get("uuid")), time=_time(message))
    blocks = as_dicts(message.get("content"))
    yield from tools.among(blocks, beside)
    if text := _words(message, role):
        yield replace(beside, text=text)
    yield from (Omitted.unknown("blocks", block["type"]) for block in blocks if block.get("type", "text") not in _KNOWN)
    yield from _attachments(message, beside)


def _time(message: Record) -> datetime | None:
    return exports.utc_time(message.get("created_at"))


def _words(message: Record, role: Role) -> str:
    # The flat text runs thinking and answer together, so it is the last resort.
    return words_of(message.get("content") or _PLACEHOLDER.split(as_text(message.get("text")) or ""), role)


def _attachments(message: Record, beside: Turn) -> Iterator[Turn]:
    """An upload may be in both lists. Text that was pasted in has no name, and no file that keeps its words."""
    uploads = as_dicts(message.get("attachments"))
    names = [upload.get("file_name") for upload in uploads]
    files = [
        file for file in as_dicts(message.get("files")) if not file.get("file_name") or file["file_name"] not in names
    ]
    for number, file in enumerate([*uploads, *files], 1):
        name, kind = as_text(file.get("file_name")), as_text(file.get("file_type"))
        record = attachment(beside, number, name=name, type=kind, size=as_size(file.get("file_size")))
        pasted = None if name else as_text(file.get("extracted_content"))
        yield replace(record, text=pasted, since=2) if pasted else record


SOURCE = Source(
    name="claude-ai",
    title="Claude.ai",
    category="assistant",
    shared_as="ai-chats",
    obtain="In Claude, choose Settings > Privacy > Export data. Import the zip from the e-mailed link.",
    recognise=_recognise,
    read=_read,
    version=2,
)
