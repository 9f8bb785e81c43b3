"""Conversations and messages as a forget needs them. Unlike every other reader, this sees the trash too."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from quoth.store.codec import unpack, unpack_json
from quoth.store.database import Database
from quoth.store.messages import END

# Whether a stored text holds the text that is looked for.
Holds = Callable[[str], bool]
_PAGE = 2000


class TracedConversation(NamedTuple):
    """A conversation without its messages."""

    id: int
    ref: str
    source: str
    source_id: str | None
    own_title: str | None
    file_name: str | None
    # Its project, folder and checkout.
    places: tuple[str, ...]
    shared_ids: bool
    records: int
    has_members: bool


class TracedMessage(NamedTuple):
    """A message. Its words are there only if they were asked for."""

    id: int
    ref: str
    source_id: str | None
    kind: str
    role: str
    handle_id: int | None
    handle_ref: str | None
    time: int | None
    # The raw wall time, and no offset, where there is one; else the instant.
    clock: int | None
    utc_offset: int | None
    reply_to: str | None
    text: str | None
    author: str | None
    meta: dict[str, Any]


class TraceQueries:
    def __init__(self, db: Database) -> None:
        self._db = db

    def conversations(self, space_id: int) -> dict[int, TracedConversation]:
        rows = self._db.rows(
            """SELECT id, ref, source, source_id, own_title, file_name, project, folder, checkout, shared_ids, records,
                      (SELECT count(*) FROM members m WHERE m.conversation_id = c.id)
               FROM conversations c WHERE space_id = ? ORDER BY id""",
            [space_id],
        )
        return {
            row[0]: TracedConversation(
                row[0],
                row[1],
                unpack(row[2]),
                unpack(row[3]),
                unpack(row[4]),
                unpack(row[5]),
                tuple(map(unpack, filter(None, row[6:9]))),
                bool(row[9]),
                row[10],
                bool(row[11]),
            )
            for row in rows
        }

    def messages(self, conversation_id: int, *, words: bool = False) -> Iterator[TracedMessage]:
        """A conversation's messages, in order."""
        sql = f"""SELECT position, id, ref, source_id, kind, role, handle_id,
                         (SELECT h.ref FROM handles h WHERE h.id = handle_id), time, coalesce(wall, time),
                         CASE WHEN wall IS NULL THEN coalesce(utc_offset, 0) END, reply_to,
                         {"text, author" if words else "NULL, NULL"}, meta
                  FROM messages WHERE conversation_id = ? AND position > ? ORDER BY position LIMIT {_PAGE}"""
        position = -END
        while rows := self._db.rows(sql, [conversation_id, position]):
            position = rows[-1][0]
            for _, id, ref, source_id, *plain, reply_to, text, author, meta in rows:
                unpacked = unpack(reply_to), unpack(text), unpack(author), unpack_json(meta)
                yield TracedMessage._make((id, ref, unpack(source_id), *plain, *unpacked))

    def by_refs(self, space_id: int, refs: Collection[str]) -> dict[str, tuple[int, int]]:
        """The id and the conversation of each message."""
        sql = "SELECT ref, id, conversation_id FROM messages WHERE space_id = ? AND ref IN (...)"
        return {ref: (id, conversation) for ref, id, conversation in self._db.among(sql, [space_id], refs)}

    def text(self, space_id: int, ref: str) -> str:
        """A message's text, or an empty one if it is not stored."""
        sql = "SELECT text FROM messages WHERE space_id = ? AND ref = ?"
        return "".join(map(unpack, self._db.column(sql, [space_id, ref])))

    def by_conversation(self, space_id: int, message_ids: Collection[int]) -> dict[int, set[int]]:
        """Those of the messages that are still stored, by conversation."""
        found = defaultdict(set)
        sql = "SELECT conversation_id, id FROM messages WHERE space_id = ? AND id IN (...)"
        for conversation_id, id in self._db.among(sql, [space_id], message_ids):
            found[conversation_id].add(id)
        return dict(found)

    def once_worded(self, space_id: int, holds: Holds) -> set[int]:
        """The messages of which an earlier wording holds it."""
        rows = self._db.rows("SELECT message_id, text FROM revisions WHERE space_id = ?", [space_id])
        return {id for id, text in rows if holds(unpack(text))}

    def wordings(self, message_ids: Collection[int]) -> list[tuple[str, str]]:
        """(ref, text) for each wording of these messages, and for each summary of a proposal that rewords one."""
        joins = (("m.text", ""), ("r.text", "JOIN revisions r ON r.message_id = m.id"))
        statements = (f"SELECT m.ref, {text} FROM messages m {join} WHERE m.id IN (...)" for text, join in joins)
        said = [(ref, unpack(text)) for sql in statements for ref, text in self._db.among(sql, [], message_ids)]
        return said + self._summaries(message_ids)

    def _summaries(self, message_ids: Collection[int]) -> list[tuple[str, str]]:
        """That of an update names a note that was there before, and that of a new note is from all its evidence."""
        sql = """SELECT m.ref, p.id, p.summary, p.details,
                        (SELECT count(*) FROM proposal_evidence a WHERE a.proposal_id = p.id)
                 FROM messages m JOIN proposal_evidence e ON e.message_id = m.id
                 JOIN proposals p ON p.id = e.proposal_id WHERE m.id IN (...)"""
        rows = list(self._db.among(sql, [], message_ids))
        lost, found = Counter(row[1] for row in rows), []
        for ref, id, summary, details, evidence in rows:
            operation = unpack_json(details).get("operation")
            if operation != "update" and (operation != "create" or lost[id] == evidence):
                found.append((ref, unpack(summary)))
        return found

    def private_refs(self, message_ids: Collection[int]) -> list[str]:
        """The refs of those of the messages that a coding agent sees only if their kind is shared."""
        sql = """SELECT m.ref FROM messages m JOIN conversations c ON c.id = m.conversation_id
                 WHERE c.shared_as <> 'coding' AND m.id IN (...)"""
        return [ref for (ref,) in self._db.among(sql, [], message_ids)]

    def retracted(self, conversation_id: int) -> list[str]:
        sql = "SELECT turn_id FROM retracted WHERE conversation_id = ?"
        return [unpack(id) for id in self._db.column(sql, [conversation_id])]

    def sizes(self, space_id: int, tables: Collection[str]) -> dict[str, int]:
        sql = "SELECT count(*) FROM {} WHERE space_id = ?"
        return {table: int(self._db.value(sql.format(table), [space_id])) for table in tables}
