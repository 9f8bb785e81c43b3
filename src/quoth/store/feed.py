"""The change feed: which blocks changed, in order. An index follows it by replacing whole blocks."""

import threading
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from quoth.core.sharing import SharedKind
from quoth.core.turns import Kind, Role
from quoth.store.codec import unpack
from quoth.store.database import Database

_BLOCKS_AT_ONCE = 64
_RECENT_SPACES = 256


class IndexEntry(NamedTuple):
    """A message as an index needs it."""

    id: int
    text: str
    author: str | None
    handle_id: int | None
    role: Role
    kind: Kind
    time: int | None
    # The words that its chunk's summary adds to the chunk's messages.
    summary_words: str | None
    # As it is stored, and only in coding sessions.
    meta: str | None


class Block(NamedTuple):
    id: int
    conversation_id: int
    session_id: int
    shared_as: SharedKind
    entries: list[IndexEntry]


class FeedState(NamedTuple):
    """All that decides whether a space's indexes are current."""

    store: str
    head: int
    # The block of the newest change.
    block: int
    erasures: int
    # How far the shared vectors of each model are made.
    embedded: dict[str, int]


class RecentSpaces:
    """The ids of the spaces that were used last. A server watches these, and may have served any number."""

    def __init__(self) -> None:
        self._ids: dict[int, None] = {}
        self._lock = threading.Lock()

    def add(self, space_id: int) -> None:
        with self._lock:
            self._ids[space_id] = self._ids.pop(space_id, None)
            if len(self._ids) > _RECENT_SPACES:
                del self._ids[next(iter(self._ids))]

    def ids(self) -> set[int]:
        with self._lock:
            return set(self._ids)


