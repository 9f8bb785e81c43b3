"""The reads that check the record, and the repair of its change feed."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from quoth.store.codec import unpack
from quoth.store.database import Database
from quoth.store.derived import DerivedTable
from quoth.store.feed import Feed
from quoth.store.invariants import Invariant, invariants

_PAGE = 500


class Breach(NamedTuple):
    """The rows of one space that break an invariant: how many, and the names of the first."""

    invariant: Invariant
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

    def breaches(self, derived: Sequence[DerivedTable], space_id: int | None, most: int) -> Iterator[Breach]:
        """The broken invariants of one space, or of all. Each is one statement, so it sees one state."""
        where, params = ("", []) if space_id is None else ("WHERE space_id = ?", [space_id])
        for invariant in invariants(derived):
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
        """The proposals' quotes, each with its space's id."""
        where, params = ("", []) if space_id is None else ("AND e.space_id = ?", [space_id])
        sql = f"""SELECT e.id, e.space_id, p.ref, m.ref, e.quote, e.version, m.text FROM proposal_evidence e
                  JOIN proposals p ON p.id = e.proposal_id JOIN messages m ON m.id = e.message_id
                  WHERE e.id > ? {where} ORDER BY e.id LIMIT ?"""
        last = 0
        while rows := self._db.rows(sql, [last, *params, _PAGE]):
            last = rows[-1][0]
            yield from ((row[1], Quotation(*map(unpack, row[2:]))) for row in rows)

    def block_ids(self, space_id: int) -> list[int]:
        """The blocks outside the trash."""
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
        """The conversations whose sessions and counts are to be derived afresh."""
        found: set[int] = set()
        for invariant in invariants(derived=()):
            if invariant.mending == "conversation":
                found.update(self._db.column(f"SELECT id FROM ({invariant.sql}) q WHERE space_id = ?", [space_id]))
        # Where messages have lost their block or author, counting afresh would hide that, or fail.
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
