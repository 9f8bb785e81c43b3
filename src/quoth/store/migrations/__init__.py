"""The tables: a baseline, and a migration for each later format.

Times are microseconds since 1970 in UTC. Ids are never reused. A released migration never changes.
"""

from typing import Literal

from quoth.store import titles
from quoth.store.migrations import m11_baseline, m12_safe_defaults, m13_coding_work
from quoth.store.migrations.columns import Statement

BASELINE = 11
# One for each format after the baseline, in order.
MIGRATIONS: tuple[tuple[Statement, ...], ...] = (m12_safe_defaults.STATEMENTS, m13_coding_work.STATEMENTS)
_FIRST_WITH_TITLES = 13


def latest() -> int:
    """The format that this release writes."""
    return BASELINE + len(MIGRATIONS)


def after(version: int, dialect: Literal["sqlite", "postgres"]) -> list[str]:
    """The statements that bring a record of this format up to date. Format 0 is an empty database."""
    assert version == 0 or version >= BASELINE
    steps = MIGRATIONS[version - BASELINE :] if version else (m11_baseline.STATEMENTS, *MIGRATIONS)
    return [each if isinstance(each, str) else getattr(each, dialect) for step in steps for each in step]


def derive(version: int, query: titles.Query) -> None:
    """Make what a record of this format lacks and SQL cannot compute. It follows the statements of `after`."""
    if 0 < version < _FIRST_WITH_TITLES:
        titles.title_stored(query)
