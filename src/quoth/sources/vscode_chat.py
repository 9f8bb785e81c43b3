"""VS Code's chat: a session as one JSON object, stored or exported, or as a log of the changes to that object."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from quoth.core.errors import NotAConversation
from quoth.core.turns import Event, Omitted, Problem, Turn, altered
from quoth.sources.base import ReadOptions
from quoth.sources.files import File
from quoth.sources.tools import work
from quoth.sources.tools.assistant_files import coding_source, document_records, opens_with, require
from quoth.sources.tools.calls import Result
from quoth.sources.tools.editors import VS_CODE_BUILDS, path_in, user_folders, workspace_folder
from quoth.sources.tools.jsonio import Record, as_dict, as_dicts, as_id, as_list, as_size, as_text, json_lines, outline
from quoth.sources.tools.transcript import Records, SessionReader, read_whole

_LOG_START = r'"kind"\s*:\s*0\s*,\s*"v"\s*:\s*\{'
_OWN_KEY = re.compile(r'"(?:responderUsername|initialLocation)"\s*:|"requestId"\s*:\s*"request_')
_WHOLE, _SET, _PUSH, _DELETE = range(4)
_DENIED, _SKIPPED = 0, 5
_LONGEST_REPLY_MS = 24 * 3600 * 1000
_FENCE = re.compile(r"\s*`{3,}[\w+#-]*\s*")
_AROUND_EDITS = ("undoStop", "textEditGroup", "notebookEditGroup", "codeblockUri")
_WITHIN_TEXT = (None, "markdownContent", "markdownVuln", "inlineReference", "codeblockUri")
_BOOKKEEPING = (
    *("prepareToolInvocation", "progressTaskSerialized", "progressTask", "progressMessage", "thinking", "undoStop"),
    *("mcpServersStarting", "confirmation", "elicitation", "elicitationSerialized", "warning", "command", "treeData"),
    *("extensions", "pullRequest", "multiDiffData", "workspaceEdit", "hook", "clearToPreviousToolInvocation"),
)


def _replayed(file: File) -> Records:
    """The session that a log's changes lead to: first its labels, then each request."""
    root: Record = {"session": {}}
    for item in json_lines(file):
        if isinstance(item, Problem):
            yield item
            continue
        try:
            _apply(root, item[1])
        except (LookupError, TypeError, AttributeError):
            yield Problem("the change does not fit the session so far", item[0])
    session = as_dict(root.get("session"))
    yield 1, session
    yield from ((1, request) for request in as_dicts(session.get("requests")))


def _apply(root: Record, change: Record) -> None:
    steps: list[Any] = [] if change["kind"] == _WHOLE else change["k"]
    *path, key = ["session", *steps]
    holder: Any = root
    for step in path:
        holder = holder[step]
    if change["kind"] in (_WHOLE, _SET, _DELETE):
        holder[key] = change.get("v")
    elif change["kind"] == _PUSH:
        items = as_list(holder.get(key) if isinstance(holder, dict) else holder[key])
        items[change.get("i", len(items)) :] = as_list(change.get("v"))
        holder[key] = items
    else:
        raise LookupError


