"""A coding assistant's transcript, read whole or from where an earlier read stopped, by the same code."""

import json
import math
import zlib
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from hashlib import blake2b
from typing import IO, Any, ClassVar, NamedTuple

from quoth.core.limits import RECORD_CHARACTERS
from quoth.core.turns import Chat, Event, Omitted, Problem, Role, Turn, altered
from quoth.sources.base import ReadOptions
from quoth.sources.files import File
from quoth.sources.tools import work
from quoth.sources.tools.calls import Result, command_in, is_own_call, parsed, tool_call, tool_output, without_injected
from quoth.sources.tools.jsonio import (
    JoinedRecord,
    Record,
    as_dict,
    as_id,
    as_text,
    epoch_time,
    iso_time,
    json_lines,
    parse_line,
)
from quoth.sources.tools.text import PAST_LIMIT, pass_line
from quoth.text.effects import BRANCH_NOTICE, FOLDER, joined
from quoth.text.encoding import encoding_of

Records = Iterator[tuple[int, Record] | Problem]
_SUBAGENT_TURNS = "messages of subagents (see --include-subagents)"

_UNSAVED = ("file", "options", "complaints")
_MOST_REMEMBERED = 100
_REWRITE_WINDOW = 64
_SEAL_BYTES = 1024
_AT_ONCE = "!"
# The parts of a reader's state that hold a conversation's words.
_WORDED = ("title", "summaries", "queued", "branch")
_WORDED_IN_CALL = ("turn", "questions", "intent", "place")
# What a reader yielded, and in which conversation: None for that of a subagent who was not asked for.
_Placed = tuple[Chat | None, Event]


