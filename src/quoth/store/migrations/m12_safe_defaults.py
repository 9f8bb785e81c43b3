"""Format 12."""

from quoth.store.migrations.columns import Statement

STATEMENTS: tuple[Statement, ...] = ()
