"""Length counts against a message, except for the one that plainly holds the answer.

The network has learnt that long messages are costly and seldom the evidence. Left alone, it would put any short
message that shares a word above a fact that only one long message holds.
"""

import math

import numpy as np

from quoth.recall.ranking.closer import HEADER_TOKENS
from quoth.recall.ranking.signals import Signals

# The lead over the next best message at which the excuse begins, and at which it is whole.
WORDS_LEAD = (0.2, 0.4)
MEANING_LEAD = (0.15, 0.35)
# BM25 divides by length too.
_DILUTED = ("words: bm25", "words nearby: window", "words in session: bm25", "words in session: best")
# The length signals of one passage.
_PASSAGE = {"length: words": math.log(30) / 5, "length: excess": 0.0, "length: cost": math.log(75 + HEADER_TOKENS)}


def excuse_length(signals: Signals) -> Signals:
    """The same signals, with a clear leader counted as only as long as the passage that will be shown."""
    excuse = np.interp(signals["words: lead"], WORDS_LEAD, (0, 1))
    signals = signals | {name: np.maximum(signals[name], excuse) for name in _DILUTED}
    if (lead := signals.get("meaning: lead")) is not None:
        # A pasted document is never read whole, so for it any lead is enough.
        pasted = (lead > 0) & signals["length: document"]
        excuse = np.maximum.reduce([excuse, np.interp(lead, MEANING_LEAD, (0, 1)), pasted])
    return signals | {
        name: signals[name] - excuse * np.maximum(signals[name] - most, 0) for name, most in _PASSAGE.items()
    }
