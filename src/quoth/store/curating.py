"""What the curator's model has seen, so that it is not asked again, and what its proposals were about."""

from collections.abc import Collection, Iterable

from quoth.store.database import Database


class Curating:
    def __init__(self, db: Database) -> None:
        self._db = db

    def seen(self, space_id: int, digests: Collection[str]) -> set[str]:
        rows = self._db.among("SELECT digest FROM curated WHERE space_id = ? AND digest IN (...)", [space_id], digests)
        return {digest for (digest,) in rows}

    def mark(self, space_id: int, digests: Collection[str], proposal_refs: Iterable[str]) -> None:
        """They count as seen until one of the proposals that came of them is stale."""
        statement = "INSERT INTO curated (space_id, digest) VALUES (?, ?) ON CONFLICT DO NOTHING"
        self._db.run_many(statement, ((space_id, digest) for digest in digests))
        for ref in proposal_refs:
            self._tie("curated_proposals", space_id, ref, digests)

    def reopen_stale(self, space_id: int) -> None:
        stale = "proposal_id IN (SELECT id FROM proposals WHERE space_id = ? AND status = 'stale')"
        read = f"SELECT digest FROM curated_proposals WHERE {stale}"
        self._db.run(f"DELETE FROM curated WHERE space_id = ? AND digest IN ({read})", [space_id, space_id])
        self._db.run(f"DELETE FROM curated_proposals WHERE {stale}", [space_id])

    def forget_what_was_seen(self, space_id: int) -> None:
        """Its digests are of whole texts, so they could confirm a guess of words that were erased."""
        for table in ("curated", "curated_proposals"):
            self._db.run(f"DELETE FROM {table} WHERE space_id = ?", [space_id])

    def describe(self, space_id: int, proposal_ref: str, marks: Iterable[str]) -> None:
        self._tie("proposal_marks", space_id, proposal_ref, marks)

    def proposals_with(self, space_id: int, marks: Collection[str]) -> set[str]:
        """The refs of those that have any of these marks."""
        sql = """SELECT p.ref FROM proposal_marks m JOIN proposals p ON p.id = m.proposal_id
                 WHERE m.space_id = ? AND m.digest IN (...)"""
        return {ref for (ref,) in self._db.among(sql, [space_id], marks)}

    def _tie(self, table: str, space_id: int, ref: str, digests: Iterable[str]) -> None:
        self._db.run_many(
            f"INSERT INTO {table} SELECT space_id, id, ? FROM proposals WHERE space_id = ? AND ref = ?"
            " ON CONFLICT DO NOTHING",
            ((digest, space_id, ref) for digest in digests),
        )
