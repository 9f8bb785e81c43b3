"""Erasing for good."""

from typing import TYPE_CHECKING

from quoth.core.exports import lazy_exports

if TYPE_CHECKING:
    from quoth.admin.forget.api import Forgetting
else:
    __getattr__ = lazy_exports(__name__, api=["Forgetting"])

__all__ = ["Forgetting"]
