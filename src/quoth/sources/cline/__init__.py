"""Cline and Roo Code: the editor's tasks, and Cline's sessions. Each is two files, and naming either reads both."""

import re
from collections.abc import Iterator
from pathlib import Path

from quoth.core.errors import NotAConversation
from quoth.core.turns import Event
from quoth.sources.base import ReadOptions
from quoth.sources.cline.sessions import MESSAGES_ENDING, MessagesReader
from quoth.sources.cline.tasks import API_FILE, TaskReader
from quoth.sources.files import File
from quoth.sources.tools.assistant_files import coding_source, folder_in, opens_with, require
from quoth.sources.tools.editors import CLINE_EDITORS, user_folders
from quoth.sources.tools.jsonio import as_dict, as_dicts, outline
from quoth.sources.tools.transcript import read_whole

_UI_FILE = "ui_messages.json"
_EXTENSIONS = ("saoudrizwan.claude-dev", "rooveterinaryinc.roo-cline")
_SHOWN = re.compile(r'"type"\s*:\s*"(?:say|ask)"')


def _is_task(file: File) -> bool:
    records = as_dicts(outline(file.head_text)) if _SHOWN.search(file.head_text) else []
    return bool(records) and "ts" in records[0] and records[0].get("type") in ("say", "ask")


def _is_session(file: File) -> bool:
    if not (opens_with(file, '"') and '"updated_at"' in file.head_text and '"sessionId"' in file.head_text):
        return file.name.endswith(MESSAGES_ENDING) and opens_with(file, r'"version"\s*:\s*1\s*,\s*"updated_at"')
    return as_dict(outline(file.head_text)).keys() >= {"version", "updated_at", "messages"}


def _with_words(file: File) -> File | None:
    """The file of this conversation that is read: this one, or the one beside it."""
    if _is_task(file) or _is_session(file):
        return file
    if file.name == API_FILE:
        return shown if (shown := file.folder.file(_UI_FILE)) and _is_task(shown) else None
    messages = file.folder.file(file.stem + MESSAGES_ENDING) if '"session_id"' in file.head_text else None
    return messages if messages and _is_session(messages) else None


def _recognise(file: File) -> bool:
    if _with_words(file):
        return True
    if file.name == API_FILE:
        raise NotAConversation(f"this is what the model was sent, and no whole {_UI_FILE} is beside it; import both")
    return False


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    found = _with_words(file)
    require(bool(found), f"a task's {_UI_FILE} or a session of Cline or Roo Code")
    yield from read_whole(TaskReader if _is_task(found or file) else MessagesReader, found or file, options)


def _companions(file: File) -> list[File]:
    found = _with_words(file) or file
    other = API_FILE if _is_task(found) else found.name.replace(MESSAGES_ENDING, ".json")
    return [found, *filter(None, [file.folder.file(other)])]


def _places() -> list[Path]:
    data = folder_in("CLINE_DATA_DIR") or (folder_in("CLINE_DIR") or Path.home() / ".cline") / "data"
    users = user_folders(CLINE_EDITORS)
    in_editors = [user / "globalStorage" / each / "tasks" for user in users for each in _EXTENSIONS]
    return [data / "sessions", data / "tasks", *in_editors]


SOURCE = coding_source(
    name="cline",
    title="Cline and Roo Code",
    obtain="Import the folder ~/.cline/data, or the extension's folder in the editor's User/globalStorage.",
    recognise=_recognise,
    read=_read,
    companions=_companions,
    places=_places,
)
