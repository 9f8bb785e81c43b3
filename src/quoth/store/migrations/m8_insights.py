"""Labels on messages."""

STATEMENTS: tuple[str, ...] = ()
