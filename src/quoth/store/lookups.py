"""The look-ups by which imports and live turns tell stored messages from new ones."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from quoth.core.groups import CALL_ID, LIVE
from quoth.core.turns import Role
from quoth.store.codec import pack, pack_json, unpack, unpack_json
from quoth.store.database import Database, Row
from quoth.store.messages import END

_PAGE = 5000
# A text that more conversations hold says nothing about which of them is meant.
COMMON_HOLDERS = 100
_KNOWN = """
    SELECT m.id, m.conversation_id, m.source_id, m.text, m.time, m.wall, m.edited, m.edited_at, m.handle_id, m.kind,
           m.utc_offset, m.author, (SELECT h.author_id FROM handles h WHERE h.id = m.handle_id), m.reader_version
    FROM messages m"""


class KnownMessage(NamedTuple):
    """A stored message that an incoming turn was matched with."""

    id: int
    conversation_id: int
    source_id: str | None
    text: str
    time: int | None
    wall: int | None
    edited: bool
    edited_at: int | None
    handle_id: int | None
    kind: str
    utc_offset: int | None
    author: str | None
    author_id: str | None
    # The version of its source that last read it.
    reader_version: int


class MessageFingerprint(NamedTuple):
    """A stored message without an id, as sequence matching sees it."""

    id: int
    match_key: int
    clock: int | None
    kind: str
    length: int
    author: str | None
    handle_id: int | None
    edited: bool
    role: Role
    reader_version: int


class ImportLookups:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._common: set[tuple[int, int]] = set()

    def by_source_ids(self, conversation_id: int, source_ids: Collection[str]) -> dict[str | None, KnownMessage]:
        sql = f"{_KNOWN} WHERE conversation_id = ? AND source_id IN (...)"
        found = map(_known, self._db.among(sql, [conversation_id], [pack(id) for id in source_ids]))
        return {known.source_id: known for known in found}

    def by_id_prefix(self, conversation_id: int, prefix: str) -> list[KnownMessage]:
        """The messages whose source id goes on in ASCII after this prefix."""
        sql = f"{_KNOWN} WHERE conversation_id = ? AND source_id > ? AND source_id < ? ORDER BY id"
        return [_known(row) for row in self._db.rows(sql, [conversation_id, pack(prefix), pack(f"{prefix}\x7f")])]

    def with_prompt(self, space_id: int, source: str, time: int | None, text: str) -> list[int]:
        """The conversations of a source in which the user wrote these words at this very time."""
        sql = """SELECT m.conversation_id FROM messages m JOIN conversations c ON c.id = m.conversation_id
                 WHERE m.space_id = ? AND m.role = 'user' AND m.kind = 'message' AND m.time = ? AND m.text = ?
                 AND c.source = ?"""
        return self._db.column(sql, [space_id, time, pack(text), source])

    def times_and_texts(self, conversation_ids: Collection[int]) -> set[tuple[int | None, str]]:
        rows = self._db.among("SELECT time, text FROM messages WHERE conversation_id IN (...)", [], conversation_ids)
        return {(time, unpack(text)) for time, text in rows}

    def form_ends(self, conversation_id: int, prefix: str) -> dict[bool, int | None]:
        """The newest time of the messages whose source id starts so, and of the others, if there are any of each."""
        sql = """SELECT CASE WHEN source_id LIKE ? THEN 1 ELSE 0 END, max(time)
                 FROM messages WHERE conversation_id = ? GROUP BY 1"""
        return {bool(starts): time for starts, time in self._db.rows(sql, [f"{prefix}%", conversation_id])}

    def any_without_id(self, conversation_id: int) -> bool:
        """Whether an export brought the conversation a message that has no id."""
        sql = "SELECT 1 FROM messages WHERE conversation_id = ? AND source_id IS NULL AND match_key IS NOT NULL LIMIT 1"
        return bool(self._db.value(sql, [conversation_id]))

    def by_shared_ids(self, space_id: int, match_keys: Collection[int]) -> dict[str | None, KnownMessage]:
        sql = f"{_KNOWN} WHERE space_id = ? AND match_key IN (...)"
        return {known.source_id: known for known in map(_known, self._db.among(sql, [space_id], match_keys))}

    def by_ids(self, ids: Collection[int]) -> dict[int, KnownMessage]:
        return {known.id: known for known in map(_known, self._db.among(f"{_KNOWN} WHERE id IN (...)", [], ids))}

    def sharing_texts(self, space_id: int, match_keys: Collection[int]) -> Counter[int]:
        """How many of these texts each conversation holds. Common ones do not count, and are looked up only once."""
        sql = "SELECT DISTINCT conversation_id, match_key FROM messages WHERE space_id = ? AND match_key IN (...)"
        keys = [key for key in match_keys if (space_id, key) not in self._common]
        rows = list(self._db.among(sql, [space_id], keys))
        holders = Counter(key for _, key in rows)
        self._common.update((space_id, key) for key, count in holders.items() if count > COMMON_HOLDERS)
        return Counter(id for id, key in rows if holders[key] <= COMMON_HOLDERS)

    def fingerprints(self, conversation_id: int) -> Iterator[MessageFingerprint]:
        """A conversation's messages that are matched by sequence, in order."""
        sql = """
            SELECT position, id, match_key, coalesce(wall, time), kind, length(text), author, handle_id, edited,
                   role, reader_version
            FROM messages WHERE conversation_id = ? AND position > ? AND match_key IS NOT NULL
            AND (source_id IS NULL OR (SELECT source_id IS NULL OR shared_ids = 0 FROM conversations WHERE id = ?))
            ORDER BY position LIMIT ?"""
        position = -END
        while rows := self._db.rows(sql, [conversation_id, position, conversation_id, _PAGE]):
            position = rows[-1][0]
            for _, id, key, clock, kind, length, author, handle_id, edited, role, version in rows:
                yield MessageFingerprint(
                    id, key, clock, kind, length, unpack(author), handle_id, bool(edited), role, version
                )


