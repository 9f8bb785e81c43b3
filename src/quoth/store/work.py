"""The records from which a coding session's work is read."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

from quoth.core.names import folded
from quoth.store.codec import unpack, unpack_json
from quoth.store.database import Database
from quoth.store.messages import END
from quoth.text.effects import BRANCH_NOTICE


class WorkRecord(NamedTuple):
    id: int
    ref: str
    kind: str
    role: str
    meta: dict[str, Any]
    text: str


class WorkMention(NamedTuple):
    conversation_id: int
    session_id: int
    folder: str
    record: WorkRecord


class ProjectConversation(NamedTuple):
    id: int
    ref: str
    records: int
    start: int | None
    title: str
    source: str
    source_id: str | None
    folder: str | None
    # The repository that its folder was in when it was stored.
    checkout: str | None


class TypedPrompt(NamedTuple):
    id: int
    ref: str
    time: int | None
    conversation_id: int
    text: str


_MOST_PIECES = 8
_FILE_CALLS = ("Read: %", "Edit: %", "Grep: %", "Glob: %", "Write: %")
_IS_CODING = "(c.folder IS NOT NULL OR c.shared_as = 'coding')"
_RECORDS = "SELECT id, ref, kind, role, meta, text FROM messages WHERE conversation_id = ?"


class WorkQueries:
    def __init__(self, db: Database) -> None:
        self._db = db

    def folder(self, conversation_id: int) -> str | None:
        """The working folder of a coding conversation, which may be empty. None for any other conversation."""
        row = self._db.row(f"SELECT c.folder FROM conversations c WHERE c.id = ? AND {_IS_CODING}", [conversation_id])
        return (unpack(row[0]) or "") if row else None

    def records(self, conversation_id: int, start: int, stop: int) -> list[WorkRecord]:
        sql = f"{_RECORDS} AND position >= ? AND position < ? AND kind <> 'attachment' ORDER BY position"
        return [_record(*row) for row in self._db.rows(sql, [conversation_id, start, stop])]

    def calls(self, conversation_id: int, start: int) -> list[WorkRecord]:
        """The calls from a position on, without the bulk of them that only read or edit a file."""
        others = " AND ".join(["text NOT LIKE ?"] * len(_FILE_CALLS))
        sql = f"{_RECORDS} AND position >= ? AND kind = 'tool' AND {others} ORDER BY position"
        return [_record(*row) for row in self._db.rows(sql, [conversation_id, start, *_FILE_CALLS])]

    def start_of_last(self, conversation_id: int, records: int) -> int:
        """The position from which a conversation has at most so many records."""
        sql = "SELECT position FROM messages WHERE conversation_id = ? ORDER BY position DESC LIMIT 1 OFFSET ?"
        found: int | None = self._db.value(sql, [conversation_id, records - 1])
        return -END if found is None else found

    def prompts(self, conversation_ids: Collection[int], longest: int) -> list[TypedPrompt]:
        """The owner's turns of at most `longest` characters, the oldest first."""
        rows = self._db.among(
            "SELECT m.id, m.ref, m.time, m.conversation_id, m.text FROM messages m"
            " LEFT JOIN handles h ON h.id = m.handle_id LEFT JOIN people w ON w.id = h.person_id"
            " WHERE m.role = 'user' AND m.kind = 'message' AND (m.handle_id IS NULL OR w.is_owner = 1)"
            " AND length(m.text) <= ? AND m.conversation_id IN (...)",
            [longest],
            conversation_ids,
        )
        found = (TypedPrompt._make((*row[:-1], unpack(row[-1]))) for row in rows)
        return sorted(found, key=lambda each: (each.time or 0, each.id))

    def of_project(self, space_id: int, project: str) -> list[ProjectConversation]:
        """A project's conversations outside the trash, the most recent first."""
        names = self._db.column("SELECT DISTINCT project FROM conversations WHERE space_id = ?", [space_id])
        rows = self._db.among(
            "SELECT last_time, id, ref, records, first_time, title, source, source_id, folder, checkout"
            " FROM conversations WHERE space_id = ? AND trashed_at IS NULL AND records > 0 AND project IN (...)",
            [space_id],
            [each for each in names if each and folded(unpack(each)) == folded(project)],
        )
        rows.sort(key=lambda row: (row[0] or 0, row[1]), reverse=True)
        return [ProjectConversation._make((*row[1:5], *map(unpack, row[5:]))) for row in rows]

    def last_session(self, conversation_id: int) -> tuple[str, int | None]:
        """The ref and the end of a conversation's last session."""
        sql = (
            "SELECT ref, last_time FROM sessions WHERE conversation_id = ? ORDER BY last_time DESC NULLS LAST, id DESC"
        )
        ref, end = self._db.rows(f"{sql} LIMIT 1", [conversation_id])[0]
        return ref, end

    def branch_before(self, conversation_id: int, position: int) -> WorkRecord | None:
        """The last notice of the branch, which a source writes only when that changes."""
        sql = f"{_RECORDS} AND position < ? AND kind = 'system' AND text LIKE ? ORDER BY position DESC LIMIT 1"
        row = self._db.row(sql, [conversation_id, position, f"{BRANCH_NOTICE}%"])
        return _record(*row) if row else None

    def mentions(self, conversation_ids: Collection[int], words: str, any_case: bool) -> list[WorkMention]:
        """The calls and notices of those coding conversations that may hold the words, in their text or `meta`."""
        # Only such characters are stored as they are, and have the same lower case in both databases.
        pattern = "%".join(["", *re.findall(r"[A-Za-z0-9._-]+", words)[:_MOST_PIECES], ""])
        # Lowering doubles the cost.
        text, meta, pattern = (
            ("lower(m.text)", "lower(m.meta)", pattern.lower()) if any_case else ("m.text", "m.meta", pattern)
        )
        rows = self._db.among(
            "SELECT m.conversation_id, b.session_id, c.folder, m.id, m.ref, m.kind, m.role, m.meta, m.text"
            " FROM conversations c JOIN messages m ON m.conversation_id = c.id JOIN blocks b ON b.id = m.block_id"
            f" WHERE {_IS_CODING} AND (m.kind <> 'message' AND {text} LIKE ? OR {meta} LIKE ?)"
            " AND c.id IN (...)",
            [pattern, pattern],
            conversation_ids,
        )
        return [WorkMention(row[0], row[1], unpack(row[2]) or "", _record(*row[3:])) for row in rows]


def _record(id: int, ref: str, kind: str, role: str, meta: str | None, text: str) -> WorkRecord:
    return WorkRecord(id, ref, kind, role, unpack_json(meta), unpack(text))
