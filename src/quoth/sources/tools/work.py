"""The records of a coding agent's work: plans, lists, summaries and reports, alike for every host."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from quoth.core.turns import Turn, altered
from quoth.sources.tools.calls import Result, command_in, patch_in, without_injected
from quoth.sources.tools.jsonio import as_dict, as_dicts, as_id, as_list, as_text
from quoth.text import effects

# The version of the coding sources that first kept these records.
SINCE = 2
LONGEST_LIST = 2000
LONGEST_REPORT = 8000
_LONGEST_RECAP = 16_000
_END_CHARACTERS = 1000
_EARLIER_FAULTS = 4
_LONGEST_FAULT = 200
_LONGEST_BRANCH = 255
_CUT = "[…]"

_PLAN_TOOL = re.compile(r"(?:exit|create)_?plan(?:_?mode)?", re.IGNORECASE)
_TODO_KEYS = ("content", "step", "subject", "title", "description")
_FOLDER_KEYS = ("workdir", "working_directory", "cwd", "dir_path", "directory")
_BOXES = {"completed": "x", "in_progress": "~", "in-progress": "~", "cancelled": "-", "deleted": "-"}
_CHECKLIST = re.compile(r"^[ \t]*+(?:[-*] )?\[([ xX~-])\] ++(.+)", re.MULTILINE)
_MARKS = {"X": "x", "-": "~"}
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_FAULT = re.compile(r"(?i)\b(?:fail(?:ed|ure)?|fatal|panic|exit code)\b|(?:error|exception)\b")


def branch_named(value: Any) -> str | None:
    """A git branch's name. Hosts write HEAD where there is none."""
    return value if isinstance(value, str) and value != "HEAD" and 0 < len(value) <= _LONGEST_BRANCH else None


def plan_in(tool: str, arguments: Mapping[str, Any]) -> str | None:
    """The plan that a call puts to the user."""
    return as_text(arguments.get("plan")) if _PLAN_TOOL.fullmatch(tool) else None


def list_in(tool: str, arguments: Mapping[str, Any]) -> str | None:
    """The to-do list that a call writes, or the questions that it asks, one item a line."""
    lines: list[str | None]
    if effects.TODO_TOOL.fullmatch(tool) and isinstance(checklist := arguments.get("todos"), str):
        lines = [f"[{_MARKS.get(box, box)}] {words}" for box, words in _CHECKLIST.findall(checklist)]
    elif effects.TODO_TOOL.fullmatch(tool):
        items = as_dicts(arguments.get("todos") or arguments.get("plan") or [arguments])
        lines = [as_text(arguments.get("explanation")), *map(_todo, items)]
    elif "questions" in arguments:
        lines = [line for each in as_dicts(arguments["questions"]) for line in _question(each)]
    else:
        return None
    return "\n".join(filter(None, lines)) or None


def folder_of(arguments: Any, folder: str) -> str:
    """The folder in which a call runs, given the one that its session has moved to."""
    given = next(filter(None, map(as_text, map(as_dict(arguments).get, _FOLDER_KEYS))), None)
    return effects.joined(folder, given) if given and command_in(arguments) else folder


def intent_of(tool: str, arguments: Any, folder: str) -> dict[str, Any] | None:
    """What a call does to the checkout if it succeeds. None for an edit of one file, which its record tells."""
    named = as_dict(arguments)
    command = command_in(arguments)
    if files := [effects.joined(folder, each) for each in effects.patched_files(patch_in(arguments))]:
        # A script can apply a patch and run commands too.
        others = {} if "*** " in command else effects.intended(command, folder) or {}
        return others | {"files": files + others.get("files", [])}
    return effects.intended(command, folder) if command else effects.intended_by_tool(tool, named)


def effects_in(intent: Mapping[str, Any] | None, result: Result, branch: str | None) -> dict[str, Any]:
    """What a call's `meta` gains by its result. `branch` is the one that the host names, which needs no note."""
    if task := effects.new_task(result.output):
        return {effects.EFFECTS: {"task": task}}
    if not intent or result.outcome == "refused":
        return {}
    done = effects.confirmed(intent, result.output, result.outcome == "failed")
    if branch and done.get("branch") == branch:
        del done["branch"]
    # Where nothing came of it, that is noted too, or the command's words would be taken for the deed.
    is_news = done.keys() - {"folder"} or intent.get("commits") or intent.get("pull_requests")
    return {effects.EFFECTS: done} if is_news else {}


