"""The tables, as numbered migrations. The format version is the number of the last one.

Times are microseconds since 1970 in UTC. Ids are never reused. A released migration never changes.
"""

from typing import Literal

from quoth.store.migrations import (
    m1_record,
    m2_groups,
    m3_profile,
    m4_capture,
    m5_tokens,
    m6_summaries,
    m7_review,
    m8_insights,
    m9_curator,
    m10_forgetting,
    m11_workers,
    m12_safe_defaults,
)
from quoth.store.migrations.columns import Statement

MIGRATIONS: tuple[tuple[Statement, ...], ...] = (
    m1_record.STATEMENTS,
    m2_groups.STATEMENTS,
    m3_profile.STATEMENTS,
    m4_capture.STATEMENTS,
    m5_tokens.STATEMENTS,
    m6_summaries.STATEMENTS,
    m7_review.STATEMENTS,
    m8_insights.STATEMENTS,
    m9_curator.STATEMENTS,
    m10_forgetting.STATEMENTS,
    m11_workers.STATEMENTS,
    m12_safe_defaults.STATEMENTS,
)


def after(version: int, dialect: Literal["sqlite", "postgres"]) -> list[str]:
    """The statements that bring a record of this format up to date."""
    pending = (statement for migration in MIGRATIONS[version:] for statement in migration)
    return [each if isinstance(each, str) else getattr(each, dialect) for each in pending]
