"""The record's invariants, the reads that check them, and the repair of what it derives from its messages."""

from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from quoth.core.times import SESSION_GAP
from quoth.store import schema
from quoth.store.blocks import BLOCK_LIMIT
from quoth.store.codec import unpack
from quoth.store.database import Database
from quoth.store.feed import Feed

# Reading the record for a check, in pages, and mending what it derives from its messages.

# Every hook loads the store, and none needs these.

_PAGE = 500


class Breach(NamedTuple):
    """The rows of one space that break an invariant: how many, and the names of the first."""

    invariant: "Invariant"
    space_id: int
    total: int
    names: list[str]


class Quotation(NamedTuple):
    """A proposal's quote, with the version of the message that it was taken from, and that message's text now."""

    proposal: str
    message: str
    quote: str
    version: str
    text: str


class Auditor:
    def __init__(self, db: Database) -> None:
        self._db = db

    def damage(self) -> list[str]:
        """What the database itself finds wrong with its pages."""
        return self._db.damage()

    def breaches(self, space_id: int | None, most: int) -> Iterator[Breach]:
        """Of one space, or of all. Each invariant is one statement, so it sees one state whoever writes."""

        where, params = ("", []) if space_id is None else ("WHERE space_id = ?", [space_id])
        for invariant in invariants():
            rows = self._db.rows(
                f"""SELECT space_id, total, name FROM (
                        SELECT space_id, name, count(*) OVER (PARTITION BY space_id) AS total,
                               row_number() OVER (PARTITION BY space_id ORDER BY name) AS place
                        FROM ({invariant.sql}) broken {where}
                    ) numbered WHERE place <= ? ORDER BY space_id, place""",
                [*params, most],
            )
            found: dict[int, Breach] = {}
            for id, total, name in rows:
                found.setdefault(id, Breach(invariant, id, total, [])).names.append(str(name))
            yield from found.values()

    def quotations(self, space_id: int | None) -> Iterator[tuple[int, Quotation]]:
        """Each with its space's id."""
        where, params = ("", []) if space_id is None else ("AND e.space_id = ?", [space_id])
        sql = f"""SELECT e.id, e.space_id, p.ref, m.ref, e.quote, e.version, m.text FROM proposal_evidence e
                  JOIN proposals p ON p.id = e.proposal_id JOIN messages m ON m.id = e.message_id
                  WHERE e.id > ? {where} ORDER BY e.id LIMIT ?"""
        last = 0
        while rows := self._db.rows(sql, [last, *params, _PAGE]):
            last = rows[-1][0]
            yield from ((row[1], Quotation(*map(unpack, row[2:]))) for row in rows)

    def block_ids(self, space_id: int) -> list[int]:
        """Those outside the trash."""
        sql = """SELECT b.id FROM conversations c JOIN sessions s ON s.conversation_id = c.id
                 JOIN blocks b ON b.session_id = s.id WHERE c.space_id = ? AND c.trashed_at IS NULL ORDER BY b.id"""
        return self._db.column(sql, [space_id])

    def changed_since(self, space_id: int, seq: int) -> set[int]:
        sql = "SELECT DISTINCT block_id FROM feed WHERE space_id = ? AND seq > ?"
        return set(self._db.column(sql, [space_id, seq]))

    def ref_of(self, message_id: int) -> str:
        return str(self._db.value("SELECT ref FROM messages WHERE id = ?", [message_id]))

    def held(self, space_id: int, refs: Collection[str]) -> set[str]:
        """Those of these refs that are messages of the space, in the trash or not."""
        rows = self._db.among("SELECT ref, space_id FROM messages WHERE ref IN (...)", [], refs)
        return {ref for ref, holder in rows if holder == space_id}

    def conversations_to_settle(self, space_id: int) -> list[int]:
        """Not those whose messages have lost their block or author: counting afresh would hide that, or fail."""

        found: set[int] = set()
        for invariant in invariants():
            if invariant.mending == "conversation":
                found.update(self._db.column(f"SELECT id FROM ({invariant.sql}) q WHERE space_id = ?", [space_id]))
        astray = """SELECT DISTINCT m.conversation_id FROM messages m LEFT JOIN blocks b ON b.id = m.block_id
            LEFT JOIN sessions s ON s.id = b.session_id AND s.conversation_id = m.conversation_id
            LEFT JOIN handles h ON h.id = m.handle_id
            WHERE (s.id IS NULL OR (h.id IS NULL AND m.handle_id IS NOT NULL)) AND m.conversation_id IN (...)"""
        return sorted(found - {id for (id,) in self._db.among(astray, [], found)})

    def drop_shared_vectors(self, space_id: int) -> None:
        for table in ("vectors", "vector_heads"):
            self._db.run(f"DELETE FROM {table} WHERE space_id = ?", [space_id])

    def renew_feed(self, space_id: int) -> None:
        """Announce every block once, under new numbers. No index finds its place in them, so each starts afresh."""
        db, feed = self._db, Feed(self._db)
        newest = db.value("SELECT max(seq) FROM feed WHERE space_id = ?", [space_id]) or 0
        blocks = db.column("SELECT id FROM blocks WHERE space_id = ? ORDER BY id", [space_id])
        db.run("DELETE FROM feed WHERE space_id = ?", [space_id])
        head = max(newest, feed.head(space_id)) if blocks else 0
        db.run("UPDATE spaces SET feed_head = ? WHERE id = ?", [head, space_id])
        feed.append(space_id, blocks)
        self.drop_shared_vectors(space_id)