@dataclass
class TranscriptReader(ABC):
    """Turns a transcript's records into events, one record at a time.

    Every field but `file`, `options` and `complaints` is state that outlives the process: JSON values, and few of them.
    """

    # The tools that run commands and have no `command` among their arguments.
    command_tools: ClassVar[tuple[str, ...]] = ()

    file: File
    options: ReadOptions
    complaints: list[str] = field(default_factory=list)
    has_turns: bool = False
    # The calls whose result is still to come, by the host's id of each.
    open_calls: dict[str, Record] = field(default_factory=dict)
    # The git branch that the session is on, and a digest of the last one that got a record.
    branch: str | None = None
    noted_branch: str | None = None

    @abstractmethod
    def feed(self, record: Record, line: int) -> Iterator[Turn | Omitted]:
        """What one record says. A turn with the id of an earlier one replaces it."""

    @abstractmethod
    def chat(self) -> Chat:
        """The conversation of the turn that was yielded last, as far as it is known."""

    @abstractmethod
    def in_subagent(self) -> bool: ...

    @staticmethod
    def other_form(file: File) -> Records | None:
        """The records of a file that is not JSON Lines, such as an older client's."""
        return None

    def state(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name not in _UNSAVED}

    def working_folder(self) -> str:
        """The folder that the session has moved to. Empty while it is in the one in which it began."""
        return self.chat().cwd or ""

    def time_of(self, value: Any) -> datetime | None:
        time = utc_time(value)
        if time is None and value not in (None, ""):
            self.complaints.append("the time is not an ISO 8601 time, so the record is read without one")
        return time

    def epoch_time_of(self, milliseconds: Any) -> datetime | None:
        time = epoch_time(milliseconds, 1000)
        if time and 1970 < time.year < 9999:
            return time
        if milliseconds not in (None, "", 0):
            self.complaints.append("the time is not a Unix time in milliseconds, so the record is read without one")
        return None

    def note_branch(self, turn: Turn) -> Iterator[Turn]:
        """A record of the branch, after the first message that was written on it."""
        if self.branch and turn.id and not self.in_subagent() and (noted := digest(self.branch)) != self.noted_branch:
            self.noted_branch = noted
            yield work.notice(altered(turn, id=f"{turn.id}#branch-{noted}", meta=None), BRANCH_NOTICE + self.branch)

    def call(self, beside: Turn, name: Any, arguments: Any, call_id: Any, plan: str | None = None) -> Iterator[Turn]:
        """The record of a call, with the id, time and role of `beside`. One that presents a plan is a message.

        `plan` is for a host whose plans no tool's name gives away.
        """
        tool, arguments = as_id(name) or "tool", parsed(arguments)
        named = as_dict(arguments)
        command = command_in(named)
        turn = tool_call(beside, tool, arguments)
        if turn and (plan := plan or work.plan_in(tool, named)):
            turn = altered(turn, text=plan, kind="message", since=work.SINCE)
        elif turn and (items := work.list_in(tool, named)):
            turn = altered(turn, text=work.shortened(f"{tool}:\n{items}", work.LONGEST_LIST), since=work.SINCE)
        elif turn and beside.role == "user":
            text = work.shortened(f"! {command}", work.LONGEST_LIST)
            turn = altered(turn, text=text, role="user", since=work.SINCE)
        folder = work.folder_of(arguments, self.working_folder())
        intent = work.intent_of(tool, arguments, folder) if turn else None
        has_moved = turn and folder and command and folder not in (".", joined(self.chat().folder or "", "."))
        place = {FOLDER: folder} if has_moved else {}
        if turn and (intent or place):
            turn = altered(turn, meta={"tool": tool} | place | work.effects_in(intent, Result("", None), self.branch))
        if key := as_id(call_id):
            call = {"tool": tool, "id": beside.id, "turn": turn and _saved(turn), "questions": work.questions_in(named)}
            call |= {"intent": intent, "place": place}
            is_command = tool in self.command_tools or bool(command)
            remember(self.open_calls, key, call | {"is_own": is_own_call(tool, arguments), "is_command": is_command})
        if turn:
            yield turn

    def own_command(self, beside: Turn, command: str, call_id: str) -> Iterator[Turn]:
        """The record of a shell command that the person ran with `!`."""
        return self.call(altered(beside, role="user"), "shell", {"command": command.strip()}, call_id)

    def finished_call(
        self, beside: Turn, name: Any, arguments: Any, result: Result, plan: str | None = None
    ) -> Iterator[Turn]:
        """The records of a call that its host keeps together with its result."""
        yield from self.call(beside, name, arguments, _AT_ONCE, plan)
        yield from self.result(altered(beside, role="assistant"), _AT_ONCE, result)

    def ran(self, beside: Turn, command: str, result: Result) -> Iterator[Turn]:
        """The records of a shell command that the person ran with `!`, and of its result."""
        return self.finished_call(altered(beside, role="user"), "shell", {"command": command.strip()}, result)

    def open_call(self, call_id: Any) -> tuple[str | None, dict[str, str]]:
        """The tool of a call that waits for its result, and the questions that it asked."""
        call = self.open_calls.get(as_id(call_id) or "", {})
        return call.get("tool"), call.get("questions") or {}

    def result(self, beside: Turn, call_id: Any, result: Result) -> Iterator[Turn]:
        """The call again, with its outcome; then what is kept of the result, at the time of `beside`.

        Of an unknown call only the person's words are kept, under the id of `beside`: it may have been to Quoth.
        """
        call = self.open_calls.pop(as_id(call_id) or "", None)
        if call:
            beside = altered(beside, id=call["id"] and f"{call['id']}#output")
            facts = work.effects_in(call.get("intent"), result, self.branch)
            if call["turn"] and call["id"] and (result.outcome or facts):
                yield _with_result(call, ({"outcome": result.outcome} if result.outcome else {}) | facts)
        if result.said.strip():
            yield altered(beside, text=result.said, role="user", since=work.SINCE)
        elif call and not call["is_own"]:
            if self.options.tool_output:
                text, since = result.output, 1
            elif result.outcome == "failed" and call["is_command"]:
                text, since = work.failure_excerpt(result.output), work.SINCE
            else:
                text, since = work.report(result.report), work.SINCE
            if text and (turn := tool_output(altered(beside, since=since), call["tool"], text)):
                yield turn


@dataclass
class SessionReader(TranscriptReader):
    """A reader of one session, whose labels it learns as it goes."""

    # Whether a turn's id is unique among all the host's sessions.
    shared_ids: ClassVar[bool] = False

    session: str | None = None
    title: str | None = None
    # The folder in which it began, and the one that it is in now.
    folder: str | None = None
    cwd: str | None = None
    # The session that it was forked from.
    parent: str | None = None
    # The subagent of the present record, whose turns are a conversation of their own.
    agent: str | None = None

    def chat(self) -> Chat:
        cwd = None if self.cwd == self.folder else self.cwd
        if self.agent:
            return Chat(f"{self.session}/agent-{self.agent}", folder=self.folder, shared_ids=self.shared_ids, cwd=cwd)
        return Chat(self.session, self.title, self.folder, self.parent, self.shared_ids, cwd=cwd)

    def in_subagent(self) -> bool:
        return self.agent is not None

    def move_to(self, folder: Any) -> None:
        self.cwd = as_text(folder) or self.cwd
        self.folder = self.folder or self.cwd


