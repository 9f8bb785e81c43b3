"""A summary with no model: the sentence that brings up what a chunk goes on about, or nothing if none clearly does."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from quoth.core.records import Message
from quoth.render.plain import label, speaker
from quoth.text.cues import Sentence
from quoth.text.languages import SPEAKER, is_stop_word
from quoth.text.news import CUED, leans_back, news_value
from quoth.text.prompts import topic_words
from quoth.text.prose import is_question, own_sentences
from quoth.text.secrets import Masker, mask
from quoth.text.stopwords import SMALL_TALK
from quoth.text.terms import is_unspaced, main_terms, terms_of, words

READ_LENGTH = 2000
_QUOTED_LENGTH = 240
# In terms. A shorter sentence is scored as if it were this long, or a lone keyword would win.
_FULL_SENTENCE = 6
# The share of a chunk's other messages that must take up a sentence's terms, and the share for someone's own news.
_FOLLOWING, _FOLLOWING_NEWS = 0.4, 0.15
_NEWS_WEIGHT = 3
# News is told in so many first messages. Later it needs a time, a name or an event of a life.
_OPENING = 3
# How many of a sentence's terms must be taken up. It needs more than these that name a subject.
_LEAST_TERMS = 2
# More authors than this are a crowd, in which several talks cross.
_FEW = 3
_NO_SUBJECT = frozenset(main_terms(" ".join(SMALL_TALK)))
# Among people: praise, an exclamation or words to one of them.
_REMARK = re.compile(r"(?i)\b(?:you|your|u|thanks?|sounds?|looks?)\b|!$|^\S+[:,] ")
_REPLY = re.compile(r"(?i)(?!(?:hi|hey|hello|help)\b)\S+ ?[:,>] |(?:but|and|yes|yeah|no|or|because|well|then)\b|\W")


class _Candidate(NamedTuple):
    """A sentence whose new terms later messages take up."""

    sentence: Sentence
    # Its message, with its place in the chunk and its masked text.
    message: Message
    place: int
    text: str
    terms_taken_up: int
    following: float
    density: float


def opener(messages: Sequence[Message], language: str | None, authors: int) -> str:
    """The words with who wrote them. `authors` is how many write in the chunk and around it."""
    speech = [each for each in messages if each.kind == "message"]
    is_crowd = authors > _FEW
    candidates = [each for each in _candidates(speech, language) if not is_crowd or _comes_in_with(each, speech)]
    best = max(candidates, key=lambda each: each.density * _weight(each, is_crowd), default=None)
    if not best or not _weight(best, is_crowd):
        return ""
    return ": ".join(filter(None, [mask(speaker(best.message)), label(_quoted(best, is_crowd), _QUOTED_LENGTH)]))


def topic_terms(text: str, language: str | None) -> set[str]:
    found: set[str] = set()
    for word in words(text):
        if is_unspaced(word):
            found.update(terms_of(word)[1])
        elif len(word) > 2 and not is_stop_word(word, language):
            found.update(terms_of(word)[0])
    return found


def _candidates(speech: Sequence[Message], language: str | None) -> Iterator[_Candidate]:
    texts = [Masker(each.text, each.asked_for).span(0, READ_LENGTH) for each in speech]
    ignored = _NO_SUBJECT | topic_terms(" ".join({each.author or "" for each in speech}), language)
    holders: dict[str, list[int]] = defaultdict(list)
    for place, text in enumerate(texts):
        for term in topic_terms(text, language) - ignored:
            holders[term].append(place)
    for place, (message, text) in enumerate(zip(speech, texts, strict=True)):
        # Read as among people, since a prompt's subject may well be text that it hands over.
        for sentence in own_sentences(text, "human") if message.role != "assistant" else ():
            terms = holders.keys() & topic_terms(sentence.text, language)
            if echoes := [holders[term][1:] for term in terms if holders[term][0] == place and holders[term][1:]]:
                following = len(set().union(*echoes)) / (len(speech) - 1)
                density = sum(map(len, echoes)) / math.sqrt(max(len(terms), _FULL_SENTENCE))
                yield _Candidate(sentence, message, place, text, len(echoes), following, density)


def _comes_in_with(found: _Candidate, speech: Sequence[Message]) -> bool:
    """Whether it is a question or a report of their own with which someone joins in, and so no reply to another."""
    if any(each.author == found.message.author for each in speech[: found.place]) or _REPLY.match(found.text):
        return False
    is_addressed = found.text.partition(" ")[0] in {each.author for each in speech}
    return not is_addressed and (is_question(found.text) or not SPEAKER.isdisjoint(main_terms(found.sentence.text)))


def _weight(found: _Candidate, is_crowd: bool) -> float:
    """0 unless the sentence can stand for its chunk."""
    bare, is_among_people = found.sentence.bare, found.message.role == "human"
    least_news = CUED + (0.4 if found.place < _OPENING else 1)
    if is_among_people and not is_crowd and news_value(found.sentence) > least_news:
        return _NEWS_WEIGHT * (found.following >= _FOLLOWING_NEWS)
    if found.following < _FOLLOWING or found.terms_taken_up < _LEAST_TERMS or leans_back(bare):
        return 0
    if is_among_people and _REMARK.search(bare):
        return 0
    return len(topic_words(found.sentence.text)) > _LEAST_TERMS + is_crowd


def _quoted(found: _Candidate, is_crowd: bool) -> str:
    """What leads up to a request explains it, so that is quoted too if it fits."""
    text, sentence = found.text, found.sentence.text
    whole = text if is_crowd else text[: text.index(sentence) + len(sentence)]
    return whole if len(whole) <= _QUOTED_LENGTH and (is_crowd or found.message.role == "user") else sentence
