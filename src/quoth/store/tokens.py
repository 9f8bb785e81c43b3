"""Bearer tokens, kept as hashes."""

from quoth.model.times import instant, now_micros
from quoth.model.tokens import Token
from quoth.store.codec import pack, unpack
from quoth.store.database import Database, Row
from quoth.store.refs import unused_ref

_SELECT = "SELECT t.ref, t.name, s.name, t.created_at FROM tokens t JOIN spaces s ON s.id = t.space_id"


class Tokens:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, space_id: int, name: str, hash: str) -> None:
        ref = unused_ref(self._db, "tokens", "t")
        self._db.insert("tokens", space_id=space_id, ref=ref, name=pack(name), hash=hash, created_at=now_micros())

    def all(self) -> list[Token]:
        return [_token(row) for row in self._db.rows(f"{_SELECT} ORDER BY t.id")]

    def by_hash(self, hash: str) -> Token | None:
        row = self._db.row(f"{_SELECT} WHERE t.hash = ?", [hash])
        return _token(row) if row else None

    def delete(self, ref: str) -> None:
        self._db.run("DELETE FROM tokens WHERE ref = ?", [ref])


def _token(row: Row) -> Token:
    return Token(ref=row[0], name=unpack(row[1]), space=row[2], created=instant(row[3]))
