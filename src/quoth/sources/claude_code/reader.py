"""Claude Code's records as turns, in the file's order, which keeps both sides of a compaction or a rewind."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from quoth.model.stream import Chat, Role, Turn
from quoth.sources.claude_code.typed import is_flagged_as_machinery, typed_words
from quoth.sources.tools.attachments import attachment
from quoth.sources.tools.blocks import blocks_of, faults_in, texts_of
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.prompts import spoken, unwrapped
from quoth.sources.tools.transcript import Reader, chat_in, digest, remember
from quoth.sources.tools.values import as_dict, as_id, as_text

_FILLER = "No response requested."
# A person's own title outranks the model's, and that outranks an old summary.
_TITLES = {"custom-title": (3, "customTitle"), "ai-title": (2, "aiTitle")}
_SUMMARY_RANK = 1


@dataclass
class ClaudeCodeReader(Reader):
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
    # Prompts typed during a reply that only the queue has recorded so far, and whether the usual record came.
    absorbed: list[Record] = field(default_factory=list)
    delivered: bool = False

    def chat(self) -> Chat:
        if self.agent:
            return chat_in(self.cwd, Chat(f"{self.session}/agent-{self.agent}", folder=self.folder, shared_ids=True))
        return chat_in(self.cwd, Chat(self.session, self.title, self.folder, self.parent, shared_ids=True))

    def in_subagent(self) -> bool:
        return self.agent is not None

    def feed(self, record: Record, line: int) -> Iterator[Turn]:
        self._locate(record)
        self._learn_title(record)
        kind = record.get("type")
        if kind in ("user", "assistant"):
            content = as_dict(record.get("message")).get("content")
            self.complaints += faults_in(content)
            if kind == "user":
                yield from self._user(record, content, line)
            else:
                yield from self._absorbed_before(record, line)
                yield from self._assistant(record, content, line)
        elif kind == "attachment":
            yield from self._queued(record, line)
        elif kind == "queue-operation" and record.get("reason") == "absorbed_mid_turn" and not self.delivered:
            prompt = {"uuid": record.get("commandUuid"), "timestamp": record.get("timestamp")}
            if text := typed_words(record.get("content")):
                self.absorbed.append({key: as_text(value) for key, value in prompt.items()} | {"text": text})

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
        if (origin := as_id(as_dict(record.get("forkedFrom")).get("sessionId"))) and origin != self.session:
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
        return Turn(text, role, id=turn_id, time=self.time_of(record.get("timestamp")))

    def _user(self, record: Record, content: Any, line: int) -> Iterator[Turn]:
        if is_flagged_as_machinery(record):
            return
        turn = self._turn(record, typed_words(content), "user", line)
        for block in blocks_of(content, "tool_result") if self.open_calls else ():
            output = unwrapped("\n".join(texts_of(block.get("content"))), "system-reminder")
            yield from self.output(turn, block.get("tool_use_id"), output)
        if turn.text:
            yield turn
        for number, block in enumerate(blocks_of(content, "image", "document"), 1):
            media_type = as_text(as_dict(block.get("source")).get("media_type")) or block["type"]
            yield attachment(turn, number, name=as_text(block.get("title")), type=media_type)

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

    def _queued(self, record: Record, line: int) -> Iterator[Turn]:
        queued = as_dict(record.get("attachment"))
        if queued.get("type") == "queued_command":
            self.absorbed, self.delivered = [], True
            if queued.get("commandMode", "prompt") == "prompt" and not is_flagged_as_machinery(queued):
                yield from self._user(record, queued.get("prompt"), line)

    def _absorbed_before(self, reply: Record, line: int) -> Iterator[Turn]:
        """Once a later reply shows that no other record of them will come, the queue's prompts count."""
        self.delivered = False
        # The queue is written at once and replies a little late, so an earlier reply can follow it in the file.
        written = as_text(reply.get("timestamp")) or ""
        while self.absorbed and not self.agent and (self.absorbed[0]["timestamp"] or "") <= written:
            prompt = self.absorbed.pop(0)
            yield self._turn(prompt, prompt["text"], "user", line)
