"""Sentences that read alike and still say different things."""

import re
from collections.abc import Set
from typing import NamedTuple

from quoth.graph.words import terms_in

_BREAK = re.compile(r"(?<=[.!?;])\s+|[。\n]")
_NEGATION = re.compile(
    r"(?i)\b(?:not?|never|none|nor|cannot|without|nicht|nie|kein\w*|pas|jamais|non|nunca|não|niet|не)\b|n['’]t\b|[不没]|ない"
)
_WORD = re.compile(r"\w+")
_COUNT = re.compile(
    r"\d.*|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twice|hundred|thousand"
    r"|(?:twen|thir|four?|for|fif|six|seven|eigh|nine)(?:teen|ty)"
)
# The share of the shorter sentence's words that the other has too.
_LEAST_ALIKE = 0.5


class _Sentence(NamedTuple):
    terms: set[str]
    # Its names and numbers.
    particulars: set[str]
    is_denial: bool


def clash(first: str, second: str, ignored: Set[str]) -> bool:
    """Whether a sentence of one text stands in the other with another name or number, or denied."""
    a, b = ({*map(str.strip, _BREAK.split(text))} for text in (first, second))
    ours, theirs = ([_read(sentence, ignored) for sentence in sorted(own)] for own in (a - b, b - a))
    return any(_differ(each, max(theirs, key=lambda other: len(each.terms & other.terms))) for each in ours if theirs)


def _read(text: str, ignored: Set[str]) -> _Sentence:
    particulars = " ".join(word for word in _WORD.findall(text) if word[0].isupper() or _COUNT.fullmatch(word))
    return _Sentence(terms_in(text) - ignored, terms_in(particulars) - ignored, bool(_NEGATION.search(text)))


def _differ(a: _Sentence, b: _Sentence) -> bool:
    shared = len(a.terms & b.terms)
    if not shared or shared < _LEAST_ALIKE * min(len(a.terms), len(b.terms)):
        return False
    return a.is_denial != b.is_denial or bool(a.particulars - b.terms and b.particulars - a.terms)
