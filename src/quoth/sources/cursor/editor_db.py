"""The editor's database, `state.vscdb`. It also holds the person's login, so only the chats' keys are ever read."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import chain

from quoth.core.errors import Unreadable
from quoth.core.turns import Chat, Event, Omitted, Outcome, Problem, Turn
from quoth.sources.base import ReadOptions
from quoth.sources.cursor.agent_transcripts import CursorReader
from quoth.sources.files import File, Folder
from quoth.sources.tools.calls import Result, parsed
from quoth.sources.tools.editors import path_in, workspace_folder
from quoth.sources.tools.jsonio import Record, as_dict, as_dicts, as_id, as_list, as_text, as_word, epoch_time
from quoth.sources.tools.sqlite import open_database, tables
from quoth.sources.tools.transcript import events_of, utc_time
from quoth.sources.tools.work import answers_text, branch_named, questions_in

_PERSON = (1, "user")
_ASSISTANT = (2, "ai")
_TIMINGS = ("clientRpcSendTime", "clientSettleTime", "clientEndTime")
# Some timings count from the start of the editor, and would fall in 1970.
_FIRST_YEAR = 2020
_OUTCOMES: dict[str, Outcome] = {"completed": "ran", "error": "failed", "cancelled": "refused"}
# The key of a chat's description that has the summary of its last compaction.
_SUMMARY = "latestConversationSummary"


def _text_of(bubble: Record) -> str:
    return as_text(bubble.get("text")) or as_text(bubble.get("rawText")) or ""


def _type_of(bubble: Record) -> object:
    return as_word(bubble.get("type")) or bubble.get("type")


def _is_prompt(bubble: Record) -> bool:
    return _type_of(bubble) in _PERSON


def _time_of(bubble: Record) -> datetime | None:
    created, timings = bubble.get("createdAt"), as_dict(bubble.get("timingInfo"))
    times = (utc_time(created), *(epoch_time(value, 1000) for value in (created, *map(timings.get, _TIMINGS))))
    return next((time for time in times if time and _FIRST_YEAR <= time.year < 9999), None)


@dataclass(kw_only=True)
class _BubbleReader(CursorReader):
    """Reads the messages of the editor's database, which Cursor calls bubbles."""

    conversation: Chat
    is_subagent: bool

    def chat(self) -> Chat:
        return self.conversation

    def in_subagent(self) -> bool:
        return self.is_subagent

    def feed(self, record: Record, line: int) -> Iterator[Turn | Omitted]:
        time, call = _time_of(record) or self.time_of(record.get("createdAt")), as_dict(record.get("toolFormerData"))
        if not record:
            yield Omitted("messages that a Cursor chat lists but no longer holds")
        elif _SUMMARY in record:
            if summary := as_text(as_dict(as_dict(record[_SUMMARY]).get("summary")).get("summary")):
                yield self.recap(summary)
        elif _is_prompt(record):
            yield from self.prompt(_text_of(record), time)
        elif _type_of(record) in _ASSISTANT:
            yield from self.reply(_text_of(record), time)
        elif _text_of(record):
            self.complaints.append("a message is neither the person's nor the assistant's")
        elif not call:
            yield Omitted.unknown("messages", record.get("type"))
        if call.get("name"):
            call_id = self.calls
            yield from self.tool(call["name"], call.get("rawArgs") or call.get("params"), call_id, time)
            yield from self.result(self.turn("", "assistant", "", time), call_id, _result_of(call))


def _result_of(call: Record) -> Result:
    output, tool = as_text(call.get("result")) or "", str(call["name"]).removesuffix("_v2")
    result, outcome = as_dict(parsed(output)), _OUTCOMES.get(as_word(call.get("status")))
    if tool == "ask_question":
        return Result(output, outcome, _answers(as_dict(parsed(call.get("params") or call.get("rawArgs"))), result))
    if call.get("userDecision") == "rejected" or result.get("rejected") is True:
        return Result(output, "refused")
    if outcome != "refused" and (result.get("exitCode") or result.get("exitCodeV2")):
        return Result(as_text(result.get("output")) or output, "failed")
    report = (as_text(result.get("result")) or ("" if result else output)) if tool == "task" else ""
    return Result(as_text(result.get("output")) or output, outcome, report=report)


