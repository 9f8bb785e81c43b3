"""Cached model answers."""

from quoth.store.database import Database


class Answers:
    def __init__(self, db: Database) -> None:
        self._db = db
