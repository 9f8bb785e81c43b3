"""Chunks from a model. It names only where each starts, so they cover every message once whatever it says."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from functools import partial
from itertools import pairwise

from pydantic import BaseModel, Field

from quoth.core.llm import Estimate
from quoth.core.records import Message
from quoth.llm import ModelRun, Page, pages
from quoth.render.plain import label
from quoth.render.prompts import SUMMARY_INSTRUCTIONS
from quoth.store.summaries import NewChunk
from quoth.text.languages import is_stop_word
from quoth.text.secrets import mask
from quoth.text.terms import is_unspaced, terms_of, words

_SHORTEST_SUMMARY = 10
_SUMMARY_LENGTH = 600
_KEYWORD_LENGTH = 60
_MOST_KEYWORDS = 8


class Topic(BaseModel):
    # A local server enforces these bounds, without which a small model says nothing or lists for ever.
    start: int
    summary: str = Field(json_schema_extra={"minLength": _SHORTEST_SUMMARY})
    keywords: list[str] = Field(json_schema_extra={"maxItems": _MOST_KEYWORDS})


class Topics(BaseModel):
    chunks: list[Topic] = Field(min_length=1)


def chunks_by_model(run: ModelRun, messages: Iterable[Message], zone: tzinfo) -> Iterator[list[NewChunk] | None]:
    """The chunks of each page in turn, or None for a page that failed."""
    for page in _pages(run, messages, zone):
        answer = run.ask(
            Topics, SUMMARY_INSTRUCTIONS, page.text, name=page.name, sources=page.messages, check=partial(_check, page)
        )
        yield chunks_of(page, answer.chunks) if answer else None


def estimate_chunks(
    run: ModelRun, stretches: Iterable[Iterable[Message]], conversations: int, zone: tzinfo
) -> Estimate:
    paged = (page for messages in stretches for page in _pages(run, messages, zone))
    return run.estimate(Topics, SUMMARY_INSTRUCTIONS, paged, conversations)


def _pages(run: ModelRun, messages: Iterable[Message], zone: tzinfo) -> Iterator[Page]:
    return pages(messages, run.room(Topics, SUMMARY_INSTRUCTIONS), zone, numbered=True, cut=True)


def _check(page: Page, answer: Topics) -> None:
    for topic in answer.chunks:
        if page.cited(topic.start) is None:
            raise ValueError(f"the answer names turn {topic.start}, and the turns are 1 to {len(page.messages)}")
        if not topic.summary.strip():
            raise ValueError("the answer has an empty summary")
    if any(one.start >= other.start for one, other in pairwise(answer.chunks)):
        raise ValueError("the answer's chunks overlap, or are out of order")


def chunks_of(page: Page, topics: list[Topic]) -> list[NewChunk]:
    """The page's messages, cut where the model's topics start."""
    # Models tend to pass over an opening notice or greeting. It joins the first chunk.
    edges = [0, *(topic.start - 1 for topic in topics[1:]), len(page.messages)]
    chunks = []
    for topic, (start, end) in zip(topics, pairwise(edges), strict=True):
        phrases = dict.fromkeys(filter(None, (label(mask(word), _KEYWORD_LENGTH) for word in topic.keywords)))
        summary = label(mask(topic.summary), _SUMMARY_LENGTH)
        messages, keywords = page.messages[start:end], list(phrases)[:_MOST_KEYWORDS]
        chunks.append(NewChunk(messages, summary, keywords, _added_words(messages, [summary, *keywords])))
    return chunks


def _added_words(messages: Sequence[Message], derived: list[str]) -> list[str]:
    """The words of a summary that its messages lack. Only these are indexed, so others find their own message."""
    said = {term for each in messages for term in _terms(f"{each.text} {each.author or ''}")}
    added = []
    for word in words(" ".join(derived)):
        # A run of an unspaced script is searched by its pairs of characters.
        pieces = (terms_of(word)[1] or [word]) if is_unspaced(word) else [word]
        added += [piece for piece in pieces if not (said.issuperset(_terms(piece)) or is_stop_word(piece, None))]
    return list(dict.fromkeys(added))


def _terms(text: str) -> Iterator[str]:
    return (term for word in words(text) for terms in terms_of(word) for term in terms)
