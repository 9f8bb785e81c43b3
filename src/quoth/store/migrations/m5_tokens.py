"""Bearer tokens."""

STATEMENTS: tuple[str, ...] = ()
