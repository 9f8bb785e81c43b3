"""Columns that most tables have, and statements that differ between the dialects."""

from typing import NamedTuple

ID = "id INTEGER PRIMARY KEY AUTOINCREMENT"
SPACE = "space_id BIGINT NOT NULL REFERENCES spaces"


class ByDialect(NamedTuple):
    sqlite: str
    postgres: str


Statement = str | ByDialect


def trigger(name: str, event: str, condition: str, statements: str) -> ByDialect:
    """Statements that run for each row that is deleted, or after each that is updated."""
    head = f"CREATE TRIGGER {name} {event} FOR EACH ROW WHEN ({condition})"
    function = f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {statements} RETURN OLD; END $$"
    return ByDialect(f"{head} BEGIN {statements} END", f"{function}; {head} EXECUTE FUNCTION {name}()")
