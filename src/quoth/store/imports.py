"""Which files were imported, how, and what they brought."""

from collections.abc import Collection, Mapping
from typing import Any

from quoth.model.times import now_micros
from quoth.store.codec import pack, pack_json, unpack_json
from quoth.store.database import Database
from quoth.store.refs import unused_ref


class Imports:
    def __init__(self, db: Database) -> None:
        self._db = db

    def begin(self, space_id: int, file: str, hash: str, signature: str) -> int:
        """The import of this content under these options. A killed one carries on under the same id."""
        sql = "SELECT id FROM imports WHERE hash = ? AND signature = ? AND space_id = ?"
        if found := self._db.value(sql, [hash, signature, space_id]):
            return int(found)
        return self._db.insert(
            "imports",
            space_id=space_id,
            ref=unused_ref(self._db, "imports", "i"),
            file=pack(file),
            hash=hash,
            signature=signature,
            started_at=now_micros(),
        )

    def cover(self, space_id: int, import_id: int, conversation_id: int) -> None:
        sql = "INSERT INTO imported_conversations VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        self._db.run(sql, [space_id, import_id, conversation_id])

    def finish(self, import_ids: Collection[int], summary: Mapping[str, Any]) -> None:
        self._db.run_many(
            "UPDATE imports SET summary = ? WHERE id = ?", [(pack_json(summary), id) for id in import_ids]
        )

    def finished(self, hash: str, signature: str, restores: bool) -> dict[str, Any] | None:
        """The summary of this very import, if reading the file again could change nothing.

        `restores`: reading it may take its conversation out of the trash.
        """
        rows = self._db.rows(
            """SELECT i.summary, EXISTS (
                   SELECT 1 FROM imported_conversations ic JOIN conversations c ON c.id = ic.conversation_id
                   WHERE ic.import_id = i.id AND c.trashed_at IS NOT NULL)
               FROM imports i WHERE i.hash = ? AND i.signature = ?""",
            [hash, signature],
        )
        is_done = rows and all(done and not (restores and trashed) for done, trashed in rows)
        return unpack_json(rows[0][0]) if is_done else None

    def has_read(self, hash: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM imports WHERE hash = ? LIMIT 1", [hash]))

    def reopen(self, space_id: int) -> None:
        """Have every file read again when it is next imported."""
        self._db.run("UPDATE imports SET summary = NULL WHERE space_id = ?", [space_id])

    def of_export(self, space_id: int, hash: str, file: str) -> dict[int, bool]:
        """Earlier imports of this content (True), or of other content at this place (False)."""
        sql = "SELECT id, hash FROM imports WHERE space_id = ? AND (hash = ? OR file = ?)"
        return {id: found == hash for id, found in self._db.rows(sql, [space_id, hash, pack(file)])}

    def conversations(self, import_id: int) -> list[int]:
        return self._db.column("SELECT conversation_id FROM imported_conversations WHERE import_id = ?", [import_id])

    def brought(self, import_id: int, conversation_id: int) -> list[int]:
        sql = "SELECT id FROM messages WHERE conversation_id = ? AND import_id = ?"
        return self._db.column(sql, [conversation_id, import_id])
