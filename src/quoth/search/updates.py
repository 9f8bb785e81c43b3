"""Which hits state the fact that a question asks for, and which replace an earlier one. The cues are English."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from quoth.text.cues import NAME, NEGATION
from quoth.text.prose import is_hedged, is_question, own_sentences
from quoth.text.terms import main_terms

_PRESENT = re.compile(r"(?i)\b(?:do|does|is|are|am|now|current(?:ly)?|these days)\b|\b(?:what|where|who)['’]s\b")
_NOT_PRESENT = re.compile(r"(?i)\b(?:did|was|were|had|would|why|when|before|first|previous\w*|former\w*|old|used to)\b")
_ADVERBS = r"(?:(?:just|now|still|finally|recently|currently|actually|also|officially) )*"
_WHO = rf"\b(?P<who>i|we|{NAME})(?:'m|'re|'s|'ve| am| are| is| have| has)? {_ADVERBS}"
_CHANGE = (
    r"(?i)\b(?:now|new|these days|nowadays|any ?more|no longer|switched|changed|moved|upgraded|replaced|instead"
    r"|went (?:up|down) to)\b|\b(?:my|our) (?:\w+ ){1,2}is (?-i:[A-Z\d])"
)
_LONG_AGO = r"(?i)\b(?:years ago|used to|when (?:i|we) (?:was|were)|as a (?:kid|child)|back (?:in|then)|in \d{4})\b"
_OF_WHOM = r"(?:['’]s| do| does| is| am| are) (?:[\w'’-]+ ){1,3}"
_END = r"(?: in| at| for)?(?: now| right now| these days| currently)?\W*$"
# The related words in another sense, as in "I moved the meeting".
_OTHER_SENSE = re.compile(r"(?i)\b(?:moved|relocated|joined|started) (?:the|an?|my|our|your|it|this|that|them)\b")
_READ_LENGTH = 2000


class State(NamedTuple):
    """Something of which one has one at a time, and whose change is told in other words than the question's."""

    asked: str
    # Words to look for besides the question's own.
    related: str
    stated: str


_STATES = (
    State(
        rf"(?i)\W*(?:where|(?:in )?(?:what|which) (?:city|town|country)){_OF_WHOM}(?P<word>live|living|based){_END}",
        "moved relocated",
        r"(?:lives? in|living in|based in|(?:moved|relocated)(?: back| house| here)?(?: from \w+)? (?:in)?to"
        r" (?:(?-i:[A-Z])|(?:an?|the|our|my) (?:\w+ )?(?:flat|apartment|house|place|city|country\w*|coast|suburbs)))",
    ),
    State(
        rf"(?i)\W*(?:where|who|what(?: company)?|which company){_OF_WHOM}(?P<word>work|working|job|employer){_END}",
        "job joined started hired",
        r"(?:work(?:s|ing)? (?:at|for|as)|(?:started|got|took|accepted|landed|quit|left|lost) (?:\w+ ){1,2}(?:job|role"
        rf"|position)|started (?:working )?(?:at {NAME}|as an?)|joined {NAME}|(?:got|was) hired)\b",
    ),
)


class Statement(NamedTuple):
    """`subject` is whom it is about, in lower case, or None for its author."""

    subject: str | None
    # Whether it holds from then on, whatever was said before.
    replaces: bool


@dataclass(frozen=True)
class AskedFact:
    """What a question in the present tense asks for."""

    state: State | None
    # For each word of its topic, the terms that match it.
    topic: Sequence[frozenset[str]]

    def statement(self, text: str, role: str) -> Statement | None:
        """How a message states the fact, if it does."""
        return max(self._statements(text[:_READ_LENGTH], role), key=lambda each: each.replaces, default=None)

    def is_beside_point(self, text: str) -> bool:
        """For a message that makes no statement: whether it was found for a related word in another sense."""
        return bool(self.state and _OTHER_SENSE.search(text, 0, _READ_LENGTH))

    def _statements(self, text: str, role: str) -> Iterator[Statement]:
        for sentence in own_sentences(text, role):
            bare = sentence.bare
            if is_question(bare) or is_hedged(bare):
                continue
            is_recent = not re.search(_LONG_AGO, bare)
            if self.state:
                if (found := sentence.find(_cue(self.state))) and not NEGATION.search(bare, 0, found.end()):
                    who = found["who"].lower()
                    yield Statement(None if who in ("i", "we") else who, is_recent)
            elif self._is_on_topic(sentence.text):
                yield Statement(None, is_recent and bool(re.search(_CHANGE, bare)))

    def _is_on_topic(self, sentence: str) -> bool:
        terms = set(main_terms(sentence))
        return 2 * sum(not forms.isdisjoint(terms) for forms in self.topic) >= max(len(self.topic), 1)


def asks_for_present(question: str) -> bool:
    return bool(_PRESENT.search(question) and not _NOT_PRESENT.search(question))


def state_asked(question: str) -> tuple[State, str] | None:
    """The state that a question asks for, and its word for it."""
    return next(((state, found["word"]) for state in _STATES if (found := re.match(state.asked, question))), None)


@cache
def _cue(state: State) -> re.Pattern[str]:
    return re.compile(f"(?i){_WHO}{state.stated}")
