"""Every stored message as a native JSONL record."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

from quoth.core.markers import FIELD
from quoth.core.times import instant, iso, offset_text, wall_clock
from quoth.store.codec import unpack, unpack_json
from quoth.store.database import Database, Row
from quoth.store.markers import MarkerTable
from quoth.store.messages import END

_PAGE = 500
_CONVERSATIONS = """
    SELECT id, ref, source_id, source, own_title, project, folder, parent_source_id, shared_ids
    FROM conversations WHERE space_id = ? AND trashed_at IS {} ORDER BY id"""
_MESSAGES = """
    SELECT m.position, m.id, m.ref, m.source_id, m.author, h.author_id, m.role, m.kind, m.time, m.utc_offset, m.wall,
           m.reply_to, m.thread, m.edited, m.edited_at, m.meta, m.filed_by, m.text
    FROM messages m LEFT JOIN handles h ON h.id = m.handle_id
    WHERE m.conversation_id = ? AND m.position > ? ORDER BY m.position LIMIT ?"""


class NativeExporter:
    def __init__(self, db: Database) -> None:
        self._db = db

    def with_markers(self, spaces: Mapping[str, int]) -> Iterator[dict[str, Any]]:
        """The records of these spaces. The last one carries the markers, since every line has to be a record."""
        last = None
        for space, space_id in spaces.items():
            for record in self.records(space, space_id):
                yield from [last] if last else ()
                last = record
        if last:
            yield last | self.markers(spaces)

    def markers(self, spaces: Mapping[str, int]) -> dict[str, Any]:
        """The field that keeps forgotten messages out of another home. Empty if nothing was forgotten."""
        found = [each.as_json() for space, id in spaces.items() if (each := MarkerTable(self._db).export(space, id))]
        return {FIELD: found} if found else {}

    def records(self, space: str, space_id: int, trashed: bool = False) -> Iterator[dict[str, Any]]:
        """The records of a space, or of its trash, conversation by conversation. Fields with no value are left out."""
        listing = _CONVERSATIONS.format("NOT NULL" if trashed else "NULL")
        for id, ref, source_id, *labels, shared_ids in self._db.rows(listing, [space_id]):
            first = {"space": space, "conversation": unpack(source_id) or ref}
            last: dict[str, Any] = dict(
                zip(("source", "title", "project", "folder", "parent"), map(unpack, labels), strict=True)
            )
            last |= {"conversation_ref": ref, "shared_ids": bool(shared_ids) or None, "trashed": trashed or None}
            position = -END
            while rows := self._db.rows(_MESSAGES, [id, position, _PAGE]):
                position = rows[-1][0]
                for row in rows:
                    record = first | self._fields(row) | last
                    yield {name: value for name, value in record.items() if value is not None}

    def _fields(self, row: Row) -> dict[str, Any]:
        _, id, ref, source_id, author, author_id, role, kind, time, offset, wall, *rest = row
        reply_to, thread, edited, edited_at, meta, filed_by, text = rest
        earlier = (
            self._db.column("SELECT text FROM revisions WHERE message_id = ? ORDER BY number", [id]) if edited else []
        )
        return {
            "id": unpack(source_id),
            "author": unpack(author),
            "role": role,
            "kind": kind,
            "time": iso(instant(time)),
            "text": unpack(text),
            "author_id": unpack(author_id),
            "offset": offset_text(timedelta(seconds=offset)) if offset else None,
            "wall": None if wall is None else wall_clock(wall).isoformat(),
            "reply_to": unpack(reply_to),
            "thread": unpack(thread),
            "edited": iso(instant(edited_at)) or bool(edited) or None,
            "earlier": [unpack(wording) for wording in earlier] or None,
            "meta": unpack_json(meta) or None,
            "ref": ref,
            "filed_by": unpack(filed_by),
        }
