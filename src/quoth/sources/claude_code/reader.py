"""Claude Code's records as turns, in the file's order, which keeps both sides of a compaction or a rewind."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from quoth.model.stream import Chat, Omitted, Role, Turn
from quoth.sources.claude_code import typed
from quoth.sources.claude_code.queue import PromptQueue
from quoth.sources.claude_code.results import result_of
from quoth.sources.tools import work
from quoth.sources.tools.attachments import attachment
from quoth.sources.tools.blocks import blocks_of, faults_in, texts_of, unknown_in
from quoth.sources.tools.calls import Result
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.prompts import element, spoken
from quoth.sources.tools.transcript import Reader, chat_in, digest, remember
from quoth.sources.tools.values import as_dict, as_id, as_text

_FILLER = "No response requested."
# A person's own title outranks the model's, and that outranks an old summary.
_TITLES = {"custom-title": (3, "customTitle"), "ai-title": (2, "aiTitle")}
_SUMMARY_RANK = 1
_OWN_COMMAND = "!"
# The types of record, of `system` record and of `attachment` that are known to hold none of the conversation.
_BOOKKEEPING = (
    *("summary", "custom-title", "ai-title", "progress", "file-history-snapshot", "file-history-delta"),
    *("permission-mode", "mode", "pr-link", "last-prompt", "tag", "agent-name", "agent-color", "agent-setting"),
    *("attribution-snapshot", "worktree-state", "content-replacement", "bridge-session"),
)
_STATUS = (
    *("stop_hook_summary", "turn_duration", "compact_boundary", "microcompact_boundary", "api_error", "informational"),
    *("bridge_status", "away_summary", "scheduled_task_fire", "memory_saved", "agents_killed"),
)
_CONTEXT = (
    *("hook_success", "hook_additional_context", "hook_system_message", "hook_blocking_error"),
    *("hook_non_blocking_error", "hook_cancelled", "async_hook_response", "todo_reminder", "task_reminder"),
    *("task_status", "skill_listing", "invoked_skills", "agent_listing_delta", "deferred_tools_delta"),
    *("mcp_instructions_delta", "command_permissions", "plan_mode", "plan_mode_exit", "plan_mode_reentry"),
    *("plan_file_reference", "auto_mode", "auto_mode_exit", "file", "directory", "edited_text_file", "nested_memory"),
    *("compact_file_reference", "opened_file_in_ide", "selected_lines_in_ide", "diagnostics", "date_change"),
    "output_style",
)


@dataclass
class ClaudeCodeReader(PromptQueue, Reader):
    session: str | None = None
    folder: str | None = None
    cwd: str | None = None
    parent: str | None = None
    title: str | None = None
    title_rank: int = 0
    # A summary may describe another session. It waits here, by its last record's id, until that record is seen.
    summaries: dict[str, str] = field(default_factory=dict)
    last_uuid: str | None = None
    # The subagent of the present record. Early versions name none: a chain of records is known by its first.
    agent: str | None = None
    chains: dict[str, str] = field(default_factory=dict)

    def chat(self) -> Chat:
        if self.agent:
            return chat_in(self.cwd, Chat(f"{self.session}/agent-{self.agent}", folder=self.folder, shared_ids=True))
        return chat_in(self.cwd, Chat(self.session, self.title, self.folder, self.parent, shared_ids=True))

    def in_subagent(self) -> bool:
        return self.agent is not None

    def feed(self, record: Record, line: int) -> Iterator[Turn | Omitted]:
        self._locate(record)
        self._learn_title(record)
        kind = record.get("type")
        if kind in ("user", "assistant"):
            content = as_dict(record.get("message")).get("content")
            self.complaints += faults_in(content)
            yield from unknown_in(content)
            if kind == "assistant" or not blocks_of(content, "tool_result"):
                yield from self._taken_in_before(record, line)
            yield from (self._user if kind == "user" else self._assistant)(record, content, line)
        elif kind == "attachment":
            yield from self._attachment(record, line)
        elif kind == "queue-operation":
            yield from self.operate(record)
        elif kind == "system":
            yield from self._system(record, line)
        elif kind not in _BOOKKEEPING:
            yield Omitted.unknown("records", kind)

    def _locate(self, record: Record) -> None:
        self.agent = None
        uuid, session = as_id(record.get("uuid")), as_id(record.get("sessionId"))
        # Some versions open a resumed session with records that still name the earlier one, where they belong.
        if session and (not self.session or (uuid and record.get("type") in ("user", "assistant"))):
            if self.session not in (None, session) and self.has_turns:
                self.parent, self.title, self.title_rank = None, None, 0
            self.session = session
        self.cwd = as_text(record.get("cwd")) or self.cwd
        self.folder = self.folder or self.cwd
        if "gitBranch" in record:
            self.branch = work.branch_named(record["gitBranch"])
        if (origin := _origin(record)) and origin != self.session:
            self.parent = origin
        if record.get("isSidechain") is True:
            self.agent = as_id(record.get("agentId"))
            if not self.agent:
                self.agent = self.chains.get(as_id(record.get("parentUuid")) or "") or uuid or "unnamed"
                remember(self.chains, uuid or self.agent, self.agent)

    def _learn_title(self, record: Record) -> None:
        kind = as_text(record.get("type"))
        self.last_uuid = as_id(record.get("uuid")) or self.last_uuid
        if kind == "summary" and (leaf := as_id(record.get("leafUuid"))):
            remember(self.summaries, leaf, as_text(record.get("summary")))
        if kind in _TITLES:
            rank, key = _TITLES[kind]
            title = as_text(record.get(key))
        else:
            rank, title = _SUMMARY_RANK, self.summaries.pop(self.last_uuid or "", None)
        if title and rank >= self.title_rank:
            self.title, self.title_rank = title, rank

    def _turn(self, record: Record, text: str, role: Role, line: int) -> Turn:
        written = as_text(record.get("timestamp"))
        # A fork's copy keeps the time, so even a record without a uuid is stored once.
        turn_id = as_id(record.get("uuid")) or digest(written or f"{self.session}:{line}", role, text)
        return Turn(text, role, id=turn_id, time=self.time_of(record.get("timestamp")), copied_from=_origin(record))

    def _user(self, record: Record, content: Any, line: int) -> Iterator[Turn]:
        text, is_typed = typed.bare_text(content), not typed.is_flagged_as_machinery(record)
        turn = self._turn(record, typed.typed_words(content) if is_typed else "", "user", line)
        for number, block in enumerate(blocks_of(content, "tool_result"), 1):
            tool, questions = self.open_call(call_id := block.get("tool_use_id"))
            result = result_of(block, as_dict(record.get("toolUseResult")), tool, list(questions.values()))
            yield from self.result(replace(turn, id=f"{turn.id}#result{number}"), call_id, result)
        if text and self.queued and not self.agent:
            self.sent(f"{turn.text}\n{text}")
        if text:
            yield from self._in_users_role(record, turn, text)
        if not is_typed:
            return
        for number, block in enumerate(blocks_of(content, "image", "document"), 1):
            media_type = as_text(as_dict(block.get("source")).get("media_type")) or block["type"]
            yield attachment(turn, number, name=as_text(block.get("title")), type=media_type)

    def _in_users_role(self, record: Record, turn: Turn, text: str) -> Iterator[Turn]:
        """`turn` has what the person may have typed of the record's `text`."""
        if summary := typed.recap_in(record, text):
            yield work.recap(turn, summary)
        elif accepted := typed.accepted_plan(record, text):
            plan, feedback = accepted
            yield replace(turn, text=plan, role="assistant")
            if feedback:
                yield replace(turn, text=feedback, id=f"{turn.id}#feedback", since=work.SINCE)
        elif turn.text:
            yield turn
        elif report := typed.notice_in(text):
            yield work.notice(turn, report)
        elif text.startswith("<bash-input>"):
            yield from self.own_command(turn, element(text, "bash-input") or "", _OWN_COMMAND)
        elif text.startswith(("<bash-stdout>", "<bash-stderr>")):  # The host keeps no exit code.
            output = "\n".join(filter(None, (element(text, "bash-stdout"), element(text, "bash-stderr"))))
            yield from self.result(turn, _OWN_COMMAND, Result(output, None))

    def _assistant(self, record: Record, content: Any, line: int) -> Iterator[Turn]:
        if record.get("isApiErrorMessage") is True:
            return
        turn = self._turn(record, spoken(texts_of(content), role="assistant"), "assistant", line)
        if turn.text and turn.text.strip() != _FILLER:
            yield turn
        for number, block in enumerate(blocks_of(content), 1):
            if block.get("type") in ("tool_use", "server_tool_use"):
                beside = replace(turn, id=f"{turn.id}#call{number}")
                yield from self.call(beside, block.get("name"), block.get("input"), block.get("id"))

    def _system(self, record: Record, line: int) -> Iterator[Turn | Omitted]:
        subtype, content = record.get("subtype"), as_text(record.get("content")) or ""
        if subtype == "local_command":
            if content.startswith("<command-") and (text := typed.typed_words(content)):
                self.sent(text)
                yield replace(self._turn(record, text, "user", line), since=work.SINCE)
        elif subtype is not None and subtype not in _STATUS:
            yield Omitted.unknown("system records", subtype)

    def _attachment(self, record: Record, line: int) -> Iterator[Turn | Omitted]:
        attached = as_dict(record.get("attachment"))
        if attached.get("type") == "queued_command":
            self.deliver()
            is_typed = attached.get("commandMode", "prompt") == "prompt" and not typed.is_flagged_as_machinery(attached)
            yield from self._user(record if is_typed else record | {"isMeta": True}, attached.get("prompt"), line)
        elif attached.get("type") not in _CONTEXT:
            yield Omitted.unknown("attachments", attached.get("type"))

    def _taken_in_before(self, record: Record, line: int) -> Iterator[Turn]:
        for prompt in () if self.agent else self.taken_before(as_text(record.get("timestamp")) or ""):
            turns = self._user(prompt, prompt["text"], line)
            yield from turns if "uuid" in prompt else (replace(turn, since=work.SINCE) for turn in turns)


def _origin(record: Record) -> str | None:
    return as_id(as_dict(record.get("forkedFrom")).get("sessionId"))
