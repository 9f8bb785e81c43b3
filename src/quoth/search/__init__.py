"""Finding messages by their words and their meaning. All that it keeps on disk can be deleted and is built again."""

from quoth.search.engine import IndexStatus, SearchEngine

__all__ = ["IndexStatus", "SearchEngine"]
