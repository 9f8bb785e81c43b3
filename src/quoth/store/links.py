"""Confirmed mentions and relationships. Their relation and evidence are those of the accepted proposal."""

from typing import NamedTuple

from quoth.store.codec import unpack
from quoth.store.database import Database

_SELECT = """
    SELECT l.proposal_id, s.name, s.ref, o.name, o.ref FROM links l
    LEFT JOIN people s ON s.id = l.subject_id JOIN people o ON o.id = l.object_id WHERE l.space_id = ?
    """


class StoredLink(NamedTuple):
    """A mention has no subject."""

    proposal_id: int
    subject: str | None
    subject_ref: str | None
    object: str
    object_ref: str


class Links:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, space_id: int, proposal_id: int, subject_id: int | None, object_id: int) -> None:
        self._db.run("INSERT INTO links VALUES (?, ?, ?, ?)", [space_id, proposal_id, subject_id, object_id])

    def all(self, space_id: int, person_id: int | None = None) -> list[StoredLink]:
        """Those of the space, or those with one person at either end."""
        where, params = ("AND ? IN (l.subject_id, l.object_id)", [person_id]) if person_id else ("", [])
        rows = self._db.rows(f"{_SELECT} {where} ORDER BY l.proposal_id", [space_id, *params])
        return [StoredLink(id, unpack(one), one_ref, unpack(other), ref) for id, one, one_ref, other, ref in rows]
