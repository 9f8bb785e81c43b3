"""`chat.db` and `sms.db`. Tables and columns differ between systems, so the query is built from what is there."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from quoth.core.errors import Unreadable
from quoth.core.turns import Chat, Event, Omitted, Problem, Turn
from quoth.sources.files import File
from quoth.sources.tools.jsonio import as_dict, as_dicts, as_id, as_text, epoch_time
from quoth.sources.tools.posts import AS_NOTICES, DELETED, OWNER, REACTIONS, Media, as_count, post
from quoth.sources.tools.sqlite import columns, has_tables, is_database, open_database

if TYPE_CHECKING:
    from sqlite3 import Connection, Row

_APPLE_EPOCH = 978_307_200
# A date above this counts nanoseconds; older systems count seconds.
_MOST_SECONDS = 10**11
_TAPBACKS = range(1000, 4000)
_ATTACHMENT_MARK, _APP_MARK = "\ufffc", "\ufffd"
_MARKS_BETWEEN_WORDS = re.compile(r"(?<=[^\s\ufffc])\ufffc+(?=[^\s\ufffc])")
_NOTICES = {1: "changed the members", 2: "renamed the conversation", 3: "left the conversation or changed its picture"}

_COLUMNS = {
    "message": "guid text subject attributedBody date is_from_me item_type group_title associated_message_type "
    "thread_originator_guid date_edited date_retracted message_summary_info balloon_bundle_id",
    "handle": "id",
    "chat_message_join": "chat_id",
    "chat": "chat_identifier display_name",
    "message_attachment_join": "attachment_id",
    "attachment": "filename transfer_name mime_type total_bytes",
}
# Each table, the column by which it is joined, and what that equals.
_JOINS = (
    ("handle", "ROWID", "message", "handle_id"),
    ("chat_message_join", "message_id", "message", "ROWID"),
    ("chat", "ROWID", "chat_message_join", "chat_id"),
    ("message_attachment_join", "message_id", "message", "ROWID"),
    ("attachment", "ROWID", "message_attachment_join", "attachment_id"),
)
# In an archived string, a type of one character, `+`: a length follows, then that many bytes of UTF-8.
_STRING_FOLLOWS = b"\x84\x01+"
_LENGTH_BYTES = {0x81: 2, 0x82: 4}


def matches(file: File) -> bool:
    if not is_database(file) or not has_tables(file, "message"):
        return False
    if b"is_from_me" in file.head and b"handle_id" in file.head:
        return True
    try:
        with open_database(file) as database:
            return _is_messages(database)
    except Unreadable:
        return False


def _is_messages(database: "Connection") -> bool:
    return {"is_from_me", "handle_id"} <= columns(database, "message")


def read(file: File) -> Iterator[Event]:
    with open_database(file) as database:
        if not _is_messages(database):
            raise Unreadable("this database has no `message` table as Messages writes it; import chat.db or sms.db")
        for _, rows in groupby(database.execute(_query(database)), key=itemgetter("place", "unfiled_with")):
            current = None
            for _, copies in groupby(rows, key=itemgetter("number")):
                joined = list(copies)
                if current is None or (current.id and not current.title and joined[0]["display_name"]):
                    yield (current := _chat(joined[0]))
                yield from _message(joined)


def _query(database: "Connection") -> str:
    """A row for each message and file of it, by chat and then by time. Only names from this module enter the SQL."""
    present = {"message": {"ROWID", *columns(database, "message")}}
    joins = []
    for table, column, other, other_column in _JOINS:
        found = columns(database, table)
        if found and column in {"ROWID", *found} and other_column in present.get(other, ()):
            present[table] = found
            joins.append(f"LEFT JOIN {table} ON {table}.{column} = {other}.{other_column}")

    def value(table: str, column: str) -> str:
        return f"{table}.{column}" if column in present.get(table, ()) else "NULL"

    selected = [f"{value(table, name)} AS {name}" for table, names in _COLUMNS.items() for name in names.split()]
    # One contact's iMessage and SMS chats share an identifier, and Messages shows them as one.
    name = f"coalesce(nullif({value('chat', 'chat_identifier')}, ''), {value('chat', 'guid')})"
    place = f"coalesce({name}, {value('chat_message_join', 'chat_id')})"
    binned = "message_id" in columns(database, "chat_recoverable_message_join")
    date = value("message", "date")
    return f"""
        SELECT message.ROWID AS number, {name} AS chat_name, {place} AS place, {", ".join(selected)},
            CASE WHEN {place} IS NULL THEN coalesce({value("handle", "id")}, '') END AS unfiled_with,
            {"message.ROWID IN (SELECT message_id FROM chat_recoverable_message_join)" if binned else "0"} AS binned
        FROM message {" ".join(joins)}
        ORDER BY place, unfiled_with, CASE WHEN {date} > {_MOST_SECONDS} THEN {date} / 1e9 ELSE {date} END,
            number, attachment_id
    """


def _chat(row: "Row") -> Chat:
    if row["place"] is None:
        # It may have been said in a group, so it stays out of the direct chat with that handle.
        return Chat(f"unfiled;{as_id(row['unfiled_with']) or ''}")
    return Chat(as_id(row["chat_name"]), as_text(row["display_name"]))


def _message(rows: list["Row"]) -> list[Event]:
    row = rows[0]
    if row["binned"]:
        return [Omitted(DELETED)]
    if isinstance(row["associated_message_type"], int) and row["associated_message_type"] in _TAPBACKS:
        return [Omitted(REACTIONS)]
    handle = None if row["is_from_me"] else as_id(row["id"])
    author, guid, time = OWNER if row["is_from_me"] else handle, as_id(row["guid"]), _time(row["date"])
    if row["item_type"]:
        notice = ": ".join(filter(None, (_NOTICES.get(row["item_type"], "notice"), as_text(row["group_title"]))))
        unknown = [] if row["item_type"] in _NOTICES else [Omitted.unknown(AS_NOTICES, row["item_type"])]
        return [Turn(notice, "human", "system", guid, author, handle, time), *unknown]
    histories = _edit_histories(row["message_summary_info"]) if row["date_edited"] else []
    body = as_text(row["text"]) or _archived_text(row["attributedBody"])
    if body is None and row["attributedBody"]:
        return [Problem(f"the words of message {row['number']} are in a damaged or unknown archive")]
    words, media = _words(row, body or ""), _media(rows, body or "")
    if not words and not media and (row["date_edited"] or row["date_retracted"]):
        return [Omitted("unsent messages")]
    thread = as_id(row["thread_originator_guid"])
    turn = Turn(
        words,
        "human",
        id=guid,
        author=author,
        author_id=handle,
        time=time,
        reply_to=thread,
        thread=thread,
        edited=_time(row["date_edited"]) or False,
        earlier=tuple(wording for history in histories for wording in history[:-1]),
    )
    return post(turn, media)


def _time(value: Any) -> datetime | None:
    if not isinstance(value, int | float) or not value:
        return None
    return epoch_time(_APPLE_EPOCH + (value // 1000 / 1e6 if value > _MOST_SECONDS else value))


def _words(row: "Row", body: str) -> str:
    # A picture may be all that parts two captions.
    words = _MARKS_BETWEEN_WORDS.sub("\n", body).replace(_ATTACHMENT_MARK, "").strip()
    words = words.strip(_APP_MARK).strip() if row["balloon_bundle_id"] or not words.strip(_APP_MARK) else words
    return "\n".join(filter(None, (as_text(row["subject"]), words)))


def _media(rows: list["Row"], body: str) -> list[Media]:
    media = []
    for row in {row["attachment_id"]: row for row in rows if row["attachment_id"] is not None}.values():
        path = as_text(row["filename"])
        name = as_text(row["transfer_name"]) or (PurePosixPath(path).name if path else None)
        # Messages keeps the pictures of a link's preview as files of this type.
        if not (name or "").endswith(".pluginPayloadAttachment"):
            media.append(Media(name, as_text(row["mime_type"]), as_count(row["total_bytes"]), path))
    if not media and body.strip() == _APP_MARK:
        return [Media(type="app")]
    return media or [Media()] * body.count(_ATTACHMENT_MARK)


def _archived_text(blob: Any) -> str | None:
    """The string in a typedstream of an attributed string. None if the blob is damaged."""
    if not isinstance(blob, bytes) or (name := blob.find(b"NSString")) < 0:
        return None
    _, found, rest = blob[name:].partition(_STRING_FOLLOWS)
    if not found or not rest:
        return None
    width = _LENGTH_BYTES.get(rest[0], 0)
    length = int.from_bytes(rest[1 : 1 + width], "little") if width else rest[0]
    start = 1 + width
    return rest[start : start + length].decode(errors="replace") if start + length <= len(rest) else None


def _edit_histories(summary: Any) -> list[list[str]]:
    """The wordings of each edited part of a message, oldest first. Empty if they cannot be read."""
    import plistlib

    try:
        parts = as_dict(as_dict(plistlib.loads(summary, fmt=plistlib.FMT_BINARY)).get("ec"))
    except (ValueError, TypeError, RecursionError, MemoryError):
        return []
    histories = ([_archived_text(edit.get("t")) for edit in as_dicts(edits)] for edits in parts.values())
    return [wordings for history in histories if (wordings := list(filter(None, history)))]
