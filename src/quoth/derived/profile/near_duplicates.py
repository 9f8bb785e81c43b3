"""Finds preferences that say nearly the same, from their words alone."""

from collections.abc import Iterable

from quoth.core.names import folded
from quoth.store.preferences import PreferenceRow
from quoth.text.stopwords import PREFERENCE_WORDING
from quoth.text.terms import is_unspaced, pairs, words

_ALIKE = 0.6
_MOST = 3
_STEM = 5


def nearest(row: PreferenceRow, others: Iterable[PreferenceRow]) -> tuple[str, ...]:
    """The keys of the others that are near-duplicates, the nearest first."""
    value_words, key_words = _words(row.value), _words(row.key)
    scored = [
        (1 if key_words and key_words == _words(other.key) else _overlap(value_words, _words(other.value)), other.key)
        for other in others
        if other.key != row.key
    ]
    return tuple(key for score, key in sorted(scored, reverse=True)[:_MOST] if score >= _ALIKE)


def _overlap(ours: set[str], theirs: set[str]) -> float:
    shared = len(ours & theirs)
    # One word in common is a topic, not a repetition, unless it is all that both say.
    return 2 * shared / (len(ours) + len(theirs)) if shared > 1 or (shared and ours == theirs) else 0


def _words(text: str) -> set[str]:
    found: set[str] = set()
    for word in words(folded(text).replace("_", " ")):
        if is_unspaced(word):
            found.update(pairs(word) or [word])
        elif word[0].isalnum() and (singular := _singular(word)) not in PREFERENCE_WORDING:
            found.add(singular[:_STEM])
    return found


def _singular(word: str) -> str:
    return word.removesuffix("s") if len(word) > 3 else word
