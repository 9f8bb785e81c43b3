"""Codex: one rollout a session, in JSON Lines, perhaps compressed."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

from quoth.core.errors import NotAConversation, Unreadable
from quoth.core.turns import Chat, Event, Omitted, Outcome, Problem, Role, Turn
from quoth.sources.base import ReadOptions
from quoth.sources.files import File, Folder
from quoth.sources.tools import work
from quoth.sources.tools.assistant_files import (
    PROMPT_HISTORY,
    UUID,
    coding_source,
    document_records,
    first_records,
    folder_in,
    lies_in,
    opens_with,
    require,
)
from quoth.sources.tools.calls import Result, parsed
from quoth.sources.tools.content_blocks import blocks_of, faults_in, texts_of, unknown_in
from quoth.sources.tools.jsonio import Record, as_dict, as_id, as_list, as_text, epoch_time, json_lines
from quoth.sources.tools.posts import attachment
from quoth.sources.tools.transcript import (
    Position,
    Records,
    SessionReader,
    Tail,
    digest,
    element,
    read_whole,
    remember,
    spoken,
)
from quoth.sources.tools.work import answers_text
from quoth.sources.zstd import ZSTD_MARK, UnpackedFile

_LINE_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_WRAPPED_START = rf'(?:"(?:timestamp|ordinal)"\s*:[^,\n]*,\s*)+"type"\s*:\s*"(?:{"|".join(_LINE_TYPES)})"'
_BARE_START = rf'"id"\s*:\s*"{UUID}"\s*,\s*"timestamp"\s*:[^,\n]*,\s*"instructions"\s*:'
_DOCUMENT_START = r'"session"\s*:\s*\{(?=[^{}]{0,500}"timestamp")(?=[^{}]{0,500}"id")[^{}]{0,500}"instructions"'


def _is_rollout(file: File) -> bool:
    """Whether the file is a rollout: JSON Lines, the same compressed, or the first client's JSON document."""
    if file.head.startswith(ZSTD_MARK):
        # By name too, so that a damaged one is reported and not passed over.
        return bool(re.match(r"rollout-.*\.jsonl", file.name)) or _is_lines(UnpackedFile(file))
    return _is_lines(file) or opens_with(file, _DOCUMENT_START)


def _is_bare_header(record: Record) -> bool:
    return "type" not in record and record.keys() >= {"id", "timestamp"}


def _records_unless_lines(file: File) -> Records | None:
    """The records of a compressed rollout or a JSON document. None for plain JSON Lines."""
    if file.head.startswith(ZSTD_MARK):
        return _unpacked_records(UnpackedFile(file))
    return document_records(file, "items") if opens_with(file, _DOCUMENT_START) else None


def _is_lines(file: File) -> bool:
    return opens_with(file, f"{_WRAPPED_START}|{_BARE_START}") or any(map(_is_own_record, first_records(file)))


def _is_own_record(record: Record) -> bool:
    is_wrapped = record.get("type") in _LINE_TYPES and isinstance(record.get("payload"), dict)
    return is_wrapped or record == {"record_type": "state"}


def _unpacked_records(file: UnpackedFile) -> Records:
    file.check_size()
    yield from json_lines(file)
    if file.damage:
        yield Problem(f"the compressed file is {file.damage}; copy it again from where Codex keeps it")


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
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_WAITS = ("wait", "wait_agent")


def _result_of(output: Any, tool: str | None, questions: Mapping[str, str]) -> Result:
    """The outcome of a call, and what the person typed into it."""
    text = "\n".join(texts_of(as_dict(output).get("content", output)))
    if text.startswith('{"output":'):  # The first shell tool wrapped its output with the exit code.
        wrapped = as_dict(parsed(text))
        text, code = as_text(wrapped.get("output", text)) or "", as_dict(wrapped.get("metadata")).get("exit_code")
        return Result(text, "refused" if _REFUSAL.match(text[:_HEAD]) else "failed" if code else "ran")
    if tool == "request_user_input" and (answers := as_dict(as_dict(parsed(text)).get("answers"))):
        said = answers_text((questions.get(key, ""), _answer(each)) for key, each in answers.items())
        return Result(text, "ran", said)
    report = _report_in(text) if (tool or "").rpartition("__")[2] in _WAITS else ""
    return Result(text, "failed" if as_dict(output).get("success") is False else _outcome(text), report=report)


