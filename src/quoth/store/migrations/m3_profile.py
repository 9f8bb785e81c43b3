"""Preferences, profile fields and hand-offs."""

STATEMENTS: tuple[str, ...] = ()
