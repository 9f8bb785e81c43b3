"""The one queue in which a human decides, and the tasks that come out of it."""

from quoth.review.queue import Review
from quoth.review.tasks import Tasks

__all__ = ["Review", "Tasks"]
