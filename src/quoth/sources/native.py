"""Native JSONL: one record a line, which is also what `quoth export` writes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from typing import Any, get_args

from quoth.core.markers import FIELD, SpaceMarkers
from quoth.core.names import is_space_name
from quoth.core.rosters import Alias, Membership, State
from quoth.core.turns import KINDS, ROLES, Chat, Event, Problem, Turn
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import File
from quoth.sources.tools.jsonio import Record, as_dict, as_id, as_list, as_text, head_records, iso_time, json_lines

_CHAT_FIELDS = ("conversation", "space", "source", "title", "folder", "project", "parent", "conversation_ref")
_TURN_FIELDS = ("id", "author", "author_id", "role", "kind", "time", "offset", "wall", "text", "reply_to", "thread")
_KNOWN = {*_CHAT_FIELDS, *_TURN_FIELDS, "shared_ids", "trashed", "edited", "earlier", "meta", "ref", "filed_by", FIELD}
_OFFSET = re.compile(r"([+-])([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?")
_FIRST_LINE_KEY = re.compile(r'\s*\{[^\n]{0,2000}?"conversation"\s*:\s*["\d][^\n]{0,2000}?"text"\s*:\s*"[^\n]*')


class _BadRecord(ValueError):
    pass


def _recognise(file: File) -> bool:
    whole = any(
        (as_id(record.get("conversation")) and "text" in record) or _is_of_roster(record)
        for record in head_records(file.head_text, 20)
    )
    whole |= file.head_text.startswith(f'{{"{FIELD}":')
    return whole or bool(_FIRST_LINE_KEY.fullmatch(file.head_text))  # A first line longer than the head.


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    current: list[Any] | None = None
    # Full exports of format 11 tell the trash by its file alone.
    is_trash = file.name == "trash.jsonl" and file.folder.file("conversations.jsonl") is not None
    for item in json_lines(file):
        if isinstance(item, Problem):
            yield item
            continue
        number, record = item
        try:
            if FIELD in record:
                yield from map(_markers, as_list(record[FIELD]) or [None])
                if len(record) == 1:
                    continue
            if _is_of_roster(record):
                yield _alias(record) if "alias" in record else _membership(record)
                continue
            turn = _turn(record)
            if (labels := [record.get(field) for field in _CHAT_FIELDS]) != current:
                yield _chat(record, is_trash)
                current = labels
            yield turn
        except _BadRecord as error:
            yield Problem(str(error), number)


def _markers(value: Any) -> SpaceMarkers:
    with suppress(ValueError):
        found = SpaceMarkers.from_json(value)
        if all(each.kind in KINDS and each.role in ROLES for chat in found.chats for each in chat.markers):
            return found
    raise _BadRecord(f'"{FIELD}" is damaged, so what was forgotten could come back. Export again')


def _is_of_roster(record: Record) -> bool:
    keys = record.keys()
    return "text" not in keys and (keys == {"space", "alias", "id"} or keys >= {"space", "conversation_ref", "state"})


def _alias(record: Record) -> Alias:
    space, alias, id = (as_id(record[field]) for field in ("space", "alias", "id"))
    if not (space and is_space_name(space) and alias and id):
        raise _BadRecord('an alias needs the name of a "space", an "alias" and an "id"')
    return Alias(space=space, alias=alias, id=id)


def _membership(record: Record) -> Membership:
    chat, id, name = _chat(record), _label(record, "id"), _label(record, "name")
    if not (chat.space and chat.id and (id or name)):
        raise _BadRecord('a member needs a "space", a "conversation", and an "id" or a "name"')
    return Membership(
        space=chat.space,
        conversation=chat.id,
        conversation_ref=chat.ref,
        trashed=chat.trashed,
        id=id,
        name=name,
        named_at=_instant(record, "named_at"),
        role=_label(record, "role"),
        state=_choice(record, "state", get_args(State)),
        state_at=_instant(record, "state_at"),
        active_at=_instant(record, "active_at"),
    )


def _instant(record: Record, field: str) -> datetime | None:
    time = _time(record, field)
    return time.replace(tzinfo=time.tzinfo or UTC) if time else None


def _chat(record: Record, is_trash: bool = False) -> Chat:
    conversation, space = as_id(record.get("conversation")), as_id(record.get("space"))
    if conversation is None:
        raise _BadRecord('"conversation" is missing')
    if space is not None and not is_space_name(space):
        raise _BadRecord('"space" may hold only letters, digits, _ and -')
    ref = as_text(record.get("conversation_ref"))
    return Chat(
        # An export names a conversation that had no id of its own by its ref.
        id=None if conversation == ref else conversation,
        title=as_text(record.get("title")),
        folder=as_text(record.get("folder")),
        parent=as_id(record.get("parent")),
        shared_ids=record.get("shared_ids") is True,
        space=space,
        source=as_text(record.get("source")),
        project=as_text(record.get("project")),
        ref=ref,
        trashed=is_trash or record.get("trashed") is True,
    )


def _turn(record: Record) -> Turn:
    text = record.get("text")
    if not isinstance(text, str):
        raise _BadRecord('"text" is missing or is not a string')
    meta = record.get("meta")
    if not record.keys() <= _KNOWN or not isinstance(meta, dict | None):
        extra = {key: value for key, value in record.items() if key not in _KNOWN}
        meta = extra | (as_dict(meta) if isinstance(meta, dict | None) else {"meta": meta})
    edited, wall = record.get("edited"), iso_time(record["wall"]) if "wall" in record else None
    return Turn(
        text,
        _choice(record, "role", ROLES),
        _choice(record, "kind", KINDS) if record.get("kind") else "message",
        _label(record, "id"),
        _label(record, "author"),
        _label(record, "author_id"),
        _time(record),
        _label(record, "reply_to"),
        _label(record, "thread"),
        (iso_time(edited) or True) if edited else False,
        tuple(wording for wording in as_list(record.get("earlier")) if isinstance(wording, str)),
        meta or None,
        wall and wall.replace(tzinfo=None),
        as_text(record.get("ref")),
        as_text(record.get("filed_by")),
    )


def _choice(record: Record, field: str, allowed: tuple[str, ...]) -> Any:
    value = record.get(field)
    if value in allowed:
        return value
    if isinstance(value, str) and value.strip().lower() in allowed:
        return value.strip().lower()
    raise _BadRecord(f'"{field}" must be one of {", ".join(allowed)}')


def _label(record: Record, field: str) -> str | None:
    value = record.get(field)
    if value is None or isinstance(value, str):
        return value or None
    if (label := as_id(value)) is None:
        raise _BadRecord(f'"{field}" must be a string')
    return label


def _time(record: Record, field: str = "time") -> datetime | None:
    if record.get(field) in (None, ""):
        return None
    time = iso_time(record[field])
    if time is None or not 1 < time.year < 9999:
        raise _BadRecord(f'"{field}" is not an ISO 8601 time, such as 2024-03-05T14:02:00Z')
    if time.tzinfo and "offset" in record and (offset := _OFFSET.fullmatch(str(record["offset"]))):
        shift = timedelta(hours=int(offset[2]), minutes=int(offset[3]), seconds=int(offset[4] or 0))
        return time.astimezone(timezone(-shift if offset[1] == "-" else shift))
    return time


SOURCE = Source(
    name="native",
    title="Native JSONL",
    category="native",
    obtain="Run `quoth export`, or write one JSON object a line with conversation, role and text.",
    recognise=_recognise,
    read=_read,
)
