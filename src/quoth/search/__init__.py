"""Search messages by words and by meaning. All that it keeps on disk can be deleted and is built again."""

from quoth.search.engine import IndexStatus, SearchEngine

__all__ = ["IndexStatus", "SearchEngine"]
