"""Reading messages. Nothing here returns one from another space, nor from the trash unless it says so."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from quoth.core.records import Message
from quoth.core.times import instant
from quoth.store.codec import pack, pack_json, unpack, unpack_json
from quoth.store.database import Database, Row

if TYPE_CHECKING:
    from quoth.text.secrets import Masker


# Beyond every position and every time.
END = 1 << 62
_STUBS_AT_ONCE = 500
# In `meta`: the kind of secret that a message gives in answer to a question that was erased.
_ANSWERS = "answers_with_secret"
_OPENING_RECORDS = 20
# The space is only checked. As a plain condition, it makes a planner that takes spaces to be small walk all of one.
_SELECT = """
    SELECT m.id, m.ref, m.text, m.author, h.author_id, p.name, m.role, m.kind, m.time, m.utc_offset, sp.name,
           c.source, m.source_id, c.source_id, c.ref, c.title, c.project, s.ref, m.reply_to, m.thread, m.edited,
           m.meta, i.ref, m.filed_by
    FROM messages m JOIN conversations c ON c.id = m.conversation_id JOIN spaces sp ON sp.id = c.space_id
    JOIN blocks b ON b.id = m.block_id JOIN sessions s ON s.id = b.session_id
    LEFT JOIN handles h ON h.id = m.handle_id LEFT JOIN people p ON p.id = h.person_id
    LEFT JOIN imports i ON i.id = m.import_id
    WHERE coalesce(c.trashed_at IS NULL AND c.space_id = ?, FALSE)
    """
# Messages have no index by sender, so they are reached through the sender's conversations.
_BY_SENDERS = """
    FROM participants n JOIN conversations c ON c.id = n.conversation_id
    JOIN messages m ON m.conversation_id = n.conversation_id AND m.handle_id = n.handle_id
    WHERE c.trashed_at IS NULL AND n.handle_id IN (...)
    """


class MessagePosition(NamedTuple):
    """Where a message stands."""

    id: int
    conversation_id: int
    session_id: int
    position: int
    handle_id: int | None


class MessageStub(NamedTuple):
    """A message without its text."""

    id: int
    position: int
    role: str
    kind: str
    time: int | None


class Prompt(NamedTuple):
    """A user's message."""

    id: int
    conversation_id: int
    text: str


class WritingSpan(NamedTuple):
    """When some senders wrote in a conversation, and how much."""

    start: int | None
    end: int | None
    messages: int


class MessageTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def load(self, space_id: int, ids: Collection[int]) -> dict[int, Message]:
        return {id: Message(**fields) for id, fields in self.load_fields(space_id, ids).items()}

    def load_by_refs(self, space_id: int, refs: Iterable[str]) -> list[Message]:
        """Those that are stored outside the trash, in the order of their refs."""
        ids = [place.id for ref in refs if (place := self.place(space_id, ref))]
        loaded = self.load(space_id, ids) if ids else {}
        return [loaded[id] for id in ids if id in loaded]

    def load_with_trash(self, space_id: int, ids: Collection[int]) -> dict[int, Message]:
        """For the owner, who is about to erase them."""
        sql = _SELECT.replace("c.trashed_at IS NULL AND ", "") + "AND m.id IN (...)"
        return {row[0]: Message(**_fields(row)) for row in self._db.among(sql, [space_id], ids)}

    def load_fields(self, space_id: int, ids: Collection[int]) -> dict[int, dict[str, Any]]:
        """The arguments of `Message` for each id, for building a subclass."""
        return self._with_questions(self._db.among(_SELECT + "AND m.id IN (...)", [space_id], ids))

    def load_texts(self, space_id: int, ids: Collection[int]) -> dict[int, str]:
        """The texts alone, to choose among them. What is shown must be loaded whole, for its masking."""
        return {row[0]: unpack(row[2]) for row in self._db.among(_SELECT + "AND m.id IN (...)", [space_id], ids)}

    def asked_for(self, ids: Collection[int]) -> dict[int, str | None]:
        """For each message, the kind of secret that the one it replies to, or the few before it, asked for."""
        from quoth.text.secrets import questions

        size = questions.QUESTION_LENGTH
        ending = f"substr(q.text, CASE WHEN length(q.text) > {size} THEN length(q.text) - {size - 1} ELSE 1 END)"
        beside = f"SELECT {ending} FROM messages q WHERE q.conversation_id = m.conversation_id AND"
        before = f"{beside} q.position < m.position AND q.kind = 'message' ORDER BY q.position DESC LIMIT 1 OFFSET"
        earlier = [f"({beside} q.source_id = m.reply_to)", *(f"({before} {n})" for n in range(questions.OPEN_FOR))]
        sql = f"SELECT m.id, m.meta, {', '.join(earlier)} FROM messages m WHERE m.id IN (...)"
        rows = self._db.among(sql, [], ids)
        asks = cache(questions.asked_for)
        return {
            id: next(filter(None, map(asks, filter(None, texts))), None) or questions.kind_named(_answered(meta))
            for id, meta, *texts in rows
        }

    def keep_answers_masked(self, conversation_id: int, going: Collection[int]) -> None:
        """Before messages are erased: where one asks for a secret, note its kind on the answers that stay."""
        from quoth.text.secrets import questions

        sql = "SELECT position, source_id, text FROM messages WHERE id IN (...)"
        asking = [row[:2] for row in self._db.among(sql, [], going) if questions.asked_for(unpack(row[2]))]
        select = "SELECT id, text, meta FROM messages WHERE conversation_id = ? AND kind = 'message' AND"
        rows = self._db.among(f"{select} reply_to IN (...)", [conversation_id], [id for _, id in asking if id])
        for position, _ in asking:
            sql = f"{select} position > ? ORDER BY position LIMIT {questions.OPEN_FOR}"
            rows += self._db.rows(sql, [conversation_id, position])
        asked = self.asked_for({id for id, _, _ in rows}.difference(going))
        for id, text, meta in rows:
            if (kind := asked.get(id)) and any(questions.answers_in(unpack(text), kind)):
                noted = pack_json(unpack_json(meta) | {_ANSWERS: kind})
                self._db.run("UPDATE messages SET meta = ? WHERE id = ?", [noted, id])

    def maskers(self, ids: Collection[int]) -> dict[int, "Masker"]:
        """For masking what was quoted from these messages."""
        from quoth.text.secrets import Masker

        asked, texts = self.asked_for(ids), self._db.among("SELECT id, text FROM messages WHERE id IN (...)", [], ids)
        return {id: Masker(unpack(text), asked.get(id)) for id, text in texts}

    def place(self, space_id: int, ref: str) -> MessagePosition | None:
        row = self._db.row(
            "SELECT m.id, m.conversation_id, b.session_id, m.position, m.handle_id FROM messages m"
            " JOIN blocks b ON b.id = m.block_id JOIN conversations c ON c.id = m.conversation_id"
            " WHERE m.ref = ? AND c.space_id = ? AND c.trashed_at IS NULL",
            [pack(ref), space_id],
        )
        return MessagePosition(*row) if row else None

    def forward(
        self, space_id: int, conversation_id: int, limit: int, start: int = -END, stop: int = END
    ) -> list[Message]:
        """The first messages at positions from `start` up to but not including `stop`."""
        return self._range(space_id, conversation_id, start, stop, "ASC", limit)

    def backward(
        self, space_id: int, conversation_id: int, limit: int, start: int = -END, stop: int = END
    ) -> list[Message]:
        """The last messages in that range, in the conversation's order."""
        return self._range(space_id, conversation_id, start, stop, "DESC", limit)[::-1]

    def stubs(self, conversation_id: int, start: int, stop: int, backwards: bool = False) -> Iterator[MessageStub]:
        """The messages in a range of positions, read only as far as they are used. The caller checks the space."""
        sql = (
            "SELECT id, position, role, kind, time FROM messages WHERE conversation_id = ? AND position >= ?"
            f" AND position < ? ORDER BY position {'DESC' if backwards else 'ASC'} LIMIT {_STUBS_AT_ONCE}"
        )
        while batch := [MessageStub(*row) for row in self._db.rows(sql, [conversation_id, start, stop])]:
            yield from batch
            start, stop = (start, batch[-1].position) if backwards else (batch[-1].position + 1, stop)

    def prompts_after(self, space_id: int, place: MessagePosition, limit: int) -> list[Message]:
        """The user's next turns in a message's conversation."""
        where = "AND m.conversation_id = ? AND m.position > ? AND m.role = 'user' AND m.kind = 'message'"
        params = [space_id, place.conversation_id, place.position, limit]
        rows = self._db.rows(f"{_SELECT}{where} ORDER BY m.position LIMIT ?", params)
        return [Message(**fields) for fields in self._with_questions(rows).values()]

    def all_if_few(self, space_id: int, most: int, characters: int) -> list[Message] | None:
        """All of a space's messages, each conversation's in order. None if there are more, or they are longer."""
        sql = "SELECT id, records FROM conversations WHERE space_id = ? AND records > 0 AND trashed_at IS NULL LIMIT ?"
        sizes: dict[int, int] = dict(self._db.rows(sql, [space_id, most + 1]))
        if sum(sizes.values()) > most:
            return None
        sql = "SELECT conversation_id, position, id, length(text) FROM messages WHERE conversation_id IN (...)"
        rows = sorted(self._db.among(sql, [], sizes))
        if sum(length for *_, length in rows) > characters:
            return None
        loaded = self.load(space_id, ids := [id for _, _, id, _ in rows])
        return [loaded[id] for id in ids if id in loaded]

    def latest_prompts(self, space_id: int, limit: int, length: int) -> list[Prompt]:
        """The users' latest messages in a space, the newest first. Those of over `length` characters are left out."""
        sql = """SELECT id, conversation_id, CASE WHEN length(text) <= ? THEN text END FROM messages
                 WHERE space_id = ? AND role = 'user' AND kind = 'message' AND time IS NOT NULL
                 ORDER BY time DESC, id DESC LIMIT ?"""
        rows = self._db.rows(sql, [length, space_id, limit])
        trash = "SELECT id FROM conversations WHERE trashed_at IS NOT NULL AND id IN (...)"
        trashed = {id for (id,) in self._db.among(trash, [], {row[1] for row in rows})}
        return [Prompt(id, place, unpack(text)) for id, place, text in rows if text and place not in trashed]

    def spans_by(self, handle_ids: Collection[int]) -> dict[int, WritingSpan]:
        """By conversation."""
        sql = f"SELECT n.conversation_id, min(m.time), max(m.time), count(*) {_BY_SENDERS} GROUP BY n.conversation_id"
        return {id: WritingSpan(*span) for id, *span in self._db.among(sql, [], handle_ids)}

    def latest_by(self, handle_ids: Collection[int], limit: int, lengths: range) -> list[tuple[int, int, str, str]]:
        """(id, session, role, text) of the latest messages that some senders wrote, among those of such a length."""
        sql = f"""SELECT m.id, (SELECT b.session_id FROM blocks b WHERE b.id = m.block_id), m.role, m.text {_BY_SENDERS}
                  AND m.kind = 'message' AND length(m.text) BETWEEN {lengths[0]} AND {lengths[-1]}
                  ORDER BY m.time DESC NULLS LAST, m.id DESC LIMIT {limit:d}"""
        return [(id, session, role, unpack(text)) for id, session, role, text in self._db.among(sql, [], handle_ids)]

    def exchange(self, place: MessagePosition) -> tuple[int, int]:
        """The range of positions from the user's turn that a message belongs to, up to the next one."""
        turn = "SELECT position FROM messages WHERE conversation_id = ? AND role = 'user' AND kind = 'message' AND"
        params = [place.conversation_id, place.position]
        start = self._db.value(f"{turn} position <= ? ORDER BY position DESC LIMIT 1", params)
        stop = self._db.value(f"{turn} position > ? ORDER BY position LIMIT 1", params)
        return -END if start is None else start, END if stop is None else stop

    def _range(
        self, space_id: int, conversation_id: int, start: int, stop: int, order: str, limit: int
    ) -> list[Message]:
        where = f"AND m.conversation_id = ? AND m.position >= ? AND m.position < ? ORDER BY m.position {order} LIMIT ?"
        rows = self._db.rows(_SELECT + where, [space_id, conversation_id, start, stop, limit])
        return [Message(**fields) for fields in self._with_questions(rows).values()]

    def _with_questions(self, rows: Sequence[Row]) -> dict[int, dict[str, Any]]:
        """A message that is shown alone must be masked as it would be after its question."""
        loaded = {row[0]: _fields(row) for row in rows}
        for id, kind in self.asked_for([id for id, each in loaded.items() if each["kind"] == "message"]).items():
            loaded[id]["asked_for"] = kind
        return loaded


