"""Claude Code: one JSON Lines transcript a session."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from quoth.core.errors import NotAConversation
from quoth.core.turns import Event, Omitted, Role, Turn, altered
from quoth.sources.base import ReadOptions
from quoth.sources.files import File
from quoth.sources.tools import work
from quoth.sources.tools.assistant_files import (
    PROMPT_HISTORY,
    UUID,
    coding_source,
    first_records,
    folder_in,
    lies_in,
    opens_with,
    require,
)
from quoth.sources.tools.calls import Result, without_injected
from quoth.sources.tools.content_blocks import blocks_of, faults_in, is_ordinary, texts_of, unknown_in
from quoth.sources.tools.jsonio import Record, as_dict, as_id, as_list, as_text
from quoth.sources.tools.posts import attachment
from quoth.sources.tools.transcript import (
    Position,
    SessionReader,
    Tail,
    digest,
    element,
    read_whole,
    remember,
    spoken,
    unwrapped,
)
from quoth.sources.tools.work import answers_text

_ADDED_ELEMENTS = ("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics", "local-command-caveat")
_COMMAND_OPENINGS = ("<command-name>", "<command-message>")
_RECAP_OPENING = "This session is being continued from a previous conversation"
_TASK_OPENINGS = ("<task-notification>", "<agent-notification>")
_MACHINE_OPENINGS = (
    *("<local-command-stdout>", "<local-command-stderr>", "<local-command-caveat>"),
    *("<bash-input>", "<bash-stdout>", "<bash-stderr>"),
    *("<user-prompt-submit-hook>", "[Request interrupted by user", "Stop hook feedback:"),
    *(_RECAP_OPENING, *_TASK_OPENINGS),
)
_MACHINE_ORIGINS = ("task-notification", "peer")
_NOTICE = re.compile(
    r"\s*(?:(?:Another Claude session sent a message[^\n]{0,300}\s{0,20})?<(?:teammate|cross-session)-message "
    r"|Operation stopped by hook:)"
)
_RECAP_CLOSING = re.compile(
    r"\n(?:If you need specific details from before compaction|(?:Please c|C)ontinue the conversation from where)"
)
_PLAN_OPENING = "Implement the following plan:\n\n"
_PLAN_CLOSING = "\nIf you need specific details from before exiting plan mode"
_PLAN_FEEDBACK = "\n\nUser feedback on this plan: "


def _is_flagged_as_machinery(record: Record) -> bool:
    """Whether a record in the user's role is marked as written by the host."""
    origin = as_dict(record.get("origin")).get("kind")
    return record.get("isMeta") is True or record.get("isCompactSummary") is True or origin in _MACHINE_ORIGINS


def _typed_words(content: Any) -> str:
    """What the person typed, among all that Claude Code writes in the user's role."""
    return spoken(map(_typed, texts_of(content)))


def _bare_text(content: Any) -> str:
    """All the text of a record, without the elements that the host adds to any."""
    return "\n\n".join(filter(None, map(_bare, texts_of(content)))).strip()


def _recap_in(record: Record, text: str) -> str | None:
    """A compaction's summary, without the host's instructions around it."""
    if text.startswith(_RECAP_OPENING):
        text = text.partition("\n")[2]
    elif record.get("isCompactSummary") is not True:
        return None
    return _RECAP_CLOSING.split(text)[0].strip()


def _notice_in(text: str) -> str | None:
    """Another agent's message or report, or a hook's reason for stopping a prompt."""
    if text.startswith(_TASK_OPENINGS):
        result = element(text, "result")
        return result and f"{element(text, 'summary') or ''}\n\n{result}".strip()
    return text if _NOTICE.match(text) else None


def _accepted_plan(record: Record, text: str) -> tuple[str, str] | None:
    """The plan with which the host opens a fresh context, and what the person typed while accepting it."""
    if not (text.startswith(_PLAN_OPENING) and ("planContent" in record or _PLAN_CLOSING in text)):
        return None
    plan, _, feedback = text.removeprefix(_PLAN_OPENING).partition(_PLAN_FEEDBACK)
    return plan.partition(_PLAN_CLOSING)[0].strip(), feedback


