"""Who is in each group, and their alias ids."""

from quoth.store.database import Database


class Rosters:
    def __init__(self, db: Database) -> None:
        self._db = db
