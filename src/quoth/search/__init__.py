"""Search messages by words and by meaning. All that it keeps on disk can be deleted and is built again."""

from typing import TYPE_CHECKING

from quoth.core.exports import lazy_exports

if TYPE_CHECKING:
    from quoth.search.engine import IndexStatus, SearchEngine
else:
    __getattr__ = lazy_exports(__name__, engine=["IndexStatus", "SearchEngine"])

__all__ = ["IndexStatus", "SearchEngine"]