# What holds in every state that a transaction leaves, as queries for the rows that break it.

# What is derived afresh to mend a breach: a conversation's sessions and counts, or a space's feed.
Mending = Literal["conversation", "feed"]


class Invariant(NamedTuple):
    """`sql` selects `space_id`, the `name` that fills `wording`, and the `id` of the conversation to mend, or 0."""

    kind: str
    wording: str
    sql: str
    mending: Mending | None = None


_PLACED = "messages m JOIN blocks b ON b.id = m.block_id"
_TOTALS = "count(*) AS records, min(m.time) AS first_time, max(m.time) AS last_time"
_REF_LETTERS = {"messages": "m", "conversations": "c", "sessions": "s", "people": "p", "handles": "h", "proposals": "r"}


def _of_conversations(kind: str, wording: str, ids: str, mending: Mending | None = "conversation") -> Invariant:
    sql = f"SELECT space_id, ref AS name, id FROM conversations WHERE id IN ({ids})"
    return Invariant(kind, f"The conversation {{}} {wording}.", sql, mending)


def _of_proposals(wording: str, ids: str) -> Invariant:
    sql = f"SELECT space_id, ref AS name, 0 AS id FROM proposals WHERE id IN ({ids})"
    return Invariant("evidence", f"The proposal {{}} {wording}.", sql)


def _miscounted(table: str, messages: str, owner: str, select: str) -> str:
    times = (f"coalesce(t.{end}, 0) <> coalesce(r.{end}, 0)" for end in ("first_time", "last_time"))
    return f"""SELECT t.{select} FROM {table} t
        LEFT JOIN (SELECT {owner} AS owner, {_TOTALS} FROM {messages} GROUP BY {owner}) r ON r.owner = t.id
        WHERE t.records <> coalesce(r.records, 0) OR {" OR ".join(times)}"""


def _interleaved(run: str) -> str:
    return f"""SELECT conversation_id FROM (
            SELECT conversation_id, low, lag(high) OVER (PARTITION BY conversation_id ORDER BY low) AS earlier FROM (
                SELECT m.conversation_id, min(m.position) AS low, max(m.position) AS high FROM {_PLACED}
                GROUP BY m.conversation_id, {run}) runs
        ) neighbours WHERE earlier >= low"""


_CUTS = (
    _of_conversations(
        "counter",
        "has a count or times that are not those of its messages",
        _miscounted("conversations", "messages m", "m.conversation_id", "id"),
    ),
    _of_conversations(
        "counter",
        "has a session whose count or times are not those of its messages",
        _miscounted("sessions", _PLACED, "b.session_id", "conversation_id"),
    ),
    _of_conversations(
        "counter",
        "has an author whose count is not that of their messages",
        """SELECT conversation_id FROM (
               SELECT conversation_id, handle_id, records FROM participants UNION ALL
               SELECT conversation_id, handle_id, -count(*) FROM messages WHERE handle_id IS NOT NULL
               GROUP BY conversation_id, handle_id
           ) both_counts GROUP BY conversation_id, handle_id HAVING sum(records) <> 0""",
    ),
    _of_conversations(
        "block",
        "has a block that is empty",
        """SELECT s.conversation_id FROM blocks b JOIN sessions s ON s.id = b.session_id
           WHERE NOT EXISTS (SELECT 1 FROM messages m WHERE m.block_id = b.id)""",
    ),
    _of_conversations(
        "block",
        f"has a block of more than {BLOCK_LIMIT} messages",
        f"SELECT min(conversation_id) FROM messages GROUP BY block_id HAVING count(*) > {BLOCK_LIMIT}",
        None,
    ),
    _of_conversations("block", "has blocks that overlap", _interleaved("b.id")),
    _of_conversations(
        "block",
        "has two messages in one position",
        "SELECT conversation_id FROM messages GROUP BY conversation_id, position HAVING count(*) > 1",
        None,
    ),
    _of_conversations(
        "session",
        "has a session that is empty",
        "SELECT conversation_id FROM sessions s WHERE NOT EXISTS (SELECT 1 FROM blocks b WHERE b.session_id = s.id)",
    ),
    _of_conversations(
        "session",
        "has a message in another conversation's session",
        f"""SELECT m.conversation_id FROM {_PLACED} JOIN sessions s ON s.id = b.session_id
            WHERE s.conversation_id <> m.conversation_id""",
        None,
    ),
    _of_conversations(
        "session",
        "is not cut into sessions at its gaps",
        f"""SELECT conversation_id FROM (
                SELECT m.conversation_id, abs(m.time - lag(m.time) OVER in_order) AS gap,
                       b.session_id - lag(b.session_id) OVER in_order AS step
                FROM {_PLACED} WHERE m.time IS NOT NULL
                WINDOW in_order AS (PARTITION BY m.conversation_id ORDER BY m.position)
            ) neighbours WHERE (gap >= {SESSION_GAP}) <> (step <> 0)""",
    ),
)

