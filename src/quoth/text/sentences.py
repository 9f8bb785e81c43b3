"""The sentence splitter.

Insights quote its sentences, and a proposal is known again by its words, so a change here can bring back rejected ones.
"""

import re

# What opens an item of a list. The group is the inside of its check box, if it has one.
BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)])\s+(?:\[([ xX])\]\s+)?")

_ABBREVIATIONS = ("e.g", "i.e", "vs", "Mr", "Mrs", "Ms", "Dr", "Prof", "St", "a.m", "p.m", "approx")
_BREAK = re.compile(
    r"\n|(?:(?<=[.!?؟])|(?<=[.!?][\"”)]))(?<!\b[A-Z]\.)"
    + "".join(rf"(?<!\b{re.escape(word)}\.)" for word in _ABBREVIATIONS)
    + r"\s+|(?<=[。！？])"
)


def split_sentences(text: str) -> list[str]:
    """The sentences of a text, without the space around them. A line's end ends one too."""
    return list(filter(None, map(str.strip, _BREAK.split(text))))


def sentences_around(text: str, start: int, end: int) -> str:
    """A range of a text, widened to whole sentences."""
    line = text.rfind("\n", 0, start) + 1
    first = max((found.end() for found in _BREAK.finditer(text, line, start)), default=line)
    closing = _BREAK.search(text, end)
    return text[first : closing.start() if closing else None].strip()
