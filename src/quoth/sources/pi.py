"""Pi: one JSON Lines file a session. OpenClaw, an assistant for messengers that is built on Pi, writes the same."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from quoth.core.errors import NotAConversation
from quoth.core.turns import Event, Omitted, Turn, altered
from quoth.sources.base import ReadOptions
from quoth.sources.files import File
from quoth.sources.tools import work
from quoth.sources.tools.assistant_files import UUID, coding_source, first_records, folder_in, lies_in, require
from quoth.sources.tools.calls import Result, parsed
from quoth.sources.tools.content_blocks import blocks_of, faults_in, texts_of
from quoth.sources.tools.jsonio import Record, as_dict, as_id, as_text, as_word
from quoth.sources.tools.posts import attachment
from quoth.sources.tools.transcript import SessionReader, digest, read_whole, spoken, utc_time

_SKILL = re.compile(r'<skill name="([^"\n]+)" location="')
_BOOKKEEPING = ("model_change", "thinking_level_change", "custom", "custom_message", "label")


@dataclass
class PiReader(SessionReader):
    """Reads the entries in the file's order, which keeps the branches that the person left."""

    shared_ids = True

    began: str | None = None

    def feed(self, record: Record, line: int) -> Iterator[Turn | Omitted]:
        kind = record.get("type")
        if kind == "session":
            self.open(record)
        elif kind == "session_info":
            self.title = as_text(record.get("name")) or self.title
        elif kind == "message":
            yield from self._message(self._blank(record, line), as_dict(record.get("message")))
        elif kind in ("compaction", "branch_summary"):
            if summary := as_text(record.get("summary")):
                yield work.recap(self._blank(record, line), summary)
        elif kind not in _BOOKKEEPING:
            yield Omitted.unknown("entries", kind)

    def open(self, header: Record) -> None:
        self.session, self.began = self.session or as_id(header.get("id")), as_text(header.get("timestamp"))
        self.parent = next(reversed(re.findall(UUID, as_text(header.get("parentSession")) or "")), None)
        self.move_to(header.get("cwd"))

    def prompt(self, blank: Turn, text: str) -> Iterator[Turn]:
        if skill := _SKILL.match(text):
            typed = text.rpartition("\n</skill>")[2].strip()
            text = typed and f"/skill:{skill[1]} {typed}"
        return work.message(blank, [text])

    def reply(self, blank: Turn, message: Record) -> Iterator[Turn]:
        return work.message(blank, texts_of(message.get("content")))

    def _blank(self, entry: Record, line: int) -> Turn:
        time, began = self.time_of(entry.get("timestamp")), utc_time(self.began)
        # An entry's id has only eight digits. With its time, it is shared by a fork's copy alone.
        id = (
            f"{as_id(entry.get('id')) or f'{self.session}-{line}'}-{digest(time.isoformat() if time else self.session)}"
        )
        return Turn(
            "", "assistant", id=id, time=time, copied_from=self.parent if time and began and time < began else None
        )

    def _message(self, blank: Turn, message: Record) -> Iterator[Turn | Omitted]:
        role, content = as_word(message.get("role")), message.get("content")
        if role in ("user", "assistant"):
            self.complaints += faults_in(content)
        if role == "user":
            blank = altered(blank, role="user")
            yield from self.prompt(blank, spoken(texts_of(content)))
            for number, image in enumerate(blocks_of(content, "image"), 1):
                yield attachment(blank, number, type=as_text(image.get("mimeType")) or "image")
        elif role == "assistant":
            yield from self.reply(blank, message)
            for number, call in enumerate(blocks_of(content, "toolcall"), 1):
                beside = work.part_of(blank, f"call{number}")
                yield from self.call(beside, call.get("name"), call.get("arguments"), call.get("id"))
        elif role == "toolresult":
            result = Result("\n".join(texts_of(content)), "failed" if message.get("isError") else "ran")
            yield from self.result(blank, message.get("toolCallId"), result)
        elif role == "bashexecution":
            result = work.exited(as_text(message.get("output")) or "", message.get("exitCode"))
            yield from self.ran(blank, as_text(message.get("command")) or "", result)
        elif role not in ("custom", "hookmessage"):
            yield Omitted.unknown("messages", role)


