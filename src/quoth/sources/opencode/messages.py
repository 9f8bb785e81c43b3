"""OpenCode's messages as turns. A record is a message's `info` with its `parts`, as `opencode export` writes it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from quoth.core.turns import Omitted, Turn, altered
from quoth.sources.base import ABSENT_PARENT
from quoth.sources.tools import work
from quoth.sources.tools.calls import Result
from quoth.sources.tools.content_blocks import blocks_of, faults_in, texts_of
from quoth.sources.tools.jsonio import Record, as_dict, as_dicts, as_id, as_list, as_size, as_text, as_word
from quoth.sources.tools.posts import attachment
from quoth.sources.tools.transcript import SessionReader, element, spoken

_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-")
_OWN_COMMAND = "The following tool was executed by the user"
_RUN_ARGUMENT = re.compile(r'"((?:[^"\\]++|\\"?+)*+)"')
_REFUSALS = (
    *("The user rejected permission", "The user has specified a rule which prevents", "The user dismissed"),
    "Tool execution aborted",
)
_FEEDBACK = "with the following feedback: "
_PLAN_FILE = re.compile(r"opencode[\\/]plans?[\\/][^\\/]+\.md\Z")
_OTHER_PARTS = ("step-start", "step-finish", "reasoning", "compaction", "patch", "snapshot", "agent", "retry")
# OpenCode 2 has messages of more types than the two roles.
_OTHER_MESSAGES = ("synthetic", "system", "skill", "idle", "agent-switched", "model-switched", "location-switched")


@dataclass
class OpenCodeReader(SessionReader):
    """Ids count a message's parts by type, since a fork and the move to OpenCode 2 both give the parts new ids."""

    shared_ids = True

    # The last prompt was a command that the person ran with `!`, which the next message holds as the model's call.
    is_own_command: bool = False
    # When the session was made. A fork's copies are older, and nothing else marks them once the parent is deleted.
    began: int = 0

    def describe(self, info: Record) -> None:
        """Take the labels from the session's own object."""
        own, starter, title = as_id(info.get("id")), as_id(info.get("parentID")), as_text(info.get("title"))
        self.session, self.agent = (starter, own) if starter else (own, None)
        self.title = None if _UNTITLED.match(title or "") else title
        self.began = as_size(info.get("time_created") or as_dict(info.get("time")).get("created")) or 0
        self.move_to(info.get("directory"))

    def feed(self, record: Record, line: int) -> Iterator[Turn | Omitted]:
        info = as_dict(record.get("info"))
        if "parts" not in record and not self.session:
            self.describe(info)
            return
        role, origin = as_word(info.get("role")), as_id(record.get("copied_from"))
        self.parent = origin or self.parent
        self.move_to(as_dict(info.get("path") or info.get("location")).get("cwd" if "path" in info else "directory"))
        created = as_dict(info.get("time")).get("created")
        origin = origin or (ABSENT_PARENT if 0 < (as_size(created) or 0) < self.began else None)
        blank = Turn("", "assistant", id=as_id(info.get("id")), time=self.epoch_time_of(created), copied_from=origin)
        parts = as_dicts(record.get("parts"))
        self.complaints += faults_in(blocks_of(parts, "text"))
        if role == "user":
            yield from self._prompt(altered(blank, role="user"), parts)
        elif role == "compaction" or (role == "assistant" and info.get("summary") is True):
            if summary := as_text(info.get("summary")) or spoken(texts_of(parts)):
                yield work.recap(blank, summary)
        elif role == "assistant":
            yield from self._reply(blank, parts)
        elif role == "shell":
            output = as_text(as_dict(info.get("output")).get("output")) or ""
            yield from self.ran(blank, as_text(info.get("command")) or "", work.exited(output, info.get("exit")))
        elif role not in _OTHER_MESSAGES:
            yield Omitted.unknown("messages", role)
        known = ("text", "tool", "file", "subtask", *_OTHER_PARTS)
        yield from (Omitted.unknown("parts", each.get("type")) for each in parts if each.get("type") not in known)

    def _prompt(self, blank: Turn, parts: list[Record]) -> Iterator[Turn]:
        typed = [each for each in parts if not (each.get("synthetic") or each.get("ignored"))]
        self.is_own_command = not typed and texts_of(parts) == [_OWN_COMMAND]
        briefs = [as_text(each.get("prompt")) or "" for each in parts if each.get("type") == "subtask"]
        yield from work.message(blank, [*map(_unquoted, texts_of(typed)), *briefs])
        for number, file in enumerate((each for each in parts if each.get("type") == "file"), 1):
            name = as_text(file.get("filename") or file.get("name"))
            yield attachment(blank, number, name=name, type=as_text(file.get("mime")))

    def _reply(self, blank: Turn, parts: list[Record]) -> Iterator[Turn]:
        texts = calls = 0
        for part in parts:
            if part.get("type") == "text" and not (part.get("synthetic") or part.get("ignored")):
                if text := spoken(texts_of([part]), role="assistant"):
                    texts += 1
                    yield altered(blank if texts == 1 else work.part_of(blank, f"text{texts}"), text=text)
            elif part.get("type") == "tool":
                calls += 1
                yield from self._tool(work.part_of(blank, f"call{calls}"), part)

    def _tool(self, beside: Turn, part: Record) -> Iterator[Turn]:
        tool, state = as_text(part.get("tool") or part.get("name")), as_dict(part.get("state"))
        arguments = as_dict(state.get("input"))
        if state.get("status") in ("pending", "streaming"):  # Its arguments are still being written.
            return
        is_plan = tool == "write" and _PLAN_FILE.search(str(arguments.get("filePath") or arguments.get("path")))
        plan = as_text(arguments.get("content")) if is_plan else None
        beside = altered(beside, role="user") if self.is_own_command else beside
        yield from self.finished_call(beside, tool, arguments, _result_of(tool, state), plan)


def _unquoted(text: str) -> str:
    """`opencode run` puts quotes around an argument that has spaces."""
    quoted = _RUN_ARGUMENT.fullmatch(text.rstrip("\n"))
    return quoted[1].replace('\\"', '"') if quoted and " " in text else text


def _result_of(tool: str | None, state: Record) -> Result:
    facts = as_dict(state.get("metadata"))
    if state.get("status") == "error":
        error = as_text(as_dict(state.get("error")).get("message") or state.get("error")) or ""
        if error.removeprefix("Error: ").startswith(_REFUSALS):
            return Result(error, "refused", error.partition(_FEEDBACK)[2])
        return Result(error, "failed")
    if state.get("status") != "completed":
        return Result("", None)
    output = as_text(state.get("output")) or "\n".join(texts_of(state.get("content")))
    if tool == "question":
        questions = work.questions_in(as_dict(state.get("input"))).values()
        return Result(output, "ran", work.answers_text(zip(questions, _answers(facts.get("answers")), strict=False)))
    if tool in ("task", "subagent"):
        return Result(output, report=element(output, "task_result") or output.partition("<task_metadata>")[0])
    return Result(output, "failed") if tool == "invalid" else work.exited(output, facts.get("exit"))


def _answers(chosen: Any) -> Iterator[str]:
    return ("\n".join(filter(None, map(as_text, as_list(each)))) for each in as_list(chosen))
