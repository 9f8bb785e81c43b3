"""The keywords of some texts, from counting their words."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, islice

from quoth.text.languages import is_stop_word, language_of
from quoth.text.stopwords import SMALL_TALK
from quoth.text.terms import is_unspaced, pairs, words

_MOST_KEYWORDS = 8
_TEXT_LENGTH = 600
_LONGEST_WORD = 30
_NOT_LETTERS = re.compile(r"https?://\S+|[\d_]+")


class WordCounts:
    """In how many texts each word stands, so that a pasted log counts once. Only the start of a text is read."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = [text[:_TEXT_LENGTH].lower() for text in texts]
        self.characters = sum(map(len, self._texts))
        self._words = [dict.fromkeys(_candidates(text)) for text in self._texts]
        self._counts = Counter(chain.from_iterable(self._words))

    def holders(self, word: str) -> list[int]:
        """The indexes of the texts in which a word was counted."""
        return [index for index, held in enumerate(self._words) if word in held]

    def mentions(self, keyword: str) -> int:
        """How many texts hold a lower-case word in one of its regular forms, or a phrase as it is."""
        if forms := _forms(keyword):
            return sum([self._counts.get(form, 0) for form in forms])
        return sum(keyword in text for text in self._texts)

    def keywords(self, names: Iterable[str] = ()) -> list[str]:
        """The words that most texts hold, without stop words and the words of `names`."""
        skipped = SMALL_TALK.union(*(_candidates(name.lower()) for name in names))
        ranked = sorted(self._counts, key=lambda word: (-self._counts[word], -min(len(word), 7)))
        language = language_of(ranked[:60])

        def is_topical(word: str) -> bool:
            if word in skipped or is_stop_word(word, language):
                return False
            return len(word) > 2 or (is_unspaced(word) and not any(is_stop_word(each, None) for each in word))

        return list(islice(filter(is_topical, ranked), _MOST_KEYWORDS))


@lru_cache(maxsize=1024)
def _forms(keyword: str) -> tuple[str, ...]:
    """The regular forms of a word. A phrase has none."""
    is_word = _candidates(keyword) == [keyword] and not _is_paired(keyword)
    return tuple(keyword + ending for ending in ("", "s", "ed", "ing")) if is_word else ()


def _candidates(text: str) -> list[str]:
    found = words(_NOT_LETTERS.sub(" ", text))
    whole = [word for word in found if 1 < len(word) <= _LONGEST_WORD and (word.isascii() or not _is_paired(word))]
    if text.isascii():
        return whole
    return whole + [pair for run in found if not run.isascii() and _is_paired(run) for pair in pairs(run)]


def _is_paired(word: str) -> bool:
    """Keywords are shown, so Hangul, which has spaces, stays in whole words."""
    return is_unspaced(word) and not "\uac00" <= word[0] <= "\ud7a3"
