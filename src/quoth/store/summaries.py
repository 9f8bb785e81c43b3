"""Topic chunks and cached model answers. Each goes when one of its messages is edited or deleted."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

from quoth.core.records import Chunk, Message
from quoth.store.codec import pack, unpack
from quoth.store.database import Database
from quoth.store.derived import unchanged_ids
from quoth.store.feed import Feed


class AnswerTable:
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


_PLACED = "FROM blocks b JOIN messages m ON m.block_id = b.id"
_LINKED = f"{_PLACED} LEFT JOIN chunk_messages l ON l.message_id = m.id"
_CHUNKED = f"{_PLACED} JOIN chunk_messages l ON l.message_id = m.id JOIN chunks c ON c.id = l.chunk_id"


class NewChunk(NamedTuple):
    messages: Sequence[Message]
    summary: str
    keywords: Sequence[str]
    # What the summary and keywords say, and the messages do not.
    added_words: Sequence[str] = ()


class ChunkTable:
    """Topic chunks. A chunk lists its messages, not its session."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def of_session(self, session_id: int) -> tuple[Chunk, ...]:
        ref = "(SELECT ref FROM messages WHERE conversation_id = e.conversation_id AND position = e.{})"
        rows = self._db.rows(
            f"""SELECT k.summary, k.keywords, k.model, e.size, {ref.format("low")}, {ref.format("high")} FROM (
                    SELECT c.id, m.conversation_id, min(m.position) AS low, max(m.position) AS high, count(*) AS size
                    {_CHUNKED} WHERE b.session_id = ? GROUP BY c.id, m.conversation_id) e
                JOIN chunks k ON k.id = e.id ORDER BY e.low""",
            [session_id],
        )
        return tuple(
            Chunk(
                summary=unpack(summary),
                keywords=tuple(unpack(keywords).splitlines()),
                first_ref=first,
                last_ref=last,
                messages=size,
                derived_by="rules" if model is None else "model",
                model=unpack(model),
            )
            for summary, keywords, model, size, first, last in rows
        )

    def unfinished(self, session_ids: Collection[int]) -> set[int]:
        """Those of the sessions that have a message in no chunk."""
        sql = f"SELECT DISTINCT b.session_id {_LINKED} WHERE l.chunk_id IS NULL AND b.session_id IN (...)"
        return {id for (id,) in self._db.among(sql, [], session_ids)}

    def made_by_rules(self, session_ids: Collection[int]) -> set[int]:
        sql = f"SELECT DISTINCT b.session_id {_CHUNKED} WHERE c.model IS NULL AND b.session_id IN (...)"
        return {id for (id,) in self._db.among(sql, [], session_ids)}

    def uncovered_runs(self, session_id: int, whole: bool) -> list[list[int]]:
        """The ids of each run of a session's messages that no chunk covers, or with `whole`, of them all."""
        rows = self._db.rows(
            f"SELECT m.id, l.chunk_id {_LINKED} WHERE b.session_id = ? ORDER BY m.position", [session_id]
        )
        runs = groupby(rows, lambda row: whole or row[1] is None)
        return [[id for id, _ in run] for is_wanted, run in runs if is_wanted]

    def imported(self, space_id: int, hashes: Collection[str]) -> frozenset[int]:
        """The conversations that the files with these hashes hold."""
        sql = """SELECT c.conversation_id FROM imports i JOIN imported_conversations c ON c.import_id = i.id
                 WHERE i.space_id = ? AND i.hash IN (...)"""
        return frozenset(id for (id,) in self._db.among(sql, [space_id], hashes))

    def save(self, space_id: int, chunks: Sequence[NewChunk], model: str | None, replace: bool) -> bool:
        """All or none. None if a message changed meanwhile or, without `replace`, another run covered it first."""
        db = self._db
        members = [ids for chunk in chunks if (ids := unchanged_ids(db, space_id, chunk.messages))]
        message_ids = [id for ids in members for id in ids]
        old = set(db.among("SELECT chunk_id FROM chunk_messages WHERE message_id IN (...)", [], message_ids))
        if len(members) < len(chunks) or (old and not replace):
            return False
        db.run_many("DELETE FROM chunks WHERE id = ?", old)
        for chunk, ids in zip(chunks, members, strict=True):
            words = {"summary": pack(chunk.summary), "keywords": pack("\n".join(chunk.keywords))}
            added = pack(" ".join(chunk.added_words) or None)
            chunk_id = db.insert("chunks", space_id=space_id, added_words=added, model=pack(model), **words)
            db.run_many("INSERT INTO chunk_messages VALUES (?, ?, ?)", [(space_id, id, chunk_id) for id in ids])
        if any(chunk.added_words for chunk in chunks):
            blocks = db.among("SELECT DISTINCT block_id FROM messages WHERE id IN (...)", [], message_ids)
            Feed(db).append(space_id, (id for (id,) in blocks))
        return True
