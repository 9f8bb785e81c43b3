"""Titles for coding conversations."""

from quoth.store.migrations.columns import Statement

# What the title was made from: a `store.titles.TitleRank`. The titles themselves are made by `migrations.derive`.
_TITLES = "ALTER TABLE conversations ADD COLUMN title_rank INTEGER NOT NULL DEFAULT 0"

STATEMENTS: tuple[Statement, ...] = (_TITLES,)