def _report_in(text: str) -> str:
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


_CONTEXT_OPENINGS = (
    *("# agents.md instructions", "<user_instructions>", "<instructions>", "<environment_context>", "<skill>"),
    *("<user_shell_command>", "<turn_aborted>", "<hook_prompt", "<recommended_plugins>", "<subagent_notification>"),
    *("<user_action>", "warning: apply_patch was requested via", "warning: the maximum number of unified exec"),
    "another language model started to solve this problem",
)
_IMAGE_FRAME = re.compile(r"<image(?: [^\n]*)?>|</image>")
_START_TAG = re.compile(r"<([\w-]+)[\s>]")
_REQUEST_HEADING = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)


def _typed_words(blocks: Iterable[str]) -> str:
    """The words of a prompt, without the file context that editors put before them."""
    text = spoken(block for block in blocks if not _IMAGE_FRAME.fullmatch(block.strip()))
    heading = _REQUEST_HEADING.search(text)
    return text[heading.end() :].strip() if heading and text.lstrip().startswith("#") else text


def _request_in(text: str) -> str:
    """The words of a prompt, without the elements that the desktop app puts before them."""
    heading = _REQUEST_HEADING.search(text)
    return text[heading.end() :].strip() if heading and _START_TAG.match(text.lstrip()) else text


def _is_known_context(block: str) -> bool:
    return block.lstrip()[:100].lower().startswith(_CONTEXT_OPENINGS)


def _is_one_element(block: str) -> bool:
    """The shape of nearly all injected context, including the kinds that later versions add."""
    tag = _START_TAG.match(block.lstrip())
    return tag is not None and block.rstrip().endswith(f"</{tag[1]}>")


_Layer = Literal["model", "event", "completed"]

_MOST_UNPAIRED = 16
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output")
_IMAGE_BLOCKS = ("input_image", "image", "local_image")
_OLD_FOLDER = re.compile(r"Current working directory: (.+)")
_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)")
_CITATIONS = "<oai-mem-citation>"
_PLAN_TAG = re.compile(r"^</?proposed_plan>[ \t]*(?:\n|\Z)", re.MULTILINE)
_RECAP_PREFACE = "Another language model started to solve this problem"
# In a session that Codex copied from another agent, calls and their results are written as replies.
_COPIED_TURN = "external-import-turn-"
_COPIED_CALL = re.compile(r"\[external_agent_tool_call: ([^\]\n]+)\]\n(.*?)\n?\[/external_agent_tool_call\]", re.DOTALL)
_COPIED_RESULT = re.compile(
    r"\[external_agent_tool_result(: error)?\]\n(.*?)\n?\[/external_agent_tool_result\]", re.DOTALL
)
_COPIED_ARGUMENT = re.compile(r"^(command|description|file): (.*)", re.MULTILINE)
_END_OF_COPY = "<EXTERNAL SESSION IMPORTED>"
# The types of line, event and item that hold none of the conversation, or repeat what another layer has.
_OTHER_LINES = ["world_state", "inter_agent_communication", "inter_agent_communication_metadata"]
_OTHER_EVENTS = (
    *("token_count", "task_complete", "turn_complete", "turn_aborted", "agent_reasoning"),
    *("agent_reasoning_raw_content", "context_compacted", "thread_rolled_back", "thread_goal_updated"),
    *("thread_settings_applied", "entered_review_mode", "exited_review_mode", "patch_apply_end", "exec_command_end"),
    *("mcp_tool_call_end", "web_search_end", "image_generation_end", "sub_agent_activity", "undo_completed"),
    *("view_image_tool_call", "error"),
)
_OTHER_COMPLETED = (
    *("Reasoning", "Plan", "CommandExecution", "FileChange", "McpToolCall", "DynamicToolCall", "CollabAgentToolCall"),
    *("WebSearch", "ImageView", "ImageGeneration", "ContextCompaction", "HookPrompt", "SubAgentActivity", "Extension"),
)
_OTHER_ITEMS = (
    *("message", "reasoning", "agent_message", "ghost_snapshot", "compaction", "compaction_summary"),
    *("context_compaction", "tool_search_call", "tool_search_output", "image_generation_call"),
)


