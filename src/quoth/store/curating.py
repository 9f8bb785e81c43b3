"""What the curator's model has seen, so that it is not asked again."""

from collections.abc import Collection, Iterable

from quoth.store.database import Database


class Curating:
    def __init__(self, db: Database) -> None:
        self._db = db

    def seen(self, space_id: int, digests: Collection[str]) -> set[str]:
        rows = self._db.among("SELECT digest FROM curated WHERE space_id = ? AND digest IN (...)", [space_id], digests)
        return {digest for (digest,) in rows}

    def mark(self, space_id: int, digests: Iterable[str]) -> None:
        statement = "INSERT INTO curated (space_id, digest) VALUES (?, ?) ON CONFLICT DO NOTHING"
        self._db.run_many(statement, ((space_id, digest) for digest in digests))
