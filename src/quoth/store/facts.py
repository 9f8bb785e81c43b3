"""Confirmed links, accepted tasks and labels on messages."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from quoth.core.names import TASK_LETTER
from quoth.store.codec import pack, unpack
from quoth.store.database import Database
from quoth.store.refs import unused_ref

_LINKS = """
    SELECT l.proposal_id, s.name, s.ref, o.name, o.ref FROM links l
    LEFT JOIN people s ON s.id = l.subject_id JOIN people o ON o.id = l.object_id WHERE l.space_id = ?
    """


class StoredLink(NamedTuple):
    """A mention has no subject."""

    proposal_id: int
    subject: str | None
    subject_ref: str | None
    object: str
    object_ref: str


class LinkTable:
    """Confirmed mentions and relationships. Their relation and evidence are those of the accepted proposal."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, space_id: int, proposal_id: int, subject_id: int | None, object_id: int) -> None:
        self._db.run("INSERT INTO links VALUES (?, ?, ?, ?)", [space_id, proposal_id, subject_id, object_id])

    def delete(self, proposal_id: int) -> None:
        self._db.run("DELETE FROM links WHERE proposal_id = ?", [proposal_id])

    def all(self, space_id: int, person_id: int | None = None) -> list[StoredLink]:
        """Those of the space, or those with one person at either end."""
        where, params = ("AND ? IN (l.subject_id, l.object_id)", [person_id]) if person_id else ("", [])
        rows = self._db.rows(f"{_LINKS} {where} ORDER BY l.proposal_id", [space_id, *params])
        return [StoredLink(id, unpack(one), one_ref, unpack(other), ref) for id, one, one_ref, other, ref in rows]


_TASKS = "SELECT proposal_id, ref, closed_at FROM tasks WHERE space_id = ?"


class StoredTask(NamedTuple):
    proposal_id: int
    ref: str
    closed_at: int | None


class TaskTable:
    """Tasks. Their words and evidence are those of the accepted proposal."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, space_id: int, proposal_id: int) -> str:
        ref = unused_ref(self._db, "tasks", TASK_LETTER)
        self._db.run("INSERT INTO tasks VALUES (?, ?, ?, NULL)", [space_id, proposal_id, ref])
        return ref

    def delete(self, proposal_id: int) -> None:
        self._db.run("DELETE FROM tasks WHERE proposal_id = ?", [proposal_id])

    def all(self, space_id: int) -> list[StoredTask]:
        return [StoredTask(*row) for row in self._db.rows(_TASKS + " ORDER BY proposal_id", [space_id])]

    def by_ref(self, space_id: int, ref: str) -> StoredTask | None:
        row = self._db.row(_TASKS + " AND ref = ?", [space_id, pack(ref)])
        return StoredTask(*row) if row else None

    def set_closed(self, ref: str, time: int | None) -> None:
        self._db.run("UPDATE tasks SET closed_at = ? WHERE ref = ?", [time, ref])


_MESSAGE = "FROM messages WHERE space_id = ? AND ref = ?"


class LabelTable:
    """Labels on messages. They hold no text, and go when their message does."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def replace(self, space_id: int, labels: Mapping[str, Collection[str]]) -> None:
        """Give the messages with these refs exactly these labels. One that has been erased is passed over."""
        self._db.run_many(
            f"DELETE FROM labels WHERE message_id = (SELECT id {_MESSAGE})", [(space_id, ref) for ref in labels]
        )
        self._db.run_many(
            f"INSERT INTO labels (space_id, message_id, label) SELECT space_id, id, ? {_MESSAGE}",
            [(label, space_id, ref) for ref, given in labels.items() for label in given],
        )

    def messages(self, space_id: int, label: str) -> frozenset[int]:
        sql = "SELECT message_id FROM labels WHERE space_id = ? AND label = ?"
        return frozenset(self._db.column(sql, [space_id, label]))
