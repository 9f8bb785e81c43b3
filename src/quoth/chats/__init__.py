"""Conversations, sessions, people, rosters, and reading by ref."""
