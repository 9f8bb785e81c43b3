"""Cursor: the agent's transcripts, and the editor's database. One chat can be in both."""

from collections.abc import Iterator
from pathlib import Path

from quoth.core.errors import NotAConversation, Unreadable
from quoth.core.turns import Event
from quoth.sources.base import ReadOptions
from quoth.sources.cursor.agent_transcripts import AgentReader, is_plain_text, is_transcript
from quoth.sources.files import File
from quoth.sources.tools.assistant_files import application_data, coding_source, folder_in, lies_in
from quoth.sources.tools.sqlite import has_tables, is_database, side_files
from quoth.sources.tools.transcript import Position, Tail, read_whole

_OWN_FILES = (
    r"/\.cursor/(?:[^/]+$|(?:chats|commands|extensions|plans|plugins|projects|rules|skills|skills-cursor)/)"
    r"|/Cursor/User/"
)


def resume(file: File, options: ReadOptions, position: Position | None = None) -> Tail:
    """What a live agent transcript has gained since `position`."""
    return Tail(AgentReader, file, options, position)


def _recognise(file: File) -> bool:
    if is_database(file) and _is_database_with_chats(file):
        return True
    if is_plain_text(file) and _has_lines_twin(file):
        raise NotAConversation("this chat is also in a .jsonl transcript, which says more; import that one")
    if is_transcript(file):
        return True
    if lies_in(file, _OWN_FILES):
        raise NotAConversation("this is one of Cursor's working files or settings; import its agent-transcripts")
    return False


def _is_database_with_chats(file: File) -> bool:
    from quoth.sources.cursor.editor_db import may_hold_chats

    if has_tables(file, "cursorDiskKV"):
        if not may_hold_chats(file):
            raise NotAConversation("this Cursor database holds no chat; import the state.vscdb in User/globalStorage")
        return True
    if file.name == "store.db" and has_tables(file, "blobs", "meta"):
        raise NotAConversation("the store of Cursor's command line is not read; import ~/.cursor/projects instead")
    # Cursor's oldest databases have the one table that every VS Code database has.
    return has_tables(file, "ItemTable") and may_hold_chats(file)


def _has_lines_twin(file: File) -> bool:
    twins = (file.folder.file(path) for path in (f"{file.stem}.jsonl", f"{file.stem}/{file.stem}.jsonl"))
    return any(twin and twin.label != file.label and twin.size for twin in twins)


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    if is_database(file):
        from quoth.sources.cursor.editor_db import read_database

        yield from read_database(file, options)
    elif is_transcript(file):
        yield from read_whole(AgentReader, file, options)
    else:
        raise Unreadable("this is neither an agent transcript nor a state.vscdb of Cursor; leave out --source")


def _companions(file: File) -> list[File]:
    return side_files(file) if is_database(file) else []


def _places() -> list[Path]:
    user = application_data() / "Cursor" / "User"
    projects = (folder_in("CURSOR_DATA_DIR") or Path.home() / ".cursor") / "projects"
    # The database first: it has the titles, the folders and the times of replies.
    return [user / "globalStorage" / "state.vscdb", user / "workspaceStorage", projects]


SOURCE = coding_source(
    name="cursor",
    title="Cursor",
    obtain="Import the folder ~/.cursor/projects, and User/globalStorage/state.vscdb from Cursor's application data.",
    recognise=_recognise,
    read=_read,
    companions=_companions,
    places=_places,
    version=3,
)
