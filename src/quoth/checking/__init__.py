"""Whether the record, the indexes, the vaults and the member notes agree; and rebuilding what is derived."""

from quoth.checking.repairing import repair
from quoth.checking.survey import survey

__all__ = ["repair", "survey"]
