"""Labels on messages."""

from quoth.store.migrations.columns import SPACE

STATEMENTS: tuple[str, ...] = (
    f"""CREATE TABLE labels (
        {SPACE}, message_id BIGINT NOT NULL REFERENCES messages ON DELETE CASCADE, label TEXT NOT NULL,
        PRIMARY KEY (message_id, label))""",
    "CREATE INDEX labels_by_name ON labels (space_id, label)",
)