def _saved(turn: Turn) -> list[Any]:
    return [turn.text, turn.role, turn.kind, turn.time and turn.time.isoformat(), turn.copied_from, turn.since]


def _with_result(call: Record, facts: Record) -> Turn:
    text, role, kind, time, copied_from, since = call["turn"]
    meta = {"tool": call["tool"]} | (call.get("place") or {}) | facts
    return Turn(text, role, kind, call["id"], time=iso_time(time), meta=meta, copied_from=copied_from, since=since)


def utc_time(value: Any) -> datetime | None:
    """An ISO 8601 time. These clients write UTC, so that is what a time without an offset means."""
    time = iso_time(value)
    if not (time and 1 < time.year < 9999):
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def remember(recent: dict[str, Any], key: str, value: Any) -> None:
    """Add to a part of a reader's state, which must stay small: the oldest entry makes room."""
    recent[key] = value
    if len(recent) > _MOST_REMEMBERED:
        del recent[next(iter(recent))]


def digest(*parts: str | None) -> str:
    """A short stand-in for some texts, in an id or in a reader's state."""
    return blake2b("\0".join(part or "" for part in parts).encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


def read_whole(kind: type[TranscriptReader], file: File, options: ReadOptions) -> Iterator[Event]:
    return events_of(kind(file, options), kind.other_form(file) or json_lines(file))


def events_of(reader: TranscriptReader, records: Records) -> Iterator[Event]:
    """The reader's events, with a Chat wherever the conversation changes or gains a title."""
    announced = None
    for chat, event in _last_wordings(_fed(reader, records)):
        if isinstance(event, Problem):
            yield event
        elif chat is None:
            if isinstance(event, Turn) and event.kind == "message":
                yield Omitted(_SUBAGENT_TURNS)
        elif isinstance(event, Omitted):
            yield event
        else:
            # A chat without an id cannot be returned to: yielding it again would open another.
            if chat != announced and (chat.id or not announced or announced.id):
                announced = chat
                yield chat
            if isinstance(event, Turn):
                yield event


def _fed(reader: TranscriptReader, records: Records) -> Iterator[_Placed]:
    title = reader.chat().title if reader.has_turns else None
    for item in records:
        if isinstance(item, Problem):
            yield None, item
            continue
        line, record = item
        for event in reader.feed(record, line):
            if not isinstance(event, Turn):
                yield _wanted_chat(reader), event
                continue
            reader.has_turns = True
            turn = altered(event, since=work.SINCE) if isinstance(record, JoinedRecord) else event
            chat = _wanted_chat(reader)
            for each in (turn, *reader.note_branch(turn)) if turn.kind == "message" else (turn,):
                yield chat, each
        while reader.complaints:
            yield None, Problem(reader.complaints.pop(0), line)
        if reader.has_turns and (chat := _wanted_chat(reader)) and chat.title not in (None, title):
            title = chat.title
            yield chat, chat


def _wanted_chat(reader: TranscriptReader) -> Chat | None:
    return reader.chat() if reader.options.include_subagents or not reader.in_subagent() else None


def _last_wordings(events: Iterable[_Placed]) -> Iterator[_Placed]:
    """Clients write a turn again as it is completed. Within a short run, only its last form goes on, in its place."""
    waiting: OrderedDict[object, _Placed] = OrderedDict()
    for number, (chat, event) in enumerate(events):
        key = (chat and chat.id, event.id) if isinstance(event, Turn) and event.id else number
        if isinstance(event, Turn) and event.replaces:
            waiting.pop((chat and chat.id, event.replaces), None)
        waiting[key] = chat, event
        if len(waiting) > _REWRITE_WINDOW:
            yield waiting.popitem(last=False)[1]
    yield from waiting.values()


class Position(NamedTuple):
    """Where a read stopped. `json.dumps` saves it, and `Position(*json.loads(saved))` brings it back."""

    offset: int
    line: int
    state: dict[str, Any]
    # A checksum of the bytes just before the offset, which tells a file that grew from one that was rewritten.
    seal: int
    # The version of the source that read so far.
    version: int = 1

    def wordless(self) -> "Position":
        """Without titles, queued prompts and the words of open calls, for a conversation that may keep none."""
        state = {key: type(held)() if key in _WORDED else held for key, held in self.state.items()}
        if calls := state.get("open_calls"):
            state["open_calls"] = {key: call | dict.fromkeys(_WORDED_IN_CALL) for key, call in calls.items()}
        return self._replace(state=state)


class Tail:
    """The events of the whole lines after a position. Once they are all taken, `position` is the one to save.

    A file that was rewritten, or is not UTF-8 JSON Lines, is read from its start: ids make that harmless.
    """

    def __init__(
        self, kind: type[TranscriptReader], file: File, options: ReadOptions, position: Position | None = None
    ) -> None:
        self._kind = kind
        self._file = file
        self._options = options
        self.position = position or Position(0, 0, {}, 0)
        # Set this to stop at the first line's end past so many bytes; `has_more` then says that it did.
        self.most_bytes = math.inf
        self.has_more = False
        # Whether the read went on from the position, and did not start again.
        self.is_resumed = False

    def __iter__(self) -> Iterator[Event]:
        with self._file.open() as stream:
            reader = self._restored(stream)
            self.is_resumed = reader is not None
            self._offset, self._line = self.position[:2] if reader else (0, 0)
            if not reader and (records := self._unfollowable()):
                yield from events_of(self._kind(self._file, self._options), records)
                self.position = Position(0, 0, {}, 0)
                return
            reader = reader or self._kind(self._file, self._options)
            yield from events_of(reader, self._whole_lines(stream))
            self.position = Position(self._offset, self._line, reader.state(), _seal(stream, self._offset))

    def _restored(self, stream: IO[bytes]) -> TranscriptReader | None:
        offset, _, state, seal, _ = self.position
        same_version = state.keys() == self._kind(self._file, self._options).state().keys()
        if offset <= 0 or not same_version or _seal(stream, offset) != seal:
            return None
        # A copy, so that the caller's position still holds if the events are not stored.
        return self._kind(self._file, self._options, **json.loads(json.dumps(state)))

    def _unfollowable(self) -> Records | None:
        # The last line may end inside a character, since the host is still writing it.
        is_utf8 = encoding_of(self._file.head.rpartition(b"\n")[0] or self._file.head) == "utf-8"
        return self._kind.other_form(self._file) or (None if is_utf8 else json_lines(self._file))

    def _whole_lines(self, stream: IO[bytes]) -> Records:
        stream.seek(self._offset)
        stop = self._offset + self.most_bytes
        while raw := stream.readline(RECORD_CHARACTERS + 1):
            self.has_more = self._offset >= stop
            if not self.has_more and len(raw) > RECORD_CHARACTERS and not raw.endswith(b"\n") and pass_line(stream):
                self._offset, self._line = stream.tell(), self._line + 1
                yield Problem(f"a line {PAST_LIMIT}", self._line)
                continue
            if self.has_more or not raw.endswith(b"\n"):
                return
            text = raw.decode("utf-8-sig", "replace")
            self._offset += len(raw)
            self._line += 1
            if not text.isspace():
                yield from parse_line(text, self._line)


def _seal(stream: IO[bytes], offset: int) -> int:
    stream.seek(max(0, offset - _SEAL_BYTES))
    return zlib.crc32(stream.read(min(offset, _SEAL_BYTES)))


def element(text: str, tag: str) -> str | None:
    """What stands between the first start tag and the last end tag."""
    _, opened, rest = text.partition(f"<{tag}>")
    inside, closed, _ = rest.rpartition(f"</{tag}>")
    return inside if opened and closed else None


def unwrapped(text: str, *tags: str) -> str:
    """The text without these elements at its start, or on lines of their own at its end. Others are mentions."""
    if "</" not in text:
        return text
    start, end = 0, len(text)
    while after := _end_of_leading(text, start, tags):
        start = after
    while (before := _start_of_trailing(text, start, end, tags)) is not None:
        end = before
    return text if end - start == len(text) else text[start:end].strip()


def spoken(texts: Iterable[str], separator: str = "\n\n", role: Role = "user") -> str:
    """The text blocks of one message as one text, without what Quoth injected. Empty if nothing was said."""
    text = without_injected(separator.join(filter(str.strip, texts) if separator else texts), role)
    return text if text.strip() else ""


def _end_of_leading(text: str, start: int, tags: tuple[str, ...]) -> int | None:
    while start < len(text) and text[start].isspace():
        start += 1
    for tag in tags:
        if text.startswith(f"<{tag}>", start) and (close := text.find(f"</{tag}>", start)) >= 0:
            return close + len(f"</{tag}>")
    return None


def _start_of_trailing(text: str, start: int, end: int, tags: tuple[str, ...]) -> int | None:
    while end > start and text[end - 1].isspace():
        end -= 1
    for tag in tags:
        if text.endswith(f"</{tag}>", start, end):
            opening = text.rfind(f"<{tag}>", start, end)
            if opening > start and text[opening - 1] == "\n":
                return opening
    return None
