"""What the store asks of a database. Statements are written once, with `?` placeholders, and run on both dialects."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from quoth.core.errors import StoreError
from quoth.store import migrations

Row = tuple[Any, ...]

# How long a write waits for another.
WAIT_SECONDS = 60


class RecordDamaged(StoreError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"{cause} It was left as it is. Restore a backup into an empty home, or choose another --home."
        )
        self.cause = cause


class OlderFormat(StoreError):
    """A record that needs a migration, opened only to be read."""


class Database(ABC):
    """Safe to share between threads. Reading creates nothing: the first transaction makes the tables."""

    # Whether other machines may use it too.
    is_shared: bool
    # Where it is, for messages. Never holds a password.
    place: str
    # If so, it is neither made, migrated nor written.
    is_read_only = False

    @abstractmethod
    def rows(self, sql: str, params: Sequence[Any] = ()) -> list[Row]: ...

    def row(self, sql: str, params: Sequence[Any] = ()) -> Row | None:
        rows = self.rows(sql, params)
        return rows[0] if rows else None

    def value(self, sql: str, params: Sequence[Any] = ()) -> Any:
        rows = self.rows(sql, params)
        return rows[0][0] if rows else None

    def column(self, sql: str, params: Sequence[Any] = ()) -> list[Any]:
        return [row[0] for row in self.rows(sql, params)]

    @abstractmethod
    def among(self, sql: str, params: Sequence[Any], values: Collection[Any]) -> list[Row]:
        """The rows of a statement whose last placeholder is `IN (...)`, for any number of values."""

    @abstractmethod
    def run(self, sql: str, params: Sequence[Any] = ()) -> None: ...

    @abstractmethod
    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    def insert(self, table: str, **values: Any) -> int:
        """Add a row and return its id."""
        sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({','.join('?' * len(values))})"
        return self._inserted_id(sql, tuple(values.values()))

    @abstractmethod
    def transaction(self, *spaces: str) -> AbstractContextManager[None]:
        """Be the only writer of these spaces, or with none, of the whole record."""

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[None]: ...

    @abstractmethod
    def lock(self, name: str, seconds: float, purpose: str = "") -> AbstractContextManager[None]:
        """Be the only holder of a name, or raise `Locked` after `seconds`. It is freed when its holder dies."""

    @abstractmethod
    def ping(self) -> None:
        """Raise at once if it cannot be read."""

    def scrub(self) -> None:  # noqa: B027
        """Leave nothing of deleted rows in its files, where they are ours to change."""

    def awaits_migration(self) -> bool:
        return False

    def is_missing(self) -> bool:
        return False

    def damage(self) -> list[str]:
        """What is wrong with its pages, where it can tell. This reads them all."""
        return []

    @abstractmethod
    def last_ids(self) -> dict[str, int]:
        """The highest id that each table ever gave out."""

    @abstractmethod
    def reserve_ids(self, table: str, up_to: int) -> None:
        """Never give out these ids, which a copy of the record has used."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _inserted_id(self, sql: str, params: Sequence[Any]) -> int: ...

    def _refuse_to_migrate(self, version: int) -> None:
        if self.is_read_only and version < migrations.latest():
            raise OlderFormat(f"{self.place} has format {version}, and this Quoth reads {migrations.latest()}.")

    def _refuse_unknown_format(self, version: int) -> None:
        if version > migrations.latest():
            raise StoreError(
                f"{self.place} was written by a newer Quoth: it has format {version}, and this one reads up to"
                f" {migrations.latest()}. Upgrade Quoth."
            )
        if version and version < migrations.BASELINE:
            raise StoreError(
                f"{self.place} has format {version}, from before the first release, and this Quoth reads format"
                f" {migrations.BASELINE} and later. It was left as it is. Run `quoth export` with the version that"
                " wrote it, and import the result into an empty home."
            )
