"""The dates that a question or a message speaks of, in thirteen languages."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from quoth.core.errors import InvalidInput
from quoth.search.dates.language import (
    DateTokens,
    Language,
    latin_anchors,
    latin_languages,
    other_languages,
    pattern,
    rough_words,
)
from quoth.search.dates.periods import EARLIEST, DateSpan, in_zone, spans_of
from quoth.search.dates.phrases import DatePhrase, PhraseScanner

_DIGITS = r"\d(?:\d{3}|\d?[-/.]\d\d?[-/.]\d\d|\d?/\d)"
_SENTENCE = r"[^\n?!。？！]+"
_FORMS = (
    "Give an ISO date or time (2024-03-05, 2024-03-05T14:00) or one phrase "
    'such as "yesterday", "last week", "3 days ago" or "March 2024".'
)


def read_dates(text: str, now: datetime) -> list[DateSpan]:
    """The dates that a text speaks of, in its order. `now` is aware, in the user's zone. Never raises."""
    spans: list[DateSpan] = []
    for sentence in pattern(_SENTENCE).finditer(text):
        for phrase in _phrases(sentence[0], trusting=False):
            start, end = phrase.at
            spans += spans_of(phrase._replace(at=(sentence.start() + start, sentence.start() + end)), now)
    return spans


def parse_bound(text: str, now: datetime) -> datetime:
    """The moment at which an ISO date or time, or a single phrase, begins."""
    text = text.strip()
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        return moment.astimezone(now.tzinfo) if moment.tzinfo else in_zone(moment, now.tzinfo)
    whole = [phrase for phrase in _phrases(text, trusting=True) if phrase.at == (0, len(text))]
    starts = [span.start for phrase in whole for span in spans_of(phrase, now)]
    if not starts:
        raise InvalidInput(f"{text!r} is not a date. {_FORMS}")
    if len(starts) > 1:
        raise InvalidInput(f"{text!r} could be {starts[0].date()} or {starts[1].date()}. {_FORMS}")
    if starts[0].year <= EARLIEST.year:
        raise InvalidInput(f"{text!r} has no beginning. {_FORMS}")
    return starts[0]


def _phrases(text: str, *, trusting: bool) -> list[DatePhrase]:
    """The phrases of every language. Of two that overlap, the earlier wins, then the longer."""
    found: list[DatePhrase] = []
    plain: DateTokens | None = None
    for language in _languages(text):
        plain = plain or DateTokens(text, {})
        tokens = DateTokens(text, language.glued) if language.glued else plain
        found += PhraseScanner(tokens, language, trusting=trusting).phrases()
    kept: list[DatePhrase] = []
    for phrase in sorted(found, key=lambda phrase: (phrase.at[0], -phrase.at[1])):
        if not kept or phrase.at[0] >= kept[-1].at[1]:
            kept.append(phrase)
    return kept


def _languages(text: str) -> Iterator[Language]:
    """The languages in which the text might hold a date: for most texts, none."""
    words = rough_words(text)
    numbers = [found.start() for found in pattern(_DIGITS).finditer(text)]
    for language in other_languages(text):
        if numbers or not language.anchors.isdisjoint(words):
            yield language
    anchors = latin_anchors().intersection(words)
    if not anchors and not numbers:
        return
    leads = {word for number in numbers for word in rough_words(text[max(number - 12, 0) : number])[-1:]}
    english, *others = latin_languages()
    if numbers or not anchors.isdisjoint(english.anchors):
        yield english
    for language in others:
        if anchors.isdisjoint(language.anchors) and not (leads and leads & language.leads):
            continue
        own = (anchors & language.anchors) - english.anchors or (leads and (leads & language.leads) - english.leads)
        # A word that English has too is read as English, unless the text shows another language.
        if own or not language.signs.isdisjoint(words):
            yield language
