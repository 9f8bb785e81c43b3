"""The keywords of some texts, from counting their words."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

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
        self._counts = Counter(word for text in self._texts for word in dict.fromkeys(_candidates(text)))

    def mentions(self, keyword: str) -> int:
        """How many texts hold a lower-case word in one of its regular forms, or a phrase as it is."""
        if _candidates(keyword) == [keyword] and not _is_paired(keyword):
            return sum(self._counts[keyword + ending] for ending in ("", "s", "ed", "ing"))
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


def _candidates(text: str) -> list[str]:
    found = words(_NOT_LETTERS.sub(" ", text))
    whole = [word for word in found if 1 < len(word) <= _LONGEST_WORD and not _is_paired(word)]
    return whole if text.isascii() else whole + [pair for run in filter(_is_paired, found) for pair in pairs(run)]


def _is_paired(word: str) -> bool:
    """Keywords are shown, so Hangul, which has spaces, stays in whole words."""
    return is_unspaced(word) and not "\uac00" <= word[0] <= "\ud7a3"
