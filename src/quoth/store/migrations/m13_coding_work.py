"""Titles for coding conversations, preferences that belong to a project, and what undoing an acceptance needs."""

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

STATEMENTS: tuple[Statement, ...] = (_TITLES, _PREFERENCES, *_UNDOS)
