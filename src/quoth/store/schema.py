"""The record's tables as the migrations make them, for work that must cover them all."""

from contextlib import closing
from functools import cache
from typing import NamedTuple

from quoth.store.sqlite.database import blank


class Table(NamedTuple):
    name: str
    columns: tuple[str, ...]
    key: tuple[str, ...]
    texts: tuple[str, ...]
    # The table that each foreign key points at, by column.
    references: dict[str, str]


@cache
def tables() -> tuple[Table, ...]:
    """In the order of their creation. All but `facts` and `spaces` have a `space_id`."""
    found = []
    with closing(blank()) as db:
        listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid"
        for (name,) in db.execute(listing).fetchall():
            columns = db.execute("SELECT name, type, pk FROM pragma_table_info(?)", [name]).fetchall()
            found.append(
                Table(
                    name,
                    tuple(column for column, _, _ in columns),
                    tuple(column for column, _, place in sorted(columns, key=lambda each: each[2]) if place),
                    tuple(column for column, kind, _ in columns if kind == "TEXT"),
                    dict(db.execute('SELECT "from", "table" FROM pragma_foreign_key_list(?)', [name])),
                )
            )
    return tuple(found)
