"""Gemini CLI: one chat a file, in JSON Lines or, from older versions, in JSON."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from quoth.core.errors import NotAConversation
from quoth.core.turns import Event, Omitted, Outcome, Turn
from quoth.sources.base import ReadOptions
from quoth.sources.files import File, Folder
from quoth.sources.tools import work
from quoth.sources.tools.assistant_files import (
    PROMPT_HISTORY,
    coding_source,
    document_records,
    first_records,
    folder_in,
    lies_in,
    opens_with,
    require,
    small_object,
)
from quoth.sources.tools.calls import Result, parsed
from quoth.sources.tools.jsonio import Record, as_dict, as_dicts, as_id, as_text, as_word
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
    unwrapped,
)
from quoth.sources.tools.work import answers_text, questions_in

_FIRST_DIRECTORY = re.compile(r"\*\*Workspace Directories:\*\*\n *- (.+)|working in the directory: (.+)")


def _folder_beside(file: File, project_hash: str | None) -> str | None:
    """A chat's working folder, found from the files around `<home>/tmp/<project>/chats`."""
    project = _project_of(file)
    if not project:
        return None
    with suppress(OSError):
        if (marker := project.file(".project_root")) and (root := marker.head_text.strip()):
            return root
    home = project.parent and project.parent.parent
    known = as_dict(small_object(home.file("projects.json") if home else None).get("projects"))
    for path, name in known.items():
        if name == project.name or sha256(path.encode("utf-8", "replace")).hexdigest() == project_hash:
            return path
    return None


def _folder_in_context(text: str) -> str | None:
    """A chat's working folder, found in the context that the client sends at its start."""
    found = _FIRST_DIRECTORY.search(text)
    return (found[1] or found[2]).strip() if found else None


def _project_of(file: File) -> Folder | None:
    for folder in (file.folder, file.folder.parent):  # A subagent's chat lies one folder deeper.
        if folder and folder.name == "chats":
            return folder.parent
    return None


_OUTCOMES: dict[str, Outcome] = {"success": "ran", "error": "failed", "cancelled": "refused"}
_REFUSALS = ("[Operation Cancelled]", "Plan rejected.", "User cancelled the plan approval", "User dismissed ask_user")
_CANCELED = " was canceled by the user."
_FEEDBACK = re.compile(r"Plan rejected\. User feedback: (.*?)(?:\n\nThe plan is stored at: .*)?", re.DOTALL)
# A command that fails is still a call with the status "success". Its code is among the last lines.
_BAD_EXIT = re.compile(r"^Exit Code: -?[1-9]\d*$", re.MULTILINE)
_FOOTER = 300
_SUBAGENT = re.compile(r"Subagent '[^'\n]*' finished\.\nTermination Reason: [^\n]*\nResult:\n")
_PLAN_FILE = re.compile(r"[\\/]\.gemini[\\/]tmp[\\/](?:[^\\/\n]+[\\/]){1,2}plans[\\/][^\\/\n]+\.md")


def _result_of(call: Record, output: str) -> Result:
    """The outcome of a call, which Gemini CLI records within the call."""
    name, outcome = call.get("name"), _OUTCOMES.get(as_word(call.get("status")))
    if name == "ask_user" and (answers := as_dict(as_dict(parsed(output)).get("answers"))):
        questions = questions_in(as_dict(call.get("args")))
        return Result(output, "ran", answers_text((questions.get(key, ""), str(each)) for key, each in answers.items()))
    if output.startswith(_REFUSALS) and (outcome != "ran" or name in ("exit_plan_mode", "ask_user")):
        feedback = _FEEDBACK.fullmatch(output)
        return Result(output, "refused", feedback[1] if feedback else "")
    if name == "run_shell_command" and outcome != "refused" and _BAD_EXIT.search(output[-_FOOTER:]):
        return Result(output, "failed")
    finished = _SUBAGENT.match(output)
    return Result(output, outcome, report=output[finished.end() :] if finished else "")


