"""Claude Code: one JSON Lines transcript a session."""

from collections.abc import Iterator
from pathlib import Path

from quoth.model.errors import NotAConversation, Unreadable
from quoth.model.stream import Event
from quoth.sources.base import ReadOptions, Source
from quoth.sources.claude_code.reader import ClaudeCodeReader
from quoth.sources.files import File
from quoth.sources.tools.clients import PROMPT_HISTORY, UUID, first_records, folder_in, lies_in, opens_with
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.transcript import Position, Tail, read_whole
from quoth.sources.tools.values import as_dict

# A transcript may hold nothing but these.
_BOOKKEEPING = (
    "file-history-snapshot",
    "queue-operation",
    "permission-mode",
    "last-prompt",
    "ai-title",
    "custom-title",
)
_FIRST_KEY = rf'"parentUuid"\s*:[^\n]{{0,200}}"isSidechain"|"type"\s*:\s*"(?:{"|".join(_BOOKKEEPING)})"'
# A project's folder is its working folder's path, with `-` for each separator.
_PROJECT = r"/(?:-|[A-Za-z]--)[A-Za-z0-9-]*(?:\.zip)?"
_OWN_FILES = (
    rf"{_PROJECT}/(?:memory/|sessions-index\.json$|{UUID}/(?:subagents|session-memory)/)|/agent-[^/]+\.meta\.json$"
    r"|/\.claude/(?:[^/]+$|(?:agents|backups|cache|commands|debug|file-history|ide|paste-cache|plans|plugins|projects"
    r"|rules|session-env|sessions|shell-snapshots|skills|statsig|tasks|telemetry|todos)/)"
)


def resume(file: File, options: ReadOptions, position: Position | None = None) -> Tail:
    """What a live transcript has gained since `position`."""
    return Tail(ClaudeCodeReader, file, options, position)


def _recognise(file: File) -> bool:
    # By place first: a tool's output, or a backup of an edited file, can itself look like any export.
    if lies_in(file, rf"/{UUID}/tool-results/|/\.claude/file-history/"):
        raise NotAConversation("this is a tool's output or a backup kept by Claude Code; import the .jsonl transcripts")
    if _is_transcript(file):
        return True
    if opens_with(file, r'"display"\s*:') and '"pastedContents"' in file.head_text:
        raise NotAConversation(PROMPT_HISTORY.format("Claude Code's projects folder"))
    if lies_in(file, _OWN_FILES):
        raise NotAConversation("this is one of Claude Code's notes or settings; import the .jsonl transcripts")
    return False


def _is_transcript(file: File) -> bool:
    return opens_with(file, _FIRST_KEY) or any(map(_is_own_record, first_records(file)))


def _is_own_record(record: Record) -> bool:
    kind = record.get("type")
    if "uuid" in record and "sessionId" in record:
        is_turn = kind in ("user", "assistant") and "content" in as_dict(record.get("message"))
        return is_turn or "isSidechain" in record
    return kind in _BOOKKEEPING or (kind == "summary" and "leafUuid" in record)


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    if not _is_transcript(file):
        raise Unreadable("this is not a Claude Code transcript, which has one JSON record a line; leave out --source")
    yield from read_whole(ClaudeCodeReader, file, options)


def _places() -> list[Path]:
    if chosen := folder_in("CLAUDE_CONFIG_DIR"):
        return [chosen / "projects"]
    settings = folder_in("XDG_CONFIG_HOME") or Path.home() / ".config"
    return [Path.home() / ".claude" / "projects", settings / "claude" / "projects"]


SOURCE = Source(
    name="claude-code",
    title="Claude Code",
    category="assistant",
    shared_as="coding",
    obtain="Import the folder ~/.claude/projects. Claude Code deletes its transcripts after 30 days by default.",
    recognise=_recognise,
    read=_read,
    places=_places,
    version=2,
)
