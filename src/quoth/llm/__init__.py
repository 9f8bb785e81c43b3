"""Asking a language model, if the owner configured one: announced, capped, cached and validated."""

from quoth.llm.paging import Page, messages_of, pages
from quoth.llm.run import Run

__all__ = ["Page", "Run", "messages_of", "pages"]
