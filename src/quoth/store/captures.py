"""How far each live transcript was captured, and what is excluded."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from quoth.store.codec import pack, unpack
from quoth.store.database import Database

Subject = Literal["project", "conversation"]
# The tables whose rows may say which checkout they came from.
Placed = Literal["conversations", "handoffs"]


class Bookmark(NamedTuple):
    source: str
    position: str
    # The file's size when it was read to its end; None while there is more.
    size: int | None
    conversation_id: int | None


class Period(NamedTuple):
    """A time during which something was excluded. It has no end while that lasts."""

    id: int
    kind: Subject
    name: str
    start: int
    end: int | None
    # The folder by which a project was named.
    folder: str | None


class Captures:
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

    def periods(self, space_id: int) -> list[Period]:
        sql = "SELECT id, kind, name, started_at, ended_at, folder FROM exclusions WHERE space_id = ? ORDER BY id"
        rows = self._db.rows(sql, [space_id])
        return [
            Period(id, kind, unpack(name), start, end, unpack(folder)) for id, kind, name, start, end, folder in rows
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