def _plan_in(call: Record, output: str) -> str | None:
    """The plan that a call writes to the client's own folder. The call that presents it only names the file."""
    arguments = as_dict(call.get("args"))
    place = f"{arguments.get('file_path')}\n{output.partition(chr(10))[0]}"
    return as_text(arguments.get("content")) if call.get("name") == "write_file" and _PLAN_FILE.search(place) else None


_CONTEXT_OPENINGS = (
    *("<session_context>", "<hook_context>", "<loaded_context>", "This is the Gemini CLI. We are setting up"),
    *("Here is the user's editor context as a JSON", "Here is a summary of changes in the user's editor context"),
    *("I ran the following shell command:\n```", "System: Please continue."),
)
_NOTICES = ("info", "warning", "error")
_FIXED_REPLIES = ("Got it. Thanks for the additional context!", "Got it. Thanks for the context!")
_FILES_START = "\n--- Content from referenced files ---"
_FILES_END = "--- End of content ---"
# Not a path, with which a real prompt may begin.
_COMMAND = re.compile(r"\s*(?:\?|/[\w:-]+(?:\s|$))")
_SHELL_RUN = re.compile(
    r"I ran the following shell command:\n```\w*\n(.*?)\n```"
    r"(?:\n\nThis produced the following result:\n```\n(.*)\n```)?",
    re.DOTALL,
)
_SHELL_FAILURE = re.compile(r"Command (?:exited with code|terminated by signal|was cancelled)")
_STEERING = "User steering update:"
_KNOWN_PARTS = frozenset(
    ("text", "thought", "thoughtSignature", "functionCall", "functionResponse", "inlineData", "fileData")
)


