"""Cached model answers. One goes when a message that it was made from is edited or deleted."""

from collections.abc import Sequence

from quoth.model.records import Message
from quoth.store.codec import pack, unpack
from quoth.store.database import Database


def unchanged_ids(db: Database, space_id: int, messages: Sequence[Message]) -> list[int] | None:
    """The ids of messages that were read a while ago, or None if one of them was edited or deleted since."""
    texts = {each.ref: each.text for each in messages}
    rows = db.among("SELECT id, ref, text FROM messages WHERE space_id = ? AND ref IN (...)", [space_id], texts)
    ids = [id for id, ref, text in rows if unpack(text) == texts[ref]]
    return ids if len(ids) == len(texts) else None


class Answers:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, space_id: int, key: str) -> str | None:
        sql = "SELECT answer FROM answers WHERE space_id = ? AND lookup = ?"
        answer: str | None = self._db.value(sql, [space_id, key])
        return unpack(answer)

    def put(self, space_id: int, key: str, answer: str, sources: Sequence[Message]) -> None:
        """Keep an answer, unless one of its messages changed while the model was at work."""
        message_ids = unchanged_ids(self._db, space_id, sources)
        if message_ids is None:
            return
        self.delete(space_id, key)
        answer_id = self._db.insert("answers", space_id=space_id, lookup=key, answer=pack(answer))
        self._db.run_many(
            "INSERT INTO answer_messages VALUES (?, ?, ?)", [(space_id, id, answer_id) for id in message_ids]
        )

    def delete(self, space_id: int, key: str) -> None:
        self._db.run("DELETE FROM answers WHERE space_id = ? AND lookup = ?", [space_id, key])
