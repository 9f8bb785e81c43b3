"""Asking a language model, if the owner configured one: announced, capped, cached and validated."""

from quoth.llm.run import ModelRun, Page, messages_of, pages

__all__ = ["ModelRun", "Page", "messages_of", "pages"]
