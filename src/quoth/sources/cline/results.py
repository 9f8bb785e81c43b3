"""What came of Cline's and Roo Code's calls. Only what was sent to the model tells."""

import re
from collections import defaultdict, deque
from typing import Any

from quoth.sources.files import File
from quoth.sources.tools import work
from quoth.sources.tools.assistant_files import document_records
from quoth.sources.tools.calls import Result, parsed
from quoth.sources.tools.content_blocks import blocks_of, texts_of
from quoth.sources.tools.jsonio import Record, as_dict, as_dicts, as_text

_DENIAL = re.compile(
    r'The user denied this operation|\{\s*"status"\s*:\s*"denied"|.{0,80}(?:denied|rejected) by (?:the )?user'
)
_FAILURE = re.compile(r'The tool execution failed|Error executing |\{\s*"status"\s*:\s*"error"')
_EXIT_CODE = re.compile(r"[Ee]xit code:? (-?\d+)")
_HEAD = 400
_HEADING = re.compile(r"\[\w+ (?:for|to) '(.*?)'[^\n]{0,200}?\] Result:\s*", re.DOTALL)
_FOLDER = re.compile(r"^# Current (?:Working|Workspace) Directory \((.+)\) Files$", re.MULTILINE)


def result_of(content: Any, is_error: bool = False) -> Result:
    """A result in words, or as the list of queries that Cline's newer tools answer."""
    queries = [each for each in [*as_dicts(content), as_dict(parsed(content))] if "success" in each]
    answers = (as_text(each.get(key)) for each in queries for key in ("result", "error"))
    output = "\n".join(filter(None, answers if queries else texts_of(content)))
    head = (as_text(as_dict(parsed(output)).get("error")) or output)[:_HEAD]
    if _DENIAL.match(head):
        return Result(output, "refused")
    if is_error or _FAILURE.match(head) or any(each["success"] is False for each in queries):
        return Result(output, "failed")
    code = _EXIT_CODE.search(head.partition("Output:")[0]) if head.startswith("Command ") else None
    return work.exited(output, code and code[1])


class ApiHistory:
    """A task's `api_conversation_history.json`. It has none of the shown ids, so a call is known by its subject."""

    def __init__(self, file: File | None) -> None:
        self.folder: str | None = None
        self._results: defaultdict[str, deque[Result]] = defaultdict(deque)
        self._subjects: dict[str, str] = {}
        # It only adds outcomes, so what is damaged in it is passed over.
        for item in document_records(file) if file else ():
            if isinstance(item, tuple):
                self._add(item[1])

    def take(self, subject: str) -> Result:
        """The result of the next call with this command, path or tool."""
        waiting = self._results.get(subject.strip())
        return waiting.popleft() if waiting else Result("", None)

    def _add(self, message: Record) -> None:
        texts = texts_of(message.get("content")) if message.get("role") == "user" else []
        for text, following in zip(texts, [*texts[1:], ""], strict=False):
            if heading := _HEADING.match(text):
                self._results[heading[1].strip()].append(result_of(text[heading.end() :] or following))
            elif not self.folder and text.startswith("<environment_details>") and (found := _FOLDER.search(text)):
                self.folder = found[1]
        for block in blocks_of(message.get("content"), "tool_use", "tool_result"):
            named = as_dict(block.get("input"))
            if subject := as_text(named.get("command") or named.get("path") or named.get("server_name")):
                self._subjects[str(block.get("id"))] = subject.strip()
            elif subject := self._subjects.pop(str(block.get("tool_use_id")), None):
                output = "\n".join(texts_of(block.get("content")))
                heading = _HEADING.match(output)
                self._results[subject].append(
                    result_of(output[heading.end() if heading else 0 :], bool(block.get("is_error")))
                )
