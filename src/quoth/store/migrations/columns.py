"""Columns that most tables have."""

ID = "id INTEGER PRIMARY KEY AUTOINCREMENT"
SPACE = "space_id BIGINT NOT NULL REFERENCES spaces"
