"""A session of Cline's command line or of its newer extensions: `ID.messages.json`, with its labels in `ID.json`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from quoth.core.turns import Omitted, Turn, altered
from quoth.sources.cline.results import result_of
from quoth.sources.files import File
from quoth.sources.tools import work
from quoth.sources.tools.assistant_files import document_records, small_object
from quoth.sources.tools.content_blocks import blocks_of, faults_in, texts_of
from quoth.sources.tools.jsonio import Record, as_dict, as_id, as_list, as_text
from quoth.sources.tools.posts import attachment
from quoth.sources.tools.transcript import Records, SessionReader, digest, unwrapped, utc_time

MESSAGES_ENDING = ".messages.json"
_USER_INPUT = re.compile(r"\s*<user_input(?: [^<>]*)?>(.*)</user_input>\s*", re.DOTALL)
_QUESTION_TOOLS = ("ask_question", "ask_followup_question")


@dataclass
class MessagesReader(SessionReader):
    shared_ids = True

    forked_at: str | None = None
    count: int = 0

    @staticmethod
    def other_form(file: File) -> Records:
        return document_records(file, "messages")

    def feed(self, record: Record, line: int) -> Iterator[Turn | Omitted]:
        if "role" not in record:
            self._open(record)
            return
        self.count += 1
        content, time, forked = record.get("content"), self.epoch_time_of(record.get("ts")), utc_time(self.forked_at)
        self.complaints += faults_in(content)
        # A message's id can grow long, and is unique only with its time.
        id = digest(as_id(record.get("id")) or f"{self.session}:{self.count}", as_id(record.get("ts")) or self.session)
        blank = Turn(
            "", "assistant", id=id, time=time, copied_from=self.parent if time and forked and time < forked else None
        )
        if as_dict(record.get("metadata")).get("kind") == "compaction_summary":
            yield work.recap(blank, "\n\n".join(texts_of(content)))
        elif record["role"] == "user":
            yield from self._user(altered(blank, role="user"), blocks_of(content))
        elif record["role"] == "assistant":
            yield from work.message(blank, texts_of(content))
            for number, call in enumerate(blocks_of(content, "tool_use"), 1):
                yield from self._call(work.part_of(blank, f"call{number}"), call)
        else:
            yield Omitted.unknown("messages", record["role"])

    def _open(self, header: Record) -> None:
        if self.session:
            self.complaints.append("the message has no role")
            return
        self.session = as_id(header.get("sessionId")) or self.file.name.removesuffix(MESSAGES_ENDING)
        if header.get("agent", "lead") != "lead":
            self.agent = self.file.name.removesuffix(MESSAGES_ENDING)
        labels = small_object(self.file.folder.file(f"{self.session}.json"))
        facts = as_dict(labels.get("metadata"))
        self.title, fork = as_text(facts.get("title")), as_dict(facts.get("fork"))
        self.parent, self.forked_at = as_id(fork.get("forkedFromSessionId")), as_text(fork.get("forkedAt"))
        self.move_to(labels.get("cwd") or labels.get("workspace_root"))

    def _user(self, blank: Turn, blocks: list[Record]) -> Iterator[Turn]:
        for block in blocks_of(blocks, "tool_result"):
            tool, questions = self.open_call(block.get("tool_use_id"))
            result = result_of(block.get("content"), bool(block.get("is_error")))
            if tool in _QUESTION_TOOLS and result.outcome == "ran":
                result = result._replace(said=work.answers_text([("\n".join(questions.values()), result.output)]))
            yield from self.result(blank, block.get("tool_use_id"), result)
        yield from work.message(blank, map(_typed, texts_of(blocks)))
        for number, file in enumerate(blocks_of(blocks, "file", "image"), 1):
            name = as_text(file.get("path"))
            yield attachment(blank, number, name=name, type=None if name else "image")

    def _call(self, beside: Turn, call: Record) -> Iterator[Turn]:
        name, arguments = call.get("name"), as_dict(call.get("input"))
        if name in _QUESTION_TOOLS:
            arguments = {"questions": [arguments]}
        # One call can run several commands, or read several files.
        for key, plural, separator in (
            ("command", "commands", "\n"),
            ("path", "files", " "),
            ("query", "queries", " "),
        ):
            values = (
                as_dict(each).get(key) or each for each in as_list(arguments.get(plural)) or [arguments.get(plural)]
            )
            if joined := separator.join(filter(None, map(as_text, values))):
                arguments = arguments | {key: joined}
        return self.call(beside, name, arguments or call.get("input"), call.get("id"))


def _typed(text: str) -> str:
    wrapped = _USER_INPUT.fullmatch(text := unwrapped(text, "mode_notice", "environment_details"))
    return unwrapped(wrapped[1], "mode_notice") if wrapped else text
