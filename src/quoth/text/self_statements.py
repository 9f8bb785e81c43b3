"""The sentences in which someone tells an assistant who they are and what they need. The cues are English."""

import re
from collections.abc import Iterator

from quoth.text.prose import is_hedged, is_question, own_sentences, starts_role_play

_ALSO = r"(?:(?:also|actually|now|still|really|just|recently|finally|currently|usually|very|severely|not|no longer) )*"
# What it would be harmful or rude to overlook, whatever the subject at hand.
_NEED = re.compile(
    r"allerg|intoleran|vegan|vegetarian|pescatarian|kosher|halal|c(?:o?e)liac|diabet|pregnan|wheelchair|medication"
    r"|diagnosed|my name|call me|my pronouns|remember that|keep in mind|from now on|(?:n['’]?t|not|never) (?:eat|drink)"
)
_OWN = re.compile(r"\b(?:i|im|me|my|we|our)\b|^\W*(?:please )?(?:remember|keep|from)\b")
_TRAIT = re.compile(
    rf"\bi(?:['’]?m| am) {_ALSO}(?:an? (?!bit|little|lot)|from |based |\d+ years|married|single|retired|new to )"
    rf"|\b(?:i|we) {_ALSO}(?:live|moved|work|study|teach|speak|own|grew up|was born|prefer|love|hate|dislike|enjoy"
    r"|always|never|eat|drink|do(?:n['’]?t| not) like|can(?:['’]?t|not) stand|like (?!to know|th|you|it\b)"
    r"|have (?:an?|one|two|three|four|\d+) (?!(?:\w+ )?(?:question|problem|few|lot|feeling|idea)))\b"
    r"|\bmy (?:\w+ )?(?:birthday|job|wife|husband|partner|son|daughter|dog|cat|budget|favou?rite \w+)(?: is|['’]s)\b"
)


def needs(text: str) -> Iterator[tuple[int, int]]:
    """The spans of the sentences that state a name, a diet, a condition or something to remember."""
    return _spans(text, _NEED)


def cues(sentence: str) -> frozenset[str]:
    """What kind of need a sentence states."""
    return frozenset(_NEED.findall(sentence.lower()))


def traits(text: str) -> Iterator[tuple[int, int]]:
    """The spans of those that tell of home, work, family, belongings and tastes."""
    return _spans(text, _TRAIT)


def _spans(text: str, cue: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    if not cue.search(text.lower()) or starts_role_play(text):
        return
    for sentence in own_sentences(text, "user"):
        bare = sentence.bare.lower()
        if (found := cue.search(bare)) and _OWN.search(bare):
            # "I'm vegan, so what could I cook?" states something before it asks.
            clause = re.match(r"[^,;]*", bare[found.end() :])
            stated = sentence.bare[: found.end() + (clause.end() if clause else 0)]
            if not (is_question(stated) or is_hedged(stated)) and (start := text.find(sentence.text)) >= 0:
                yield start, start + len(sentence.text)
