"""What the curator has seen and archived."""

STATEMENTS: tuple[str, ...] = ()
