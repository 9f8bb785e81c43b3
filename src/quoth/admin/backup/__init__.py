"""Backups, exports and moves."""

from typing import TYPE_CHECKING

from quoth.core.exports import lazy_exports

if TYPE_CHECKING:
    from quoth.admin.backup.api import Copies
else:
    __getattr__ = lazy_exports(__name__, api=["Copies"])

__all__ = ["Copies"]
