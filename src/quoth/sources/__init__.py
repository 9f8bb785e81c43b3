"""One module a format. Each recognises its files and streams their turns and problems.

These names are all that a source in another package needs.
"""

from typing import TYPE_CHECKING

from quoth.core.exports import lazy_exports
from quoth.core.turns import Chat, Omitted, Problem, Turn

if TYPE_CHECKING:
    from quoth.sources.base import ReadOptions, Source
    from quoth.sources.files import File
else:
    __getattr__ = lazy_exports(__name__, base=["ReadOptions", "Source"], files=["File"])

__all__ = ["Chat", "File", "Omitted", "Problem", "ReadOptions", "Source", "Turn"]
