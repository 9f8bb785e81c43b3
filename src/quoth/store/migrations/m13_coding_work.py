"""Titles for coding conversations, and preferences that belong to a project."""

from quoth.store.migrations.columns import Statement

# What the title was made from: a `store.titles.TitleRank`. The titles themselves are made by `migrations.derive`.
_TITLES = "ALTER TABLE conversations ADD COLUMN title_rank INTEGER NOT NULL DEFAULT 0"
# NULL for a preference that holds everywhere.
_PREFERENCES = "ALTER TABLE preferences ADD COLUMN project TEXT"

STATEMENTS: tuple[Statement, ...] = (_TITLES, _PREFERENCES)