def _bare(block: str) -> str:
    return unwrapped(without_injected(block), *_ADDED_ELEMENTS)


def _typed(block: str) -> str:
    text = _bare(block)
    opening = text.lstrip()
    if opening.startswith(_COMMAND_OPENINGS):
        # A bare command says nothing, but its arguments are often the whole request.
        arguments = (element(text, "command-args") or "").strip()
        return arguments and f"{element(text, 'command-name') or ''} {arguments}".strip()
    return "" if opening.startswith(_MACHINE_OPENINGS) or _NOTICE.match(text) else text


_MOST_QUEUED = 100
_BARE_COMMAND = re.compile(r"\s*/[\w:-]+\s*")
# The queue has this where the prompt that is sent has the pasted text.
_PLACEHOLDER = re.compile(r"\[(?:Pasted text|Image) #\d[^\[\]\n]{0,40}\]")


@dataclass
class _PromptQueue:
    """Prompts typed during a reply. Many versions record one only as it enters and leaves the queue."""

    # Each has a `text`, a `timestamp`, perhaps a `uuid`, and `taken`: when the running reply took it in, if it has.
    queued: list[Record] = field(default_factory=list)
    # Whether the host wrote a record of its own for what the running reply took in.
    delivered: bool = False

    def operate(self, record: Record) -> Iterator[Omitted]:
        """Apply one `queue-operation` record."""
        operation, time = record.get("operation"), as_text(record.get("timestamp"))
        text = _worth_keeping(record)
        if operation == "enqueue":
            self._add(text, {"timestamp": time})
        elif operation == "popAll":
            if self.sent(text):
                yield Omitted("queued prompts that were taken back before they were sent")
        elif operation == "remove" and record.get("reason") == "absorbed_mid_turn":
            self.sent(text)
            if not self.delivered:
                self._add(text, {"timestamp": time, "uuid": as_text(record.get("commandUuid")), "taken": time or ""})
        elif operation == "remove" and self.delivered:
            self.sent(text)
        elif operation == "remove":
            # One that names no prompt stands for all: a reply takes in the whole queue at once.
            for each in self.queued:
                if "content" not in record or each["text"] == text:
                    each.setdefault("taken", time or "")
        elif operation != "dequeue":
            yield Omitted.unknown("queue operations", operation)

    def sent(self, text: str) -> bool:
        """Drop the waiting prompts that this text holds, since it has a record of its own. Returns whether any was."""
        before = len(self.queued)
        self.queued = [
            each
            for each in self.queued
            if "taken" in each or not all(piece.strip() in text for piece in _PLACEHOLDER.split(each["text"]))
        ]
        return len(self.queued) < before

    def deliver(self) -> None:
        """Note that the host wrote its own record of the prompts that the running reply took in."""
        self.queued, self.delivered = [each for each in self.queued if "taken" not in each], True

    def taken_before(self, time: str) -> list[Record]:
        """The prompts of which a later turn shows that no other record will come."""
        self.delivered = False
        # The queue is written at once and replies a little late, so an earlier reply can follow it in the file.
        due = [each for each in self.queued if "taken" in each and each["taken"] <= time]
        self.queued = [each for each in self.queued if each not in due]
        return due

    def _add(self, text: str, facts: Record) -> None:
        if text:
            self.queued = [*self.queued[1 - _MOST_QUEUED :], facts | {"text": text}]


def _worth_keeping(record: Record) -> str:
    text = _bare_text(content := record.get("content"))
    if _notice_in(text):
        return text
    return "" if _BARE_COMMAND.fullmatch(text) else _typed_words(content)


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
_CLOSING = re.compile(r"\. (?:You can now continue|Read the answers carefully)[^\n\"]{0,400}+\Z")
_ANSWER_END = re.compile(r'"(?: selected preview:\n.*?)?(?: user notes: (.*))?\Z', re.DOTALL)
_EDITED_PLAN = "## Approved Plan (edited by user):\n"
_SUBAGENTS = ("Task", "Agent")
_REPORT_FOOTER = re.compile(r"\nagentId: \w+ \(.*\Z", re.DOTALL)


