"""Rosters and alias ids."""

STATEMENTS: tuple[str, ...] = ()
