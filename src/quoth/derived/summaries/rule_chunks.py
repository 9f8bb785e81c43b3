"""Chunks with no model: cut where the vocabulary changes, as in Hearst's TextTiling, and quote what opens each."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import islice, pairwise

from quoth.core.records import Message
from quoth.derived.summaries.openers import READ_LENGTH, opener, topic_terms
from quoth.store.summaries import NewChunk
from quoth.text.keywords import WordCounts
from quoth.text.languages import language_of
from quoth.text.secrets import without_secrets
from quoth.text.terms import words

_PAGE = 500
# In messages: those compared on each side of a gap, and the bounds of a chunk.
_WINDOW = 6
_SHORTEST = 4
_LONGEST = 60
# How far cohesion must fall, from 0 to 1, below the peaks on both sides of a gap for that to be a cut.
_FALL = 0.6
# After such a pause, talk is likelier to be about something else, so the cohesion across it counts for half.
_PAUSE = timedelta(hours=1)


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
    texts = [without_secrets(each.text, READ_LENGTH, each.asked_for) if each.kind == "message" else "" for each in page]
    names = {each.author for each in page if each.author}
    language = language_of([word for text in texts[:50] for word in words(text)[:40]])
    bags = [topic_terms(text, language) for text in texts]
    chunks = []
    for start, end in pairwise([0, *_cuts(page, bags), len(page)]):
        sentence = opener(page[start:end], language, len(names))
        chunks.append(NewChunk(page[start:end], sentence, WordCounts(texts[start:end]).keywords(names)))
    return chunks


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
