"""What the curator has seen and archived."""

from quoth.store.database import Database


class Curating:
    def __init__(self, db: Database) -> None:
        self._db = db