@dataclass
class GeminiReader(SessionReader):
    """Gemini CLI's records as turns.

    The lines of single messages are the record of what was said. Snapshots of the model's history lack what was
    compressed or rewound, and repeat the rest under new ids, so they count only for a history that a chat starts
    with, and for the summary of a compression.
    """

    is_subagent: bool = False
    # The id of each compression's summary, by its digest: every later snapshot repeats it.
    recaps: dict[str, str | None] = field(default_factory=dict)

    @staticmethod
    def other_form(file: File) -> Records | None:
        is_document = '"messages"' in file.head_text and not any(first_records(file))
        return document_records(file, "messages") if is_document else None

    def in_subagent(self) -> bool:
        return self.is_subagent

    def feed(self, record: Record, line: int) -> Iterator[Turn | Omitted]:
        if "type" in record:
            yield from self._message(record)
            return
        header = as_dict(record.get("$set")) or record
        if not self.session and not self.has_turns and (session := as_id(header.get("sessionId"))):
            self.session, self.is_subagent = session, header.get("kind") == "subagent"
            self.folder = _folder_beside(self.file, as_text(header.get("projectHash")))
        self.title = as_text(header.get("summary")) or self.title
        is_opening = not self.has_turns
        for message in as_dicts(header.get("messages")):
            yield from self._message(message) if is_opening else self._recap(message)
        if record and not record.keys() & {"$set", "$rewindTo", "sessionId", "projectHash"}:
            yield Omitted.unknown("records", next(iter(record)))

    def _recap(self, message: Record) -> Iterator[Turn]:
        text = "\n".join(_texts(_parts(message.get("content"))))
        if as_word(message.get("type")) == "user" and _is_compression_summary(text) and digest(text) not in self.recaps:
            beside = Turn("", "user", id=as_id(message.get("id")), time=self.time_of(message.get("timestamp")))
            remember(self.recaps, digest(text), beside.id)
            yield work.recap(beside, element(text, "state_snapshot") or text)

    def _message(self, message: Record) -> Iterator[Turn | Omitted]:
        kind = as_word(message.get("type"))
        if kind not in ("user", "gemini"):
            if kind not in _NOTICES:
                self.complaints.append("the message is neither the person's nor the assistant's")
            return
        if not all(map(_is_whole, _parts(message.get("content")))) and not message.get("toolCalls"):
            self.complaints.append("the message has no content, or a part of it is damaged")
        for part in _parts(message.get("content")):
            if part and not part.keys() & _KNOWN_PARTS:
                yield Omitted.unknown("parts", next(iter(part)))
        blank = Turn("", "user", id=as_id(message.get("id")), time=self.time_of(message.get("timestamp")))
        if kind == "user":
            yield from self._prompt(message, blank)
        else:
            yield from self._reply(message, replace(blank, role="assistant"))

    def _prompt(self, message: Record, blank: Turn) -> Iterator[Turn | Omitted]:
        parts = _parts(message.get("content"))
        texts = _texts(parts)
        # What is typed during a reply is sent beside the next tool's result.
        if hints := spoken(element(text, "user_input") or "" for text in texts if text.startswith(_STEERING)):
            yield replace(blank, text=hints.strip(), since=work.SINCE)
        for part in parts:
            yield from self._unstarted(part, blank)
        if hints or any("functionResponse" in part for part in parts):
            return
        if texts and (run := _SHELL_RUN.fullmatch(texts[0].strip())):
            output = run[2] or ""
            yield from self.ran(blank, run[1], Result(output, "failed" if _SHELL_FAILURE.match(output) else "ran"))
            return
        yield from self._recap(message)
        if not self.folder and texts and texts[0].lstrip().startswith(_CONTEXT_OPENINGS):
            self.folder = _folder_in_context(texts[0])
        shown = spoken(_texts(_parts(message.get("displayContent"))), "\n")
        text = shown or _typed_words(texts)
        command = None if shown else _COMMAND.match(text)
        if command and not text[command.end() :].strip():
            yield Omitted("commands to Gemini CLI without arguments")
        elif text:
            yield replace(blank, text=text, since=work.SINCE if command else 1)
        yield from _media(parts, blank)

    def _reply(self, message: Record, blank: Turn) -> Iterator[Turn]:
        parts = _parts(message.get("content"))
        text = spoken(_texts(parts), "", "assistant")
        if text and text.strip() not in _FIXED_REPLIES:
            yield replace(blank, text=text)
        yield from _media(parts, blank)
        for number, call in enumerate(as_dicts(message.get("toolCalls")), 1):
            # Older versions name an MCP tool without its server, and show the server only here.
            if (as_text(call.get("displayName")) or "").endswith("(quoth MCP Server)"):
                continue
            time = self.time_of(call.get("timestamp")) or blank.time
            beside, output = work.part_of(replace(blank, time=time), f"call{number}"), _result_text(call.get("result"))
            key = as_id(call.get("id")) or number
            yield from self.call(beside, call.get("name"), call.get("args"), key, _plan_in(call, output))
            if output or call.get("status") != "scheduled":
                yield from self.result(beside, key, _result_of(call, output))

    def _unstarted(self, part: Record, blank: Turn) -> Iterator[Turn]:
        """In an editor, a call that is refused or cannot start stays "scheduled", and only its response tells."""
        response = as_dict(part.get("functionResponse"))
        if error := as_text(as_dict(response.get("response")).get("error")):
            result = Result(error, "refused" if error.endswith(_CANCELED) else "failed")
            yield from self.result(blank, response.get("id"), result)


def _parts(content: Any) -> list[Record]:
    parts = content if isinstance(content, list) else [content]
    return [{"text": part} if isinstance(part, str) else as_dict(part) for part in parts]


def _is_whole(part: Record) -> bool:
    return bool(part) and isinstance(part.get("text", ""), str)


def _texts(parts: list[Record]) -> list[str]:
    return [text for part in parts if not part.get("thought") and (text := as_text(part.get("text")))]


