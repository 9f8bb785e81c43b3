"""The look-ups of live turns. They see the trash too, since a turn is recorded and erased there as well."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from quoth.model.groups import LIVE
from quoth.store.codec import pack, pack_json, unpack, unpack_json
from quoth.store.database import Database


class Strand(NamedTuple):
    """One of the stored conversations behind a chat's id: the live one, or its history from an import."""

    id: int
    ref: str
    source: str
    trashed: bool
    records: int


class Noted(NamedTuple):
    """A message with its metadata."""

    id: int
    ref: str
    reply_to: str | None
    meta: dict[str, Any]
    role: str
    handle_id: int | None
    time: int | None


class Live:
    def __init__(self, db: Database) -> None:
        self._db = db

    def chat_id(self, space_id: int, name: str) -> str:
        """The source's id of the conversation that has this ref, if there is one; else the name as it is."""
        sql = "SELECT source_id FROM conversations WHERE ref = ? AND space_id = ?"
        found: str | None = self._db.value(sql, [pack(name), space_id])
        return unpack(found) or name

    def strands(self, space_id: int, chat_id: str) -> list[Strand]:
        """The conversations with exactly this id or ref, the live one last."""
        select = "SELECT id, ref, source, trashed_at, records FROM conversations WHERE space_id = ? AND"
        rows = self._db.rows(f"{select} source_id = ? UNION {select} ref = ?", [space_id, pack(chat_id)] * 2)
        found = [Strand(id, ref, unpack(source), at is not None, records) for id, ref, source, at, records in rows]
        return sorted(found, key=lambda strand: (strand.source == LIVE, strand.id))

    def conversations(self, space_id: int) -> list[int]:
        return self._db.column("SELECT id FROM conversations WHERE space_id = ? AND source = ?", [space_id, LIVE])

    def last_message(self, conversation_id: int) -> int | None:
        sql = "SELECT id FROM messages WHERE conversation_id = ? ORDER BY position DESC LIMIT 1"
        found: int | None = self._db.value(sql, [conversation_id])
        return found

    def before(self, conversation_id: int, message_id: int) -> int | None:
        found: int | None = self._db.value(
            "SELECT id FROM messages WHERE conversation_id = ?"
            " AND position < (SELECT position FROM messages WHERE id = ?) ORDER BY position DESC LIMIT 1",
            [conversation_id, message_id],
        )
        return found

    def starting_with(self, conversation_id: int, prefix: str) -> dict[int, str]:
        """The messages whose source id starts so, with that id."""
        sql = "SELECT id, source_id FROM messages WHERE conversation_id = ? AND substr(source_id, 1, length(?)) = ?"
        return {id: unpack(found) for id, found in self._db.rows(sql, [conversation_id, pack(prefix), pack(prefix)])}

    def mark_retracted(self, space_id: int, conversation_id: int, turn_ids: Iterable[str]) -> None:
        sql = "INSERT INTO retracted VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        self._db.run_many(sql, [(space_id, conversation_id, pack(id)) for id in turn_ids])

    def is_retracted(self, conversation_id: int, turn_id: str) -> bool:
        sql = "SELECT 1 FROM retracted WHERE conversation_id = ? AND turn_id = ?"
        return bool(self._db.value(sql, [conversation_id, pack(turn_id)]))

    def written_by(self, conversation_id: int, handle_id: int) -> list[int]:
        sql = "SELECT id FROM messages WHERE conversation_id = ? AND handle_id = ?"
        return self._db.column(sql, [conversation_id, handle_id])

    def get(self, message_id: int) -> Noted:
        return self._noted("id = ?", [message_id])[0]

    def mentioning(self, conversation_id: int, key: str) -> list[Noted]:
        """The messages whose metadata has this key."""
        found = self._noted("conversation_id = ? AND meta LIKE ?", [conversation_id, f"%{key}%"])
        return [each for each in found if key in each.meta]

    def set_meta(self, message_id: int, meta: Mapping[str, Any] | None) -> None:
        self._db.run("UPDATE messages SET meta = ? WHERE id = ?", [pack_json(meta), message_id])

    def _noted(self, where: str, params: list[Any]) -> list[Noted]:
        rows = self._db.rows(
            f"SELECT id, ref, reply_to, meta, role, handle_id, time FROM messages WHERE {where}", params
        )
        return [Noted(id, ref, unpack(reply_to), unpack_json(meta), *rest) for id, ref, reply_to, meta, *rest in rows]
