"""Makes one database's tables equal to another's, a page at a time, whichever the dialects.

Nothing notes how far a copy is. Each pass compares the two and writes what differs, so the same pass begins a copy,
carries on after a kill, and catches up with a source that changed. A pass that finds no difference is the proof.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import itemgetter
from typing import Any, NamedTuple

from quoth.core.errors import StoreError
from quoth.store.database import Database, Row
from quoth.store.schema import Table

_PAGE_ROWS = 1000
_PAGE_CHARACTERS = 4_000_000


class MirrorCounts(NamedTuple):
    """Rows that were compared, and how many of them differed."""

    rows: int
    differing: int


class Mirror:
    """`tables` are in the order of their creation. With `write` off, it only compares."""

    def __init__(self, source: Database, target: Database, tables: Sequence[Table], write: bool) -> None:
        self._source = source
        self._target = target
        self._tables = tables
        self._write = write

    def run(self) -> Iterator[MirrorCounts]:
        """One pass, inside a snapshot of the source. Each page is a commit of its own."""
        names = [table.name for table in self._tables]
        unfinished = []
        for place, table in enumerate(self._tables):
            # A row can point at its own table or a later one. Such a column stays NULL until all rows are there.
            ahead = [column for column, other in table.references.items() if other in names[place:]]
            unfinished += [table] if ahead else []
            try:
                yield from self._bring(table, ahead)
            except StoreError as error:
                if not is_conflict(error):
                    raise
                # A row that the source has replaced still holds something unique.
                yield from self._prune(table)
                yield from self._bring(table, ahead)
        for table in unfinished:
            yield from (MirrorCounts(0, step.differing) for step in self._bring(table, []))
        for table in reversed(self._tables):
            if count(self._target, table) > count(self._source, table):
                yield from self._prune(table)

    def _bring(self, table: Table, ahead: Sequence[str]) -> Iterator[MirrorCounts]:
        columns, key = table.columns, _key_of(table)
        held_back = {columns.index(column) for column in ahead}

        def early(row: Row) -> Row:
            return tuple(None if n in held_back else value for n, value in enumerate(row)) if held_back else row

        was_empty = self._target.row(f"SELECT 1 FROM {table.name} LIMIT 1") is None
        for page in _pages(self._source, table):
            present = {} if was_empty else _matching(self._target, table, page)
            missing = [early(row) for row in page if key(row) not in present]
            changed = [early(row) for row in page if early(present.get(key(row), row)) != early(row)]
            if self._write and (missing or changed):
                with self._target.transaction():
                    self._update(table, changed)
                    marks = ", ".join("?" * len(columns))
                    self._target.run_many(f"INSERT INTO {table.name} ({_listed(columns)}) VALUES ({marks})", missing)
            yield MirrorCounts(len(page), len(missing) + len(changed))

    def _update(self, table: Table, rows: Sequence[Row]) -> None:
        if rows:
            others = [column for column in table.columns if column not in table.key]
            sql = f"UPDATE {table.name} SET {_equal(others, ', ')} WHERE {_equal(table.key, ' AND ')}"
            self._target.run_many(sql, (_values(table, row, [*others, *table.key]) for row in rows))

    def _prune(self, table: Table) -> Iterator[MirrorCounts]:
        key = _key_of(table)
        for page in _pages(self._target, table):
            kept = _matching(self._source, table, page)
            extra = [_values(table, row, table.key) for row in page if key(row) not in kept]
            if self._write and extra:
                with self._target.transaction():
                    self._target.run_many(f"DELETE FROM {table.name} WHERE {_equal(table.key, ' AND ')}", extra)
            yield MirrorCounts(0, len(extra))


def is_conflict(error: StoreError) -> bool:
    """Whether a constraint refused a write. Every driver has this name for that."""
    return any(kind.__name__ == "IntegrityError" for kind in type(error.__cause__).__mro__)


def count(db: Database, table: Table) -> int:
    return int(db.value(f"SELECT count(*) FROM {table.name}"))


def _pages(db: Database, table: Table) -> Iterator[list[Row]]:
    """Bounded in rows and in text. The order is the database's own, since two may sort text differently."""
    key = _listed(table.key)
    size = " + ".join(["0", *(f"coalesce(length({column}), 0)" for column in table.texts)])
    rest = f"FROM {table.name} ORDER BY {key} LIMIT ?"
    last: list[Any] = []
    while sizes := db.column(f"SELECT {size} {rest}", [*last, _PAGE_ROWS]):
        fitting = sum(total <= _PAGE_CHARACTERS for total in accumulate(sizes))
        page = db.rows(f"SELECT {_listed(table.columns)} {rest}", [*last, max(fitting, 1)])
        yield page
        last = _values(table, page[-1], table.key)
        rest = f"FROM {table.name} WHERE ({key}) > ({', '.join('?' * len(last))}) ORDER BY {key} LIMIT ?"


def _matching(db: Database, table: Table, page: Sequence[Row]) -> dict[Any, Row]:
    """The rows of `db` that have the keys of these rows, by key."""
    selected = f"SELECT {_listed([f't.{column}' for column in table.columns])}"
    key = _key_of(table)
    if len(table.key) == 1:
        found = db.among(f"{selected} FROM {table.name} t WHERE t.{table.key[0]} IN (...)", [], list(map(key, page)))
    else:
        keys = _listed([f"({', '.join('?' * len(table.key))})"] * len(page))
        same = " AND ".join(f"t.{column} = k.column{n}" for n, column in enumerate(table.key, 1))
        sql = f"{selected} FROM (VALUES {keys}) AS k CROSS JOIN {table.name} t WHERE {same}"
        found = db.rows(sql, [value for row in page for value in key(row)])
    return {key(row): row for row in found}


def _key_of(table: Table) -> "itemgetter[Any]":
    return itemgetter(*map(table.columns.index, table.key))


def _values(table: Table, row: Row, columns: Sequence[str]) -> list[Any]:
    return [row[table.columns.index(column)] for column in columns]


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names)


def _equal(columns: Sequence[str], joint: str) -> str:
    return joint.join(f"{column} = ?" for column in columns)