@dataclass
class VsCodeReader(SessionReader):
    """A request is a prompt with its reply. The calls come first, and the reply's pieces are one message after them."""

    shared_ids = True

    @staticmethod
    def other_form(file: File) -> Records:
        return _replayed(file) if opens_with(file, _LOG_START) else document_records(file, "requests")

    def feed(self, record: Record, line: int) -> Iterator[Turn | Omitted]:
        if "message" not in record and "response" not in record:
            self.session = self.session or as_id(record.get("sessionId"))
            self.title = as_text(record.get("customTitle")) or self.title
            self.move_to(workspace_folder(self.file.folder.parent) if self.file.folder.name == "chatSessions" else None)
            return
        # An export has no id of its own. Its requests keep theirs, so they are stored once.
        id = as_id(record.get("requestId"))
        self.session = self.session or id
        prompt = Turn("", "user", id=id, time=self.epoch_time_of(record.get("timestamp")))
        if not isinstance(text := as_dict(record.get("message")).get("text", record.get("message")), str):
            self.complaints.append("the request has no text")
        elif not record.get("confirmation"):  # That is a button's label.
            yield from work.message(prompt, [text])
        items = as_dicts(record.get("response"))
        reply = work.part_of(altered(prompt, role="assistant"), "reply")
        edited = None
        for number, item in enumerate(items, 1):
            kind = item.get("kind")
            beside = work.part_of(reply, as_id(item.get("toolCallId")) or f"item{number}")
            if kind == "toolInvocationSerialized":
                yield from self._tool(beside, item)
            elif kind in ("textEditGroup", "notebookEditGroup"):
                if (path := path_in(item.get("uri"))) != edited:
                    yield from self.finished_call(beside, "edit", {"path": path}, Result(""))
                edited = path
            elif kind == "questionCarousel":
                yield from self._questions(beside, item)
            elif kind not in (*_WITHIN_TEXT, *_BOOKKEEPING):
                yield Omitted.unknown("parts of replies", kind)
        elapsed = as_size(as_dict(as_dict(record.get("result")).get("timings")).get("totalElapsed")) or 0
        ended = reply.time and reply.time + timedelta(milliseconds=min(elapsed, _LONGEST_REPLY_MS))
        yield from work.message(altered(reply, time=ended), _paragraphs(items))

    def _tool(self, beside: Turn, call: Record) -> Iterator[Turn]:
        facts, details = as_dict(call.get("toolSpecificData")), as_dict(call.get("resultDetails"))
        line, shown = as_dict(facts.get("commandLine")), call.get("pastTenseMessage") or call.get("invocationMessage")
        command = as_text(line.get("userEdited") or line.get("original") or facts.get("command"))
        paths = " ".join(filter(None, map(path_in, as_dict(as_dict(shown).get("uris")).values())))
        arguments = {"command": command, "path": paths, "todos": facts.get("todoList"), "description": _markdown(shown)}
        outputs = (as_text(each.get("value")) for each in as_dicts(details.get("output")) if each.get("isText"))
        output = as_text(as_dict(facts.get("terminalCommandOutput")).get("text")) or "\n".join(filter(None, outputs))
        verdict = call.get("isConfirmed")
        if verdict is False or as_dict(verdict).get("type") in (_DENIED, _SKIPPED):
            result = Result("", "refused")
        elif details.get("isError"):
            result = Result(output, "failed")
        elif facts.get("kind") == "subagent":
            result = Result(output, report=as_text(facts.get("result")) or "")
        else:
            result = work.exited(output, as_dict(facts.get("terminalCommandState")).get("exitCode"))
        # A hidden call edits a file, which the item after it names.
        if result.outcome != "ran" or call.get("presentation") != "hidden" or facts.get("todoList"):
            yield from self.finished_call(beside, call.get("toolId"), arguments, result)

    def _questions(self, beside: Turn, carousel: Record) -> Iterator[Turn]:
        questions = [
            each | {"question": _markdown(each.get("message") or each.get("title"))}
            for each in as_dicts(carousel.get("questions"))
        ]
        given = {} if carousel.get("autoReply") else as_dict(carousel.get("data"))
        said = work.answers_text((each["question"], _answer(given.get(str(each.get("id"))))) for each in questions)
        yield from self.finished_call(beside, "ask_questions", {"questions": questions}, Result("", "ran", said))


def _answer(given: Any) -> str:
    chosen = as_dict(given)
    parts = [given, chosen.get("selectedValue"), *as_list(chosen.get("selectedValues")), chosen.get("freeformValue")]
    return "\n".join(filter(None, map(as_text, parts)))


def _markdown(text: Any) -> str:
    return as_text(as_dict(text).get("value") or text) or ""


def _paragraphs(items: list[Record]) -> list[str]:
    """The runs of a reply's text between its calls, without the empty code fence around each edit."""
    runs: list[list[str]] = [[]]
    kinds = [None, *(each.get("kind") for each in items), None]
    for before, item, after in zip(kinds, items, kinds[2:], strict=False):
        if item.get("kind") not in _WITHIN_TEXT:
            runs.append([])
        elif item.get("kind") == "inlineReference":
            target = as_dict(item.get("inlineReference"))
            path = path_in(target.get("uri") or target) or ""
            runs[-1].append(as_text(item.get("name") or target.get("name")) or re.split(r"[\\/]", path)[-1])
        else:
            text, is_at_edit = _markdown(item.get("content") or item), before in _AROUND_EDITS or after in _AROUND_EDITS
            runs[-1].append("" if is_at_edit and _FENCE.fullmatch(text) else text)
    return ["".join(run).strip() for run in runs]


def _is_session(file: File) -> bool:
    text = file.head_text
    if not opens_with(file, '"') or '"requests"' not in text:
        return False
    return opens_with(file, _LOG_START) or (bool(_OWN_KEY.search(text)) and "requests" in as_dict(outline(text)))


def _recognise(file: File) -> bool:
    if not _is_session(file):
        return False
    if file.suffix == ".json" and (log := file.folder.file(f"{file.name}l")) and _is_session(log):
        raise NotAConversation("this chat goes on in the .jsonl file of the same name; import that one")
    return True


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    require(_is_session(file), "a chat of VS Code, which has a list of requests")
    yield from read_whole(VsCodeReader, file, options)


def _places() -> list[Path]:
    inside = ("workspaceStorage", "globalStorage/emptyWindowChatSessions")
    return [user / each for user in user_folders(VS_CODE_BUILDS) for each in inside]


SOURCE = coding_source(
    name="vscode-chat",
    title="VS Code chat",
    obtain='Import the folder Code/User from VS Code\'s application data, or a file from "Chat: Export Chat".',
    recognise=_recognise,
    read=_read,
    places=_places,
)