_FEED = (
    Invariant(
        "feed",
        "The change feed has a gap, or does not end at its counter, {}.",
        """SELECT s.id AS space_id, s.feed_head AS name, 0 AS id FROM spaces s LEFT JOIN (
               SELECT space_id, count(*) AS changes, min(seq) AS low, max(seq) AS high FROM feed GROUP BY space_id
           ) f ON f.space_id = s.id WHERE coalesce(f.high, 0) <> s.feed_head OR f.changes <> f.high - f.low + 1""",
        "feed",
    ),
    _of_conversations(
        "feed",
        "has messages that the change feed never announced, so no index holds them",
        """SELECT s.conversation_id FROM sessions s JOIN blocks b ON b.session_id = s.id WHERE b.id IN (
               SELECT block_id FROM (SELECT space_id, id AS block_id FROM blocks
                                     EXCEPT SELECT space_id, block_id FROM feed) unannounced)""",
        "feed",
    ),
)

_EVIDENCE = (
    _of_proposals(
        "does not hang on its last piece of evidence",
        """SELECT p.id FROM proposals p WHERE coalesce(p.last_evidence_id, 0)
               <> coalesce((SELECT max(e.id) FROM proposal_evidence e WHERE e.proposal_id = p.id), 0)""",
    ),
    _of_proposals(
        "is not accepted, yet has a task or a link",
        """SELECT p.id FROM proposals p WHERE p.status <> 'accepted'
           AND p.id IN (SELECT proposal_id FROM tasks UNION SELECT proposal_id FROM links)""",
    ),
    _of_proposals(
        "is decided, yet the journal says that it is being accepted",
        "SELECT p.id FROM intents i JOIN proposals p ON p.id = i.proposal_id WHERE p.status <> 'pending'",
    ),
    Invariant(
        "evidence",
        "The summary with id {} rests on no message.",
        """SELECT space_id, id AS name, 0 AS id FROM chunks k
           WHERE NOT EXISTS (SELECT 1 FROM chunk_messages l WHERE l.chunk_id = k.id)""",
    ),
)


def invariants() -> list[Invariant]:
    return [*_foreign_keys(), *_refs(), *_CUTS, *_FEED, *_EVIDENCE]


def _foreign_keys() -> Iterator[Invariant]:
    """Stricter than the database's own: a row and the row that it points at are in one space."""
    tables = {table.name: table for table in schema.tables()}
    for table in tables.values():
        for column, target in table.references.items():
            name = "ref" if "ref" in table.columns else column
            same_space = "" if target == "spaces" else " AND p.space_id = c.space_id"
            yield Invariant(
                "foreign_key",
                f"The row of {table.name} with {name} {{}} has a {column} that leads to no row of {target}"
                + (" in its space." if same_space else "."),
                f"SELECT c.space_id, c.{name} AS name, 0 AS id FROM {table.name} c WHERE c.{column} IS NOT NULL"
                f" AND NOT EXISTS (SELECT 1 FROM {target} p WHERE p.{tables[target].key[0]} = c.{column}{same_space})",
            )


def _refs() -> Iterator[Invariant]:
    for table, letter in _REF_LETTERS.items():
        yield Invariant(
            "ref",
            f"A row of {table} has {{!r}} for a ref, by which it cannot be opened.",
            f"SELECT space_id, ref AS name, 0 AS id FROM {table} WHERE length(ref) <> 11"
            f" OR substr(ref, 1, 1) <> '{letter}'",
        )
    for table in ("sessions", "people"):
        yield Invariant(
            "ref",
            "The ref {} redirects although it is in use, or redirects to another space.",
            f"""SELECT r.space_id, r.ref AS name, 0 AS id FROM redirects r
                WHERE EXISTS (SELECT 1 FROM {table} t WHERE t.ref = r.ref)
                OR EXISTS (SELECT 1 FROM {table} t WHERE t.ref = r.target AND t.space_id <> r.space_id)""",
        )