_ROLLOUT_FOLDERS = ("sessions", "archived_sessions")
# The folders above a rollout: its day, month and year, and `sessions`.
_DEEPEST_ROLLOUT = 4


@dataclass(frozen=True)
class _SessionIndex:
    """Codex only appends to this file, so one of the same size need not be read again for the next rollout."""

    label: str
    size: int
    file: File = field(compare=False)


@lru_cache(maxsize=1)
def _names_in(index: _SessionIndex) -> dict[str, str]:
    """Each thread's latest name. The list only adds labels, so what is damaged in it is passed over."""
    names = {}
    with suppress(OSError, Unreadable):
        for record in (item[1] for item in json_lines(index.file) if not isinstance(item, Problem)):
            if (thread := as_id(record.get("id"))) and (name := as_text(record.get("thread_name"))):
                names[thread] = name
    return names


@dataclass
class CodexReader(SessionReader):
    """Codex's records as turns.

    Each message is written up to three times, once in each layer: as the model saw it, as an event, and as a
    completed item. Which layers a file has depends on the version, so all are read and neighbouring copies get one
    id.
    """

    command_tools = ("write_stdin", "exec")

    is_subagent: bool = False
    has_events: bool = False
    # An id is its scope and a digest of all that was said in that scope so far. The scope is the Codex turn, or in
    # older files the session that a record was first written in. So only a fork's copy can share an id.
    scope: str = ""
    said: str = ""
    called: str = ""
    noted: str = ""
    # In a turn that was copied from another agent, whose lines have the time of the copy: when it really began.
    copied_time: str | None = None
    # The latest messages of one role, whose other copies may follow: the digest, id and layers of each.
    recent_role: str = ""
    recent: list[Record] = field(default_factory=list)

    @staticmethod
    def other_form(file: File) -> Records | None:
        return _records_unless_lines(file)

    def chat(self) -> Chat:
        named = re.search(UUID, self.file.name)  # For a file whose first line is torn.
        session = self.session or (named[0] if named else None)
        title = self._thread_names.get(session or "", self.title)
        return replace(super().chat(), id=session, title=title, shared_ids=bool(self.session))

    @cached_property
    def _thread_names(self) -> Mapping[str, str]:
        """Most versions keep titles only in a list, in the folder that holds `sessions` or `archived_sessions`."""
        folder: Folder | None = self.file.folder
        for _ in range(_DEEPEST_ROLLOUT):
            if folder and folder.name in _ROLLOUT_FOLDERS:
                index = folder.parent and folder.parent.file("session_index.jsonl")
                return _names_in(_SessionIndex(index.label, index.size, index)) if index else {}
            folder = folder and folder.parent
        return {}

    def in_subagent(self) -> bool:
        return self.is_subagent

    def feed(self, record: Record, line: int) -> Iterator[Turn | Omitted]:
        kind, payload = record.get("type"), as_dict(record.get("payload"))
        if kind in ("session_meta", "response_item", "event_msg") and not payload:
            self.complaints.append("the record has no payload")
        elif kind == "session_meta":
            self._open_session(payload)
        elif _is_bare_header(header := as_dict(record.get("session")) or record):
            self._open_session(header)
        elif kind == "turn_context":
            self._open_turn(payload)
        elif kind == "event_msg":
            self.has_events = True
            yield from self._event(payload, record.get("timestamp"))
        elif kind == "response_item":
            yield from self._item(payload, record.get("timestamp"))
        elif kind == "compacted":
            # Empty where the service wrote the summary, which it then encrypts.
            summary = as_text(payload.get("message")) or ""
            if summary := summary.partition("\n")[2] if summary.startswith(_RECAP_PREFACE) else summary:
                beside = replace(self._note(summary, record.get("timestamp")), replaces=self._unshown_reply(summary))
                yield work.recap(beside, summary)
        elif "payload" not in record and "record_type" not in record:
            yield from self._item(record, None)
        elif "payload" in record and kind not in _OTHER_LINES:
            yield Omitted.unknown("records", kind)

    def _unshown_reply(self, summary: str) -> str | None:
        """The id of the model's answer when it was asked for this summary. No event showed that to the person."""
        last = self.recent[-1] if self.recent and self.recent_role == "assistant" else {}
        return last["id"] if last.get("layers") == ["model"] and last["words"] == digest(summary.strip()) else None

    def _open_session(self, meta: Record) -> None:
        session = as_id(meta.get("id"))
        if not self.session and not self.has_turns:  # Later ones are copies of a fork's ancestors.
            self.session, self.parent = session, as_id(meta.get("forked_from_id"))
            self.folder = as_text(meta.get("cwd"))
            self.is_subagent = "subagent" in as_dict(meta.get("source"))
        if session == self.session:
            self.branch = work.branch_named(as_dict(meta.get("git")).get("branch")) or self.branch
        self._enter(session)

    def _open_turn(self, context: Record) -> None:
        self.move_to(context.get("cwd"))
        # Some versions count turns from 1 in every session.
        if re.fullmatch(UUID, turn_id := as_text(context.get("turn_id")) or ""):
            self._enter(turn_id)
        began = epoch_time(context.get("started_at")) if turn_id.startswith(_COPIED_TURN) else None
        self.copied_time = began.isoformat() if began else None

    def _enter(self, scope: str | None) -> None:
        if scope and scope != self.scope:
            self.scope, self.said, self.called, self.noted = scope, "", "", ""

    def _event(self, event: Record, time: Any) -> Iterator[Turn | Omitted]:
        kind, item = event.get("type"), as_dict(event.get("item"))
        if kind in ("task_started", "turn_started"):
            self._open_turn(event)
        elif kind == "thread_name_updated":
            self.title = as_text(event.get("thread_name")) or self.title
        elif kind == "user_message":
            images = [{"image_url": url} for url in as_list(event.get("images"))]
            images += [{"path": path} for path in as_list(event.get("local_images"))]
            # Early versions sent injected context as an event too, and marked it.
            if event.get("kind") not in ("user_instructions", "environment_context"):
                yield from self._prompt(self._texts(event.get("message")), images, "event", time)
        elif kind == "agent_message":
            yield from self._reply(self._texts(event.get("message")), "event", time)
        elif kind == "item_completed" and item.get("type") == "UserMessage":
            yield from self._prompt(self._texts(item.get("content")), _images(item), "completed", time)
        elif kind == "item_completed" and item.get("type") == "AgentMessage":
            yield from self._reply(self._texts(item.get("content")), "completed", time)
        elif kind == "item_completed":
            if item.get("type") not in _OTHER_COMPLETED:
                yield Omitted.unknown("completed items", item.get("type"))
        elif kind not in _OTHER_EVENTS:
            yield Omitted.unknown("events", kind)

    def _item(self, item: Record, time: Any) -> Iterator[Turn | Omitted]:
        kind, role = item.get("type"), item.get("role")
        if kind == "message":
            yield from unknown_in(item.get("content"))
        if kind == "message" and role == "user":
            texts = self._texts(item.get("content"))
            for text in texts:
                yield from self._in_users_role(text.strip(), time)
            yield from self._prompt(
                [text for text in texts if not self._is_context(text)], _images(item), "model", time
            )
        elif kind == "message" and role == "assistant":
            yield from self._reply(self._texts(item.get("content")), "model", time)
        elif kind in _CALLS:
            name = as_text(item.get("name")) or kind.removesuffix("_call")
            if namespace := as_text(item.get("namespace")):
                name = f"{namespace.rstrip('_')}__{name}"
            self.called = digest(self.said, self.called, name, as_id(item.get("call_id")))
            beside = self._turn("", "assistant", self._id(self.called), time)
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            call_id = item.get("call_id") or beside.id
            yield from self.call(beside, name, arguments, call_id)
            if name == "write_stdin" and (call := self.open_calls.get(as_id(call_id) or "")):
                call["process"] = as_id(as_dict(parsed(arguments)).get("session_id"))
            if kind == "web_search_call":  # The service runs it, so no output follows.
                yield from self.result(
                    beside, call_id, Result("", "failed" if item.get("status") == "failed" else "ran")
                )
        elif kind in _OUTPUTS:
            yield from self._output(item, self._turn("", "assistant", None, time))
        elif kind not in _OTHER_ITEMS:
            yield Omitted.unknown("items", kind)

    def _output(self, item: Record, beside: Turn) -> Iterator[Turn]:
        """A call's result. A slow commit ends in a later call that polls it, and only then is it known to have run."""
        call = self.open_calls.get(as_id(item.get("call_id")) or "", {})
        result = _result_of(item.get("output"), *self.open_call(item.get("call_id")))
        running = _RUNNING.search(result.output[:_HEAD].partition(_OUTPUT_HEADING)[0])
        yield from self.result(beside, item.get("call_id"), result)
        if running and call.get("intent"):
            remember(self.open_calls, f"process {running[1]}", call | {"is_own": True})  # The poll keeps the output.
        elif not running and call.get("process"):
            yield from self.result(beside, f"process {call['process']}", result)

    def _in_users_role(self, text: str, time: Any) -> Iterator[Turn]:
        """The person's own commands, and subagents' reports."""
        if text.startswith("<user_shell_command>") and (command := element(text.partition("<result>")[0], "command")):
            result = _result_of((element(text, "result") or "").strip(), None, {})
            yield from self.ran(self._note(command, time), command, result)
        elif text.startswith("<subagent_notification>") and (
            report := _report_in(element(text, "subagent_notification") or "")
        ):
            yield work.notice(self._note(report, time), report)

    def _turn(self, text: str, role: Role, turn_id: str | None, time: Any) -> Turn:
        # Under its real time, a copied turn is not the one that a marker of the first version stands for.
        since = work.SINCE if self.copied_time else 1
        return Turn(text, role, id=turn_id, time=self.time_of(self.copied_time or time), since=since)

    def _note(self, text: str, time: Any) -> Turn:
        """A record that is neither a message nor a call, and has no part in their ids."""
        self.noted = digest(self.said, self.called, self.noted, text)
        return self._turn("", "assistant", self._id(self.noted), time)

    def _texts(self, content: Any) -> list[str]:
        self.complaints += faults_in(content)
        return texts_of(content)

    def _is_context(self, text: str) -> bool:
        if not self.folder and (environment := element(text, "environment_context")):
            old = _OLD_FOLDER.search(environment)
            self.folder = element(environment, "cwd") or (old[1] if old else None)
        # If the person did type a lone element, the event that follows brings it back.
        return _is_known_context(text) or (self.has_events and _is_one_element(text))

    def _prompt(self, texts: list[str], images: list[Record], layer: _Layer, time: Any) -> Iterator[Turn]:
        text = _typed_words(texts)
        if not text and not images:
            return
        turn_id, is_news = self._identify("user", text, layer)
        turn = self._turn(_request_in(text), "user", turn_id, time)
        if turn.text and is_news:
            yield turn
        for number, image in enumerate(images, 1):  # From every copy: only the later ones know the file.
            path, inline = as_text(image.get("path")), _DATA_URL.match(as_text(image.get("image_url")) or "")
            name = path and re.split(r"[\\/]", path)[-1]
            yield attachment(
                turn, number, name=name, path=path, type=inline[1] if inline else None if name else "image"
            )

    def _reply(self, texts: list[str], layer: _Layer, time: Any) -> Iterator[Turn]:
        for block in texts:  # Each block has an event of its own.
            cites = block.rstrip().endswith("</oai-mem-citation>") and _CITATIONS in block
            if text := spoken([block.rpartition(_CITATIONS)[0].rstrip() if cites else block], role="assistant"):
                turn_id, is_news = self._identify("assistant", text, layer)
                if is_news:
                    yield from self._said(self._turn(_untagged(text), "assistant", turn_id, time))

    def _said(self, reply: Turn) -> Iterator[Turn]:
        """A reply, or what another agent's session had in its place."""
        if reply.text == _END_OF_COPY:
            yield replace(reply, text="The turns above were copied from another agent's session.", kind="system")
        elif call := _COPIED_CALL.fullmatch(reply.text.strip()):
            arguments = {"path" if key == "file" else key: value for key, value in _COPIED_ARGUMENT.findall(call[2])}
            yield from self.call(replace(reply, since=work.SINCE), call[1], arguments, reply.id)
        elif result := _COPIED_RESULT.fullmatch(reply.text.strip()):
            waiting = next(iter(self.open_calls), None)  # They name no call, and come in the calls' order.
            turns = self.result(reply, waiting, Result(result[2], "failed" if result[1] else "ran"))
            yield from (replace(turn, replaces=reply.id) for turn in turns)
        else:
            yield reply

    def _identify(self, role: Role, text: str, layer: _Layer) -> tuple[str | None, bool]:
        """The id of the message that this is a copy of, and whether its words are new."""
        if role != self.recent_role:
            self.recent_role, self.recent = role, []
        words = digest(text.strip())
        unpaired = [each for each in self.recent if layer not in each["layers"]]
        message = next((each for each in unpaired if each["words"] == words), None)
        is_news = message is None
        # The copy that comes second can differ, and is the better one: the prompt as typed, the reply in full.
        if is_news and unpaired and unpaired[-1] is self.recent[-1] and (layer == "model") == (role == "assistant"):
            message = unpaired[-1]
        if message is None:
            self.said = digest(self.said, role, words)
            message = {"id": self._id(self.said), "layers": []}
            self.recent = [*self.recent[1 - _MOST_UNPAIRED :], message]
        message["words"] = words
        message["layers"].append(layer)
        return message["id"], is_news

    def _id(self, mark: str) -> str:
        return f"{self.scope}:{mark}"


