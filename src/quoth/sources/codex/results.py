"""What a call's output says of the call, and what the person typed into it."""

import re
from collections.abc import Mapping
from typing import Any

from quoth.model.stream import Outcome
from quoth.sources.tools.blocks import texts_of
from quoth.sources.tools.calls import Result, parsed
from quoth.sources.tools.values import as_dict, as_list, as_text
from quoth.sources.tools.work import answers_text

_HEAD = 500
_OUTPUT_HEADING = "\nOutput:\n"
_REFUSAL = re.compile(
    r"(?:exec command |patch )?rejected by user|user (?:rejected|cancelled) MCP|request_user_input was cancelled"
    r"|(?:Wall time: [^\n]*\n)?aborted(?: by user|\Z)|(?:Script failed.*?|\w+ failed[^\n]*?)Rejected\(",
    re.DOTALL,
)
_FAILURE = re.compile(
    r"Script failed|execution error|failed (?:in sandbox|to parse function)|unsupported (?:custom tool )?call"
    r"|(?:apply_patch|exec_command|write_stdin|tool call)(?: verification)? (?:failed|error)|patch rejected"
)
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d+)$", re.MULTILINE)
_WAITS = ("wait", "wait_agent")


def result_of(output: Any, tool: str | None, questions: Mapping[str, str]) -> Result:
    text = "\n".join(texts_of(as_dict(output).get("content", output)))
    if text.startswith('{"output":'):  # The first shell tool wrapped its output with the exit code.
        wrapped = as_dict(parsed(text))
        text, code = as_text(wrapped.get("output", text)) or "", as_dict(wrapped.get("metadata")).get("exit_code")
        return Result(text, "refused" if _REFUSAL.match(text[:_HEAD]) else "failed" if code else "ran")
    if tool == "request_user_input" and (answers := as_dict(as_dict(parsed(text)).get("answers"))):
        said = answers_text((questions.get(key, ""), _answer(each)) for key, each in answers.items())
        return Result(text, "ran", said)
    report = report_in(text) if (tool or "").rpartition("__")[2] in _WAITS else ""
    return Result(text, "failed" if as_dict(output).get("success") is False else _outcome(text), report=report)


def report_in(text: str) -> str:
    """The last words of the subagents whose status a notification or a wait gives."""
    status = as_dict(as_dict(parsed(text)).get("status"))
    return "\n\n".join(filter(None, (as_text(as_dict(each).get("completed")) for each in (status, *status.values()))))


def _outcome(text: str) -> Outcome:
    head = text[:_HEAD]
    if _REFUSAL.match(head):
        return "refused"
    framing, is_framed, _ = head.partition(_OUTPUT_HEADING)
    code = _EXIT_CODE.search(framing) if is_framed else _EXIT_CODE.match(head)
    return "failed" if (code and code[1] != "0") or _FAILURE.match(head) else "ran"


def _answer(answer: Any) -> str:
    parts = filter(None, map(as_text, as_list(as_dict(answer).get("answers"))))
    return "\n".join(part.removeprefix("user_note: ") for part in parts)
