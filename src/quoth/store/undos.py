"""What is kept so that an acceptance can be undone: the files as they were, and the people whom it created."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from quoth.store.codec import pack, pack_bytes, unpack, unpack_bytes
from quoth.store.database import Database

UNDO_INVARIANTS = (
    (
        "belongs to a proposal that is not accepted",
        "SELECT u.id FROM undos u JOIN proposals p ON p.id = u.proposal_id WHERE p.status <> 'accepted'",
    ),
)


class WrittenFile(NamedTuple):
    """A file's bytes before and after an acceptance, where None is no file."""

    path: str
    before: bytes | None
    after: bytes | None


class UndoTable:
    def __init__(self, db: Database) -> None:
        self._db = db

    def keep(
        self, space_id: int, proposal_id: int, *, files: Iterable[WrittenFile] = (), people: Sequence[str] = ()
    ) -> None:
        id = self._db.insert("undos", space_id=space_id, proposal_id=proposal_id, person_refs=" ".join(people))
        rows = [(space_id, id, pack(path), pack_bytes(before), pack_bytes(after)) for path, before, after in files]
        self._db.run_many("INSERT INTO undo_files VALUES (?, ?, ?, ?, ?)", rows)

    def drop(self, proposal_id: int) -> None:
        self._db.run("DELETE FROM undos WHERE proposal_id = ?", [proposal_id])

    def files(self, proposal_id: int) -> list[WrittenFile]:
        sql = """SELECT f.path, f.earlier, f.content FROM undo_files f JOIN undos u ON u.id = f.undo_id
                 WHERE u.proposal_id = ? ORDER BY f.path"""
        rows = self._db.rows(sql, [proposal_id])
        return [WrittenFile(unpack(path), unpack_bytes(before), unpack_bytes(after)) for path, before, after in rows]

    def remove_unused_people(self, proposal_id: int) -> None:
        """Delete those whom it created, unless a sender, a link or a merge has been tied to them since."""
        refs = (self._db.value("SELECT person_refs FROM undos WHERE proposal_id = ?", [proposal_id]) or "").split()
        self._db.run_many(
            """DELETE FROM people WHERE ref = ? AND is_owner = 0
               AND NOT EXISTS (SELECT 1 FROM handles h WHERE h.person_id = people.id)
               AND NOT EXISTS (SELECT 1 FROM links l WHERE l.subject_id = people.id OR l.object_id = people.id)
               AND NOT EXISTS (SELECT 1 FROM redirects r WHERE r.target = people.ref)""",
            [(ref,) for ref in refs],
        )

    def note_copies(self, space_id: int) -> Iterator[tuple[int, str, bytes]]:
        """(proposal, path, content) of each version of a note that is kept for an undo, or waits for acceptance."""
        sql = """SELECT u.proposal_id, f.path, f.earlier, f.content FROM undo_files f JOIN undos u ON u.id = f.undo_id
                 WHERE u.space_id = ?
                 UNION ALL SELECT proposal_id, path, NULL, content FROM proposal_files WHERE space_id = ?"""
        for id, path, *versions in self._db.rows(sql, [space_id, space_id]):
            yield from ((id, unpack(path), unpack_bytes(each) or b"") for each in versions if each is not None)

    def diffs(self, space_id: int) -> list[tuple[int, str]]:
        """(proposal, diff) of each change. A diff also shows lines that other proposals wrote."""
        rows = self._db.rows("SELECT id, diff FROM proposals WHERE space_id = ? AND diff IS NOT NULL", [space_id])
        return [(id, unpack(diff)) for id, diff in rows]

    def drop_note_copies(self, proposal_ids: Iterable[int]) -> None:
        """An accepted proposal stays without them and its diff. One that waits is nothing without them, and goes."""
        rows = [(id,) for id in proposal_ids]
        self._db.run_many("DELETE FROM undos WHERE proposal_id = ?", rows)
        self._db.run_many("DELETE FROM proposals WHERE id = ? AND status <> 'accepted'", rows)
        self._db.run_many("UPDATE proposals SET diff = NULL WHERE id = ?", rows)