def _untagged(reply: str) -> str:
    """A reply without the tags that mark its plan."""
    return _PLAN_TAG.sub("", reply).strip() or reply if _PLAN_TAG.search(reply) else reply


def _images(message: Record) -> list[Record]:
    return blocks_of(message.get("content"), *_IMAGE_BLOCKS)


_OWN_FILES = (
    r"/\.codex/(?:[^/]+$|(?:\.tmp|archived_sessions|cache|log|memories|plugins|prompts|rules|sessions|shell_snapshots"
    r"|skills|sqlite|tmp|vendor_imports)/)"
)


def resume(file: File, options: ReadOptions, position: Position | None = None) -> Tail:
    """What a live rollout has gained since `position`."""
    return Tail(CodexReader, file, options, position)


def _recognise(file: File) -> bool:
    if _is_rollout(file):
        return True
    keys = next(first_records(file), {}).keys()
    if keys == {"session_id", "ts", "text"}:
        raise NotAConversation(PROMPT_HISTORY.format("Codex's sessions folder"))
    if keys == {"id", "thread_name", "updated_at"} or lies_in(file, _OWN_FILES):
        raise NotAConversation("this is one of Codex's lists or settings; import the rollouts in its sessions folder")
    return False


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    require(_is_rollout(file), "a Codex rollout, which has one JSON record a line")
    yield from read_whole(CodexReader, file, options)


def _places() -> list[Path]:
    home = folder_in("CODEX_HOME") or Path.home() / ".codex"
    return [home / "sessions", home / "archived_sessions"]


SOURCE = coding_source(
    name="codex",
    title="Codex",
    obtain="Import the folders ~/.codex/sessions and ~/.codex/archived_sessions.",
    recognise=_recognise,
    read=_read,
    places=_places,
    version=4,
)
