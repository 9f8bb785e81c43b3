"""Which file of a Slack export is which."""

import re
from typing import Any

from quoth.sources.files import File, Folder
from quoth.sources.tools.outline import outline
from quoth.sources.tools.values import as_dicts, as_text

PEOPLE_LISTS = ("org_users.json", "users.json")
CHANNEL_LISTS = ("channels.json", "groups.json", "mpims.json", "dms.json")
TIMESTAMP = re.compile(r"[0-9]{1,11}\.[0-9]{1,9}")

_LISTS = (*PEOPLE_LISTS, *CHANNEL_LISTS)
# These lie beside the lists, and hold no messages.
_LOGS = ("integration_logs.json", "canvases.json", "file_conversations.json", "huddle_transcripts.json", "lists.json")
# Every channel looks at the lists above it, and those grow with the workspace.
_LIST_OPENING = 4096
_DAY_NAME = re.compile(r"\d{4}-\d\d-\d\d\.json", re.IGNORECASE)
_ID = re.compile(r"[CDGUW][A-Z0-9]+")
_LISTED_FIELDS = {"profile", "real_name", "team_id", "members", "creator", "created", "is_archived"}


def stands_for_export(file: File) -> bool:
    """Whether this is one of the files at the top of an export."""
    return file.name.lower() in (*_LISTS, *_LOGS) and _is_root(file.folder)


def root_above(channel: Folder) -> Folder | None:
    return channel.parent if channel.parent and _is_root(channel.parent) else None


def lists_in(root: Folder, names: tuple[str, ...] = (*_LISTS, *_LOGS)) -> list[File]:
    """Each is looked up by name, in the letter cases that copying leaves: a folder may be too large to list."""
    spellings = ((name, name.replace(".json", ".JSON"), name.capitalize(), name.upper()) for name in names)
    return [found for each in spellings if (found := next(filter(None, map(root.file, each)), None))]


def is_named_as_day(file: File) -> bool:
    return bool(_DAY_NAME.fullmatch(file.name))


def days_in(channel: Folder) -> list[File]:
    return [file for file in channel.files() if is_named_as_day(file)]


def holds_messages(file: File) -> bool:
    return '"ts"' in file.head_text and any(
        record.get("type", "message") == "message"
        and TIMESTAMP.fullmatch(as_text(record.get("ts")) or "")
        and record.keys() & {"type", "user", "bot_id"}
        for record in _first_records(file.head_text)
    )


def _is_root(folder: Folder) -> bool:
    lists = lists_in(folder, _LISTS)
    return any(_is_list(each) for each in lists) or (bool(lists) and _has_a_channel(folder))


def _is_list(file: File) -> bool:
    return any(
        _ID.fullmatch(as_text(record.get("id")) or "") and record.keys() & _LISTED_FIELDS
        for record in _first_records(file.head_text[:_LIST_OPENING])
    )


def _has_a_channel(folder: Folder) -> bool:
    """Tells an export whose lists are empty, bare or damaged from any other folder with a `users.json`."""
    return any(holds_messages(day) for channel in folder.folders() for day in days_in(channel)[:1])


def _first_records(text: str) -> list[dict[str, Any]]:
    records = as_dicts(outline(text)) if text.lstrip().startswith("[") else []
    return records[:50]
