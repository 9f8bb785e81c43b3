"""The dates in a question."""

from typing import TYPE_CHECKING

from quoth.core.exports import lazy_exports

if TYPE_CHECKING:
    from quoth.search.dates.api import parse_bound, read_dates
else:
    __getattr__ = lazy_exports(__name__, api=["parse_bound", "read_dates"])

__all__ = ["parse_bound", "read_dates"]