class Feed:
    def __init__(self, db: Database) -> None:
        self._db = db
        # The spaces that this process changed last.
        self.written = RecentSpaces()

    def state(self, space_id: int) -> FeedState:
        """One statement, since every search asks."""
        rows = self._db.rows(
            "SELECT (SELECT value FROM facts WHERE name = 'identity'), s.feed_head,"
            " (SELECT block_id FROM feed WHERE space_id = s.id AND seq = s.feed_head), s.erasures, v.model, v.seq"
            " FROM spaces s LEFT JOIN vector_heads v ON v.space_id = s.id WHERE s.id = ?",
            [space_id],
        )
        if not rows:
            return FeedState("", 0, 0, 0, {})
        store, head, block, erasures = rows[0][:4]
        return FeedState(store, head, block or 0, erasures, {model: seq for *_, model, seq in rows if model})

    def counters(self, space_ids: Collection[int]) -> dict[int, tuple[int, int]]:
        """The newest change and the count of erasures, for those of these spaces that exist."""
        rows = self._db.among("SELECT id, feed_head, erasures FROM spaces WHERE id IN (...)", [], space_ids)
        return {id: (head, erasures) for id, head, erasures in rows}

    def erased(self) -> dict[int, int]:
        """The count of erasures, for each space that has had one."""
        return dict(self._db.rows("SELECT id, erasures FROM spaces WHERE erasures > 0"))

    def head(self, space_id: int) -> int:
        """The number of the newest change."""
        return int(self._db.value("SELECT feed_head FROM spaces WHERE id = ?", [space_id]) or 0)

    def after(self, space_id: int, seq: int, limit: int) -> list[tuple[int, int]]:
        """The next changes, as (number, block id)."""
        sql = "SELECT seq, block_id FROM feed WHERE space_id = ? AND seq > ? ORDER BY seq LIMIT ?"
        return self._db.rows(sql, [space_id, seq, limit])

    def goes_on(self, space_id: int, seq: int, head: int) -> bool:
        """Whether a reader at `seq` has more to read up to `head`. The space may have been erased meanwhile."""
        return seq < head and bool(self.after(space_id, seq, 1))

    def changed_blocks(self, space_id: int, seq: int, head: int) -> list[int]:
        """The blocks that changed after `seq` and up to `head`, the latest session's first and the undated last."""
        sql = """
            SELECT b.id FROM blocks b JOIN sessions s ON s.id = b.session_id
            WHERE b.id IN (SELECT block_id FROM feed WHERE space_id = ? AND seq > ? AND seq <= ?)
            ORDER BY s.last_time IS NULL, s.last_time DESC, b.id DESC"""
        return self._db.column(sql, [space_id, seq, head])

    def blocks(self, space_id: int, block_ids: Collection[int]) -> dict[int, Block]:
        """What these blocks hold now, in order. A block that is gone or trashed is absent."""
        sql = """
            SELECT b.id, s.conversation_id, s.id, m.id, m.text, m.author, m.handle_id, m.role, m.kind, m.time,
                   k.added_words, c.shared_as, CASE WHEN c.shared_as = 'coding' THEN m.meta END
            FROM blocks b JOIN sessions s ON s.id = b.session_id JOIN conversations c ON c.id = s.conversation_id
            JOIN messages m ON m.block_id = b.id
            LEFT JOIN chunk_messages l ON l.message_id = m.id LEFT JOIN chunks k ON k.id = l.chunk_id
            WHERE b.space_id = ? AND c.trashed_at IS NULL AND b.id IN (...) ORDER BY b.id, m.position"""
        found: dict[int, Block] = {}
        for row in self._db.among(sql, [space_id], block_ids):
            block, conversation, session, id, text, author, handle_id, role, kind, time, added, shared_as, meta = row
            if block not in found:
                found[block] = Block(block, conversation, session, shared_as, [])
            found[block].entries.append(
                IndexEntry(id, unpack(text), unpack(author), handle_id, role, kind, time, unpack(added), meta)
            )
        return found

    def characters(self, space_id: int, block_ids: Collection[int]) -> int:
        """About how much text these blocks hold."""
        sql = "SELECT sum(length(text)) FROM messages WHERE space_id = ? AND block_id IN (...)"
        return sum(total or 0 for (total,) in self._db.among(sql, [space_id], block_ids))

    def texts(self, space_id: int) -> Iterator[str]:
        """The text of every message, in the trash too."""
        sql = "SELECT b.id FROM sessions s JOIN blocks b ON b.session_id = s.id WHERE s.space_id = ?"
        block_ids = self._db.column(sql, [space_id])
        for start in range(0, len(block_ids), _BLOCKS_AT_ONCE):
            some = block_ids[start : start + _BLOCKS_AT_ONCE]
            for (text,) in self._db.among("SELECT text FROM messages WHERE block_id IN (...)", [], some):
                yield unpack(text)

    def newest_first(self, space_id: int, message_ids: Collection[int]) -> list[tuple[int, int]]:
        """(message id, block id) for those of these messages that the space has. Those with no time come last."""
        sql = "SELECT time, position, id, block_id FROM messages WHERE space_id = ? AND id IN (...)"
        rows = self._db.among(sql, [space_id], message_ids)
        rows.sort(key=lambda row: (row[0] is not None, row[0] or 0, row[1], row[2]), reverse=True)
        return [(id, block_id) for _, _, id, block_id in rows]

    def append(self, space_id: int, block_ids: Iterable[int]) -> None:
        changed = list(dict.fromkeys(block_ids))
        self.written.add(space_id)
        # Updating the counter first locks it, so numbers become visible in order.
        self._db.run("UPDATE spaces SET feed_head = feed_head + ? WHERE id = ?", [len(changed), space_id])
        numbered = enumerate(changed, self.head(space_id) - len(changed) + 1)
        self._db.run_many("INSERT INTO feed VALUES (?, ?, ?)", [(space_id, seq, block) for seq, block in numbered])

    def append_conversation(self, space_id: int, conversation_id: int) -> None:
        sql = "SELECT b.id FROM blocks b JOIN sessions s ON s.id = b.session_id WHERE s.conversation_id = ?"
        self.append(space_id, self._db.column(sql, [conversation_id]))
