"""Hand-offs, and what they need to know of the conversations that they close."""

from bisect import bisect
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from quoth.core.names import folded
from quoth.core.turns import Role
from quoth.store.codec import pack, unpack
from quoth.store.database import Database, Row
from quoth.store.messages import MessageTable
from quoth.store.refs import unused_ref

# Every hook loads the store, and few need this.
if TYPE_CHECKING:
    from quoth.core.profile import Section

_PAGE = 50
_SELECT = """
    SELECT h.id, h.ref, h.project, h.time, h.automatic, h.filed_by, c.id, c.ref, c.trashed_at
    FROM handoffs h LEFT JOIN conversations c ON c.id = h.conversation_id WHERE h.space_id = ?
    """


class ConversationKey(NamedTuple):
    """The conversation that something belongs to."""

    id: int
    ref: str
    trashed: bool


class HandoffRow(NamedTuple):
    """A hand-off without its points."""

    id: int
    ref: str
    project: str | None
    time: int
    automatic: bool
    filed_by: str
    conversation: ConversationKey | None


class PointRow(NamedTuple):
    """A point to store."""

    section: "Section"
    text: str
    message_id: int | None = None


class SessionSpan(NamedTuple):
    """When a session of some project ran."""

    session_id: int
    project: str
    start: int
    end: int
    conversation: ConversationKey


class SpokenMessage(NamedTuple):
    id: int
    role: Role
    time: int | None
    text: str
    asked_for: str | None = None


class HandoffTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def by_ref(self, space_id: int, ref: str) -> HandoffRow | None:
        row = self._db.row(_SELECT + "AND h.ref = ?", [space_id, pack(ref)])
        return _handoff(row) if row else None

    def of_conversation(self, space_id: int, conversation_id: int) -> list[HandoffRow]:
        return list(map(_handoff, self._db.rows(_SELECT + "AND h.conversation_id = ?", [space_id, conversation_id])))

    def unplaced(self, space_id: int) -> list[HandoffRow]:
        """Those that name only a project."""
        return list(map(_handoff, self._db.rows(_SELECT + "AND h.conversation_id IS NULL", [space_id])))

    def newest_first(self, space_id: int, project: str | None) -> Iterator[HandoffRow]:
        """Those of one project or of all, trashed ones too, fetched as they are needed."""
        sql, params = _SELECT, [space_id, *([] if project is None else [pack(folded(project))])]
        sql += "" if project is None else "AND h.project_lookup = ?"
        sql += f" ORDER BY h.time DESC, h.automatic, h.id DESC LIMIT {_PAGE} OFFSET ?"
        skipped = 0
        while rows := self._db.rows(sql, [*params, skipped]):
            yield from map(_handoff, rows)
            skipped += len(rows)

    def points(self, handoff_id: int) -> list[tuple["Section", str, str | None, Role | None]]:
        """Each one's section and text, and the ref and role of the message that it quotes.

        A quote is masked as it is in its message today, since it may be older than a rule or than its question.
        """
        rows = self._db.rows(
            "SELECT p.section, p.text, m.ref, m.role, m.id FROM handoff_points p"
            " LEFT JOIN messages m ON m.id = p.message_id WHERE p.handoff_id = ? ORDER BY p.id",
            [handoff_id],
        )
        maskers = MessageTable(self._db).maskers({row[-1] for row in rows} - {None})

        def masked(text: str, id: int) -> str:
            # Each line of a quote is a sentence from somewhere in the message.
            return "\n".join(map(maskers[id].quote, text.split("\n"))) if id in maskers else text

        return [(section, masked(unpack(text), id), ref, role) for section, text, ref, role, id in rows]

    def create(
        self,
        space_id: int,
        conversation_id: int | None,
        points: Iterable[PointRow],
        *,
        project: str | None,
        time: int,
        automatic: bool,
        filed_by: str,
        ref: str,
    ) -> str:
        """Store a hand-off, and return its ref: the one given, unless that is taken."""
        ref = unused_ref(self._db, "handoffs", ref[0], ref)
        handoff_id = self._db.insert(
            "handoffs",
            space_id=space_id,
            ref=ref,
            conversation_id=conversation_id,
            project=pack(project),
            project_lookup=pack(project and folded(project)),
            time=time,
            automatic=int(automatic),
            filed_by=pack(filed_by),
        )
        self._db.run_many(
            "INSERT INTO handoff_points (space_id, handoff_id, section, text, message_id) VALUES (?, ?, ?, ?, ?)",
            [(space_id, handoff_id, point.section, pack(point.text), point.message_id) for point in points],
        )
        return ref

    def delete(self, handoff_id: int) -> None:
        self._db.run("DELETE FROM handoffs WHERE id = ?", [handoff_id])

    def conversations_called(self, space_id: int, name: str) -> list[int]:
        """The conversations outside the trash that have this ref or this source id."""
        shown = "SELECT id FROM conversations WHERE space_id = ? AND trashed_at IS NULL AND"
        params = [space_id, pack(name)]
        return self._db.column(f"{shown} ref = ?", params) or self._db.column(f"{shown} source_id = ?", params)

    def is_shown(self, space_id: int, conversation_id: int) -> bool:
        sql = "SELECT 1 FROM conversations WHERE id = ? AND space_id = ? AND trashed_at IS NULL"
        return bool(self._db.value(sql, [conversation_id, space_id]))

    def session_spans(self, space_id: int, since: int, before: int) -> list[SessionSpan]:
        """The sessions with a project that ended in a period, trashed ones too."""
        rows = self._db.rows(
            "SELECT s.id, c.project, s.first_time, s.last_time, c.id, c.ref, c.trashed_at FROM sessions s"
            " JOIN conversations c ON c.id = s.conversation_id"
            " WHERE s.space_id = ? AND s.last_time >= ? AND s.last_time < ? AND c.project IS NOT NULL",
            [space_id, since, before],
        )
        return [
            SessionSpan(session_id, unpack(project), start, end, ConversationKey(id, ref, trashed_at is not None))
            for session_id, project, start, end, id, ref, trashed_at in rows
        ]

    def distance(self, session_id: int, time: int) -> int | None:
        """How far from `time` the session's nearest record is."""
        blocks = self._db.column("SELECT id FROM blocks WHERE session_id = ? ORDER BY id", [session_id])
        first_time = "SELECT min(time) FROM messages WHERE block_id = ?"
        after = bisect(blocks, time, key=lambda block_id: self._db.value(first_time, [block_id]) or 0)
        sql = "SELECT min(abs(time - ?)) FROM messages WHERE block_id IN (...)"
        rows = self._db.among(sql, [time], blocks[max(after - 1, 0) : after + 1])
        return rows[0][0] if rows else None

    def last_said(self, conversation_id: int, most: int, among: int) -> Iterator[SpokenMessage]:
        """Up to `most` spoken messages among the last records, the newest first, fetched one at a time."""
        ids = self._db.column(
            "SELECT id FROM (SELECT id, kind, position FROM messages WHERE conversation_id = ?"
            " ORDER BY position DESC LIMIT ?) AS tail WHERE kind = 'message' ORDER BY position DESC LIMIT ?",
            [conversation_id, among, most],
        )
        asked = MessageTable(self._db).asked_for(ids)
        for id in ids:
            role, time, text = self._db.rows("SELECT role, time, text FROM messages WHERE id = ?", [id])[0]
            yield SpokenMessage(id, role, time, unpack(text), asked.get(id))


def _handoff(row: Row) -> HandoffRow:
    id, ref, project, time, automatic, filed_by, conversation_id, conversation_ref, trashed_at = row
    whose = ConversationKey(conversation_id, conversation_ref, trashed_at is not None) if conversation_id else None
    return HandoffRow(id, ref, unpack(project), time, bool(automatic), unpack(filed_by), whose)
