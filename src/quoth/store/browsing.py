"""What a reader who leafs through a space needs."""

from collections.abc import Collection

from quoth.store.codec import pack
from quoth.store.database import Database


class Browsing:
    def __init__(self, db: Database) -> None:
        self._db = db

    def by_source_ids(self, conversation_id: int, source_ids: Collection[str]) -> list[int]:
        sql = "SELECT id FROM messages WHERE conversation_id = ? AND source_id IN (...)"
        return [row[0] for row in self._db.among(sql, [conversation_id], [pack(each) for each in source_ids])]

    def known_refs(self, space_id: int, refs: Collection[str]) -> set[str]:
        """Those that are refs of the space's messages."""
        sql = (
            "SELECT m.ref, c.space_id FROM messages m JOIN conversations c ON c.id = m.conversation_id"
            " WHERE c.trashed_at IS NULL AND m.ref IN (...)"
        )
        # With the space in the condition, the planner may walk all its conversations instead of the ref index.
        return {ref for ref, its_space in self._db.among(sql, [], refs) if its_space == space_id}

    def block_spans(self, space_id: int) -> list[tuple[int, int, int, int]]:
        """Each dated block's id, its first and last time, and how many records it has. Only two rows are read."""
        time = "SELECT time FROM messages WHERE block_id = b.id AND time IS NOT NULL ORDER BY position"
        rows = self._db.rows(
            f"SELECT b.id, ({time} LIMIT 1), ({time} DESC LIMIT 1),"
            " (SELECT count(*) FROM messages WHERE block_id = b.id)"
            " FROM blocks b JOIN sessions s ON s.id = b.session_id JOIN conversations c ON c.id = s.conversation_id"
            " WHERE s.space_id = ? AND s.first_time IS NOT NULL AND c.trashed_at IS NULL",
            [space_id],
        )
        return [(id, first, last, records) for id, first, last, records in rows if first is not None]

    def times(self, block_ids: Collection[int]) -> list[tuple[int, int | None]]:
        """The block and the time of each of their records, in order."""
        sql = "SELECT block_id, time FROM messages WHERE block_id IN (...) ORDER BY block_id, position"
        return [(block_id, time) for block_id, time in self._db.among(sql, [], block_ids)]