def _result_of(block: Record, details: Record, tool: str | None, questions: Sequence[str]) -> Result:
    """The outcome of a call, and what the person typed into it.

    `details` is the record's `toolUseResult`, which copies of a transcript often lack.
    """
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
class ClaudeCodeReader(_PromptQueue, SessionReader):
    """Reads the records in the file's order, which keeps both sides of a compaction or a rewind."""

    shared_ids = True

    title_rank: int = 0
    # A summary may describe another session. It waits here, by its last record's id, until that record is seen.
    summaries: dict[str, str] = field(default_factory=dict)
    last_uuid: str | None = None
    # Early versions name no subagent: a chain of records is known by its first.
    chains: dict[str, str] = field(default_factory=dict)

    def feed(self, record: Record, line: int) -> Iterator[Turn | Omitted]:
        self._locate(record)
        self._learn_title(record)
        kind = record.get("type")
        if kind in ("user", "assistant"):
            content = as_dict(record.get("message")).get("content")
            if not is_ordinary(content):
                self.complaints += faults_in(content)
                yield from unknown_in(content)
            if (self.queued or self.delivered) and (kind == "assistant" or not blocks_of(content, "tool_result")):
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
        """Follow the session, folder, branch and subagent that a record belongs to."""
        self.agent = None
        uuid, session = as_id(record.get("uuid")), as_id(record.get("sessionId"))
        # Some versions open a resumed session with records that still name the earlier one, where they belong.
        if session and (not self.session or (uuid and record.get("type") in ("user", "assistant"))):
            if self.session not in (None, session) and self.has_turns:
                self.parent, self.title, self.title_rank = None, None, 0
            self.session = session
        self.move_to(record.get("cwd"))
        if "gitBranch" in record:
            self.branch = work.branch_named(record["gitBranch"])
        if (origin := _forked_from(record)) and origin != self.session:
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
        written = record.get("timestamp")
        # A fork's copy keeps the time, so even a record without a uuid is stored once.
        turn_id = as_id(record.get("uuid")) or digest(as_text(written) or f"{self.session}:{line}", role, text)
        return Turn(text, role, id=turn_id, time=self.time_of(written), copied_from=_forked_from(record))

    def _user(self, record: Record, content: Any, line: int) -> Iterator[Turn]:
        has_text, is_typed = bool(texts_of(content)), not _is_flagged_as_machinery(record)
        text = _bare_text(content) if has_text else ""
        turn = self._turn(record, _typed_words(content) if has_text and is_typed else "", "user", line)
        for number, block in enumerate(blocks_of(content, "tool_result"), 1):
            tool, questions = self.open_call(call_id := block.get("tool_use_id"))
            result = _result_of(block, as_dict(record.get("toolUseResult")), tool, list(questions.values()))
            yield from self.result(altered(turn, id=f"{turn.id}#result{number}"), call_id, result)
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
        """A record in the user's role: typed words, a summary, a plan, a report or a command."""
        if summary := _recap_in(record, text):
            yield work.recap(turn, summary)
        elif accepted := _accepted_plan(record, text):
            plan, feedback = accepted
            yield altered(turn, text=plan, role="assistant")
            if feedback:
                yield altered(turn, text=feedback, id=f"{turn.id}#feedback", since=work.SINCE)
        elif turn.text:
            yield turn
        elif report := _notice_in(text):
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
                beside = altered(turn, id=f"{turn.id}#call{number}")
                yield from self.call(beside, block.get("name"), block.get("input"), block.get("id"))

    def _system(self, record: Record, line: int) -> Iterator[Turn | Omitted]:
        subtype, content = record.get("subtype"), as_text(record.get("content")) or ""
        if subtype == "local_command":
            if content.startswith("<command-") and (text := _typed_words(content)):
                self.sent(text)
                yield altered(self._turn(record, text, "user", line), since=work.SINCE)
        elif subtype is not None and subtype not in _STATUS:
            yield Omitted.unknown("system records", subtype)

    def _attachment(self, record: Record, line: int) -> Iterator[Turn | Omitted]:
        attached = as_dict(record.get("attachment"))
        if attached.get("type") == "queued_command":
            self.deliver()
            is_typed = attached.get("commandMode", "prompt") == "prompt" and not _is_flagged_as_machinery(attached)
            yield from self._user(record if is_typed else record | {"isMeta": True}, attached.get("prompt"), line)
        elif attached.get("type") not in _CONTEXT:
            yield Omitted.unknown("attachments", attached.get("type"))

    def _taken_in_before(self, record: Record, line: int) -> Iterator[Turn]:
        for prompt in () if self.agent else self.taken_before(as_text(record.get("timestamp")) or ""):
            turns = self._user(prompt, prompt["text"], line)
            yield from turns if "uuid" in prompt else (altered(turn, since=work.SINCE) for turn in turns)


