"""SQLite, for a record in the home."""
