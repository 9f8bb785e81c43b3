"""The review queue."""

from typing import TYPE_CHECKING

from quoth.core.exports import lazy_exports

if TYPE_CHECKING:
    from quoth.derived.review.api import CURATOR, Review
    from quoth.derived.review.tasks import Tasks
else:
    __getattr__ = lazy_exports(__name__, api=["CURATOR", "Review"], tasks=["Tasks"])

__all__ = ["CURATOR", "Review", "Tasks"]
