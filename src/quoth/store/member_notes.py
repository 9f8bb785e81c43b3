"""Member notes, where workers share the record."""

from collections.abc import Collection

from quoth.store.codec import pack, unpack
from quoth.store.database import Database


class MemberNoteRows:
    def __init__(self, db: Database) -> None:
        self._db = db

    def ids(self, space_id: int) -> list[str]:
        sql = "SELECT member_id FROM member_notes WHERE space_id = ?"
        return [unpack(id) for id in self._db.column(sql, [space_id])]

    def among(self, space_id: int, ids: Collection[str]) -> set[str]:
        sql = "SELECT member_id FROM member_notes WHERE space_id = ? AND member_id IN (...)"
        return {unpack(id) for (id,) in self._db.among(sql, [space_id], [pack(id) for id in ids])}

    def read(self, space_id: int, id: str) -> str | None:
        sql = "SELECT text FROM member_notes WHERE space_id = ? AND member_id = ?"
        stored: str | None = self._db.value(sql, [space_id, pack(id)])
        return unpack(stored)

    def write(self, space_id: int, id: str, text: str) -> None:
        self._db.run(
            "INSERT INTO member_notes VALUES (?, ?, ?)"
            " ON CONFLICT (space_id, member_id) DO UPDATE SET text = excluded.text",
            [space_id, pack(id), pack(text)],
        )

    def delete(self, space_id: int, id: str) -> None:
        self._db.run("DELETE FROM member_notes WHERE space_id = ? AND member_id = ?", [space_id, pack(id)])

    def possible_members(self, space_id: int) -> list[str]:
        """Every id that a source or an alias has shown."""
        sql = """SELECT author_id FROM handles WHERE space_id = ? AND author_id IS NOT NULL
                 UNION SELECT author_id FROM aliases WHERE space_id = ?"""
        return [unpack(id) for id in self._db.column(sql, [space_id, space_id])]
