"""Cursor's agent transcripts: one message a line, with no ids and hardly any times."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import cached_property
from typing import Any

from quoth.model.stream import Chat, Omitted, Turn
from quoth.sources.cursor.plain_text import is_plain_text, plain_text_records
from quoth.sources.cursor.turns import CursorReader
from quoth.sources.files import File
from quoth.sources.tools.attachments import attachment
from quoth.sources.tools.blocks import blocks_of, faults_in, texts_of, unknown_in
from quoth.sources.tools.calls import Result
from quoth.sources.tools.clients import UUID, first_records, lies_in, opens_with
from quoth.sources.tools.dates import plain_date
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.prompts import element, unwrapped
from quoth.sources.tools.transcript import Records
from quoth.sources.tools.values import as_dict, as_word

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
    images: int = 0

    @staticmethod
    def other_form(file: File) -> Records | None:
        return plain_text_records(file) if is_plain_text(file) else None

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
