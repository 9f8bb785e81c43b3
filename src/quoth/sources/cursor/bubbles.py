"""The messages of the editor's database, which Cursor calls bubbles, as turns."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from quoth.model.stream import Chat, Omitted, Outcome, Turn
from quoth.sources.cursor.turns import CursorReader
from quoth.sources.tools.calls import Result, parsed
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.transcript import utc_time
from quoth.sources.tools.values import as_dict, as_dicts, as_id, as_list, as_text, as_word, epoch_time
from quoth.sources.tools.work import answers_text, questions_in

_PERSON = (1, "user")
_ASSISTANT = (2, "ai")
_TIMINGS = ("clientRpcSendTime", "clientSettleTime", "clientEndTime")
# Some timings count from the start of the editor, and would fall in 1970.
_FIRST_YEAR = 2020
_OUTCOMES: dict[str, Outcome] = {"completed": "ran", "error": "failed", "cancelled": "refused"}
# The key of a chat's description that has the summary of its last compaction.
SUMMARY = "latestConversationSummary"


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
        elif SUMMARY in record:
            if summary := as_text(as_dict(as_dict(record[SUMMARY]).get("summary")).get("summary")):
                yield self.recap(summary)
        elif is_prompt(record):
            yield from self.prompt(text_of(record), time)
        elif _type_of(record) in _ASSISTANT:
            yield from self.reply(text_of(record), time)
        elif text_of(record):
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
    return Result(output, outcome, report=report)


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
