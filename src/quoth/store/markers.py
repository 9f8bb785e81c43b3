"""The markers that keep forgotten messages from coming back."""

from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from typing import Any

from quoth.core.markers import MarkedChat, Marker, SpaceMarkers
from quoth.store.codec import pack, unpack
from quoth.store.database import Database

_COLUMNS = f"conversation_ref, source, chat_key, file_key, {', '.join(Marker._fields)}"
_INSERT = f"INSERT INTO forgotten_places (space_id, number, {_COLUMNS}) VALUES (?, ?, ?{', ?' * _COLUMNS.count(',')})"


class MarkerTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add_ids(self, space_id: int, keys: Iterable[int]) -> None:
        sql = "INSERT INTO forgotten_ids VALUES (?, ?) ON CONFLICT DO NOTHING"
        self._db.run_many(sql, [(space_id, key) for key in keys])

    def remove_ids(self, space_id: int, keys: Iterable[int]) -> None:
        sql = "DELETE FROM forgotten_ids WHERE space_id = ? AND id_key = ?"
        self._db.run_many(sql, [(space_id, key) for key in keys])

    def has_ids(self, space_id: int | None) -> bool:
        """In one space, or in any."""
        where, params = ("", []) if space_id is None else ("WHERE space_id = ?", [space_id])
        return bool(self._db.value(f"SELECT 1 FROM forgotten_ids {where} LIMIT 1", params))

    def ids_among(self, space_id: int, keys: Collection[int]) -> set[int]:
        sql = "SELECT id_key FROM forgotten_ids WHERE space_id = ? AND id_key IN (...)"
        return {key for (key,) in self._db.among(sql, [space_id], keys)}

    def has_chats(self, source: str | None) -> bool:
        """In any space: of one source, or of any."""
        where, params = ("WHERE source = ?", [pack(source)]) if source else ("", [])
        return bool(self._db.value(f"SELECT 1 FROM forgotten_places {where} LIMIT 1", params))

    def chat(self, space_id: int, ref: str) -> MarkedChat | None:
        return next(iter(self._chats(space_id, "AND conversation_ref = ?", [ref])), None)

    def chats_with_key(self, space_id: int, chat_key: int) -> list[MarkedChat]:
        return self._chats(space_id, "AND chat_key = ?", [chat_key])

    def chats_of(self, space_id: int, source: str, since: int | None = None) -> list[MarkedChat]:
        """With `since`, only the markers from that clock on."""
        later, params = ("", []) if since is None else ("AND clock >= ?", [since])
        return self._chats(space_id, f"AND source = ? {later}", [pack(source), *params])

    def put(self, space_id: int, chat: MarkedChat, replacing: Iterable[MarkedChat] = ()) -> None:
        """Store a conversation's markers, in place of those that it and the others had."""
        refs = {chat.ref, *(other.ref for other in replacing)}
        sql = "DELETE FROM forgotten_places WHERE space_id = ? AND conversation_ref = ?"
        self._db.run_many(sql, [(space_id, ref) for ref in refs])
        head = chat.ref, pack(chat.source), chat.chat_key, chat.name_key
        self._db.run_many(
            _INSERT,
            [(space_id, number, *head, *marker) for number, marker in enumerate(chat.markers)],
        )

    def rename(self, messages: Iterable[tuple[int, str, int | None]]) -> None:
        """Change the source ids of messages, each given as (id, source id, match key)."""
        sql = "UPDATE messages SET source_id = ?, match_key = ? WHERE id = ?"
        self._db.run_many(sql, [(pack(source_id), key, id) for id, source_id, key in messages])

    def salt(self, space_id: int) -> int | None:
        """One that the space's fingerprints were made with."""
        sql = "SELECT salt FROM forgotten_places WHERE space_id = ? AND salt IS NOT NULL LIMIT 1"
        salt: int | None = self._db.value(sql, [space_id])
        return salt

    def export(self, space: str, space_id: int) -> SpaceMarkers | None:
        keys = self._db.column("SELECT id_key FROM forgotten_ids WHERE space_id = ? ORDER BY id_key", [space_id])
        chats = self._chats(space_id)
        return SpaceMarkers(space, keys, chats) if keys or chats else None

    def merge(self, space_id: int, markers: SpaceMarkers) -> None:
        """Take in an export's. Of two states of one conversation, the one that has forgotten more stays."""
        self.add_ids(space_id, markers.id_keys)
        for chat in markers.chats:
            held = self.chat(space_id, chat.ref)
            if not held or len(held.markers) < len(chat.markers):
                self.put(space_id, chat)

    def _chats(self, space_id: int, where: str = "", params: Sequence[Any] = ()) -> list[MarkedChat]:
        sql = f"SELECT {_COLUMNS} FROM forgotten_places WHERE space_id = ? {where} ORDER BY conversation_ref, number"
        rows = self._db.rows(sql, [space_id, *params])
        return [
            MarkedChat(ref, unpack(source), chat_key, name_key, [Marker._make(row[4:]) for row in theirs])
            for (ref, source, chat_key, name_key), theirs in groupby(rows, lambda row: tuple(row[:4]))
        ]
