"""GitHub Copilot CLI: one log of events a session, in JSON Lines."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from quoth.core.turns import Event, Omitted, Turn, altered
from quoth.sources.base import ReadOptions
from quoth.sources.files import File
from quoth.sources.tools import work
from quoth.sources.tools.assistant_files import UUID, coding_source, first_records, folder_in, opens_with, require
from quoth.sources.tools.calls import Result
from quoth.sources.tools.jsonio import Record, as_dict, as_dicts, as_id, as_text, as_word
from quoth.sources.tools.posts import attachment
from quoth.sources.tools.transcript import Position, SessionReader, Tail, read_whole, spoken

_SAID = re.compile(r"User (?:selected|responded): ")
_REFUSAL = re.compile(
    r"(?:The user rejected this tool call|Plan not approved|Permission denied and could not request)"
    r"(?:\. User feedback:(.*?)(?:\n\nPlease update the plan[^\n]*)?\Z)?",
    re.DOTALL,
)
# A command that fails is still a call with `success: true`.
_EXIT_CODE = re.compile(r"<[^<>\n]*exit code (-?\d+)>\s*\Z")
_FOOTER = 200
_PLAN_FILE = re.compile(r"[\\/]session-state[\\/][^\\/]+[\\/]plan\.md\Z")
# The families of events that hold none of the conversation, or repeat it.
_BOOKKEEPING = (
    *("session", "assistant", "tool", "system", "hook", "subagent", "skill", "permission", "abort", "user_input"),
    *("elicitation", "exit_plan_mode", "external_tool", "command", "mcp", "model", "pending_messages"),
)


@dataclass
class CopilotReader(SessionReader):
    """Subagents write into the same file, with their id on each event."""

    shared_ids = True

    own_command_id: str | None = None

    def feed(self, record: Record, line: int) -> Iterator[Turn | Omitted]:
        kind, data = as_word(record.get("type")), as_dict(record.get("data"))
        self.agent = as_id(record.get("agentId") or data.get("parentToolCallId"))
        if not self.session:
            self._open(data)
        if kind in ("session.start", "session.resume", "session.context_changed"):
            context = as_dict(data.get("context")) or data
            self.move_to(context.get("cwd"))
            self.branch = work.branch_named(context.get("branch"))
        blank = Turn("", "assistant", id=as_id(record.get("id")), time=self.time_of(record.get("timestamp")))
        if kind in ("user.message", "assistant.message") and not isinstance(data.get("content"), str):
            self.complaints.append("the message has no content")
        elif kind == "user.message":
            yield from _prompt(altered(blank, role="user"), data)
        elif kind == "assistant.message":
            yield from work.message(blank, [data["content"]])
        elif kind in ("tool.execution_start", "tool.user_requested"):
            yield from self._call(altered(blank, role="user") if kind == "tool.user_requested" else blank, data)
        elif kind == "tool.execution_complete":
            yield from self.result(
                blank, data.get("toolCallId"), _result_of(data, *self.open_call(data.get("toolCallId")))
            )
        elif kind == "session.compaction_complete" and (summary := as_text(data.get("summaryContent"))):
            yield work.recap(blank, summary)
        elif kind.partition(".")[0] not in _BOOKKEEPING:
            yield Omitted.unknown("events", kind)

    def _open(self, start: Record) -> None:
        named = re.findall(UUID, self.file.label)  # For a file whose first line is torn.
        self.session = as_id(start.get("sessionId")) or (named[-1] if named else None)
        self.title = self.title or _title_beside(self.file)

    def _call(self, beside: Turn, data: Record) -> Iterator[Turn]:
        name, arguments, key, plan = as_text(data.get("toolName")), data.get("arguments"), data.get("toolCallId"), None
        if as_id(key) == self.own_command_id is not None:  # The person's own command is announced twice.
            return
        if beside.role == "user":
            self.own_command_id = as_id(key)
        named = as_dict(arguments)
        if name == "task_complete":  # In autopilot, the closing words may stand nowhere else.
            yield from work.message(beside, [as_text(named.get("summary")) or ""])
            return
        if server := as_text(data.get("mcpServerName")):
            name = f"{server}.{as_text(data.get('mcpToolName')) or name}"
        elif name == "ask_user":
            arguments = {"questions": [named]}
        elif name == "exit_plan_mode":
            plan = as_text(named.get("summary"))
        elif name == "create" and _PLAN_FILE.search(str(named.get("path"))):
            plan = as_text(named.get("file_text"))
        if name != "report_intent":
            yield from self.call(beside, name, arguments, key, plan)


def _prompt(blank: Turn, data: Record) -> Iterator[Turn]:
    is_skill = as_word(data.get("source")).startswith("skill-") or data["content"].startswith("<skill-context")
    if not (is_skill or data.get("isAutopilotContinuation")):
        yield from work.message(blank, [data["content"]])
        for number, file in enumerate(as_dicts(data.get("attachments")), 1):
            yield attachment(blank, number, name=as_text(file.get("displayName")), type=as_text(file.get("mimeType")))


def _result_of(data: Record, tool: str | None, questions: dict[str, str]) -> Result:
    error = as_dict(data.get("error"))
    output = as_text(error.get("message") or as_dict(data.get("result")).get("content")) or ""
    is_error = data.get("success") is False
    if (refusal := _REFUSAL.match(output)) and (is_error or tool == "exit_plan_mode"):
        return Result(output, "refused", spoken([refusal[1] or ""]).strip())
    if is_error:
        return Result(output, "refused" if error.get("code") in ("denied", "rejected") else "failed")
    if tool == "ask_user" and (said := _SAID.match(output)):
        return Result(output, "ran", work.answers_text([("\n".join(questions.values()), output[said.end() :])]))
    if tool in ("task", "read_agent"):
        return Result(output, report=output)
    code = _EXIT_CODE.search(output[-_FOOTER:])
    return work.exited(output, code and code[1])


def _title_beside(file: File) -> str | None:
    if not (labels := file.folder.file("workspace.yaml")):
        return None
    import yaml

    with suppress(OSError, RecursionError, yaml.YAMLError):
        found = as_dict(yaml.load(labels.head_text, yaml.BaseLoader))
        return as_text(found.get("name") or found.get("summary"))
    return None


def resume(file: File, options: ReadOptions, position: Position | None = None) -> Tail:
    """What a live session has gained since `position`."""
    return Tail(CopilotReader, file, options, position)


def _recognise(file: File) -> bool:
    return opens_with(file, r'"type"\s*:\s*"session\.start"') or any(
        each.get("type") in ("session.start", "user.message") and each.keys() >= {"data", "id", "timestamp"}
        for each in first_records(file)
    )


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    require(_recognise(file), "a Copilot CLI session, which has one JSON event a line")
    yield from read_whole(CopilotReader, file, options)


def _places() -> list[Path]:
    return [(folder_in("COPILOT_HOME") or Path.home() / ".copilot") / "session-state"]


SOURCE = coding_source(
    name="copilot-cli",
    title="Copilot CLI",
    obtain="Import the folder ~/.copilot/session-state.",
    recognise=_recognise,
    read=_read,
    places=_places,
)
