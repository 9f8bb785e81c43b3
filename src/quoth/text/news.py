"""How much a sentence tells of its author's life, as against greetings, praise and remarks that need their context."""

import re

from quoth.text.cues import CLAUSE, MONTHS, NAME, POINTER, WEEKDAY, Sentence
from quoth.text.languages import LISTENER, SPEAKER, is_stop_word, language_of
from quoth.text.prose import is_hedged, is_question
from quoth.text.stopwords import SMALL_TALK
from quoth.text.terms import is_unspaced, main_terms, words

# The least value of a sentence that has an English cue. One in another language stays below it.
CUED = 2

_LATELY = r"(?:(?:just|recently|finally|also|actually|even|currently|now|still|already) )*"
_DID = (
    r"(?:(?!(?:lov|lik|want|need|hop|wish|reali[sz]|learn|enjoy|figur|us|look|notic|wonder|appreciat|remember|mention"
    r"|ask|tri|guess|miss)ed\b)[a-z]{2,}ed|went|got(?! to\b)|took|made|met|bought|sold|won|lost|ran|began|wrote|built"
    r"|found|gave|left|quit|saw|read|broke|spent|flew|drove|came back|had an?|did an?)"
)
_DOING = r"(?!(?:feel|look|hop|try|think|do|go|gett|be|keep|say|wonder|lov|root|tell|hav|us)ing)[a-z]{2,}ing"
_NOT_A_POINTER = rf"(?!{POINTER})\w"
_EVENT = re.compile(
    rf"(?i)(?:\b(?:i|we|my \w+)(?:'ve| have| has)? {_LATELY}|{CLAUSE}(?:just|recently|finally) ){_DID} {_NOT_A_POINTER}"
)
_UNDERTAKING = re.compile(rf"(?i)\b(?:i|we)(?:'m| am|'re| are|(?:'ve| have) been) {_LATELY}{_DOING} {_NOT_A_POINTER}")
_STATE = re.compile(
    rf"(?i)\bi {_LATELY}(?:live|work|study|teach|volunteer|grew up|was born|own|have (?:two|three|four|\d))\b"
    rf"|\bi(?:'m| am) {_LATELY}(?:an? (?!bit|little|lot)|from |allergic|vegan|vegetarian|pregnant|married|retired)"
    r"|\bmy (?:name|birthday|job|wife|husband|partner|son|daughter|favou?rite \w+) is\b"
)
_WHEN = re.compile(
    rf"(?i)\b(?:yesterday|ago|recently|tomorrow|(?:last|next|this) (?:week(?:end)?|month|year|night|summer|{WEEKDAY})"
    rf"|in (?:{MONTHS}|\d{{4}}))\b"
)
_LIFE = re.compile(
    r"(?i)\b(?:moved|moving|job|married|engaged|wedding|divorce\w*|baby|born|adopt\w+|graduat\w+|degree|diagnos\w+"
    r"|surgery|hospital|injur\w+|died|passed away|promot\w+|retired|hired|business|school|university|college)\b"
)
_NAMED = re.compile(rf"(?<=[a-z] ){NAME}")
_LEANS_BACK = re.compile(r"(?i)\W*(?:it|that|this (?:is|was|one)|these|those|they|he|she|there|is (?:it|this|that))\b")
_LEAST_TOPICS, _FULL_TOPICS = 2, 6
_LONGEST = 300


def leans_back(sentence: str) -> bool:
    """Whether a sentence opens with a word that only what came before explains."""
    return bool(_LEANS_BACK.match(sentence))


def news_value(sentence: Sentence) -> float:
    """0 for a sentence that tells nothing. Otherwise it grows with events, times, names and words of substance."""
    bare = sentence.bare
    terms = set(main_terms(bare))
    if len(bare) > _LONGEST or is_question(bare) or is_hedged(bare) or not LISTENER.isdisjoint(terms):
        return 0
    said = words(bare)
    language = language_of(said)
    topics = sum(
        len(word) // 4 if is_unspaced(word) else not (word.lower() in SMALL_TALK or is_stop_word(word, language))
        for word in said
    )
    if topics < _LEAST_TOPICS or leans_back(bare):
        return 0
    substance = min(topics, _FULL_TOPICS) / _FULL_TOPICS
    if sentence.find(_EVENT, _STATE, _UNDERTAKING):
        return CUED + substance + sum(bool(cue.search(bare)) for cue in (_STATE, _WHEN, _LIFE, _NAMED))
    is_foreign = language != "english" and (language is not None or not bare.isascii())
    return substance if is_foreign and topics > _LEAST_TOPICS and not SPEAKER.isdisjoint(terms) else 0