def _known(row: Row) -> KnownMessage:
    id, conversation_id, source_id, text, time, wall, edited, edited_at, handle_id, kind, offset, *author, version = row
    stated = unpack(source_id), unpack(text), time, wall, bool(edited), edited_at
    return KnownMessage(
        id, conversation_id, *stated, handle_id, kind, offset, unpack(author[0]), unpack(author[1]), version
    )


class ChatPart(NamedTuple):
    """One of the stored conversations behind a chat's id: the live one, or its history from an import."""

    id: int
    ref: str
    source: str
    trashed: bool
    records: int


class MessageWithMeta(NamedTuple):
    """A message with its metadata."""

    id: int
    ref: str
    reply_to: str | None
    meta: dict[str, Any]
    role: str
    handle_id: int | None
    time: int | None


class StoredTurn(NamedTuple):
    """A record, as a list of live turns is compared with it."""

    id: int
    ref: str
    source_id: str | None
    role: str
    kind: str
    text: str
    call_id: str | None


_TURNS = "SELECT id, ref, source_id, role, kind, text, CASE kind WHEN 'tool' THEN meta END FROM messages"


def _stored_turn(row: Row) -> StoredTurn:
    id, ref, source_id, role, kind, text, meta = row
    call = unpack_json(meta).get(CALL_ID) if meta else None
    return StoredTurn(id, ref, unpack(source_id), role, kind, unpack(text), call if isinstance(call, str) else None)


