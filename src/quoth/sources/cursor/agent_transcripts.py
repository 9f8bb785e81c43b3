"""Cursor's agent transcripts: one message a line, with no ids and hardly any times."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from functools import cached_property
from textwrap import dedent
from typing import Any

from quoth.core.turns import Chat, Omitted, Role, Turn
from quoth.sources.files import File
from quoth.sources.tools import work
from quoth.sources.tools.assistant_files import UUID, first_records, lies_in, opens_with
from quoth.sources.tools.calls import Result
from quoth.sources.tools.content_blocks import blocks_of, faults_in, texts_of, unknown_in
from quoth.sources.tools.dates import plain_date
from quoth.sources.tools.jsonio import Record, as_dict, as_text, as_word
from quoth.sources.tools.posts import attachment
from quoth.sources.tools.text import MessageLines, numbered_lines
from quoth.sources.tools.transcript import Records, TranscriptReader, digest, element, spoken, unwrapped

_OPENING = re.compile(r"\s*user: *\n")
_ROLES = {"user:": "user", "assistant:": "assistant"}
_MACHINERY = re.compile(r"\[(Thinking|Tool call|Tool result)\] ?(.*)")
_ARGUMENT = re.compile(r"(\w+): ?(.*)")


def is_plain_text(file: File) -> bool:
    if not _OPENING.match(file.head_text):
        return False
    has_marks = "\n<user_query>" in file.head_text or "\n[Tool call] " in file.head_text
    return has_marks or lies_in(file, "/agent-transcripts/")


def _plain_text_records(file: File) -> Iterator[tuple[int, Record]]:
    """Read an older `.txt` transcript as the records that the newer form would have."""
    last_call = None
    for number, role, mark, lines in _sections(file):
        kind, name = mark.groups() if mark else ("Text", "")
        block: Record
        if kind == "Text":
            block = {"type": "text", "text": "\n".join(lines)}
        elif kind == "Tool call":
            # Of several calls in a row, the form does not say which a result answers, and one may be to Quoth.
            last_call = number if last_call is None else 0
            block = {"type": "tool_use", "id": number, "name": name.strip(), "input": _arguments(lines)}
        elif kind == "Tool result":
            block = {"type": "tool_result", "tool_use_id": last_call, "content": dedent("\n".join(lines)).strip()}
            last_call = None
        else:
            continue
        yield number, {"role": role, "message": {"content": [block]}}


def _sections(file: File) -> Iterator[tuple[int, str, re.Match[str] | None, list[str]]]:
    """Each run of speech, and each piece of machinery with its mark and its indented lines."""
    start, role, mark, in_query = 1, "user", None, False
    lines = MessageLines()
    for number, line in numbered_lines(file):
        next_role = None if in_query else _ROLES.get(line.rstrip())
        next_mark = _MACHINERY.match(line) if role == "assistant" else None
        speech_resumes = mark is not None and bool(line[:1].strip())
        if next_role or next_mark or speech_resumes:
            yield start, role, mark, lines
            start, role, mark, lines = number, next_role or role, next_mark, MessageLines()
        if not next_role and not next_mark:
            lines.append(line)
            in_query = role == "user" and (in_query or line.startswith("<user_query>")) and "</user_query>" not in line
    yield start, role, mark, lines


def _arguments(lines: list[str]) -> dict[str, str]:
    arguments: dict[str, list[str]] = {}
    value: list[str] = []
    for line in dedent("\n".join(lines)).split("\n"):
        if (found := _ARGUMENT.match(line)) and found[1] not in arguments:
            value = arguments[found[1]] = [found[2]]
        else:
            value.append(line)
    return {name: "\n".join(value).strip() for name, value in arguments.items()}


_HIDDEN_REASONING = "[REDACTED]"
_RECAP_OPENING = "[Previous conversation summary]:"
# The queries that Cursor writes itself when a background task or a subagent ends.
_OWN_QUERY = re.compile(
    r"Briefly inform the user about the task result|Perform any necessary follow-up actions in response to the subagent"
    r"|The beginning of the above subagent result is already visible"
)
# The database has the editor's inner names for the tools that a transcript shows.
_TOOL_NAMES = {
    "read_file": "Read",
    "run_terminal_cmd": "Shell",
    "run_terminal_command": "Shell",
    "ripgrep_raw_search": "Grep",
    "grep": "Grep",
    "glob_file_search": "Glob",
    "search_replace": "StrReplace",
    "write": "Write",
    "delete_file": "Delete",
    "list_dir": "LS",
    "todo_write": "TodoWrite",
    "web_search": "WebSearch",
    "create_plan": "CreatePlan",
    "ask_question": "AskQuestion",
    "task": "Task",
}


@dataclass
class CursorReader(TranscriptReader):
    """Turns with ids that are the same in both of Cursor's stores.

    The two share a chat's id and nothing finer, and one has records that the other lacks. So a prompt is known by its
    words and how often they were said before, and what answers it by its place under that prompt.
    """

    prompt_id: str = ""
    # How often each prompt came in the chat, and each reply under the present prompt, by digest.
    prompts: dict[str, int] = field(default_factory=dict)
    replies: dict[str, int] = field(default_factory=dict)
    calls: int = 0

    def prompt(self, typed: str, time: datetime | None, record: str = "") -> Iterator[Turn]:
        """`record` is all the text around the query, where the store has that."""
        if text := spoken([typed]).strip():
            self.prompt_id = _counted(self.prompts, text)
            self.replies, self.calls = {}, 0
            turn, record = self.turn(text, "user", self.prompt_id, time), record.lstrip() or text
            if record.startswith(_RECAP_OPENING):
                yield work.recap(turn, record.removeprefix(_RECAP_OPENING))
            elif _OWN_QUERY.match(text):
                yield work.notice(turn, element(record, "system_notification") or text)
            else:
                yield turn

    def recap(self, summary: str) -> Turn:
        """A summary that the database holds apart from the messages, under the id that a transcript gives it."""
        turn_id = _counted({}, f"{_RECAP_OPENING} {summary}")
        return work.recap(self.turn("", "assistant", turn_id, None), summary)

    def reply(self, written: str, time: datetime | None) -> Iterator[Turn]:
        pieces = spoken([written], role="assistant").split(_HIDDEN_REASONING)
        while pieces and not pieces[-1].strip():
            pieces.pop()
        if text := _HIDDEN_REASONING.join(pieces).strip():
            # By its first line, so that a reply that one store holds only in part is still the same reply.
            mark = _counted(self.replies, text.partition("\n")[0])
            yield self.turn(text, "assistant", f"{self.prompt_id}/{mark}", time)

    def tool(self, name: Any, arguments: Any, call_id: Any, time: datetime | None) -> Iterator[Turn]:
        self.calls += 1
        beside = self.turn("", "assistant", f"{self.prompt_id}#call{self.calls}", time)
        known_as = _TOOL_NAMES.get((as_text(name) or "").removesuffix("_v2"), name)
        yield from self.call(beside, known_as, arguments, call_id)

    def turn(self, text: str, role: Role, turn_id: str, time: datetime | None) -> Turn:
        # These ids are unique only within a chat, so they say nothing where the chat is unknown.
        return Turn(text, role, id=turn_id if self.chat().id else None, time=time)


def _counted(counts: dict[str, int], text: str) -> str:
    key = digest(" ".join(text.split()))
    counts[key] = counts.get(key, 0) + 1
    return f"{key}-{counts[key]}"


_FIRST_KEY = r'"role"\s*:\s*"(?:user|assistant)"\s*,\s*"message"\s*:\s*\{\s*"content"\s*:'
_STATUS_LINES = ("turn_ended", "error")
_TIMESTAMP = re.compile(
    r"(?P<date>(?:\w+, )?\w+ \d\d?, \d{4}),? (?:at )?"
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))?\s?(?P<half>[ap]m)?"
    r"(?: \((?P<zone>UTC|GMT)(?:(?P<sign>[+−-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?\))?",
    re.IGNORECASE,
)


def is_transcript(file: File) -> bool:
    return opens_with(file, _FIRST_KEY) or is_plain_text(file) or any(map(_is_own_record, first_records(file)))


def _is_own_record(record: Record) -> bool:
    is_turn = as_word(record.get("role")) in ("user", "assistant") and "content" in as_dict(record.get("message"))
    return (is_turn and "uuid" not in record) or (as_word(record.get("type")) == "turn_ended" and "status" in record)


@dataclass
class AgentReader(CursorReader):
    """Reads an agent transcript, in JSON Lines or the older text form."""

    images: int = 0

    @staticmethod
    def other_form(file: File) -> Records | None:
        return _plain_text_records(file) if is_plain_text(file) else None

    def chat(self) -> Chat:
        return self._chat

    def in_subagent(self) -> bool:
        return self._is_subagent

    @cached_property
    def _is_subagent(self) -> bool:
        return self.file.folder.name.lower() == "subagents"

    @cached_property
    def _chat(self) -> Chat:
        """Named by its file. A renamed copy, whose name any other chat could have too, has no id."""
        if named := re.search(UUID, self.file.stem):
            return Chat(named[0].lower())
        return Chat(self.file.stem if lies_in(self.file, "/agent-transcripts/") else None)

    def feed(self, record: Record, line: int) -> Iterator[Turn | Omitted]:
        role, content = as_word(record.get("role")), as_dict(record.get("message")).get("content")
        if role not in ("user", "assistant"):
            if content and role not in ("system", "tool"):
                self.complaints.append("the message is neither the person's nor the assistant's")
            elif not role and as_word(record.get("type")) not in _STATUS_LINES:
                yield Omitted.unknown("records", record.get("type"))
            return
        self.complaints += faults_in(content)
        yield from unknown_in(content)
        if role == "user":
            yield from self._user(content)
        for block in blocks_of(content):
            if as_word(block.get("type")) == "tool_use":
                yield from self.tool(block.get("name"), block.get("input"), block.get("id"), None)
            elif as_word(block.get("type")) == "tool_result":
                # The older form has results, and does not tell which of them are errors.
                result = Result("\n".join(texts_of(block.get("content"))), "failed" if block.get("is_error") else None)
                yield from self.result(Turn("", "assistant"), block.get("tool_use_id"), result)
            elif role == "assistant":
                yield from self.reply("".join(texts_of([block])), None)

    def _user(self, content: Any) -> Iterator[Turn]:
        text = "\n\n".join(texts_of(content))
        query = element(text, "user_query")
        time = self._time(text, query)
        yield from self.prompt(unwrapped(text, "timestamp") if query is None else query, time, text)
        for _ in blocks_of(content, "image"):
            self.images += 1
            yield attachment(self.turn("", "user", "image", time), self.images, type="image")

    def _time(self, text: str, query: str | None) -> datetime | None:
        context = text.replace(query, "", 1) if query else text
        # Attached files come first and may hold such a tag themselves, so the last one counts.
        stamp = element(context[context.rfind("<timestamp>") :], "timestamp")
        if stamp is None or (query is None and not text.lstrip().startswith("<timestamp>")):
            return None
        return _prompt_time(stamp.strip()) or self.time_of(stamp)


def _prompt_time(stamp: str) -> datetime | None:
    """Reads "Tuesday, Jul 21, 2026, 1:11 PM (UTC+3)". `strptime` would expect this machine's language."""
    found = _TIMESTAMP.fullmatch(stamp)
    dated = found and plain_date(found["date"])
    if not found or not dated:
        return None
    day = dated[0]
    hour, minute, second, hours, minutes = (
        int(part or 0) for part in found.group("hour", "minute", "second", "hours", "minutes")
    )
    if found["half"]:
        hour = hour % 12 + (12 if found["half"].lower() == "pm" else 0)
    shift = timedelta(hours=hours, minutes=minutes) * (1 if found["sign"] == "+" else -1)
    try:
        zone = timezone(shift) if found["zone"] else None
        return datetime(day.year, day.month, day.day, hour, minute, second, tzinfo=zone)
    except ValueError:
        return None
