"""Cut text into words, numbers and single signs. Each CJK character is a token of its own."""

import re
import unicodedata
from functools import cache
from itertools import accumulate

_MARKS = "\u0300-\u036f\u0591-\u05bd\u05bf-\u05c2\u05c7\u0640\u064b-\u065f\u0670"
_LETTERS = "A-Za-zªºÀ-ÖØ-öø-ɏЀ-ӿא-תء-ي"
_TOKEN = (
    rf"([{_LETTERS}][{_LETTERS}{_MARKS}]*"
    r"|\d+(?:(?:[-/.]\d+){2,}(?:T\d\d:[\d:.]*\d(?:Z|[-+]\d\d:?\d\d)?)?"  # a numeric date, or a version
    r"|(?:[.:]\d+|,\d{3}(?!\d))+"  # a decimal, a clock time or thousands: never a day or a year
    r"|(?<=\d{4})-\d\d(?!\d))?"  # a year and a month
    r"|\S)"
)
_ONLY_LETTERS = bytes(ord(chr(code).lower()) if chr(code).isalpha() else 32 for code in range(128)).ljust(256)


@cache
def pattern(source: str) -> re.Pattern[str]:
    """A pattern compiled at first use, so that importing costs nothing."""
    return re.compile(source)


def fold(text: str) -> str:
    """The text without case, accents, vowel points or wide forms."""
    if text.isascii():
        return text.lower()
    bare = pattern(f"[{_MARKS}]").sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).lower().replace("’", "'").replace("־", "-")


def split(folded: str) -> list[str]:
    """The tokens of a text that is folded already."""
    return [folded] if folded.isascii() and folded.isalpha() else pattern(_TOKEN).findall(folded)


def rough_words(text: str) -> list[str]:
    """The folded words alone, as cheaply as they can be had."""
    if text.isascii():
        return text.encode().translate(_ONLY_LETTERS).decode().split()
    return split(fold(text))


def is_unspaced(character: str) -> bool:
    """Whether a character is of a script that is cut into single characters."""
    return "\u3040" <= character <= "\ud7ff"


class Tokens:
    """A text's folded tokens with their places. `glued` names words that are a prefix and a word in one."""

    def __init__(self, text: str, glued: dict[str, tuple[str, str]]) -> None:
        pieces = pattern(_TOKEN).split(text)
        edges = list(accumulate(map(len, pieces)))
        self.text = text
        self.words = [word.lower() if word.isascii() or is_unspaced(word) else fold(word) for word in pieces[1::2]]
        self.starts = edges[0:-1:2]
        self.ends = edges[1::2]
        if glued:
            self._unglue(glued)

    def _unglue(self, glued: dict[str, tuple[str, str]]) -> None:
        for index in reversed(range(len(self.words))):
            if parts := glued.get(self.words[index]):
                self.words[index : index + 1] = parts
                # Both parts keep the whole word's place, so that no half word is left in a query.
                self.starts.insert(index, self.starts[index])
                self.ends.insert(index, self.ends[index])

    def word(self, index: int) -> str:
        """The folded token, or nothing beyond either end."""
        return self.words[index] if 0 <= index < len(self.words) else ""

    def written(self, index: int) -> str:
        """The token as it was typed."""
        return self.text[self.starts[index] : self.ends[index]]