_OPENCLAW_PLACE = r"[\\/]\.(?:openclaw|clawdbot|moltbot)(?:-[\w-]+)?(?:[\\/]|\Z)|/agents/[^/]+/sessions/[^/]+\Z"
_MARKED = r"(?:\(untrusted[^()\n]{0,40}\):|⟦openclaw:ctx⟧)"
_OPENCLAW_HEAD = re.compile(
    rf"Conversation info:? {_MARKED}\\n|\\n\[message_id: |\"(?:openclaw[.:-]|delivery-mirror\")"
)
# What OpenClaw puts before the typed words: labelled blocks, events, notes of media, and a bracket with the time.
_ENVELOPE = re.compile(
    rf"\s*+(?:[^\n]{{0,200}}{_MARKED}\n(?:```json\n(.*?)\n```|(?:[^\n]++\n)*+)|System(?: \(untrusted\))?: \[[^\n]*+"
    r"|\[media attached[^\n]*+|To send an image back, [^\n]*+"
    r"|\[[^\]\n]{0,200}\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]{0,40}\]"
    r"|<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z))",
    re.DOTALL,
)
_UNTYPED = ("Read HEARTBEAT.md", "A new session was started via /", "[cron:", "Pre-compaction memory flush")
_MESSAGE_ID = re.compile(r"\n\[message_id: [^\]\n]*\]\Z")
_ROUTING = re.compile(r"\A\s*\[\[ ?reply_to[^\]\n]*\]\]\s*")


@dataclass
class OpenClawReader(PiReader):
    """Its folder is the assistant's own and no project. A chat without one is private, as those of other assistants."""

    last_reply: str | None = None

    def open(self, header: Record) -> None:
        super().open(header | {"cwd": None})

    def prompt(self, blank: Turn, text: str) -> Iterator[Turn]:
        facts: Record = {}
        at = 0
        while part := _ENVELOPE.match(text, at):
            at = part.end()
            if part[0].lstrip().startswith(("Conversation info", "Sender")):
                facts |= as_dict(parsed(part[1]))
        typed = _MESSAGE_ID.sub("", text[at:].strip()).strip()
        if facts.keys() & {
            "is_group_chat",
            "group_subject",
            "group_channel",
        }:  # Anyone in it can talk to the assistant.
            sender = facts | as_dict(facts.get("sender"))
            name = as_text(sender.get("name") or sender.get("label") or sender.get("sender"))
            blank = altered(
                blank, role="human", author=name, author_id=as_id(sender.get("id") or facts.get("sender_id"))
            )
        return iter(()) if typed.startswith(_UNTYPED) else super().prompt(blank, typed)

    def reply(self, blank: Turn, message: Record) -> Iterator[Turn]:
        text = _ROUTING.sub("", spoken(texts_of(message.get("content")), role="assistant"))
        is_repeat = message.get("model") == "delivery-mirror" and digest(text.strip()) == self.last_reply
        if text.strip() not in ("", "HEARTBEAT_OK", "NO_REPLY") and not is_repeat:
            self.last_reply = digest(text.strip())
            yield altered(blank, text=text)


def _header(file: File) -> Record:
    headers = (each for each in first_records(file) if each.get("type") == "session")
    return next((each for each in headers if each.keys() >= {"id", "timestamp", "cwd"}), {})


def _recognise(file: File) -> bool:
    if not _header(file):
        return False
    if re.search(r"\.checkpoint\.|\.jsonl\.bak", file.name):
        raise NotAConversation("this is OpenClaw's copy of a session; import the session beside it")
    return True


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    require(bool(header := _header(file)), "a session of Pi or OpenClaw, whose first line has its id and folder")
    is_placed = lies_in(file, _OPENCLAW_PLACE) or re.search(_OPENCLAW_PLACE, str(header["cwd"]))
    is_openclaw = is_placed or (not lies_in(file, "/--[^/]+--/") and _OPENCLAW_HEAD.search(file.head_text))
    yield from read_whole(OpenClawReader if is_openclaw else PiReader, file, options)


def _places() -> list[Path]:
    return [(folder_in("PI_CODING_AGENT_DIR") or Path.home() / ".pi" / "agent") / "sessions"]


SOURCE = coding_source(
    name="pi",
    title="Pi and OpenClaw",
    # Pi's sessions have a working folder, and are therefore coding sessions.
    shared_as="ai-chats",
    obtain="Import the folder ~/.pi/agent/sessions, or for OpenClaw ~/.openclaw/agents.",
    recognise=_recognise,
    read=_read,
    places=_places,
)
