"""Frozen dataclasses and errors that every other package shares."""
