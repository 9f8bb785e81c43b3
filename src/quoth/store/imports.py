"""What was imported, how far each live transcript was captured, and what is excluded."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal, NamedTuple

from quoth.core.times import now_micros
from quoth.store.codec import pack, pack_json, unpack, unpack_json
from quoth.store.database import Database
from quoth.store.refs import unused_ref


class ImportTable:
    """Which files were imported, under which options, and what they brought."""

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

    def by_file(self) -> dict[str, tuple[str, dict[str, Any]]]:
        """The hash and the summary of each file's latest finished import."""
        sql = """SELECT file, hash, summary FROM imports
                 WHERE id IN (SELECT max(id) FROM imports WHERE summary IS NOT NULL GROUP BY file)"""
        return {unpack(file): (hash, unpack_json(summary)) for file, hash, summary in self._db.rows(sql)}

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


Subject = Literal["project", "conversation"]
# The tables whose rows may say which checkout they came from.
Placed = Literal["conversations", "handoffs"]


class Bookmark(NamedTuple):
    source: str
    position: str
    # The file's size when it was read to its end; None while there is more.
    size: int | None
    conversation_id: int | None


class ExclusionPeriod(NamedTuple):
    """A time during which something was excluded. It has no end while that lasts."""

    id: int
    kind: Subject
    name: str
    start: int
    end: int | None
    # The folder by which a project was named.
    folder: str | None


class CaptureTable:
    """How far each live transcript was captured, and what is excluded."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def bookmark(self, space_id: int, transcript: str) -> Bookmark | None:
        sql = "SELECT source, position, size, conversation_id FROM captures WHERE space_id = ? AND transcript = ?"
        row = self._db.row(sql, [space_id, pack(transcript)])
        return Bookmark(row[0], unpack(row[1]), row[2], row[3]) if row else None

    def set_bookmark(self, space_id: int, transcript: str, mark: Bookmark) -> None:
        self._db.run(
            "INSERT INTO captures VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (space_id, transcript) DO UPDATE SET"
            " source = excluded.source, position = excluded.position, size = excluded.size,"
            " conversation_id = excluded.conversation_id",
            [space_id, pack(transcript), mark.source, pack(mark.position), mark.size, mark.conversation_id],
        )

    def periods(self, space_id: int) -> list[ExclusionPeriod]:
        sql = "SELECT id, kind, name, started_at, ended_at, folder FROM exclusions WHERE space_id = ? ORDER BY id"
        rows = self._db.rows(sql, [space_id])
        return [
            ExclusionPeriod(id, kind, unpack(name), start, end, unpack(folder))
            for id, kind, name, start, end, folder in rows
        ]

    def start_period(self, space_id: int, kind: Subject, name: str, folder: str | None, time: int) -> None:
        self._db.insert(
            "exclusions", space_id=space_id, kind=kind, name=pack(name), folder=pack(folder), started_at=time
        )

    def end_period(self, period_id: int, time: int) -> None:
        self._db.run("UPDATE exclusions SET ended_at = ? WHERE id = ?", [time, period_id])

    def withhold(self, space_id: int, turn_keys: Iterable[int]) -> None:
        sql = "INSERT INTO withheld VALUES (?, ?) ON CONFLICT DO NOTHING"
        self._db.run_many(sql, [(space_id, key) for key in turn_keys])

    def is_withheld(self, space_id: int, turn_key: int) -> bool:
        return bool(self._db.value("SELECT 1 FROM withheld WHERE space_id = ? AND turn_key = ?", [space_id, turn_key]))

    def note_checkout(self, table: Placed, id: int, checkout: str) -> None:
        """The first one stays."""
        self._db.run(f"UPDATE {table} SET checkout = ? WHERE id = ? AND checkout IS NULL", [pack(checkout), id])

    def checkout(self, table: Placed, space_id: int, ref: str) -> str | None:
        sql = f"SELECT checkout FROM {table} WHERE ref = ? AND space_id = ?"
        found: str | None = self._db.value(sql, [ref, space_id])
        return unpack(found)

    def last_message(self, conversation_id: int) -> int | None:
        sql = "SELECT id FROM messages WHERE conversation_id = ? ORDER BY position DESC LIMIT 1"
        found: int | None = self._db.value(sql, [conversation_id])
        return found
