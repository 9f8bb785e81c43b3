"""Sorting more records than memory should hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Spool(Generic[Item]):
    """Items in a nameless temporary file. They come back by rank, and in order of arrival within a rank."""

    def __init__(self) -> None:
        import sqlite3

        self._database = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._database.execute("CREATE TABLE item (rank REAL, key BLOB UNIQUE, value BLOB)")
        self._database.execute("BEGIN")

    def add(self, rank: float, item: Item, key: str | None = None) -> None:
        """An item whose `key` was added before is dropped."""
        import pickle

        raw_key = None if key is None else key.encode(errors="surrogatepass")
        self._database.execute("INSERT OR IGNORE INTO item VALUES (?, ?, ?)", (rank, raw_key, pickle.dumps(item)))

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """An error takes back what the block added."""
        self._database.execute("SAVEPOINT part")
        try:
            yield
        except Exception:
            self._database.execute("ROLLBACK TO part")
            raise
        self._database.execute("RELEASE part")

    def __iter__(self) -> Iterator[Item]:
        import pickle

        for (value,) in self._database.execute("SELECT value FROM item ORDER BY rank, rowid"):
            yield pickle.loads(value)

    def close(self) -> None:
        self._database.close()
