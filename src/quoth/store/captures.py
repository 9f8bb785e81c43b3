"""How far each live transcript was captured, and what is excluded."""

from quoth.store.database import Database


class Captures:
    def __init__(self, db: Database) -> None:
        self._db = db
