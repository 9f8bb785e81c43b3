"""Labels on messages."""

from quoth.store.database import Database


class Labels:
    def __init__(self, db: Database) -> None:
        self._db = db
