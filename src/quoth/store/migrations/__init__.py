"""The tables, as numbered migrations. The format version is the number of the last one.

Times are microseconds since 1970 in UTC. Ids are never reused. A released migration never changes.
"""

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
)

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    m1_record.STATEMENTS,
    m2_groups.STATEMENTS,
    m3_profile.STATEMENTS,
    m4_capture.STATEMENTS,
    m5_tokens.STATEMENTS,
    m6_summaries.STATEMENTS,
    m7_review.STATEMENTS,
    m8_insights.STATEMENTS,
    m9_curator.STATEMENTS,
)
