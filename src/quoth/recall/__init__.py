"""Finding messages by their words and their meaning. All that it keeps on disk can be deleted and is built again."""

from quoth.recall.engine import IndexStatus, Recall

__all__ = ["IndexStatus", "Recall"]
