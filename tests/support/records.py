"""Looking into the record, on either store."""

import os
from contextlib import closing

from quoth.store import Store, schema


def store_of(home):
    return closing(Store(home, os.environ.get("QUOTH_DATABASE_URL")))


def dump(home):
    """Every value in every table, as one text."""
    with store_of(home) as store:
        rows = [row for table in schema.tables() for row in store._db.rows(f"SELECT * FROM {table.name}")]
    assert rows
    return "\n".join(str(value) for row in rows for value in row)