def _answers(arguments: Record, result: Record) -> str:
    questions, given = questions_in(arguments), []
    labels = {
        (as_id(question.get("id")), as_id(option.get("id"))): as_text(option.get("label"))
        for question in as_dicts(arguments.get("questions"))
        for option in as_dicts(question.get("options"))
    }
    for answer in as_dicts(result.get("answers")):
        key = as_id(answer.get("questionId"))
        chosen = [labels.get((key, as_id(option))) for option in as_list(answer.get("selectedOptionIds"))]
        given.append(
            (questions.get(key or "", ""), "\n".join(filter(None, [*chosen, as_text(answer.get("freeformText"))])))
        )
    return answers_text(given)


_CHATS, _ITEMS = "cursordiskkv", "itemtable"
_OLDEST_CHATS = "workbench.panel.aichat.view.aichat.chatdata"
_WORKSPACE_CHATS = "composer.composerData"
# Looking inside means making a copy, which a large database is not worth: it is the one with the chats.
_LARGEST_EXAMINED = 32 << 20


class _Keys:
    """The database as the two tables of keys and JSON values that it is."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.tables = tables(database) & {_CHATS, _ITEMS}

    def under(self, prefix: str) -> Iterator[str]:
        """The rest of each key that begins with `prefix:`."""
        if _CHATS in self.tables:
            query = f"SELECT key FROM {_CHATS} WHERE key > ? AND key < ? ORDER BY key"
            for (key,) in self._database.execute(query, (f"{prefix}:", f"{prefix};")):
                yield str(key)[len(prefix) + 1 :]

    def get(self, table: str, key: str) -> Record | Problem | None:
        if table not in self.tables:
            return None
        # An id out of JSON can hold half a character, which SQLite does not take.
        key = key.encode("utf-8", "replace").decode()
        row = self._database.execute(f"SELECT value FROM {table} WHERE key = ?", (key,)).fetchone()
        if row is None or row[0] is None:
            return None
        with suppress(TypeError, ValueError, RecursionError):
            if isinstance(value := json.loads(row[0], strict=False), dict | None):
                return value
        return Problem(f"the value of {key} is not a JSON object")


def may_hold_chats(file: File) -> bool:
    if file.size > _LARGEST_EXAMINED:
        return True
    try:
        with open_database(file) as database:
            keys = _Keys(database)
            return (
                any(keys.under("composerData")) or any(keys.under("bubbleId")) or bool(keys.get(_ITEMS, _OLDEST_CHATS))
            )
    except Unreadable:
        return True  # Reading it will say what is wrong.


def read_database(file: File, options: ReadOptions) -> Iterator[Event]:
    with open_database(file) as database:
        keys = _Keys(database)
        if not keys.tables:
            raise Unreadable("this database is not Cursor's state.vscdb; leave out --source")
        yield from _Editor(file, options, keys).events()


@dataclass
class _Editor:
    """Reads the chats of one editor database."""

    file: File
    options: ReadOptions
    keys: _Keys

    def events(self) -> Iterator[Event]:
        # Newer chats can have messages and no description.
        with_messages = {key.partition(":")[0] for key in self.keys.under("bubbleId")}
        for chat_id in sorted(with_messages.union(self.keys.under("composerData")) - {""}):
            try:
                yield from self._chat(chat_id)
            except sqlite3.DatabaseError as error:
                yield Problem(f"chat {chat_id}: the database is damaged here ({error})")
        yield from self._oldest_chats()

    def _chat(self, chat_id: str) -> Iterator[Event]:
        description = self.keys.get(_CHATS, f"composerData:{chat_id}")
        if isinstance(description, Problem):
            yield description
        data = as_dict(description)
        stored = list(self.keys.under(f"bubbleId:{chat_id}"))
        inline = [] if stored else as_dicts(data.get("conversation"))
        listed = [as_id(each.get("bubbleId")) or "" for each in as_dicts(data.get("fullConversationHeadersOnly"))]
        if not (stored or inline or listed):
            return
        order = dict.fromkeys(listed or sorted(stored, key=lambda bubble_id: self._place(chat_id, bubble_id)))
        chat = Chat(chat_id, as_text(data.get("name")), _folder_of(data) or self._workspace_folders.get(chat_id))
        bubbles = inline or (self._bubble(chat_id, bubble_id) or {} for bubble_id in order)
        yield from self._read(chat, chain(bubbles, [{_SUMMARY: data.get(_SUMMARY)}]), data)
        unlisted = (as_dict(self._bubble(chat_id, bubble_id)) for bubble_id in stored if bubble_id not in order)
        if count := sum(bool(_text_of(bubble)) for bubble in unlisted):
            yield Omitted("messages that their Cursor chat no longer lists", count)

    def _oldest_chats(self) -> Iterator[Event]:
        panel = self.keys.get(_ITEMS, _OLDEST_CHATS)
        if isinstance(panel, Problem):
            yield panel
        for tab in as_dicts(as_dict(panel).get("tabs")):
            chat = Chat(as_id(tab.get("tabId")), as_text(tab.get("chatTitle")), workspace_folder(self.file.folder))
            yield from self._read(chat, as_dicts(tab.get("bubbles")), {})

    def _read(self, chat: Chat, bubbles: Iterable[Record | Problem], description: Record) -> Iterator[Event]:
        is_subagent, branch = bool(description.get("subagentInfo")), branch_named(description.get("createdOnBranch"))
        reader = _BubbleReader(self.file, self.options, conversation=chat, is_subagent=is_subagent, branch=branch)
        for event in events_of(reader, (each if isinstance(each, Problem) else (0, each) for each in bubbles)):
            # A database has no lines to point to.
            yield Problem(f"chat {chat.id}: {event.reason}") if isinstance(event, Problem) else event

    def _bubble(self, chat_id: str, bubble_id: str) -> Record | Problem | None:
        return self.keys.get(_CHATS, f"bubbleId:{chat_id}:{bubble_id}")

    def _place(self, chat_id: str, bubble_id: str) -> tuple[float, bool]:
        """Where a message goes in a chat that has no list of them: by time, and a prompt before its answer."""
        bubble = as_dict(self._bubble(chat_id, bubble_id))
        time = _time_of(bubble)
        return time.timestamp() if time else 0, not _is_prompt(bubble)

    @cached_property
    def _workspace_folders(self) -> dict[str, str]:
        """The working folder of each chat that a workspace's own database lists."""
        user = self.file.folder.parent if self.file.folder.name == "globalStorage" else None
        folders: dict[str, str] = {}
        with suppress(OSError):
            for storage in user.folders() if user else ():
                for workspace in storage.folders() if storage.name == "workspaceStorage" else ():
                    if folder := workspace_folder(workspace):
                        folders |= dict.fromkeys(_chats_of(workspace), folder)
        return folders


def _chats_of(workspace: Folder) -> list[str]:
    # Only labels come from here. The import reports a damaged one when it meets the file itself.
    with suppress(Unreadable, OSError):
        if file := workspace.file("state.vscdb"):
            with open_database(file) as database:
                chats = as_dicts(as_dict(_Keys(database).get(_ITEMS, _WORKSPACE_CHATS)).get("allComposers"))
            return [chat_id for chat in chats if (chat_id := as_id(chat.get("composerId")))]
    return []


def _folder_of(description: Record) -> str | None:
    return path_in(as_dict(description.get("workspaceIdentifier")).get("uri") or description.get("workspaceUri"))
