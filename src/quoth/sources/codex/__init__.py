"""Codex: one rollout a session, in JSON Lines, perhaps compressed."""

from collections.abc import Iterator
from pathlib import Path

from quoth.model.errors import NotAConversation, Unreadable
from quoth.model.stream import Event
from quoth.sources.base import ReadOptions, Source
from quoth.sources.codex.forms import is_rollout
from quoth.sources.codex.reader import CodexReader
from quoth.sources.files import File
from quoth.sources.tools.clients import PROMPT_HISTORY, first_records, folder_in, lies_in
from quoth.sources.tools.transcript import Position, Tail, read_whole

_OWN_FILES = (
    r"/\.codex/(?:[^/]+$|(?:\.tmp|archived_sessions|cache|log|memories|plugins|prompts|rules|sessions|shell_snapshots"
    r"|skills|sqlite|tmp|vendor_imports)/)"
)


def resume(file: File, options: ReadOptions, position: Position | None = None) -> Tail:
    """What a live rollout has gained since `position`."""
    return Tail(CodexReader, file, options, position)


def _recognise(file: File) -> bool:
    if is_rollout(file):
        return True
    keys = next(first_records(file), {}).keys()
    if keys == {"session_id", "ts", "text"}:
        raise NotAConversation(PROMPT_HISTORY.format("Codex's sessions folder"))
    if keys == {"id", "thread_name", "updated_at"} or lies_in(file, _OWN_FILES):
        raise NotAConversation("this is one of Codex's lists or settings; import the rollouts in its sessions folder")
    return False


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    if not is_rollout(file):
        raise Unreadable("this is not a Codex rollout, which has one JSON record a line; leave out --source")
    yield from read_whole(CodexReader, file, options)


def _places() -> list[Path]:
    home = folder_in("CODEX_HOME") or Path.home() / ".codex"
    return [home / "sessions", home / "archived_sessions"]


SOURCE = Source(
    name="codex",
    title="Codex",
    category="assistant",
    shared_as="coding",
    obtain="Import the folders ~/.codex/sessions and ~/.codex/archived_sessions.",
    recognise=_recognise,
    read=_read,
    places=_places,
    version=2,
)
