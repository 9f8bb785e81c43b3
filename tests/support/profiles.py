"""Times and a made-up key for the tests of preferences and hand-offs."""

from datetime import UTC, datetime, timedelta

START = datetime(2025, 3, 3, 9, 0, tzinfo=UTC)
KEY = "sk-" + "a1B2c3D4" * 5


def after(**span):
    return START + timedelta(**span)
