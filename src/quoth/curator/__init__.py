"""Grooming the vault, and filing conversations into it. Every change goes through the review queue.

`Curator.curate` is the owner's. `Curator.propose` turns an agent's wish into a proposal that is always queued.
"""

from quoth.curator.doors import Curator

__all__ = ["Curator"]
