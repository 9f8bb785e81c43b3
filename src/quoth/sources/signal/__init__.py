"""Signal chats, as the app, sigtop and signal-export write them. Signal's own database is encrypted."""

import re
from collections.abc import Callable, Iterator

from quoth.core.errors import NotAConversation, Unreadable
from quoth.core.turns import Event
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import File
from quoth.sources.signal import app_export, sigexport, sigtop
from quoth.sources.tools.posts import replies_reach_files, sent_in_a_chat
from quoth.sources.tools.sqlite import is_database

_ROUTES = (
    "export the chat history from Signal's own Chats settings, "
    "or run `sigtop export-messages` or `sigexport` on a computer that has Signal Desktop"
)
_FORMS: tuple[tuple[Callable[[File], bool], Callable[[File], Iterator[Event]]], ...] = (
    (app_export.matches, app_export.read),
    (sigtop.is_text, sigtop.read_text),
    (sigtop.is_json, sigtop.read_json),
    (sigexport.matches, sigexport.read),
    (sigtop.is_short_text, sigtop.read_short_text),
)
# An Android backup opens with a frame in the clear: its length, then a 16-byte IV and a 32-byte salt.
_BACKUP_START = re.compile(rb"\0\0\0.\x0a.\x0a\x10.{16}\x12\x20", re.DOTALL)


def _recognise(file: File) -> bool:
    if any(matches(file) for matches, _ in _FORMS):
        return True
    if _is_encrypted(file):
        raise NotAConversation(f"Signal's database and backups are encrypted; {_ROUTES}")
    if app_export.holds(file) or sigexport.holds(file):
        raise sent_in_a_chat("Signal")
    return False


def _is_encrypted(file: File) -> bool:
    if _BACKUP_START.match(file.head):
        return True
    if file.head_text or not file.size:
        return False
    if file.suffix == ".backup":
        return file.name.lower().startswith("signal")
    desktop = file.name == "db.sqlite" and file.folder.name == "sql"
    return (desktop or file.name in ("signal.db", "signal.sqlite")) and not is_database(file)


@replies_reach_files
def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    # With --source, lines that other programs write too need no further sign of Signal.
    forced = ((sigexport.has_headers, sigexport.read), (sigtop.has_short_headers, sigtop.read_short_text))
    for matches, read in (*_FORMS, *forced):
        if matches(file):
            return read(file)
    cause = "Signal's database and backups are encrypted" if _is_encrypted(file) else "this is not a Signal export"
    raise Unreadable(f"{cause}; {_ROUTES}")


def _companions(file: File) -> list[File]:
    if app_export.matches(file):
        return [found] if (found := file.folder.file("metadata.json")) else []
    return sigexport.other_forms(file)


SOURCE = Source(
    name="signal",
    title="Signal",
    category="chat",
    shared_as="chats",
    obtain=f"E{_ROUTES[1:]}.",
    recognise=_recognise,
    read=_read,
    companions=_companions,
)
