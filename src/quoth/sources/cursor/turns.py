"""Turns with ids that are the same in both of Cursor's stores.

The two share a chat's id and nothing finer, and one has records that the other lacks. So a prompt is known by its
words and how often they were said before, and what answers it by its place under that prompt.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from quoth.model.stream import Role, Turn
from quoth.sources.tools import work
from quoth.sources.tools.prompts import element, spoken
from quoth.sources.tools.transcript import Reader, digest
from quoth.sources.tools.values import as_text

_HIDDEN_REASONING = "[REDACTED]"
_RECAP_OPENING = "[Previous conversation summary]:"
# The queries that Cursor writes itself when a background task or a subagent ends.
_OWN_QUERY = re.compile(
    r"Briefly inform the user about the task result|Perform any necessary follow-up actions in response to the subagent"
    r"|The beginning of the above subagent result is already visible"
)
# The database has the editor's inner names for the tools that a transcript shows.
_TOOL_NAMES = {
    "read_file": "Read",
    "run_terminal_cmd": "Shell",
    "run_terminal_command": "Shell",
    "ripgrep_raw_search": "Grep",
    "grep": "Grep",
    "glob_file_search": "Glob",
    "search_replace": "StrReplace",
    "write": "Write",
    "delete_file": "Delete",
    "list_dir": "LS",
    "todo_write": "TodoWrite",
    "web_search": "WebSearch",
    "create_plan": "CreatePlan",
    "ask_question": "AskQuestion",
    "task": "Task",
}


@dataclass
class CursorReader(Reader):
    prompt_id: str = ""
    # How often each prompt came in the chat, and each reply under the present prompt, by digest.
    prompts: dict[str, int] = field(default_factory=dict)
    replies: dict[str, int] = field(default_factory=dict)
    calls: int = 0

    def prompt(self, typed: str, time: datetime | None, record: str = "") -> Iterator[Turn]:
        """`record` is all the text around the query, where the store has that."""
        if text := spoken([typed]).strip():
            self.prompt_id = _counted(self.prompts, text)
            self.replies, self.calls = {}, 0
            turn, record = self.turn(text, "user", self.prompt_id, time), record.lstrip() or text
            if record.startswith(_RECAP_OPENING):
                yield work.recap(turn, record.removeprefix(_RECAP_OPENING))
            elif _OWN_QUERY.match(text):
                yield work.notice(turn, element(record, "system_notification") or text)
            else:
                yield turn

    def recap(self, summary: str) -> Turn:
        """A summary that the database holds apart from the messages, under the id that a transcript gives it."""
        turn_id = _counted({}, f"{_RECAP_OPENING} {summary}")
        return work.recap(self.turn("", "assistant", turn_id, None), summary)

    def reply(self, written: str, time: datetime | None) -> Iterator[Turn]:
        pieces = spoken([written], role="assistant").split(_HIDDEN_REASONING)
        while pieces and not pieces[-1].strip():
            pieces.pop()
        if text := _HIDDEN_REASONING.join(pieces).strip():
            # By its first line, so that a reply that one store holds only in part is still the same reply.
            mark = _counted(self.replies, text.partition("\n")[0])
            yield self.turn(text, "assistant", f"{self.prompt_id}/{mark}", time)

    def tool(self, name: Any, arguments: Any, call_id: Any, time: datetime | None) -> Iterator[Turn]:
        self.calls += 1
        beside = self.turn("", "assistant", f"{self.prompt_id}#call{self.calls}", time)
        known_as = _TOOL_NAMES.get((as_text(name) or "").removesuffix("_v2"), name)
        yield from self.call(beside, known_as, arguments, call_id)

    def turn(self, text: str, role: Role, turn_id: str, time: datetime | None) -> Turn:
        # These ids are unique only within a chat, so they say nothing where the chat is unknown.
        return Turn(text, role, id=turn_id if self.chat().id else None, time=time)


def _counted(counts: dict[str, int], text: str) -> str:
    key = digest(" ".join(text.split()))
    counts[key] = counts.get(key, 0) + 1
    return f"{key}-{counts[key]}"
