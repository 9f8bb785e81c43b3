"""Proposals, decisions, tasks and confirmed links."""

STATEMENTS: tuple[str, ...] = ()
