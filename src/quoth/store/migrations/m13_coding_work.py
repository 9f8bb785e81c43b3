"""Titles for coding conversations, preferences of a project, undoing an acceptance, and serving end users."""

from quoth.store.migrations.columns import ID, SPACE, Statement

# What the title was made from: a `store.titles.TitleRank`. The titles themselves are made by `migrations.derive`.
_TITLES = "ALTER TABLE conversations ADD COLUMN title_rank INTEGER NOT NULL DEFAULT 0"
# NULL for a preference that holds everywhere.
_PREFERENCES = "ALTER TABLE preferences ADD COLUMN project TEXT"

# What undoing an acceptance needs. `person_refs` are those whom it created.
_UNDOS = (
    f"""CREATE TABLE undos (
        {ID}, {SPACE}, proposal_id BIGINT NOT NULL UNIQUE REFERENCES proposals ON DELETE CASCADE,
        person_refs TEXT NOT NULL)""",
    f"""CREATE TABLE undo_files (
        {SPACE}, undo_id BIGINT NOT NULL REFERENCES undos ON DELETE CASCADE, path TEXT NOT NULL,
        earlier TEXT, content TEXT, PRIMARY KEY (undo_id, path))""",
)

_USERS = (
    """CREATE INDEX prompts_by_time ON messages (space_id, time, id)
        WHERE role = 'user' AND kind = 'message' AND time IS NOT NULL""",
    # With `for_users`, a token opens every end user's space, and not the one that it is filed under.
    "ALTER TABLE tokens ADD COLUMN for_users INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE tokens ADD COLUMN read_only INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE tokens ADD COLUMN expires_at BIGINT",
)

STATEMENTS: tuple[Statement, ...] = (_TITLES, _PREFERENCES, *_UNDOS, *_USERS)
