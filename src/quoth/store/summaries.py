"""Topic chunks."""

from quoth.store.database import Database


class Summaries:
    def __init__(self, db: Database) -> None:
        self._db = db