class LiveLookups:
    """The look-ups of live turns. They see the trash too, since a turn is recorded and erased there as well."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def chat_id(self, space_id: int, name: str) -> str:
        """The source's id of the conversation that has this ref, if there is one; else the name as it is."""
        sql = "SELECT source_id FROM conversations WHERE ref = ? AND space_id = ?"
        found: str | None = self._db.value(sql, [pack(name), space_id])
        return unpack(found) or name

    def chat_parts(self, space_id: int, chat_id: str) -> list[ChatPart]:
        """The conversations with exactly this id or ref, the live one last."""
        select = "SELECT id, ref, source, trashed_at, records FROM conversations WHERE space_id = ? AND"
        rows = self._db.rows(f"{select} source_id = ? UNION {select} ref = ?", [space_id, pack(chat_id)] * 2)
        found = [ChatPart(id, ref, unpack(source), at is not None, records) for id, ref, source, at, records in rows]
        return sorted(found, key=lambda part: (part.source == LIVE, part.id))

    def conversations(self, space_id: int) -> list[int]:
        return self._db.column("SELECT id FROM conversations WHERE space_id = ? AND source = ?", [space_id, LIVE])

    def last_message(self, conversation_id: int) -> int | None:
        sql = "SELECT id FROM messages WHERE conversation_id = ? ORDER BY position DESC LIMIT 1"
        found: int | None = self._db.value(sql, [conversation_id])
        return found

    def latest(self, conversation_id: int, limit: int) -> list[StoredTurn]:
        """A conversation's last records, in their order."""
        sql = f"{_TURNS} WHERE conversation_id = ? ORDER BY position DESC LIMIT ?"
        return [_stored_turn(row) for row in reversed(self._db.rows(sql, [conversation_id, limit]))]

    def around(self, conversation_id: int, message_ids: Collection[int], margin: int) -> tuple[list[StoredTurn], bool]:
        """The records from the first of these to the last, with a margin; and whether they open the conversation.

        Those of a group's people are passed over as ends, since no list of turns has them.
        """
        sql = "SELECT position FROM messages WHERE role <> 'human' AND id IN (...)"
        if not (places := [each for (each,) in self._db.among(sql, [], message_ids)]):
            return [], False
        select, first, last = f"{_TURNS} WHERE conversation_id = ? AND position", min(places), max(places)
        before = self._db.rows(f"{select} < ? ORDER BY position DESC LIMIT ?", [conversation_id, first, margin])
        among = self._db.rows(f"{select} BETWEEN ? AND ? ORDER BY position", [conversation_id, first, last])
        after = self._db.rows(f"{select} > ? ORDER BY position LIMIT ?", [conversation_id, last, margin])
        return [_stored_turn(row) for row in (*reversed(before), *among, *after)], len(before) < margin

    def with_ids(self, conversation_id: int, source_ids: Collection[str]) -> dict[str | None, StoredTurn]:
        sql = f"{_TURNS} WHERE conversation_id = ? AND source_id IN (...)"
        found = map(_stored_turn, self._db.among(sql, [conversation_id], [*map(pack, source_ids)]))
        return {each.source_id: each for each in found}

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

    def get(self, message_id: int) -> MessageWithMeta:
        return self._with_meta("id = ?", [message_id])[0]

    def mentioning(self, conversation_id: int, key: str) -> list[MessageWithMeta]:
        """The messages whose metadata has this key."""
        found = self._with_meta("conversation_id = ? AND meta LIKE ?", [conversation_id, f"%{key}%"])
        return [each for each in found if key in each.meta]

    def answers_to(self, conversation_id: int, turn_ids: Collection[str]) -> list[int]:
        """The assistant's records that reply to one of these turns."""
        sql = "SELECT id, reply_to FROM messages WHERE conversation_id = ? AND role = ? AND reply_to IS NOT NULL"
        rows = self._db.rows(sql, [conversation_id, "assistant"]) if turn_ids else []
        return [id for id, reply_to in rows if unpack(reply_to) in turn_ids]

    def set_meta(self, message_id: int, meta: Mapping[str, Any] | None) -> None:
        self._db.run("UPDATE messages SET meta = ? WHERE id = ?", [pack_json(meta), message_id])

    def _with_meta(self, where: str, params: list[Any]) -> list[MessageWithMeta]:
        rows = self._db.rows(
            f"SELECT id, ref, reply_to, meta, role, handle_id, time FROM messages WHERE {where}", params
        )
        return [
            MessageWithMeta(id, ref, unpack(reply_to), unpack_json(meta), *rest)
            for id, ref, reply_to, meta, *rest in rows
        ]
