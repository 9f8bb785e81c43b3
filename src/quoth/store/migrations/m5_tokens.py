"""Bearer tokens."""

from quoth.store.migrations.columns import ID, SPACE

STATEMENTS = (
    f"""CREATE TABLE tokens (
        {ID}, {SPACE}, ref TEXT NOT NULL UNIQUE, name TEXT NOT NULL, hash TEXT NOT NULL UNIQUE,
        created_at BIGINT NOT NULL)""",
)