def _forked_from(record: Record) -> str | None:
    return as_id(as_dict(record["forkedFrom"]).get("sessionId")) if "forkedFrom" in record else None


# A transcript may hold nothing but these.
_OPENING_TYPES = (
    "file-history-snapshot",
    "queue-operation",
    "permission-mode",
    "last-prompt",
    "ai-title",
    "custom-title",
)
_FIRST_KEY = rf'"parentUuid"\s*:[^\n]{{0,200}}"isSidechain"|"type"\s*:\s*"(?:{"|".join(_OPENING_TYPES)})"'
# A project's folder is its working folder's path, with `-` for each separator.
_PROJECT = r"/(?:-|[A-Za-z]--)[A-Za-z0-9-]*(?:\.zip)?"
_OWN_FILES = (
    rf"{_PROJECT}/(?:memory/|sessions-index\.json$|{UUID}/(?:subagents|session-memory)/)|/agent-[^/]+\.meta\.json$"
    r"|/\.claude/(?:[^/]+$|(?:agents|backups|cache|commands|debug|file-history|ide|paste-cache|plans|plugins|projects"
    r"|rules|session-env|sessions|shell-snapshots|skills|statsig|tasks|telemetry|todos)/)"
)


def resume(file: File, options: ReadOptions, position: Position | None = None) -> Tail:
    """What a live transcript has gained since `position`."""
    return Tail(ClaudeCodeReader, file, options, position)


def _recognise(file: File) -> bool:
    # By place first: a tool's output, or a backup of an edited file, can itself look like any export.
    if lies_in(file, rf"/{UUID}/tool-results/|/\.claude/file-history/"):
        raise NotAConversation("this is a tool's output or a backup kept by Claude Code; import the .jsonl transcripts")
    if _is_transcript(file):
        return True
    if opens_with(file, r'"display"\s*:') and '"pastedContents"' in file.head_text:
        raise NotAConversation(PROMPT_HISTORY.format("Claude Code's projects folder"))
    if lies_in(file, _OWN_FILES):
        raise NotAConversation("this is one of Claude Code's notes or settings; import the .jsonl transcripts")
    return False


def _is_transcript(file: File) -> bool:
    return opens_with(file, _FIRST_KEY) or any(map(_is_own_record, first_records(file)))


def _is_own_record(record: Record) -> bool:
    kind = record.get("type")
    if "uuid" in record and "sessionId" in record:
        is_turn = kind in ("user", "assistant") and "content" in as_dict(record.get("message"))
        return is_turn or "isSidechain" in record
    return kind in _OPENING_TYPES or (kind == "summary" and "leafUuid" in record)


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    require(_is_transcript(file), "a Claude Code transcript, which has one JSON record a line")
    yield from read_whole(ClaudeCodeReader, file, options)


def _places() -> list[Path]:
    if chosen := folder_in("CLAUDE_CONFIG_DIR"):
        return [chosen / "projects"]
    settings = folder_in("XDG_CONFIG_HOME") or Path.home() / ".config"
    return [Path.home() / ".claude" / "projects", settings / "claude" / "projects"]


SOURCE = coding_source(
    name="claude-code",
    title="Claude Code",
    obtain="Import the folder ~/.claude/projects. Claude Code deletes its transcripts after 30 days by default.",
    recognise=_recognise,
    read=_read,
    places=_places,
    version=3,
)
