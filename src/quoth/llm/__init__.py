"""Asking a language model, if the owner configured one: announced, capped, cached and validated."""

from quoth.llm.page import Page, messages_of, pages
from quoth.llm.run import ModelRun

__all__ = ["ModelRun", "Page", "messages_of", "pages"]
