"""OpenCode: its database, the single files that it kept before version 1.2, and what `opencode export` prints."""

import re
from collections.abc import Iterator
from pathlib import Path

from quoth.core.errors import Unreadable
from quoth.core.turns import Event, Problem
from quoth.sources.base import ReadOptions
from quoth.sources.files import File
from quoth.sources.opencode.messages import OpenCodeReader
from quoth.sources.tools.assistant_files import (
    coding_source,
    document_records,
    folder_in,
    lies_in,
    opens_with,
    require,
    small_object,
)
from quoth.sources.tools.jsonio import as_dict, as_id, outline
from quoth.sources.tools.sqlite import has_tables, is_database, side_files
from quoth.sources.tools.transcript import Position, Records, Tail, events_of

_DATABASE_NAME = re.compile(r"opencode[\w.-]*\.db")


def resume(file: File, options: ReadOptions, position: Position | None = None, session: str | None = None) -> Tail:
    """What one session of the live database has gained since `position`."""
    from quoth.sources.opencode.database import SessionTail

    return SessionTail(file, options, position, session)


def _recognise(file: File) -> bool:
    if not is_database(file):
        return _is_export(file) or bool(_stored_session(file))
    if _DATABASE_NAME.fullmatch(file.name):
        return True
    return has_tables(file, "session", "message", "part") or has_tables(file, "session_v2", "session_message")


def _is_export(file: File) -> bool:
    if not (opens_with(file, r'"(?:info|messages)"\s*:') and '"ses_' in file.head_text):
        return False
    start = as_dict(outline(file.head_text))
    return "messages" in start and ("info" in start or '"sessionID"' in file.head_text)


def _stored_session(file: File) -> str | None:
    """The id in `storage/session/PROJECT/ID.json`."""
    if file.name.startswith("ses_") and '"projectID"' in file.head_text:
        return as_id(as_dict(outline(file.head_text)).get("id"))
    return None


def _stored(file: File, kind: str, owner: str | None) -> list[File]:
    """The files of a session's messages, or of a message's parts."""
    sessions = file.folder.parent
    storage = sessions and sessions.parent
    folder = storage.folder(f"{kind}/{owner}") if storage and owner else None
    return [each for each in folder.files() if each.suffix == ".json"] if folder else []


def _stored_records(file: File) -> Records:
    yield 1, {"info": small_object(file)}
    for message in _stored(file, "message", _stored_session(file)):
        files = [message, *_stored(file, "part", message.stem)]
        info, *parts = objects = list(map(small_object, files))
        for each, found in zip(files, objects, strict=True):
            if not found:
                yield Problem("not a JSON object", file=each.label)
        if info:
            yield 1, {"info": info, "parts": list(filter(None, parts))}


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    if is_database(file):
        from quoth.sources.opencode.database import read_database

        return read_database(file, options)
    require(_recognise(file), "OpenCode's opencode.db, or one of its sessions")
    if _is_export(file):
        return events_of(OpenCodeReader(file, options), document_records(file, "messages"))
    if not lies_in(file, "/session/[^/]+/[^/]+$"):
        raise Unreadable("this file only names a session; import OpenCode's whole storage folder, which has its words")
    return events_of(OpenCodeReader(file, options), _stored_records(file))


def _companions(file: File) -> list[File]:
    return side_files(file) if is_database(file) else _stored(file, "message", _stored_session(file))


def _places() -> list[Path]:
    return [(folder_in("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "opencode"]


SOURCE = coding_source(
    name="opencode",
    title="OpenCode",
    obtain="Import the folder ~/.local/share/opencode. Its logins are not read.",
    recognise=_recognise,
    read=_read,
    companions=_companions,
    places=_places,
    reads_in_place=is_database,
)
