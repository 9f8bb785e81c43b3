"""Cut a message into passages: the unit that is embedded, and that a long hit is shown by."""

import re
from collections.abc import Iterator

from quoth.recall.text.stopwords import ENGLISH
from quoth.recall.text.terms import is_unspaced, words

PASSAGE_WIDTH = 300
VERBATIM_CHARS = 800
_SHORTEST_CLOSING = 24

# The look-behinds come second, since a pattern that starts with them is tried at every character.
_SENTENCE_END = re.compile(r"[.!?؟](?:(?<=[^\d\s].)|(?<=\d\d.))\s+|[。！？]|\n\s*")


def passages(text: str) -> list[tuple[int, int]]:
    """Character ranges that cover the text, each of whole sentences where those are short enough."""
    # A character of an unspaced script says about as much as three letters.
    unspaced = 0 if text.isascii() else sum(map(len, filter(is_unspaced, words(text))))
    width = PASSAGE_WIDTH * (len(text) + 1) // (len(text) + 1 + 2 * unspaced)
    found = []
    start = end = 0
    stops = list(_stops(text, width))
    # A long message tends to close on its conclusion or its request, so that is not diluted with what came before.
    closing = max((stop for stop in stops if len(text) - stop >= _SHORTEST_CLOSING), default=0) if is_long(text) else 0
    for stop in stops:
        if (stop - start > width or end == closing) and end > start:
            found.append((start, end))
            start = end
        end = stop
    return [*found, (start, end)]


def texts_to_embed(text: str) -> list[str]:
    """One text for each passage. A long message keeps only its topic words, which nearly halves the model's work."""
    pieces = [text[start:end] for start, end in passages(text)]
    if not is_long(text):
        return pieces
    *body, closing = pieces
    return [*(" ".join(word for word in words(piece) if word.lower() not in ENGLISH) for piece in body), closing]


def is_long(text: str) -> bool:
    return len(text) > VERBATIM_CHARS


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
