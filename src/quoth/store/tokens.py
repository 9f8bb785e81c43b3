"""Bearer tokens, kept as hashes."""

from quoth.store.database import Database


class Tokens:
    def __init__(self, db: Database) -> None:
        self._db = db
