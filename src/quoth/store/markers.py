"""The markers that keep forgotten messages from coming back. None holds anything derived from a message's text."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from quoth.store.codec import pack, unpack
from quoth.store.database import Database


class Place(NamedTuple):
    """Where and when a message without an id stood."""

    after_ref: str | None
    clock: int | None
    kind: str
    role: str
    handle_ref: str | None


class Gap(NamedTuple):
    """A place as an import meets it."""

    conversation_ref: str
    # The stored message that it follows, and that one's clock. 0 at the start; None if that message is gone.
    after_id: int | None
    after_clock: int | None
    clock: int | None
    kind: str
    role: str
    author: str | None
    chat_key: int | None
    file_key: int | None


class Markers:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add_ids(self, space_id: int, keys: Iterable[int]) -> None:
        sql = "INSERT INTO forgotten_ids VALUES (?, ?) ON CONFLICT DO NOTHING"
        self._db.run_many(sql, [(space_id, key) for key in keys])

    def has_ids(self, space_id: int) -> bool:
        return bool(self._db.value("SELECT 1 FROM forgotten_ids WHERE space_id = ? LIMIT 1", [space_id]))

    def ids_among(self, space_id: int, keys: Collection[int]) -> set[int]:
        sql = "SELECT id_key FROM forgotten_ids WHERE space_id = ? AND id_key IN (...)"
        return {key for (key,) in self._db.among(sql, [space_id], keys)}

    def places(self, space_id: int, conversation_ref: str) -> list[Place]:
        sql = f"SELECT {', '.join(Place._fields)} FROM forgotten_places WHERE space_id = ? AND conversation_ref = ?"
        return [Place(*row) for row in self._db.rows(f"{sql} ORDER BY number", [space_id, conversation_ref])]

    def set_places(
        self, space_id: int, ref: str, source: str, chat_key: int | None, file_key: int | None, places: Sequence[Place]
    ) -> None:
        """Replace a conversation's places. The key of its file stays, if the name has been forgotten since."""
        theirs = "FROM forgotten_places WHERE space_id = ? AND conversation_ref = ?"
        file_key = file_key or self._db.value(f"SELECT max(file_key) {theirs}", [space_id, ref])
        self._db.run(f"DELETE {theirs}", [space_id, ref])
        self._db.run_many(
            "INSERT INTO forgotten_places VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(space_id, ref, number, pack(source), chat_key, file_key, *place) for number, place in enumerate(places)],
        )

    def has_places(self, source: str | None) -> bool:
        """In any space: of one source, or of any."""
        where, params = ("WHERE source = ?", [pack(source)]) if source else ("", [])
        return bool(self._db.value(f"SELECT 1 FROM forgotten_places {where} LIMIT 1", params))

    def gaps(self, space_id: int, source: str, since: int | None = None) -> list[Gap]:
        """Each conversation's in order."""
        later, params = ("", []) if since is None else ("AND f.clock >= ?", [since])
        rows = self._db.rows(
            f"""SELECT f.conversation_ref, CASE WHEN f.after_ref IS NULL THEN 0 ELSE m.id END,
                       coalesce(m.wall, m.time), f.clock, f.kind, f.role, h.name, f.chat_key, f.file_key
                FROM forgotten_places f LEFT JOIN messages m ON m.ref = f.after_ref AND m.space_id = f.space_id
                LEFT JOIN handles h ON h.ref = f.handle_ref
                WHERE f.source = ? AND f.space_id = ? {later} ORDER BY f.conversation_ref, f.number""",
            [pack(source), space_id, *params],
        )
        return [gap._replace(author=unpack(gap.author)) for gap in map(Gap._make, rows)]