def _typed_words(texts: list[str]) -> str:
    bare = (unwrapped(text, "session_context", "hook_context") for text in texts)
    text = spoken((text for text in bare if not text.lstrip().startswith(_CONTEXT_OPENINGS)), "\n")
    before, has_files, rest = text.partition(_FILES_START)
    if has_files:
        _, has_end, after = rest.rpartition(_FILES_END)
        text = (before.rstrip() + (after if has_end else "")).strip()
    return "" if _is_compression_summary(text) else text


def _is_compression_summary(text: str) -> bool:
    text = text.strip()
    is_framed = text.startswith(("<scratchpad>", "<state_snapshot>", "```")) or text.endswith("</state_snapshot>")
    return (is_framed and element(text, "state_snapshot") is not None) or text.startswith("<state_snapshot>")


def _media(parts: list[Record], beside: Turn) -> Iterator[Turn]:
    files = [data for part in parts if (data := as_dict(part.get("inlineData") or part.get("fileData")))]
    for number, data in enumerate(files, 1):
        yield attachment(beside, number, name=as_text(data.get("displayName")), type=as_text(data.get("mimeType")))


def _result_text(result: Any) -> str:
    parts = _parts(result)
    responses = [as_dict(as_dict(part.get("functionResponse")).get("response")) for part in parts]
    outputs = [text for response in responses if (text := as_text(response.get("output") or response.get("error")))]
    return "\n".join(outputs + _texts(parts))


_HEADER_KEY = r'"(?:sessionId|projectHash|startTime|lastUpdated|kind|summary|directories|messages)"\s*:'
_PROMPT_LOG = re.compile(r'\s*\[\s*\{\s*"sessionId"\s*:[^,]*,\s*"messageId"\s*:\s*\d+\s*,\s*"type"\s*:\s*"user"')
_LEFTOVER = re.compile(r"\.jsonl?\.(?:unreadable|tmp)-")
_OWN_FILES = r"/\.gemini/(?:[^/]+$|(?:commands|extensions|history|skills|tmp)/)"


def resume(file: File, options: ReadOptions, position: Position | None = None) -> Tail:
    """What a live chat has gained since `position`."""
    return Tail(GeminiReader, file, options, position)


def _recognise(file: File) -> bool:
    if _is_chat(file):
        if _LEFTOVER.search(file.name):
            raise NotAConversation("this is a leftover of a chat that Gemini CLI wrote anew; import the chat beside it")
        return True
    if _PROMPT_LOG.match(file.head_text):
        raise NotAConversation(PROMPT_HISTORY.format("the chats folder beside it"))
    if file.name.startswith("checkpoint-") and file.suffix == ".json" and '"parts"' in file.head_text:
        raise NotAConversation("this is a Gemini CLI checkpoint, which repeats a chat; import the chats folder")
    if lies_in(file, _OWN_FILES):
        raise NotAConversation("this is one of Gemini CLI's working files or settings; import its chats folders")
    return False


def _is_chat(file: File) -> bool:
    if opens_with(file, _HEADER_KEY):
        text = file.head_text
        if '"sessionId"' in text and '"projectHash"' in text:
            return True
    return any(map(_is_own_record, first_records(file)))


def _is_own_record(record: Record) -> bool:
    return record.keys() >= {"sessionId", "projectHash"} or (
        record.keys() == {"$set"} and as_dict(record["$set"]).keys() == {"lastUpdated"}
    )


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    require(_is_chat(file), "a Gemini CLI chat, which has a sessionId and a projectHash")
    yield from read_whole(GeminiReader, file, options)


def _places() -> list[Path]:
    # The variable stands in for the person's home folder, not for .gemini.
    return [(folder_in("GEMINI_CLI_HOME") or Path.home()) / ".gemini" / "tmp"]


SOURCE = coding_source(
    name="gemini-cli",
    title="Gemini CLI",
    obtain="Import the folder ~/.gemini/tmp. Gemini CLI deletes its chats after 30 days by default.",
    recognise=_recognise,
    read=_read,
    places=_places,
    version=3,
)
