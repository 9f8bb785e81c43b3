"""Mentions, tasks, preferences, relationships and decisions, found in conversations and put up for review."""

from quoth.insights.finding import Insights

__all__ = ["Insights"]