def _answered(meta: str | None) -> object:
    return unpack_json(meta).get(_ANSWERS) if meta and _ANSWERS in meta else None


def _fields(row: Row) -> dict[str, Any]:
    return {
        "ref": row[1],
        "text": unpack(row[2]),
        "author": unpack(row[3]),
        "author_id": unpack(row[4]),
        "person": unpack(row[5]),
        "role": row[6],
        "kind": row[7],
        "time": instant(row[8]),
        "offset": None if row[9] is None else timedelta(seconds=row[9]),
        "space": row[10],
        "source": unpack(row[11]),
        "source_id": unpack(row[12]),
        "conversation": unpack(row[13]) or row[14],
        "conversation_ref": row[14],
        "title": unpack(row[15]),
        "project": unpack(row[16]),
        "session_ref": row[17],
        "reply_to": unpack(row[18]),
        "thread": unpack(row[19]),
        "edited": bool(row[20]),
        "meta": unpack_json(row[21]),
        "import_ref": row[22],
        "filed_by": unpack(row[23]),
    }


class BrowseQueries:
    """Queries for the site's lists, transcript and calendar."""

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

    def participants(self, space_id: int) -> list[tuple[int, str | None, str | None]]:
        """Each conversation's id with each sender's name and confirmed person, those who wrote most first."""
        rows = self._db.rows(
            "SELECT p.conversation_id, coalesce(h.name, h.author_id), o.name FROM participants p"
            " JOIN handles h ON h.id = p.handle_id LEFT JOIN people o ON o.id = h.person_id"
            " WHERE p.space_id = ? ORDER BY p.records DESC, h.id",
            [space_id],
        )
        return [(id, unpack(name), unpack(person)) for id, name, person in rows]

    def openings(self, conversation_ids: Collection[int]) -> dict[int, tuple[str, str]]:
        """The role and the text of each conversation's first message."""
        first = "SELECT id FROM messages WHERE conversation_id = c.id AND kind = 'message' ORDER BY position LIMIT 1"
        sql = (
            f"SELECT c.id, m.role, m.text FROM conversations c JOIN messages m ON m.id = ({first}) WHERE c.id IN (...)"
        )
        return {id: (role, unpack(text)) for id, role, text in self._db.among(sql, [], conversation_ids)}

    def with_role(self, space_id: int, role: str) -> set[int]:
        """The conversations in which this role speaks within the first few records, as it does in an AI transcript."""
        opening = f"SELECT role FROM messages WHERE conversation_id = c.id ORDER BY position LIMIT {_OPENING_RECORDS}"
        sql = f"SELECT c.id FROM conversations c WHERE c.space_id = ? AND ? IN ({opening})"
        return set(self._db.column(sql, [space_id, role]))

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
