"""Ranking: features of each candidate message, and the model that weighs them."""
