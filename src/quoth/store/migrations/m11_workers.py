"""What workers share through the record. With SQLite these tables stay empty, and the home's files hold it."""

from quoth.store.migrations.columns import SPACE

STATEMENTS: tuple[str, ...] = (
    f"""CREATE TABLE member_notes (
        {SPACE}, member_id TEXT NOT NULL, text TEXT NOT NULL, PRIMARY KEY (space_id, member_id))""",
    # `model` is its fingerprint, `digest` that of a message's text, and `rows` has a vector for each passage.
    # `seq` is the last change of the batch that made them: workers copy in that order.
    f"""CREATE TABLE vectors (
        {SPACE}, model TEXT NOT NULL, digest BIGINT NOT NULL, seq BIGINT NOT NULL, rows BLOB NOT NULL,
        PRIMARY KEY (space_id, model, digest))""",
    "CREATE INDEX vectors_in_order ON vectors (space_id, model, seq)",
    f"""CREATE TABLE vector_heads (
        {SPACE}, model TEXT NOT NULL, seq BIGINT NOT NULL, erasures BIGINT NOT NULL, PRIMARY KEY (space_id, model))""",
)
