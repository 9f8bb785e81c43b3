"""Topic chunks, and the cache of model answers."""

STATEMENTS: tuple[str, ...] = ()
