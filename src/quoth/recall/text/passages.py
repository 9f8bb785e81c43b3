"""Cut a message into passages: the unit that is embedded, and that a long hit is shown by."""

import re
from collections.abc import Iterator

from quoth.recall.text.stopwords import ENGLISH
from quoth.recall.text.terms import UNSPACED, WORD

PASSAGE_WIDTH = 300
VERBATIM_CHARS = 800

_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?؟])\s+|(?<=\d\d[.!?])\s+|(?<=[。！？])|\n\s*")
_UNSPACED = re.compile(f"[{UNSPACED}]")


def passages(text: str) -> list[tuple[int, int]]:
    """Character ranges that cover the text, each of whole sentences where those are short enough."""
    # A character of an unspaced script says about as much as three letters.
    width = PASSAGE_WIDTH * len(text) // (len(text) + 2 * len(_UNSPACED.findall(text))) if text else 1
    found = []
    start = end = 0
    for stop in _stops(text, width):
        if stop - start > width and end > start:
            found.append((start, end))
            start = end
        end = stop
    return [*found, (start, end)]


def texts_to_embed(text: str) -> list[str]:
    """One text for each passage. A long message keeps only its topic words, which nearly halves the model's work."""
    pieces = [text[start:end] for start, end in passages(text)]
    if len(text) <= VERBATIM_CHARS:
        return pieces
    return [" ".join(word for word in WORD.findall(piece) if word.lower() not in ENGLISH) for piece in pieces]


def _stops(text: str, width: int) -> Iterator[int]:
    """The places where a passage may end, never more than `width` apart."""
    last = 0
    for stop in [*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]:
        while stop - last > width:
            space = text.rfind(" ", last + width // 2, last + width)
            last = space + 1 if space >= 0 else last + width
            yield last
        last = stop
        yield stop
