"""Handles, their alias ids, and the people whom a human linked them to."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from quoth.core.records import Handle
from quoth.core.rosters import Alias
from quoth.core.turns import PersonKind
from quoth.store.codec import pack, unpack
from quoth.store.database import Database, Row
from quoth.store.feed import Feed
from quoth.store.refs import current_ref, redirect, unused_ref


class PersonHandles(NamedTuple):
    """A person and the handles that are linked to them."""

    id: int
    ref: str
    name: str
    kind: PersonKind
    owner: bool
    handle_ids: list[int]


class PersonTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def names(self, space_id: int) -> list[PersonHandles]:
        people: dict[int, PersonHandles] = {}
        for id, ref, name, kind, owner, handle_id in self._db.rows(
            "SELECT p.id, p.ref, p.name, p.kind, p.is_owner, h.id FROM people p"
            " LEFT JOIN handles h ON h.person_id = p.id WHERE p.space_id = ? ORDER BY p.id",
            [space_id],
        ):
            person = people.setdefault(id, PersonHandles(id, ref, unpack(name), kind, bool(owner), []))
            if handle_id:
                person.handle_ids.append(handle_id)
        return list(people.values())

    def current_ref(self, space_id: int, ref: str) -> str:
        """The ref of the person that this one was merged into, or the same ref."""
        return current_ref(self._db, space_id, pack(ref))

    def create(self, space_id: int, name: str, kind: PersonKind) -> int:
        ref = unused_ref(self._db, "people", "p")
        return self._db.insert("people", space_id=space_id, ref=ref, name=pack(name), kind=kind)

    def rename(self, person_id: int, name: str) -> None:
        self._db.run("UPDATE people SET name = ? WHERE id = ?", [pack(name), person_id])

    def set_owner(self, space_id: int, person_id: int) -> None:
        self._db.run("UPDATE people SET is_owner = 0 WHERE space_id = ?", [space_id])
        self._db.run("UPDATE people SET is_owner = 1 WHERE id = ?", [person_id])

    def merge(self, space_id: int, absorbed: PersonHandles, kept: PersonHandles) -> None:
        self._db.run("UPDATE handles SET person_id = ? WHERE person_id = ?", [kept.id, absorbed.id])
        for end in ("subject_id", "object_id"):
            self._db.run(f"UPDATE links SET {end} = ? WHERE {end} = ?", [kept.id, absorbed.id])
        self._db.run("DELETE FROM people WHERE id = ?", [absorbed.id])
        redirect(self._db, space_id, absorbed.ref, kept.ref)
        if absorbed.owner:
            self.set_owner(space_id, kept.id)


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


class HandleStatus(NamedTuple):
    """What was decided about a handle."""

    id: int
    person_id: int | None
    settled: bool
    blocked: bool


class HandleTable:
    """Authors as the sources know them."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def find(self, space_id: int, key: HandleKey) -> HandleStatus | None:
        sql = "SELECT id, person_id, settled, blocked FROM handles WHERE space_id = ? AND source = ? AND lookup = ?"
        row = self._db.row(sql, [space_id, pack(key.source), key.lookup])
        return HandleStatus(row[0], row[1], bool(row[2]), bool(row[3])) if row else None

    def create(self, space_id: int, key: HandleKey) -> HandleStatus:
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
        return HandleStatus(id, None, False, False)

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

    def unlinked(self, space_id: int) -> dict[int, str]:
        """By id, the names of the handles that belong to no person."""
        sql = """SELECT id, name FROM handles
                 WHERE space_id = ? AND person_id IS NULL AND blocked = 0 AND name IS NOT NULL"""
        return {id: unpack(name) for id, name in self._db.rows(sql, [space_id])}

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


class AliasTable:
    """Second ids of one sender."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._feed = Feed(db)

    def canonical(self, space_id: int, id: str) -> str:
        """The id that an alias stands for. Any other id is returned as it is."""
        sql = "SELECT author_id FROM aliases WHERE space_id = ? AND alias = ?"
        found: str | None = self._db.value(sql, [space_id, pack(id)])
        return unpack(found) or id

    def of(self, space_id: int, author_id: str) -> list[str]:
        sql = "SELECT alias FROM aliases WHERE space_id = ? AND author_id = ?"
        return [unpack(alias) for alias in self._db.column(sql, [space_id, pack(author_id)])]

    def export(self, space: str, space_id: int) -> list[Alias]:
        rows = self._db.rows("SELECT alias, author_id FROM aliases WHERE space_id = ? ORDER BY alias", [space_id])
        return [Alias(space=space, alias=unpack(alias), id=unpack(id)) for alias, id in rows]

    def add(self, space_id: int, alias: str, author_id: str) -> None:
        """`author_id` must be canonical. The aliases of `alias` follow it, so there are never chains."""
        params = [pack(author_id), space_id, pack(alias)]
        self._db.run("UPDATE aliases SET author_id = ? WHERE space_id = ? AND author_id = ?", params)
        self._db.run(
            "INSERT INTO aliases (author_id, space_id, alias) VALUES (?, ?, ?)"
            " ON CONFLICT (space_id, alias) DO UPDATE SET author_id = excluded.author_id",
            params,
        )

    def conversations_of(self, handle_id: int) -> list[int]:
        """The conversations in which a handle has a place."""
        return self._db.column("SELECT conversation_id FROM members WHERE handle_id = ?", [handle_id])

    def absorb(self, space_id: int, absorbed: int, kept: int) -> None:
        """Give one handle's messages to another and remove it, with its places."""
        db = self._db
        spoken = db.rows("SELECT conversation_id, records FROM participants WHERE handle_id = ?", [absorbed])
        for conversation_id, records in spoken:
            theirs, params = "WHERE conversation_id = ? AND handle_id = ?", [conversation_id, absorbed]
            self._feed.append(space_id, db.column(f"SELECT DISTINCT block_id FROM messages {theirs}", params))
            db.run(f"UPDATE messages SET handle_id = ? {theirs}", [kept, *params])
            db.run(
                "INSERT INTO participants VALUES (?, ?, ?, ?) ON CONFLICT (conversation_id, handle_id)"
                " DO UPDATE SET records = participants.records + excluded.records",
                [space_id, conversation_id, kept, records],
            )
        name, named_at = db.rows("SELECT name, named_at FROM handles WHERE id = ?", [absorbed])[0]
        db.run("UPDATE handles SET name = ?, named_at = ? WHERE id = ? AND name IS NULL", [name, named_at, kept])
        db.run("DELETE FROM participants WHERE handle_id = ?", [absorbed])
        db.run("DELETE FROM members WHERE handle_id = ?", [absorbed])
        db.run("DELETE FROM handles WHERE id = ?", [absorbed])
