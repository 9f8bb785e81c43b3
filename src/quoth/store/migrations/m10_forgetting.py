"""What was forgotten, without its words."""

STATEMENTS: tuple[str, ...] = (
    # Raised by every transaction that erases text. An index that was begun under a lower count may hold that text.
    "ALTER TABLE spaces ADD COLUMN erasures BIGINT NOT NULL DEFAULT 0",
)
