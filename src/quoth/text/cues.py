"""Patterns of English from which cues for decisions, tasks and the like are built, and the sentence that they match."""

import re
from dataclasses import dataclass
from functools import cached_property

_FILLER = "ok|okay|yes|yeah|yep|sure|great|right|well|also|btw|fyi|personally|actually|honestly|anyway|and|but|so|then"
# A cue counts only where a clause begins, so that "it is not as though we decided" does not.
CLAUSE = rf"(?:^\W*|[,;:—–)]\s*|\s-\s|\.\.\s*|\b(?:and|but|so)\s+)(?:(?:{_FILLER})\b[,\s]+){{0,6}}"
OPENING = rf"^\W*(?:(?:{_FILLER})\b[,\s]+)*"

MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"

_NOT_A_NAME = (
    f"{_FILLER}|{MONTHS}|{WEEKDAY}|i|we|you|he|she|it|they|this|that|these|those|the|an?|my|our|your|his|her|their"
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

_QUOTED = re.compile(r"\"[^\"]*(?:\"|$)|“[^”]*(?:”|$)|«[^»]*»|`[^`]*`|(?<!\w)['‘](?=\w)(?:[^'’]|['’](?=\w))*['’]")
_REPORTED = re.compile(
    r"(?i)\b(?:said|says?|saying|told|tells|wrote|writes|claim(?:s|ed)|reads|was like|example|not true)\b"
)
_GOVERNING = (
    r"(?i)\b(?:with|to|from|for|about|of|at|by|than|asks?|asked|tell|told|call|called|met|meet|saw|see|invited"
    r"|visit(?:ed)?|ping(?:ed)?|e-?mail(?:ed)?|texted) $"
)
_CALLING = r"(?i)\b(?:hi|hey|hello|dear|thanks|thank you|bye|morning|night|congrats|oh|wow|sorry|you|ok|yes|yeah),? $"
_PREDICATE = r"['’]s\b| (?:and|had|will|would|can|did|just|also|[a-z]+(?:ed|s)|said|told|got|went|made|took|sent)\b"


def is_spoken_of(text: str, start: int, end: int) -> bool:
    """Whether the name in this range is part of its sentence, unlike in "Well done, Ana!" or "Ana: try this"."""
    before = text[max(start - 20, 0) : start]
    if re.search(_CALLING, before) or re.match(r" (?:thanks|this|its|yes|please)\b", text[end : end + 10]):
        return False
    return bool(re.search(_GOVERNING, before) or re.match(_PREDICATE, text[end : end + 30]))


@dataclass(frozen=True)
class Sentence:
    # Exactly as the message has it.
    text: str
    # What it is listed under, such as "Action items". An open box counts as "To do".
    heading: str = ""

    @cached_property
    def bare(self) -> str:
        """The same length as `text`, with what stands in quotation marks blotted out and one kind of apostrophe."""
        return _QUOTED.sub(lambda found: "_" * len(found[0]), self.text).replace("’", "'")

    def find(self, *cues: re.Pattern[str]) -> re.Match[str] | None:
        """The match in `bare` of the first cue that has one, unless it is in reported speech."""
        for cue in cues:
            if (found := cue.search(self.bare)) and not _REPORTED.search(self.bare, 0, found.start()):
                return found
        return None

    def statement(self, start: int) -> str:
        """The text from `start` on, as a statement of its own."""
        words = self.text[start:].strip(" *").rstrip(".!,; ")
        return words[:1].upper() + words[1:] if re.match(r"[a-z'’]+ ", words) else words
