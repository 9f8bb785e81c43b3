"""Confirmed people."""

from typing import NamedTuple

from quoth.model.records import PersonKind
from quoth.store.codec import pack, unpack
from quoth.store.database import Database
from quoth.store.refs import current_ref, redirect, unused_ref


class Named(NamedTuple):
    """A person and the handles that are linked to them."""

    id: int
    ref: str
    name: str
    kind: PersonKind
    owner: bool
    handle_ids: list[int]


class People:
    def __init__(self, db: Database) -> None:
        self._db = db

    def names(self, space_id: int) -> list[Named]:
        people: dict[int, Named] = {}
        for id, ref, name, kind, owner, handle_id in self._db.rows(
            "SELECT p.id, p.ref, p.name, p.kind, p.is_owner, h.id FROM people p"
            " LEFT JOIN handles h ON h.person_id = p.id WHERE p.space_id = ? ORDER BY p.id",
            [space_id],
        ):
            person = people.setdefault(id, Named(id, ref, unpack(name), kind, bool(owner), []))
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

    def merge(self, space_id: int, absorbed: Named, kept: Named) -> None:
        self._db.run("UPDATE handles SET person_id = ? WHERE person_id = ?", [kept.id, absorbed.id])
        for end in ("subject_id", "object_id"):
            self._db.run(f"UPDATE links SET {end} = ? WHERE {end} = ?", [kept.id, absorbed.id])
        self._db.run("DELETE FROM people WHERE id = ?", [absorbed.id])
        redirect(self._db, space_id, absorbed.ref, kept.ref)
        if absorbed.owner:
            self.set_owner(space_id, kept.id)
