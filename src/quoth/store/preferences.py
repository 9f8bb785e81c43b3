"""Preferences and profile fields."""

from quoth.store.database import Database


class Preferences:
    def __init__(self, db: Database) -> None:
        self._db = db
