"""Second ids of one sender."""

from quoth.model.rosters import Alias
from quoth.store.codec import pack, unpack
from quoth.store.database import Database
from quoth.store.feed import Feed


class Aliases:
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

    def seats_of(self, handle_id: int) -> list[int]:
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