def questions_in(arguments: Mapping[str, Any]) -> dict[str, str]:
    """Each question of a call, by its id, or else its number from 0."""
    if "questions" not in arguments:
        return {}
    questions = enumerate(as_dicts(arguments["questions"]))
    return {as_id(each.get("id")) or str(number): _asked(each) for number, each in questions}


def answers_text(answers: Iterable[tuple[str, str]]) -> str:
    """Each answer below its question. That is quoted, since it is not the user's own words."""
    return "\n\n".join(
        "".join(f"> {line}\n" for line in question.splitlines()) + answer.strip()
        for question, answer in answers
        if answer.strip()
    )


def message(blank: Turn, texts: Iterable[str]) -> Iterator[Turn]:
    """The message that these texts make together, if they say anything."""
    text = without_injected("\n\n".join(filter(str.strip, texts)), blank.role)
    if text.strip():
        yield altered(blank, text=text)


def part_of(message: Turn, name: str) -> Turn:
    """A record within a message, such as "call2", under an id of its own."""
    return altered(message, id=message.id and f"{message.id}#{name}")


def exited(output: str, code: Any) -> Result:
    """The result of a call, which failed if it has an exit code other than 0."""
    return Result(output, "failed" if as_id(code) not in (None, "0") else "ran")


def recap(beside: Turn, summary: str) -> Turn:
    """The record of the summary that replaced the model's context."""
    text = shortened(without_injected(summary), _LONGEST_RECAP)
    return altered(beside, text=text, role="assistant", kind="system", meta={"recap": True}, since=SINCE)


def notice(beside: Turn, text: str) -> Turn:
    """The record of what a host or another agent wrote in the user's role."""
    return altered(beside, text=report(text), role="assistant", kind="system", since=SINCE)


def report(text: str) -> str:
    """What is kept of a subagent's report."""
    return shortened(without_injected(text), LONGEST_REPORT)


def failure_excerpt(output: str) -> str:
    """The last lines of a failed command's output, below the first few earlier ones that name a fault."""
    text = _TERMINAL_CODE.sub("", output).strip()
    if len(text) <= _END_CHARACTERS:
        return text
    start = text.find("\n", -_END_CHARACTERS) + 1 or len(text) - _END_CHARACTERS
    faults = (line[:_LONGEST_FAULT] for line in text[:start].splitlines() if _FAULT.search(line))
    return "\n".join([*list(dict.fromkeys(faults))[:_EARLIER_FAULTS], _CUT, text[start:]])


def shortened(text: str, most: int) -> str:
    """A long text without its middle, since conclusions stand at either end. It is cut between lines if it has any."""
    text = text.strip()
    if len(text) <= most:
        return text
    half = (most - len(_CUT)) // 2 - 1
    head, tail = text[:half], text[-half:]
    return f"{head.rpartition(chr(10))[0] or head}\n{_CUT}\n{tail.partition(chr(10))[2] or tail}"


def _todo(item: Mapping[str, Any]) -> str | None:
    words = [text for key in _TODO_KEYS if (text := as_text(item.get(key)))]
    number = as_id(item.get("taskId") or (None if words else item.get("id")))
    if not (words or number):
        return None
    box = _BOXES.get(str(item.get("status")).lower().removeprefix("todo_status_"), " ")
    return f"[{box}] " + ": ".join([f"task {number}", *words] if number else words)


def _question(question: Mapping[str, Any]) -> list[str]:
    offered = as_list(question.get("options") or question.get("choices") or question.get("suggest"))
    described = (as_dict(each) or {"label": each} for each in offered)
    options = (
        (as_text(each.get("label") or each.get("answer")), as_text(each.get("description"))) for each in described
    )
    return [_asked(question), *(f"- {': '.join(filter(None, option))}" for option in options if any(option))]


def _asked(question: Mapping[str, Any]) -> str:
    return as_text(question.get("question")) or as_text(question.get("prompt")) or ""
