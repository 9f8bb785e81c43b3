"""Columns that most tables have, and statements that differ between the dialects."""

from typing import NamedTuple

ID = "id INTEGER PRIMARY KEY AUTOINCREMENT"
SPACE = "space_id BIGINT NOT NULL REFERENCES spaces"


class ByDialect(NamedTuple):
    sqlite: str
    postgres: str


Statement = str | ByDialect
