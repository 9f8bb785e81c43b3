"""Chunks with no model: cut where the vocabulary changes, as in Hearst's TextTiling, and quote what opens each."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import islice, pairwise

from quoth.core.records import Message
from quoth.core.turns import Role
from quoth.render.plain import label, speaker
from quoth.store.summaries import NewChunk
from quoth.text.cues import Sentence
from quoth.text.keywords import WordCounts
from quoth.text.languages import is_stop_word, language_of
from quoth.text.news import CUED, leans_back, news_value
from quoth.text.prompts import topic_words
from quoth.text.prose import own_sentences
from quoth.text.secrets import Masker, mask, without_secrets
from quoth.text.stopwords import SMALL_TALK
from quoth.text.terms import is_unspaced, main_terms, terms_of, words

_PAGE = 500
_READ_LENGTH = 2000
# In messages: those compared on each side of a gap, and the bounds of a chunk.
_WINDOW = 6
_SHORTEST = 4
_LONGEST = 60
# How far cohesion must fall, from 0 to 1, below the peaks on both sides of a gap for that to be a cut.
_FALL = 0.6
# After such a pause, talk is likelier to be about something else, so the cohesion across it counts for half.
_PAUSE = timedelta(hours=1)
_SENTENCE_LENGTH = 240
# In terms. A shorter sentence is scored as if it were this long, or a lone keyword would win.
_FULL_SENTENCE = 6
# The share of a chunk's other messages that must take up a sentence's terms, and the share for someone's own news.
_FOLLOWING, _FOLLOWING_NEWS = 0.4, 0.15
# How many of its terms they must take up. It must have more than these that name a subject.
_LEAST_TERMS = 2
_NEWS = 3
# More authors than this are a crowd.
_FEW = 2
_NO_SUBJECT = frozenset(main_terms(" ".join(SMALL_TALK)))
# Among people: praise or an exclamation, and the start of a reply.
_REMARK = re.compile(r"(?i)\b(?:you|your|u|thanks?|sounds?|looks?)\b|!$|^\S+[:,] ")
_REPLY = re.compile(r"(?i)(?!(?:hi|hey|hello|help)\b)\S+ ?[:,>] |(?:but|and|yes|yeah|no|or|because|well|also)\b|\W")


def chunks_by_rules(messages: Iterable[Message]) -> Iterator[list[NewChunk]]:
    """The chunks of each page in turn."""
    unread = iter(messages)
    page = list(islice(unread, _PAGE))
    while page:
        chunks = _chunks(page)
        # The end of a page is no end of a topic, so its last chunk is cut again with what follows.
        if page := list(islice(unread, _PAGE)):
            page = [*chunks.pop().messages, *page]
        yield chunks


def _chunks(page: Sequence[Message]) -> list[NewChunk]:
    # A password that became a keyword could no longer be told from any other word.
    texts = [
        without_secrets(each.text, _READ_LENGTH, each.asked_for) if each.kind == "message" else "" for each in page
    ]
    names = {each.author for each in page if each.author}
    language = language_of([word for text in texts[:50] for word in words(text)[:40]])
    bags = [_topic_terms(text, language) for text in texts]
    chunks = []
    for start, end in pairwise([0, *_cuts(page, bags), len(page)]):
        sentence = _summary(page[start:end], language)
        chunks.append(NewChunk(page[start:end], sentence, WordCounts(texts[start:end]).keywords(names)))
    return chunks


def _topic_terms(text: str, language: str | None) -> set[str]:
    found: set[str] = set()
    for word in words(text):
        if is_unspaced(word):
            found.update(terms_of(word)[1])
        elif len(word) > 2 and not is_stop_word(word, language):
            found.update(terms_of(word)[0])
    return found


def _cuts(page: Sequence[Message], bags: Sequence[set[str]]) -> list[int]:
    """The indexes of the messages that start a new chunk."""
    spoken = [index for index, each in enumerate(page) if each.kind == "message"]
    cohesion = dict(zip(spoken[1:], _cohesion([bags[index] for index in spoken]), strict=True))
    for before, gap in pairwise(spoken):
        earlier, later = page[before].time, page[gap].time
        cohesion[gap] /= 2 if earlier and later and later - earlier >= _PAUSE else 1
    falls = dict(zip(cohesion, _falls(list(cohesion.values())), strict=True))

    def split(start: int, end: int) -> list[int]:
        inside = range(start + _SHORTEST, end - _SHORTEST + 1)
        # An assistant's reply stays with its question, if the length allows.
        gaps = [gap for gap in inside if gap in falls and page[gap].role != "assistant"]
        best = max(gaps, key=lambda gap: (falls[gap], -abs(2 * gap - start - end)), default=None)
        if end - start <= _LONGEST and (best is None or falls[best] < _FALL):
            return []
        cut = (start + end) // 2 if best is None else best
        return [*split(start, cut), cut, *split(cut, end)]

    return split(0, len(page))


def _cohesion(bags: Sequence[set[str]]) -> list[float]:
    """For each gap, the cosine between the terms before and after it. Terms that are everywhere weigh little."""
    spread = Counter(term for bag in bags for term in bag)
    rarity = {term: math.log(1 + len(bags) / count) for term, count in spread.items()}

    def vector(part: Sequence[set[str]]) -> dict[str, float]:
        return {term: count * rarity[term] for term, count in Counter(term for bag in part for term in bag).items()}

    scores = []
    for gap in range(1, len(bags)):
        left, right = vector(bags[max(0, gap - _WINDOW) : gap]), vector(bags[gap : gap + _WINDOW])
        shared = math.fsum(weight * right.get(term, 0) for term, weight in left.items())
        scores.append(shared and shared / (math.hypot(*sorted(left.values())) * math.hypot(*sorted(right.values()))))
    return scores


def _falls(cohesion: Sequence[float]) -> list[float]:
    """How deep a valley each gap lies in, as a share of the lower of the peaks beside it."""
    falls = []
    for gap, here in enumerate(cohesion):
        peak = min(max(cohesion[max(0, gap - _WINDOW) : gap + 1]), max(cohesion[gap : gap + _WINDOW + 1]))
        falls.append(peak and 1 - here / peak)
    return falls


def _summary(messages: Sequence[Message], language: str | None) -> str:
    """The sentence that brings up what the chunk goes on about, with who wrote it. Empty if none clearly does."""
    speech = [each for each in messages if each.kind == "message"]
    score, message, quoted = max(_openers(speech, language), key=lambda each: each[0], default=(0, None, ""))
    if not (score and message):
        return ""
    return ": ".join(filter(None, [mask(speaker(message)), label(quoted, _SENTENCE_LENGTH)]))


def _openers(speech: Sequence[Message], language: str | None) -> Iterator[tuple[float, Message, str]]:
    """People's sentences whose new terms later messages take up, each with a score and the words to quote."""
    texts = [Masker(each.text, each.asked_for).span(0, _READ_LENGTH) for each in speech]
    ignored = _NO_SUBJECT | _topic_terms(" ".join({each.author or "" for each in speech}), language)
    holders: dict[str, list[int]] = defaultdict(list)
    for index, text in enumerate(texts):
        for term in _topic_terms(text, language) - ignored:
            holders[term].append(index)
    firsts = {each.author: index for index, each in reversed([*enumerate(speech)])}
    is_crowd = len(firsts) > _FEW
    for index, (message, text) in enumerate(zip(speech, texts, strict=True)):
        # In a crowd several talks cross, and only what someone comes in with is no reply to another of them.
        is_reply = firsts[message.author] < index or _REPLY.match(text) or text.partition(" ")[0] in firsts
        if message.role == "assistant" or (is_crowd and is_reply):
            continue
        # Read as among people, since a prompt's subject may well be text that it hands over.
        for sentence in own_sentences(text, "human"):
            terms = holders.keys() & _topic_terms(sentence.text, language)
            if echoes := [holders[term][1:] for term in terms if holders[term][0] == index and holders[term][1:]]:
                density = sum(map(len, echoes)) / math.sqrt(max(len(terms), _FULL_SENTENCE))
                quoted = _with_opening(sentence, text) if message.role == "user" else sentence.text
                fitness = _fitness(sentence, message.role, echoes, len(speech), is_crowd)
                yield density * fitness, message, text if is_crowd and len(text) <= _SENTENCE_LENGTH else quoted


def _fitness(sentence: Sentence, role: Role, echoes: Sequence[list[int]], messages: int, is_crowd: bool) -> float:
    """0 unless a sentence can stand for its chunk. `echoes` are the later messages that hold each of its new terms."""
    followers = len({index for each in echoes for index in each})
    share = followers / (messages - 1)
    if role == "human" and not is_crowd and news_value(sentence) >= CUED:
        return _NEWS * (share >= _FOLLOWING_NEWS)
    if share < _FOLLOWING or len(echoes) < _LEAST_TERMS or leans_back(sentence.bare):
        return 0
    if role == "human" and _REMARK.search(sentence.bare):
        return 0
    return len(topic_words(sentence.text)) > _LEAST_TERMS + is_crowd


def _with_opening(sentence: Sentence, prompt: str) -> str:
    """A prompt up to the end of one of its sentences, if that fits: what leads up to a request explains it."""
    end = prompt.index(sentence.text) + len(sentence.text)
    return prompt[:end] if end <= _SENTENCE_LENGTH else sentence.text
