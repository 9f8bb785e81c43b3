"""Topic chunks: each session cut by subject, with a summary and keywords, by a model or by rules."""

from quoth.summaries.summarizing import Summaries, summarize_import

__all__ = ["Summaries", "summarize_import"]
