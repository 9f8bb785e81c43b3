"""SpecStory: other agents' sessions, rendered as Markdown in a project's `.specstory/history`.

A session whose host is a source too is filed as that host's, and `ingest/copies.py` sees that it is stored once.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from quoth.core.errors import NotAConversation
from quoth.core.turns import Chat, Event, Turn, altered
from quoth.sources.base import COPY, UNKNOWN_PARENT, ReadOptions
from quoth.sources.claude_code import ClaudeCodeReader
from quoth.sources.files import File
from quoth.sources.specstory.calls import Call, call_in
from quoth.sources.specstory.sections import Section, sections_in
from quoth.sources.tools.assistant_files import coding_source, lies_in, require
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.text import numbered_lines
from quoth.sources.tools.transcript import Records, digest, events_of, utc_time

_OPENING = 2000
_SESSION = re.compile(r"^<!-- ([\w .-]{1,60}) Session (\S{1,200})(?: \(([^()\n]*)\))? -->$", re.MULTILINE)
_TITLE = re.compile(r"^# (?!\d{4}-\d\d)(.{1,300}?)(?: \(\d[^()\n]*\))?$", re.MULTILINE)
_DATED_NAME = re.compile(r"(\d{4}-\d\d-\d\d)_(\d\d)-(\d\d)(?:-(\d\d))?")
# By a word of the provider's name: its source, and whether that shares turn ids among its sessions.
_HOSTS = {
    "Claude Code": ("claude-code", True),
    "Codex": ("codex", True),
    "Gemini CLI": ("gemini-cli", False),
    "Cursor": ("cursor", False),
    "Copilot IDE": ("vscode-chat", True),
    "Copilot CLI": ("copilot-cli", True),
    "OpenCode": ("opencode", True),
}
# What Claude Code marks as its own, and SpecStory does not.
_INJECTED = ("Base directory for this skill:", "[Image: source: ", "[Image: original ", "Caveat: The messages below")
_OLD_CALL = re.compile(r"Tool use: \*\*|<details>|```diff\n|Cancelled\Z|(?:Read|Edit) file: \S+\Z")


def _records(file: File, session: str | None, began: datetime | None) -> Records:
    """The sections as Claude Code's records. Its reader knows the hosts' notices, refusals and plans in them."""
    seen = Counter[int]()
    time, follows_command = began, False
    is_old = "<tool-use " not in file.head_text and "Markdown v" not in file.head_text[:_OPENING]
    for section in sections_in(numbered_lines(file)):
        time, text = section.time or time, section.text
        is_injected = section.is_users and (follows_command or text.startswith(_INJECTED))
        follows_command = section.is_users and text.startswith("<command-message>")
        if is_injected or "<synthetic>" in section.model:
            continue
        second = int(time.timestamp()) if time else 0
        for role, content, more in _messages(section, is_old):
            seen[second] += 1
            record = {"type": role, "message": {"content": content}, "timestamp": time and time.isoformat()}
            record |= {"uuid": f"{COPY}{digest(session)[:8]}-{second}-{seen[second]}", "agentId": "sidechain"}
            yield section.line, record | {"isSidechain": section.is_subagents} | more


def _messages(section: Section, is_old: bool) -> Iterator[tuple[str, str | list[Record], Record]]:
    text = section.text
    if section.is_users:
        yield "user", text, {}
        return
    blocks = ["\n".join(each) for each in section.blocks if each[0].startswith("<tool-use")]
    if is_old and not blocks:  # Rules part the prose from the tools.
        pieces = [each.strip() for each in text.split("\n---\n")]
        blocks = [each for each in pieces if _OLD_CALL.match(each) and not each.startswith(("```", "Cancelled"))]
        text = "\n\n".join(each for each in pieces if not _OLD_CALL.match(each))
    if text:
        yield "assistant", text, {}
    last: Call | None = None
    for call in map(call_in, blocks):
        # Cursor's calls come twice, the second time empty.
        if not (
            last and last.name == call.name and isinstance(call.arguments, dict) and not any(call.arguments.values())
        ):
            yield "assistant", [{"type": "tool_use", "id": "call", "name": call.name, "input": call.arguments}], {}
            if call.output or call.answers:
                result = {"type": "tool_result", "tool_use_id": "call", "content": call.output}
                yield "user", [result | {"is_error": call.is_error}], {"toolUseResult": {"answers": call.answers}}
        last = call


def _end_of_inherited(file: File) -> datetime | None:
    """Codex stamps all that a fork inherits with the fork's start, so its replies come sooner than a model's can."""
    first = end = None
    for section in sections_in(numbered_lines(file)):
        first = first or section.time
        if first and section.time:
            if section.time > first + timedelta(seconds=1):
                break
            end = end if section.is_users else section.time
    return end


def _recognise(file: File) -> bool:
    opening = file.head_text[:_OPENING].lstrip()
    if opening.startswith("<!-- Generated by SpecStory") or (
        opening.startswith("#") and _SESSION.search(opening[:500])
    ):
        return True
    if lies_in(file, r"/\.specstory/"):
        raise NotAConversation("this is a note or a setting beside SpecStory's history, and no session")
    return False


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    require(_recognise(file), "a history file of SpecStory, whose first line says so")
    opening = file.head_text[:_OPENING].partition("\n_**")[0]
    named, titled, dated = _SESSION.search(opening), _TITLE.search(opening), _DATED_NAME.match(file.name)
    provider, session, stamp = named.groups() if named else ("", None, None)
    began = utc_time(stamp) or (utc_time("{} {}:{}:{}".format(*dated.groups("00"))) if dated else None)
    host, shared_ids = next((each for word, each in _HOSTS.items() if word in provider), (None, False))
    project = next(
        (each.parent for each in (file.path.parents if file.path else ()) if each.name == ".specstory"), None
    )
    reader = ClaudeCodeReader(
        file, options, session=session, title=titled and titled[1], folder=str(project) if project else None
    )
    inherited = _end_of_inherited(file) if host == "codex" else None
    for event in events_of(reader, _records(file, session, began)):
        if isinstance(event, Chat):
            event = replace(event, id=session and event.id, source=host, shared_ids=shared_ids)
        elif isinstance(event, Turn) and not session:  # The oldest files have no id, and their names' time may be lost.
            event = altered(event, id=None)
        elif isinstance(event, Turn) and inherited and event.time and event.time <= inherited:
            event = altered(event, copied_from=UNKNOWN_PARENT)
        yield event


SOURCE = coding_source(
    name="specstory",
    title="SpecStory",
    obtain="Import a project's folder .specstory/history.",
    recognise=_recognise,
    read=_read,
)
