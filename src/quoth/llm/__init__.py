"""Asking a language model, if the owner configured one: announced, capped, cached and validated."""

from typing import TYPE_CHECKING

from quoth.core.exports import lazy_exports

if TYPE_CHECKING:
    from quoth.llm.run import ModelRun, Page, messages_of, pages
else:
    __getattr__ = lazy_exports(__name__, run=["ModelRun", "Page", "messages_of", "pages"])

__all__ = ["ModelRun", "Page", "messages_of", "pages"]
