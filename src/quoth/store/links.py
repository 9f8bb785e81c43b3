"""Confirmed mentions and relationships."""

from quoth.store.database import Database


class Links:
    def __init__(self, db: Database) -> None:
        self._db = db
