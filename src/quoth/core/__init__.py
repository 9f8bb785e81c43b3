"""Dataclasses, errors, settings and limits that every other package shares."""
