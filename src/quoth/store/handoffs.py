"""Hand-offs."""

from quoth.store.database import Database


class Handoffs:
    def __init__(self, db: Database) -> None:
        self._db = db
