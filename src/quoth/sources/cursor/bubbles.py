"""The messages of the editor's database, which Cursor calls bubbles, as turns."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from quoth.model.stream import Chat, Omitted, Turn
from quoth.sources.cursor.turns import CursorReader
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.transcript import utc_time
from quoth.sources.tools.values import as_dict, as_text, as_word, epoch_time

_PERSON = (1, "user")
_ASSISTANT = (2, "ai")
_TIMINGS = ("clientRpcSendTime", "clientSettleTime", "clientEndTime")
# Some timings count from the start of the editor, and would fall in 1970.
_FIRST_YEAR = 2020


def text_of(bubble: Record) -> str:
    return as_text(bubble.get("text")) or as_text(bubble.get("rawText")) or ""


def _type_of(bubble: Record) -> object:
    return as_word(bubble.get("type")) or bubble.get("type")


def is_prompt(bubble: Record) -> bool:
    return _type_of(bubble) in _PERSON


def time_of(bubble: Record) -> datetime | None:
    created, timings = bubble.get("createdAt"), as_dict(bubble.get("timingInfo"))
    times = (utc_time(created), *(epoch_time(value, 1000) for value in (created, *map(timings.get, _TIMINGS))))
    return next((time for time in times if time and _FIRST_YEAR <= time.year < 9999), None)


@dataclass(kw_only=True)
class BubbleReader(CursorReader):
    """Reads one chat. A database is always read whole, so this state is never saved."""

    conversation: Chat
    is_subagent: bool

    def chat(self) -> Chat:
        return self.conversation

    def in_subagent(self) -> bool:
        return self.is_subagent

    def feed(self, record: Record, line: int) -> Iterator[Turn | Omitted]:
        time, call = time_of(record) or self.time_of(record.get("createdAt")), as_dict(record.get("toolFormerData"))
        if not record:
            yield Omitted("messages that a Cursor chat lists but no longer holds")
        elif is_prompt(record):
            yield from self.prompt(text_of(record), time)
        elif _type_of(record) in _ASSISTANT:
            yield from self.reply(text_of(record), time)
        elif text_of(record):
            self.complaints.append("a message is neither the person's nor the assistant's")
        if call.get("name"):
            call_id = self.calls
            yield from self.tool(call["name"], call.get("rawArgs") or call.get("params"), call_id, time)
            yield from self.output(Turn("", "assistant", time=time), call_id, as_text(call.get("result")) or "")
