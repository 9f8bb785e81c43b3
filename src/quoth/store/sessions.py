"""Sessions and their manifests."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from quoth.core.records import Session
from quoth.core.times import instant
from quoth.store.codec import pack, unpack
from quoth.store.database import Database
from quoth.store.messages import MessageTable
from quoth.store.refs import current_ref
from quoth.store.summaries import ChunkTable

_QUOTE_LENGTH = 400
_SAMPLE_BLOCKS = 4
_SHOWN = (
    "FROM sessions s JOIN conversations c ON c.id = s.conversation_id WHERE s.space_id = ? AND c.trashed_at IS NULL"
)
_MESSAGES = "FROM blocks b JOIN messages m ON m.block_id = b.id WHERE b.session_id = ?"


class SessionTopic(NamedTuple):
    """The part of a manifest that is derived from the words, and the rules that it was derived under."""

    digest: str | None
    room: str
    keywords: tuple[str, ...]


class SessionRow(NamedTuple):
    id: int
    conversation_id: int
    records: int
    topic: SessionTopic


class SessionTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def by_ref(self, space_id: int, ref: str) -> int | None:
        ref = current_ref(self._db, space_id, pack(ref))
        found: int | None = self._db.value(f"SELECT s.id {_SHOWN} AND s.ref = ?", [space_id, ref])
        return found

    def refs(self, ids: Sequence[int]) -> tuple[str, ...]:
        """In the same order, for those that still exist."""
        refs = {row[0]: row[1] for row in self._db.among("SELECT id, ref FROM sessions WHERE id IN (...)", [], ids)}
        return tuple(refs[id] for id in ids if id in refs)

    def listed(
        self, space_id: int, since: int | None = None, before: int | None = None, oldest_first: bool = False
    ) -> list[SessionRow]:
        """The sessions that reach into a period, by default the most recent first. Those with no time come last."""
        sql, params = f"SELECT s.id, c.id, s.records, s.digest, s.room, s.keywords {_SHOWN}", [space_id]
        for condition, bound in ((" AND s.last_time >= ?", since), (" AND s.first_time < ?", before)):
            if bound is not None:
                sql, params = sql + condition, [*params, bound]
        order = "s.first_time NULLS LAST, s.id" if oldest_first else "s.last_time DESC NULLS LAST, s.id DESC"
        rows = self._db.rows(f"{sql} ORDER BY {order}", params)
        return [SessionRow(row[0], row[1], row[2], _topic(*row[3:])) for row in rows]

    def outdated(self, space_id: int, digest: str) -> list[int]:
        return self._db.column(f"SELECT s.id {_SHOWN} AND (s.digest IS NULL OR s.digest <> ?)", [space_id, digest])

    def topic(self, session_id: int) -> SessionTopic:
        return _topic(*self._db.rows("SELECT digest, room, keywords FROM sessions WHERE id = ?", [session_id])[0])

    def set_topic(self, session_id: int, topic: SessionTopic) -> None:
        sql = "UPDATE sessions SET digest = ?, room = ?, keywords = ? WHERE id = ?"
        self._db.run(sql, [topic.digest, pack(topic.room), pack(" ".join(topic.keywords)), session_id])

    def given_room(self, session_id: int) -> str | None:
        room: str | None = self._db.value("SELECT given_room FROM sessions WHERE id = ?", [session_id])
        return unpack(room)

    def give_room(self, message_id: int, room: str) -> None:
        """Put a message's session in a room, whatever its words say."""
        self._db.run(
            "UPDATE sessions SET given_room = ?, room = ?, digest = NULL WHERE id = ("
            "SELECT b.session_id FROM messages m JOIN blocks b ON b.id = m.block_id WHERE m.id = ?)",
            [pack(room), pack(room), message_id],
        )

    def sample(self, session_id: int) -> list[tuple[str, str | None, str | None]]:
        """(text, author, asked_for) of the speech in a few blocks spread over the session, which may be endless."""
        blocks = self._db.column("SELECT id FROM blocks WHERE session_id = ? ORDER BY id", [session_id])
        chosen = blocks[:: -(-len(blocks) // _SAMPLE_BLOCKS) or 1]
        sql = "SELECT id, text, author FROM messages WHERE kind = 'message' AND block_id IN (...) ORDER BY position"
        rows = self._db.among(sql, [], chosen)
        asked = MessageTable(self._db).asked_for([row[0] for row in rows])
        return [(unpack(text), unpack(author), asked.get(id)) for id, text, author in rows]

    def has_author(self, session_id: int, handle_ids: Collection[int], roles: Collection[str]) -> bool:
        senders = self._db.rows(f"SELECT DISTINCT m.handle_id, m.role {_MESSAGES}", [session_id])
        return any(handle_id in handle_ids or role in roles for handle_id, role in senders)

    def extent(self, session_id: int) -> tuple[int, int, int]:
        """The conversation, and the range of positions that the session covers."""
        sql = "SELECT conversation_id FROM sessions WHERE id = ?"
        first, last = self._db.rows(f"SELECT min(m.position), max(m.position) {_MESSAGES}", [session_id])[0]
        return self._db.value(sql, [session_id]), first, last + 1

    def manifest(self, space_id: int, session_id: int, topic: SessionTopic) -> Session | None:
        """All but the topic is read from the messages, so it is never out of date."""
        columns = "s.ref, c.ref, c.title, c.source, c.project, c.folder, s.first_time, s.last_time, s.records"
        row = self._db.row(f"SELECT {columns} {_SHOWN} AND s.id = ?", [space_id, session_id])
        if row is None:
            return None
        conversation_id, start, stop = self.extent(session_id)
        inside = "conversation_id = ? AND position >= ? AND position < ? AND kind = 'message'"
        params = [conversation_id, start, stop]
        speakers = self._db.rows(
            f"SELECT author, role, count(*) FROM messages WHERE {inside} GROUP BY author, role ORDER BY min(position)",
            params,
        )
        (first_id, first), (_, last) = (self._quote(inside, params, order) for order in ("ASC", "DESC"))
        masker = MessageTable(self._db).maskers([first_id]).get(first_id)
        return Session(
            ref=row[0],
            conversation_ref=row[1],
            title=unpack(row[2]),
            source=unpack(row[3]),
            project=unpack(row[4]),
            folder=unpack(row[5]),
            start=instant(row[6]),
            end=instant(row[7]),
            participants=tuple(
                dict.fromkeys(unpack(author) or role for author, role, _ in speakers if author or role != "human")
            ),
            messages=row[8],
            exchanges=sum(count for _, role, count in speakers if role != "assistant"),
            first_message=first,
            last_message=last,
            keywords=topic.keywords,
            room=topic.room,
            previous=self._ref_beside(conversation_id, "< ? ORDER BY m.position DESC", start),
            next=self._ref_beside(conversation_id, ">= ? ORDER BY m.position", stop),
            chunks=ChunkTable(self._db).of_session(session_id),
            masked_opening=masker.opening(_QUOTE_LENGTH) if masker else "",
        )

    def _quote(self, inside: str, params: Sequence[int], order: str) -> tuple[int, str | None]:
        sql = f"SELECT id, text FROM messages WHERE {inside} AND role <> 'assistant' ORDER BY position {order} LIMIT 1"
        row = self._db.row(sql, params)
        return (row[0], unpack(row[1])[:_QUOTE_LENGTH]) if row else (0, None)

    def _ref_beside(self, conversation_id: int, side: str, position: int) -> str | None:
        ref: str | None = self._db.value(
            "SELECT s.ref FROM messages m JOIN blocks b ON b.id = m.block_id JOIN sessions s ON s.id = b.session_id"
            f" WHERE m.conversation_id = ? AND m.position {side} LIMIT 1",
            [conversation_id, position],
        )
        return ref


def _topic(digest: str | None, room: str | None, keywords: str | None) -> SessionTopic:
    return SessionTopic(digest, unpack(room) or "", tuple((unpack(keywords) or "").split()))
