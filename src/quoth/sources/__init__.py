"""One module a format. Each recognises its files and streams their turns and problems.

These names are all that a source in another package needs.
"""

from quoth.core.turns import Chat, Omitted, Problem, Turn
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import File

__all__ = ["Chat", "File", "Omitted", "Problem", "ReadOptions", "Source", "Turn"]
