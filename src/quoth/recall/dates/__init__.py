"""The dates that a question or a message speaks of, in thirteen languages."""

from quoth.recall.dates.reader import parse_bound, read_dates
from quoth.recall.dates.span import DateSpan

__all__ = ["DateSpan", "parse_bound", "read_dates"]
