"""Tasks."""

from quoth.store.database import Database


class Tasks:
    def __init__(self, db: Database) -> None:
        self._db = db
