"""Spaces, what each holds, and the bearer tokens that open them."""

from dataclasses import dataclass
from pathlib import Path

from quoth.core.names import checked_space
from quoth.core.records import Token
from quoth.core.times import instant, now_micros
from quoth.store.codec import pack, unpack
from quoth.store.database import Database, Row
from quoth.store.refs import unused_ref

# The id of a space that nothing was written to yet. No row has it, so every read comes back empty.
_NO_SPACE = 0


def space_folder(home: Path, space: str) -> Path:
    """The space's own files. Capitals are marked, since some disks cannot tell `Work` from `work`."""
    return home / "spaces" / "".join(f"+{letter.lower()}" if letter.isupper() else letter for letter in space)


@dataclass(frozen=True, kw_only=True)
class Counts:
    conversations: int
    sessions: int
    messages: int
    people: int
    trashed: int


class SpaceTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def find(self, name: str) -> int:
        return int(self._db.value("SELECT id FROM spaces WHERE name = ?", [checked_space(name)]) or _NO_SPACE)

    def name(self, space_id: int) -> str:
        return str(self._db.value("SELECT name FROM spaces WHERE id = ?", [space_id]) or "")

    def ensure(self, name: str) -> int:
        return self.find(name) or self._db.insert("spaces", name=name)

    def all(self) -> dict[str, int]:
        return dict(self._db.rows("SELECT name, id FROM spaces ORDER BY name"))

    def erasures(self, space_id: int) -> int:
        """How often text was erased from the space."""
        return int(self._db.value("SELECT erasures FROM spaces WHERE id = ?", [space_id]) or 0)

    def note_erasure(self, space_id: int) -> None:
        self._db.run("UPDATE spaces SET erasures = erasures + 1 WHERE id = ?", [space_id])

    def counts(self, space_id: int) -> Counts:
        shown = "c.space_id = ? AND c.records > 0 AND c.trashed_at IS NULL"

        def count(sql: str) -> int:
            return int(self._db.value(sql, [space_id]) or 0)

        return Counts(
            conversations=count(f"SELECT count(*) FROM conversations c WHERE {shown}"),
            sessions=count(
                f"SELECT count(*) FROM sessions s JOIN conversations c ON c.id = s.conversation_id WHERE {shown}"
            ),
            messages=count(f"SELECT sum(records) FROM conversations c WHERE {shown}"),
            people=count("SELECT count(*) FROM people WHERE space_id = ?"),
            trashed=count("SELECT count(*) FROM conversations WHERE space_id = ? AND trashed_at IS NOT NULL"),
        )


_SELECT = """SELECT t.ref, t.name, s.name, t.created_at, t.for_users, t.read_only, t.expires_at
             FROM tokens t JOIN spaces s ON s.id = t.space_id"""
# No space can have this name, so code that overlooks `users` opens nothing.
_EVERY_USER = "user:*"


class TokenTable:
    """Bearer tokens, kept as hashes."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, space_id: int, name: str, hash: str, users: bool, read_only: bool, expires: int | None) -> None:
        ref = unused_ref(self._db, "tokens", "t")
        self._db.insert(
            "tokens",
            space_id=space_id,
            ref=ref,
            name=pack(name),
            hash=hash,
            created_at=now_micros(),
            for_users=int(users),
            read_only=int(read_only),
            expires_at=expires,
        )

    def all(self) -> list[Token]:
        return [_token(row) for row in self._db.rows(f"{_SELECT} ORDER BY t.id")]

    def by_hash(self, hash: str) -> Token | None:
        row = self._db.row(f"{_SELECT} WHERE t.hash = ?", [hash])
        return _token(row) if row else None

    def delete(self, ref: str) -> None:
        self._db.run("DELETE FROM tokens WHERE ref = ?", [ref])


def _token(row: Row) -> Token:
    ref, name, space, created, users, read_only, expires = row
    return Token(
        ref=ref,
        name=unpack(name),
        space=_EVERY_USER if users else space,
        created=instant(created),
        users=bool(users),
        read_only=bool(read_only),
        expires=instant(expires),
    )
