"""What was forgotten, without its words."""

from quoth.store.migrations.columns import SPACE

STATEMENTS: tuple[str, ...] = (
    # Raised by every transaction that erases text. An index that was begun under a lower count may hold that text.
    "ALTER TABLE spaces ADD COLUMN erasures BIGINT NOT NULL DEFAULT 0",
    # Hashes of the sources' own ids of forgotten messages, and of conversations whose labels were forgotten.
    f"CREATE TABLE forgotten_ids ({SPACE}, id_key BIGINT NOT NULL, PRIMARY KEY (space_id, id_key))",
    # Forgotten messages that had no such id. They outlive their conversation, so they point at it by ref.
    # `after_ref` is the nearest earlier message that stayed. The keys are hashes of a chat's id and of a file's name.
    f"""CREATE TABLE forgotten_places (
        {SPACE}, conversation_ref TEXT NOT NULL, number BIGINT NOT NULL, source TEXT NOT NULL, chat_key BIGINT,
        file_key BIGINT, after_ref TEXT, clock BIGINT, kind TEXT NOT NULL, role TEXT NOT NULL, handle_ref TEXT,
        PRIMARY KEY (space_id, conversation_ref, number))""",
    "CREATE INDEX forgotten_places_by_clock ON forgotten_places (source, space_id, clock)",
)
