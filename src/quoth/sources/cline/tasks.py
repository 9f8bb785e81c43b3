"""A task in the editor, read from `ui_messages.json`: what Cline or Roo Code showed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from quoth.core.turns import Omitted, Turn, altered
from quoth.sources.cline.results import ApiHistory
from quoth.sources.files import File
from quoth.sources.tools import work
from quoth.sources.tools.assistant_files import UUID, document_records, small_object
from quoth.sources.tools.calls import Result, parsed
from quoth.sources.tools.jsonio import Record, as_dict, as_id, as_list, as_text, as_word
from quoth.sources.tools.posts import attachment
from quoth.sources.tools.transcript import Records, SessionReader, unwrapped

API_FILE = "api_conversation_history.json"
_QUESTION = "question"


@dataclass
class TaskReader(SessionReader):
    """Records have no ids, and several can have one time. So an id is the time, the kind, and a count of both."""

    repeats: dict[str, int] = field(default_factory=dict)
    # The option that the person clicked last, which some versions then repeat as typed words.
    selected: str | None = None

    @staticmethod
    def other_form(file: File) -> Records:
        return document_records(file)

    @cached_property
    def _api(self) -> ApiHistory:
        return ApiHistory(self.file.folder.file(API_FILE))

    def feed(self, record: Record, line: int) -> Iterator[Turn | Omitted]:
        kind, text = as_word(record.get("say") or record.get("ask")), as_text(record.get("text")) or ""
        if not self.session:
            self._open(record)
            kind = "task" if kind == "text" else kind
        is_wordless = kind == "task" and not (text or record.get("images") or record.get("files"))
        if not kind or is_wordless or not isinstance(record.get("text") or "", str):
            self.complaints.append("the record has no kind, or its text is missing or damaged")
        mark = f"{as_id(record.get('ts'))}-{kind}"
        self.repeats[mark] = self.repeats.get(mark, 0) + 1
        blank = Turn("", "assistant", id=f"{mark}-{self.repeats[mark]}", time=self.epoch_time_of(record.get("ts")))
        if kind in ("task", "user_feedback"):
            yield from self._prompt(altered(blank, role="user"), text, record)
        elif kind in ("text", "completion_result"):
            yield from work.message(blank, [unwrapped(text, "thinking").removesuffix("HAS_CHANGES")])
        elif kind in ("followup", "plan_mode_respond", "plan_mode_response"):
            yield from self._ask(
                blank, kind == "followup", as_dict(parsed(text)) or {"question": text, "response": text}
            )
        elif kind == "command":
            command = text.removesuffix("REQ_APP")
            yield from self.finished_call(blank, "execute_command", {"command": command}, self._api.take(command))
        elif kind in ("tool", "use_mcp_server"):
            yield from self._tool(blank, as_dict(parsed(text)))
        elif kind == "task_progress":
            yield from self.finished_call(blank, "update_todo", {"todos": text}, Result(""))
        elif kind == "subtask_result" and text:
            yield work.notice(blank, text)
        elif summary := as_text(as_dict(record.get("contextCondense")).get("summary")):
            yield work.recap(blank, summary)

    def _open(self, first: Record) -> None:
        folder, labels = self.file.folder, small_object(self.file.folder.file("history_item.json"))
        task = as_id(labels.get("id")) or (folder.name if re.fullmatch(rf"\d{{13}}|{UUID}", folder.name) else None)
        task = task or as_id(first.get("ts")) or self.file.stem
        starter = as_id(labels.get("rootTaskId") or labels.get("parentTaskId"))
        self.session, self.agent = (starter, task) if starter else (task, None)
        self.move_to(labels.get("workspace") or self._api.folder or self._listed_folder(task))

    def _listed_folder(self, task: str) -> str | None:
        tasks = self.file.folder.parent
        listing = tasks and tasks.parent and tasks.parent.file("state/taskHistory.json")
        entries = (each[1] for each in (document_records(listing) if listing else ()) if isinstance(each, tuple))
        return next((as_text(each.get("cwdOnTaskInitialization")) for each in entries if each.get("id") == task), None)

    def _prompt(self, blank: Turn, text: str, record: Record) -> Iterator[Turn]:
        if _QUESTION in self.open_calls:
            yield from self._answer(blank, text)
        elif text != self.selected:
            yield from work.message(blank, [text])
        self.selected = None
        names = [*(None for _ in as_list(record.get("images"))), *map(as_text, as_list(record.get("files")))]
        for number, name in enumerate(names, 1):
            yield attachment(blank, number, name=name, type=None if name else "image")

    def _ask(self, blank: Turn, is_question: bool, asked: Record) -> Iterator[Turn]:
        self.selected = as_text(asked.get("selected"))
        if is_question:
            yield from self.call(blank, "ask_followup_question", {"questions": [asked]}, _QUESTION)
            yield from self._answer(blank, self.selected) if self.selected else ()
        elif plan := as_text(asked.get("response")):
            yield from self.finished_call(blank, "plan_mode_respond", {}, Result("", None, self.selected or ""), plan)

    def _answer(self, beside: Turn, text: str) -> Iterator[Turn]:
        question = "\n".join(self.open_call(_QUESTION)[1].values())
        return self.result(beside, _QUESTION, Result("", "ran", work.answers_text([(question, text)])))

    def _tool(self, blank: Turn, call: Record) -> Iterator[Turn]:
        name, server = as_text(call.get("tool")), as_text(call.get("serverName"))
        if name == "summarizeTask" and (summary := as_text(call.get("content"))):
            yield work.recap(blank, summary)
        elif server:
            name = f"{server}.{as_text(call.get('toolName')) or 'resource'}"
            yield from self.finished_call(blank, name, call.get("arguments"), self._api.take(server))
        elif name:
            arguments = {"path": call.get("path"), "pattern": call.get("regex"), "todos": call.get("todos")}
            yield from self.finished_call(blank, name, arguments, self._api.take(as_text(call.get("path")) or ""))
