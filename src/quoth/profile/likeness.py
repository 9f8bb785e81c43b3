"""Telling that two preferences say nearly the same, from their words alone."""

import re
from collections.abc import Iterable

from quoth.model.names import folded
from quoth.store.preferences import Held

_ALIKE = 0.6
_MOST = 3
_STEM = 5
# Kana, Han, Hangul (which `folded` takes apart) and Thai are compared by pairs of letters.
_UNSPACED = "[\u0e00-\u0e7f\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff]+"
# The words in which any preference is put. Negations are among them: opposites belong under one key too.
_FRAME = """
    a all always an and any are as at be by do don for from i in instead is it like me my never no not of on or over
    owner please prefer preferred rather should t than that the their them they to use user using want when with you
"""


def nearest(held: Held, others: Iterable[Held]) -> tuple[str, ...]:
    """The keys of the others that are near-duplicates, the nearest first."""
    words, key_words = _words(held.value), _words(held.key)
    scored = [
        (1 if key_words and key_words == _words(other.key) else _overlap(words, _words(other.value)), other.key)
        for other in others
        if other.key != held.key
    ]
    return tuple(key for score, key in sorted(scored, reverse=True)[:_MOST] if score >= _ALIKE)


def _overlap(ours: set[str], theirs: set[str]) -> float:
    shared = len(ours & theirs)
    # One word in common is a topic, not a repetition, unless it is all that both say.
    return 2 * shared / (len(ours) + len(theirs)) if shared > 1 or (shared and ours == theirs) else 0


def _words(text: str) -> set[str]:
    text = folded(text)
    pairs = {run[at : at + 2] for run in re.findall(_UNSPACED, text) for at in range(max(len(run) - 1, 1))}
    words = {_singular(word) for word in re.findall(r"[^\W_]+", re.sub(_UNSPACED, " ", text))}
    return pairs | {word[:_STEM] for word in words.difference(_FRAME.split())}


def _singular(word: str) -> str:
    return word.removesuffix("s") if len(word) > 3 else word
