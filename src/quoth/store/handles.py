"""Authors as the sources know them."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from quoth.model.records import Handle
from quoth.store.codec import pack, unpack
from quoth.store.database import Database, Row
from quoth.store.refs import unused_ref

_SELECT = """
    SELECT h.id, h.ref, h.name, h.source, h.author_id, c.ref, c.title, p.name, p.ref, h.blocked,
           (SELECT sum(n.records) FROM participants n JOIN conversations nc ON nc.id = n.conversation_id
            WHERE n.handle_id = h.id AND nc.trashed_at IS NULL)
    FROM handles h LEFT JOIN conversations c ON c.id = h.conversation_id LEFT JOIN people p ON p.id = h.person_id
    WHERE h.space_id = ? AND c.trashed_at IS NULL
    """
_SPOKE_IN = "id IN (SELECT handle_id FROM participants WHERE conversation_id = ?)"


class HandleKey(NamedTuple):
    """What tells one sender from another: an id, else a name inside a conversation, else a name alone."""

    source: str
    author_id: str | None
    name: str | None
    conversation_id: int | None

    @property
    def lookup(self) -> str:
        return pack(f"id:{self.author_id}" if self.author_id else f"{self.conversation_id or 'name'}:{self.name}")


class Standing(NamedTuple):
    """What was decided about a handle."""

    id: int
    person_id: int | None
    settled: bool
    blocked: bool


class Handles:
    def __init__(self, db: Database) -> None:
        self._db = db

    def find(self, space_id: int, key: HandleKey) -> Standing | None:
        sql = "SELECT id, person_id, settled, blocked FROM handles WHERE space_id = ? AND source = ? AND lookup = ?"
        row = self._db.row(sql, [space_id, pack(key.source), key.lookup])
        return Standing(row[0], row[1], bool(row[2]), bool(row[3])) if row else None

    def create(self, space_id: int, key: HandleKey) -> Standing:
        id = self._db.insert(
            "handles",
            space_id=space_id,
            ref=unused_ref(self._db, "handles", "h"),
            source=pack(key.source),
            lookup=key.lookup,
            author_id=pack(key.author_id),
            conversation_id=None if key.author_id else key.conversation_id,
            name=pack(key.name),
        )
        return Standing(id, None, False, False)

    def rename(self, handle_id: int, name: str, time: int | None, regardless: bool = False) -> None:
        """Keep the name as the current one, unless a later message gave another."""
        if regardless:
            self._db.run("UPDATE handles SET named_at = NULL WHERE id = ?", [handle_id])
        self._db.run(
            "UPDATE handles SET name = ?, named_at = ? WHERE id = ? AND (named_at IS NULL OR named_at < ?"
            " OR (named_at = ? AND name <> ?))",
            [pack(name), time, handle_id, time, time, pack(name)],
        )

    def settle(self, handle_id: int, person_id: int | None, blocked: bool = False) -> None:
        self._db.run(
            "UPDATE handles SET settled = 1, person_id = ?, blocked = ? WHERE id = ?",
            [person_id, int(blocked), handle_id],
        )

    def free_name(self, handle_id: int) -> None:
        """Let someone else have this handle's name. The handle keeps its messages and its person."""
        self._db.run("UPDATE handles SET lookup = ref WHERE id = ?", [handle_id])

    def blocked_in(self, conversation_id: int) -> set[str]:
        """The names that were blocked in one conversation."""
        sql = "SELECT name FROM handles WHERE conversation_id = ? AND blocked = 1"
        return {unpack(name) for name in self._db.column(sql, [conversation_id])}

    def names_in(self, conversation_id: int) -> set[str]:
        sql = "SELECT name FROM handles WHERE conversation_id = ? AND name IS NOT NULL"
        names = {unpack(name) for name in self._db.column(sql, [conversation_id])}
        return names.union(name for name, _ in self._named_ids(_SPOKE_IN, [conversation_id]))

    def ids_by_name(self, space_id: int, source: str, conversation_id: int) -> dict[str | None, str]:
        """The ids of a conversation's senders whose name is theirs alone there, and of the source's blocked ones."""
        spoke = self._named_ids(_SPOKE_IN, [conversation_id])
        bearers = Counter(name for name, _ in spoke)
        # A blocked sender has no message by which to tell their chats.
        blocked = self._named_ids("space_id = ? AND source = ? AND blocked = 1", [space_id, pack(source)])
        silent = [(name, id) for name, id in blocked if name not in bearers]
        return {name: id for name, id in silent + spoke if bearers[name] <= 1}

    def _named_ids(self, where: str, params: list[int | str]) -> list[tuple[str, str]]:
        sql = f"SELECT name, author_id FROM handles WHERE {where} AND name IS NOT NULL AND author_id IS NOT NULL"
        return [(unpack(name), unpack(author_id)) for name, author_id in self._db.rows(sql, params)]

    def labels(self, space_id: int) -> list[tuple[int, str, str | None, str | None]]:
        """(id, ref, name, author id) of every handle."""
        rows = self._db.rows("SELECT id, ref, name, author_id FROM handles WHERE space_id = ?", [space_id])
        return [(id, ref, unpack(name), unpack(author_id)) for id, ref, name, author_id in rows]

    def load(self, space_id: int, ids: Collection[int] | None = None) -> dict[int, Handle]:
        """These handles, or all of them."""
        if ids is None:
            rows = self._db.rows(_SELECT + "ORDER BY h.id", [space_id])
        else:
            rows = self._db.among(_SELECT + "AND h.id IN (...) ORDER BY h.id", [space_id], ids)
        return {row[0]: _handle(row) for row in rows}


def _handle(row: Row) -> Handle:
    _, ref, name, source, author_id, conversation_ref, title, person, person_ref, blocked, records = row
    return Handle(
        ref=ref,
        name=unpack(name),
        source=unpack(source),
        author_id=unpack(author_id),
        conversation_ref=conversation_ref,
        conversation_title=unpack(title),
        person=unpack(person),
        person_ref=person_ref,
        blocked=bool(blocked),
        messages=records or 0,
    )
