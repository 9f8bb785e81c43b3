"""Stored text as HTML. None of it becomes markup of its own, loads anything, or links to more than the web and mail."""

from quoth.web.rendering.links import Links
from quoth.web.rendering.prose import Prose, marked

__all__ = ["Links", "Prose", "marked"]
