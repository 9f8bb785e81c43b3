"""How far each live transcript was captured, and what is excluded."""

STATEMENTS: tuple[str, ...] = ()
