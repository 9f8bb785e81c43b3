"""Mark a search's matches in text that has been rendered.

A match is a span of the stored text. Rendering drops signs and link targets but keeps the words in order, so each
rendered word is found again in the stored text, after the one before it.
"""

import re
from collections.abc import Iterator, Sequence
from html import unescape
from itertools import groupby, pairwise

from markupsafe import Markup

from quoth.core.hits import Span

# All other angle brackets are escaped. A badge's words are not from the text.
_TAG = re.compile(r'(<span class="badge">\w*+</span>|<[^<>]*+>)')
_PIECE = re.compile(r"(?P<word>\w++)|\W++")
# The most characters that rendering is taken to have dropped between two words.
_REACH = 2000


def with_marks(html: Markup, text: str, marks: Sequence[Span], passage: Span | None = None) -> Markup:
    """Mark spans of `text` in `html`, which was rendered from it. The passage's start gets the id `match`."""
    if not marks and not passage:
        return html
    marker = _Marker(text, marks, passage)
    parts = _TAG.split(str(html))
    return Markup().join(Markup(part) if index % 2 else marker.html(unescape(part)) for index, part in enumerate(parts))


class _Marker:
    def __init__(self, text: str, marks: Sequence[Span], passage: Span | None) -> None:
        self._text = text
        self._marked = {at for start, end in marks for at in range(max(start, 0), min(end, len(text)))}
        self._passage = range(*passage) if passage else range(0)
        self._at = 0
        self._opening = Markup('<span class="passage" id="match">')

    def html(self, shown: str) -> Markup:
        pieces: list[Markup | str] = []
        for (in_passage, is_marked), run in groupby(self._pieces(shown), lambda piece: piece[1]):
            words = "".join(piece for piece, _ in run)
            html = Markup("<mark>{}</mark>" if is_marked else "{}").format(words)
            if in_passage:
                html, self._opening = self._opening + html + Markup("</span>"), Markup('<span class="passage">')
            pieces.append(html)
        return Markup().join(pieces)

    def _pieces(self, shown: str) -> Iterator[tuple[str, tuple[bool, bool]]]:
        """Each piece, with whether it is in the passage and whether it is marked."""
        for found in _PIECE.finditer(shown):
            piece = found[0]
            start = self._text.find(piece, self._at, self._at + _REACH + len(piece)) if found["word"] else -1
            if start < 0:
                yield piece, (self._at in self._passage, {self._at - 1, self._at} <= self._marked)
                continue
            self._at = start + len(piece)
            # In a script without spaces, a match is part of a run of letters.
            states = [(at in self._passage, at in self._marked) for at in range(start, self._at)]
            cuts = [0, *(at for at in range(1, len(piece)) if states[at] != states[at - 1]), len(piece)]
            yield from ((piece[first:stop], states[first]) for first, stop in pairwise(cuts))
