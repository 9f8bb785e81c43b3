"""Prompts typed during a reply. Many versions record one only as entering the queue and leaving it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from quoth.model.stream import Omitted
from quoth.sources.claude_code.typed import bare_text, notice_in, typed_words
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.values import as_text

_MOST_QUEUED = 100
_BARE_COMMAND = re.compile(r"\s*/[\w:-]+\s*")
# The queue has this where the prompt that is sent has the pasted text.
_PLACEHOLDER = re.compile(r"\[(?:Pasted text|Image) #\d+[^\]\n]*\]")


@dataclass
class PromptQueue:
    """Part of a reader's state."""

    # Each has a `text`, a `timestamp`, perhaps a `uuid`, and `taken`: when the running reply took it in, if it has.
    queued: list[Record] = field(default_factory=list)
    # Whether the host wrote a record of its own for what the running reply took in.
    delivered: bool = False

    def operate(self, record: Record) -> Iterator[Omitted]:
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
    text = bare_text(content := record.get("content"))
    if notice_in(text):
        return text
    return "" if _BARE_COMMAND.fullmatch(text) else typed_words(content)
