"""Pieces of English that several rules are built from. They match `Sentence.bare`."""

import re
from collections.abc import Iterable

from quoth.insights.prose import Sentence, is_reported

_FILLER = "ok|okay|yes|yeah|yep|sure|great|right|well|also|btw|fyi|personally|actually|honestly|anyway|and|but|so|then"
# A cue counts only where a clause begins, so that "it is not as though we decided" does not.
CLAUSE = rf"(?:^\W*|[,;:—–)]\s*|\s-\s|\.\.\s*|\b(?:and|but|so)\s+)(?:(?:{_FILLER})\b[,\s]+)*"
OPENING = rf"^\W*(?:(?:{_FILLER})\b[,\s]+)*"

_MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
_MONTH = rf"(?:{_MONTHS}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)"
_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_DATE = rf"(?:(?:the )?{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY}|the \d{{1,2}}(?:st|nd|rd|th)|\d{{4}}-\d\d-\d\d)"
_CLOCK = r"(?:\d{1,2}(?::\d\d)? ?[ap]m|\d{1,2}:\d\d|noon|midnight)"
_PERIOD = r"(?:week(?:end)?|month|quarter|sprint)"
DUE = re.compile(
    rf"(?i)\b(?:(?:(?:by|before|on|due|until|for) )?(?:(?:this |next )?{_WEEKDAY}(?:,? {_DATE})?|tomorrow|tonight|today"
    rf"|(?:this|next) {_PERIOD}|this (?:morning|afternoon|evening))|(?:by|before|on|due) {_DATE}|(?:by|before) (?:"
    rf"{_CLOCK}|{_MONTH}|eo[dw]|(?:the )?end of (?:the )?(?:day|year|{_PERIOD}|{_MONTH}))|within \w+ (?:days?|weeks?))"
    rf"(?: (?:morning|afternoon|evening|night))?(?: at {_CLOCK})?\b(?!')"
)

_NOT_A_NAME = (
    f"{_FILLER}|{_MONTHS}|{_WEEKDAY}|i|we|you|he|she|it|they|this|that|these|those|the|an?|my|our|your|his|her|their"
    "|there|here|who|what|which|when|how|everyone|everybody|everything|someone|somebody|something|anyone|nobody"
    "|nothing|none|no|all|each|both|one|now|today|tomorrow|yesterday|tonight|hi|hey|hello|thanks|please|need|time"
    "|going|have|has|want|just|only|still|people"
)
_CAPITAL = r"[A-ZÀ-ÖØ-ÞĀ-ŽΑ-ΩА-Я]"
_WORD = rf"(?!(?i:{_NOT_A_NAME})\b)(?-i:{_CAPITAL})\w*(?:[-&]\w+|'(?!s\b)\w{{3,}})*"
TITLE = r"(?-i:(?:Dr|Mr|Mrs|Ms|Prof)\.? )"
NAME = rf"{TITLE}?{_WORD}(?: (?:(?-i:de|van|von|der|da|of|&) )?{_WORD}){{0,3}}\b"

NEGATION = re.compile(r"(?i)\b(?:not|never|no|nobody|nothing|neither|cannot|(?:do|did|does|ca|wo|is)nt)\b|n't\b")
# Words that point at something which the sentence does not hold, so that it says nothing alone.
POINTER = r"(?:it|its|that|this|these|those|them|him|her|one|so|some|something|anything|you|u|your|what|how|there)\b"


def find(cue: re.Pattern[str], sentence: Sentence) -> re.Match[str] | None:
    """The cue's first match, unless it is in what somebody else is said to have said."""
    found = cue.search(sentence.bare)
    return None if not found or is_reported(found.string[: found.start()]) else found


def first(cues: Iterable[re.Pattern[str]], sentence: Sentence) -> re.Match[str] | None:
    return next(filter(None, (find(cue, sentence) for cue in cues)), None)


def rest(sentence: Sentence, start: int) -> str:
    """A sentence from some point on, as a statement of its own."""
    words = sentence.text[start:].strip(" *").rstrip(".!,; ")
    return words[:1].upper() + words[1:] if re.match(r"[a-z'’]+ ", words) else words
