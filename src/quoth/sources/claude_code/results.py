"""What a tool's result says of its call, and what the person typed into it."""

import re
from collections.abc import Iterator, Sequence

from quoth.sources.tools.blocks import texts_of
from quoth.sources.tools.calls import Result
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.prompts import element, unwrapped
from quoth.sources.tools.values import as_dict, as_list, as_text
from quoth.sources.tools.work import answers_text

_REFUSAL = re.compile(
    r"(?:Error: )?(?:The user doesn't want to (?:proceed|take this action)|\[Request interrupted by user"
    r"|Permission (?:for this (?:tool use|action)|to use ).{0,2000}?(?:was|has been) (?:auto-)?denied"
    r"|The agent proposed a plan that was rejected|Claude requested permissions to|User rejected tool use)",
    re.DOTALL,
)
_SAID = re.compile(r"[Tt]he user (?:said|provided the following reason for the rejection):\s*")
_HOSTS_NOTE = "\n\nNote: The user's next message"
# In place of typed words, where the person answered some questions and wants to talk, or to skip the rest.
_UNFINISHED = ("The user wants to clarify these questions.", "The user has indicated they have provided enough answers")
_PARTIAL_ANSWER = re.compile(r'^- "((?:(?!"\n  ).)*)"\n  Answer: (.*?)(?=\n- "|\Z)', re.DOTALL | re.MULTILINE)
_ANSWERED = re.compile(r"(?:User has answered your questions|Your questions have been answered|The user answered): ")
_CLOSING = re.compile(r"\. (?:You can now continue|Read the answers carefully)[^\n\"]*\Z")
_ANSWER_END = re.compile(r'"(?: selected preview:\n.*?)?(?: user notes: (.*))?\Z', re.DOTALL)
_EDITED_PLAN = "## Approved Plan (edited by user):\n"
_SUBAGENTS = ("Task", "Agent")
_REPORT_FOOTER = re.compile(r"\nagentId: \w+ \(.*\Z", re.DOTALL)


def result_of(block: Record, details: Record, tool: str | None, questions: Sequence[str]) -> Result:
    """`details` is the record's `toolUseResult`, which copies of a transcript often lack."""
    output = unwrapped("\n".join(texts_of(block.get("content"))), "system-reminder")
    is_error = block.get("is_error") is True
    if (is_error or output.startswith("The user doesn't want to")) and _REFUSAL.match(output):
        said = _said_at_refusal(output)
        # The host writes the same when a plan is accepted into a fresh context.
        return Result(output, None if tool == "ExitPlanMode" and not said else "refused", said)
    if is_error:
        return Result(output, "failed")
    if tool in ("AskUserQuestion", None) and (opening := _ANSWERED.match(output)):
        answers = list(_given_answers(details)) or _written_answers(output[opening.end() :], questions)
        return Result(output, "ran", answers_text(answers))
    if tool == "AskUserQuestion":
        return Result(output, "ran", answers_text(_given_answers(details)))
    if tool == "ExitPlanMode":
        return Result(output, "ran", output.partition(_EDITED_PLAN)[2])
    return Result(output, "ran", report=_report(tool, output))


def _said_at_refusal(output: str) -> str:
    said = [*_SAID.split(output, 1), ""][1].partition(_HOSTS_NOTE)[0]
    return answers_text(_PARTIAL_ANSWER.findall(said)) if said.startswith(_UNFINISHED) else said


def _given_answers(details: Record) -> Iterator[tuple[str, str]]:
    answers, annotations = as_dict(details.get("answers")), as_dict(details.get("annotations"))
    for question in answers | annotations:
        notes = as_dict(annotations.get(question)).get("notes")
        parts = [*(as_list(answers.get(question)) or [answers.get(question)]), notes]
        yield question, "\n".join(dict.fromkeys(filter(None, map(as_text, parts))))


def _written_answers(text: str, questions: Sequence[str]) -> list[tuple[str, str]]:
    """Reads `"question"="answer", …`. Nothing is escaped there, so only the questions tell where an answer ends."""
    text = _CLOSING.sub("", text.rstrip())
    pieces = re.split(f'(?:^|, )"({"|".join(map(re.escape, questions))})"="', text)
    if pieces[0]:
        return [("", text)]
    answers = (_ANSWER_END.sub(lambda end: f"\n{end[1] or ''}", answer, 1) for answer in pieces[2::2])
    return list(zip(pieces[1::2], answers, strict=True))


def _report(tool: str | None, output: str) -> str:
    if tool in _SUBAGENTS and not output.startswith(("Async agent launched", "Spawned successfully")):
        return _REPORT_FOOTER.sub("", output)
    if tool == "TaskOutput" and "<task_type>local_agent</task_type>\n\n<status>completed</status>" in output:
        return element(output, "output") or ""
    return ""
