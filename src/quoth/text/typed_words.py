"""Match the words that someone types into a filter."""

import re
import unicodedata

from quoth.text.terms import is_unspaced

_ACCENTS = re.compile("[\u0300-\u036f]")
_SEPARATORS = re.compile(r"[\s!-/:-@\[-`{-~]+")


class TypedWords:
    """Words in any order, each of which may be unfinished. Case, accents and signs do not count."""

    def __init__(self, typed: str) -> None:
        words = [*filter(None, _SEPARATORS.split(_plain(typed)))] or typed.split()
        self._patterns = [_pattern(word) for word in dict.fromkeys(words)]

    def are_in(self, *texts: str | None) -> bool:
        text = _plain(" ".join(filter(None, texts))) if self._patterns else ""
        return all(pattern.search(text) for pattern in self._patterns)


def _pattern(word: str) -> re.Pattern[str]:
    """With it "Ana" finds "Anabel" and never "Bananas". A script without spaces shows no start of a word."""
    written = re.escape(word)
    # The look back stands last, so that the search can skip ahead to the word.
    return re.compile(rf"{written}(?<![^\W_]{written})" if word[0].isalnum() and not is_unspaced(word) else written)


def _plain(text: str) -> str:
    return text.lower() if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
