"""How far each live transcript was captured, and what is excluded."""

from quoth.store.migrations.columns import ID, SPACE

STATEMENTS: tuple[str, ...] = (
    # `position` is the source's own bookmark, and can hold a title or a queued prompt. Deleting a row loses nothing.
    # `size` is the file's when it was last read to its end.
    f"""CREATE TABLE captures (
        {SPACE}, transcript TEXT NOT NULL, source TEXT NOT NULL, position TEXT NOT NULL, size BIGINT,
        conversation_id BIGINT REFERENCES conversations ON DELETE SET NULL, PRIMARY KEY (space_id, transcript))""",
    # `name` is a project, or the host's id of a conversation. A row stays after `ended_at`, to keep its period out.
    # `folder` is set if the project was named by one.
    f"""CREATE TABLE exclusions (
        {ID}, {SPACE}, kind TEXT NOT NULL, name TEXT NOT NULL, folder TEXT,
        started_at BIGINT NOT NULL, ended_at BIGINT)""",
    "CREATE INDEX exclusions_by_space ON exclusions (space_id)",
    # Hashed ids of the turns that an exclusion kept out.
    f"CREATE TABLE withheld ({SPACE}, turn_key BIGINT NOT NULL, PRIMARY KEY (space_id, turn_key))",
    # The project's main folder, noted at the time, since a worktree may be gone by the next conversation.
    "ALTER TABLE conversations ADD COLUMN checkout TEXT",
    "ALTER TABLE handoffs ADD COLUMN checkout TEXT",
)
