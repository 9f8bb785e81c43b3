"""Tasks. Their words and evidence are those of the accepted proposal."""

from typing import NamedTuple

from quoth.store.codec import pack
from quoth.store.database import Database
from quoth.store.refs import unused_ref

_SELECT = "SELECT proposal_id, ref, closed_at FROM tasks WHERE space_id = ?"


class StoredTask(NamedTuple):
    proposal_id: int
    ref: str
    closed_at: int | None


class Tasks:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, space_id: int, proposal_id: int) -> str:
        from quoth.model.review import TASK_LETTER

        ref = unused_ref(self._db, "tasks", TASK_LETTER)
        self._db.run("INSERT INTO tasks VALUES (?, ?, ?, NULL)", [space_id, proposal_id, ref])
        return ref

    def all(self, space_id: int) -> list[StoredTask]:
        return [StoredTask(*row) for row in self._db.rows(_SELECT + " ORDER BY proposal_id", [space_id])]

    def by_ref(self, space_id: int, ref: str) -> StoredTask | None:
        row = self._db.row(_SELECT + " AND ref = ?", [space_id, pack(ref)])
        return StoredTask(*row) if row else None

    def set_closed(self, ref: str, time: int | None) -> None:
        self._db.run("UPDATE tasks SET closed_at = ? WHERE ref = ?", [time, ref])
