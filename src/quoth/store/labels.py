"""Labels on messages. They hold no text, and go when their message does."""

from collections.abc import Collection, Mapping

from quoth.store.database import Database

_MESSAGE = "FROM messages WHERE space_id = ? AND ref = ?"


class Labels:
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
