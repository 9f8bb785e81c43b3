"""What `search` and `read` found, for a model."""

from datetime import tzinfo

from quoth.model.hits import Hits
from quoth.model.records import Reading


def hits_for_model(hits: Hits, zone: tzinfo, budget: int) -> str:
    """Notices, sessions and hits in at most `budget` tokens."""
    raise NotImplementedError


def reading_for_model(reading: Reading, zone: tzinfo, budget: int, start: int = 0) -> str:
    """A reading in at most `budget` tokens. With `start`, only the message asked for, from that character on.

    What is left out is named by the arguments of the next read: `after="REF"`, or `ref="REF" start=N`.
    """
    raise NotImplementedError
