"""The review queue."""

from quoth.store.database import Database


class Proposals:
    def __init__(self, db: Database) -> None:
        self._db = db
