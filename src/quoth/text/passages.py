"""Cut a message into passages: the unit that is embedded, and that a long hit is shown by."""

import re
from collections.abc import Iterator

from quoth.text.stopwords import ENGLISH
from quoth.text.terms import is_unspaced, words

PASSAGE_WIDTH = 300
VERBATIM_CHARS = 800
DOCUMENT_CHARS = 8000
_SHORTEST_CLOSING = 24

# Not the splitter of `sentences`: vectors are keyed by passage and the ranker was fitted on these, so they cannot move.
# The look-behinds come second, since a pattern that starts with them is tried at every character.
_PASSAGE_BREAK = re.compile(r"[.!?؟](?:(?<=[^\d\s].)|(?<=\d\d.))\s+|[。！？]|\n\s*")


def passages(text: str) -> list[tuple[int, int]]:
    """Character ranges that cover the text, each of whole sentences where those are short enough."""
    # A character of an unspaced script says about as much as three letters.
    unspaced = 0 if text.isascii() else sum(map(len, filter(is_unspaced, words(text))))
    width = PASSAGE_WIDTH * (len(text) + 1) // (len(text) + 1 + 2 * unspaced)
    found = []
    start = end = 0
    stops = list(_stops(text, width))
    closings = _closings(text, stops)
    for stop in stops:
        if (stop - start > width or end in closings) and end > start:
            found.append((start, end))
            start = end
        end = stop
    return [*found, (start, end)]


def texts_to_embed(text: str) -> list[str]:
    """One text for each passage. A long message keeps only its topic words, which nearly halves the model's work."""
    pieces = [text[start:end] for start, end in passages(text)]
    if not is_long(text):
        return pieces
    body, closing = pieces[: -_closing_count(text)], pieces[-_closing_count(text) :]
    return [*(" ".join(word for word in words(piece) if word.lower() not in ENGLISH) for piece in body), *closing]


def is_long(text: str) -> bool:
    return len(text) > VERBATIM_CHARS


def _closing_count(text: str) -> int:
    """A long message tends to close on its conclusion or its request. In a document, a sign-off may follow that."""
    return 4 if len(text) > DOCUMENT_CHARS else int(is_long(text))


def _closings(text: str, stops: list[int]) -> list[int]:
    """Where the last sentences start. Each is a passage of its own, so that nothing dilutes it."""
    starts: list[int] = []
    for stop in reversed(stops):
        if len(starts) == _closing_count(text):
            break
        if (starts[-1] if starts else len(text)) - stop >= _SHORTEST_CLOSING:
            starts.append(stop)
    return starts


def _stops(text: str, width: int) -> Iterator[int]:
    """The places where a passage may end, never more than `width` apart."""
    last = 0
    for stop in [*(match.end() for match in _PASSAGE_BREAK.finditer(text)), len(text)]:
        while stop - last > width:
            space = text.rfind(" ", last + width // 2, last + width)
            last = space + 1 if space >= 0 else last + width
            yield last
        last = stop
        yield stop
