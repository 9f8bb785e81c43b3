"""Recognise near-identical hits, so that a log pasted ten times is shown once."""

from collections import defaultdict
from collections.abc import Hashable

from quoth.recall.text.terms import is_unspaced, terms_of, words

# A text with this many distinct words folds with any that shares this much of them, whoever pasted it.
PASTED_WORDS = 12
NEAR_IDENTICAL = 0.9


class Twins:
    """Remembers the texts that it is shown. The first of each group gives it its number: 0, 1, 2 and so on."""

    def __init__(self) -> None:
        self._groups: list[set[str]] = []
        self._by_key: dict[Hashable, list[int]] = defaultdict(list)

    def group_of(self, text: str, distinct_words: set[str], author: int, clues: bytes) -> int:
        """`clues` tells which of the question's words the text holds: texts that differ in those never fold."""
        # Words with digits are left out: a log's times and ids differ from paste to paste.
        plain = set(filter(str.isalpha, distinct_words))
        if not text.isascii():
            plain = {unit for word in plain for unit in (terms_of(word)[1] if is_unspaced(word) else (word,))}
        keys: list[Hashable]
        if len(plain) < PASTED_WORDS:
            # Between short messages, a number or the author is the point.
            keys = [(clues, author, *(words(text.lower()) or [text]))]
            plain = set()
        else:
            # Near-identical texts all but surely share one of their longest words, which saves comparing every pair.
            keys = [(clues, word) for word in sorted(sorted(plain), key=len)[-3:]]
        for group in (group for key in keys for group in self._by_key[key]):
            shared = len(plain & self._groups[group])
            if shared >= NEAR_IDENTICAL * (len(plain) + len(self._groups[group]) - shared):
                return group
        for key in keys:
            self._by_key[key].append(len(self._groups))
        self._groups.append(plain)
        return len(self._groups) - 1
