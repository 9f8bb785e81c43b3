"""Forgetting for good: in the record, in all that is derived from it, and in the home's files."""

from quoth.forgetting.doors import Forgetting

__all__ = ["Forgetting"]
