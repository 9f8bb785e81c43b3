"""Topic chunks: each session cut by subject, with a summary and keywords, by a model or by rules."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta, tzinfo
from functools import partial
from itertools import islice, pairwise
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from quoth.chats import conversations
from quoth.core.llm import ModelUnavailable, Summarized, Usage
from quoth.core.records import Message, Progress
from quoth.core.times import bound as time_bound
from quoth.llm import ModelRun, Page, pages
from quoth.render.plain import label, speaker
from quoth.render.prompts import SUMMARY_INSTRUCTIONS
from quoth.store.scope import SpaceScope
from quoth.store.summaries import NewChunk
from quoth.text.keywords import WordCounts
from quoth.text.languages import is_stop_word, language_of
from quoth.text.secrets import Masker, mask, without_secrets
from quoth.text.sentences import split_sentences
from quoth.text.terms import is_unspaced, terms_of, words

if TYPE_CHECKING:
    from quoth.core.imports import ImportSummary


# Chunks from a model. It names only where each starts, so they cover every message once whatever it says.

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
    for page in pages(messages, run.room(Topics, SUMMARY_INSTRUCTIONS), zone, numbered=True, cut=True):
        answer = run.ask(
            Topics, SUMMARY_INSTRUCTIONS, page.text, name=page.name, sources=page.messages, check=partial(_check, page)
        )
        yield chunks_of(page, answer.chunks) if answer else None


def _check(page: Page, answer: Topics) -> None:
    for topic in answer.chunks:
        if page.cited(topic.start) is None:
            raise ValueError(f"the answer names turn {topic.start}, and the turns are 1 to {len(page.messages)}")
        if not topic.summary.strip():
            raise ValueError("the answer has an empty summary")
    if any(one.start >= other.start for one, other in pairwise(answer.chunks)):
        raise ValueError("the answer's chunks overlap, or are out of order")


def chunks_of(page: Page, topics: list[Topic]) -> list[NewChunk]:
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
    """A word that one of the messages holds should find that message, not all of its chunk."""
    said = {term for each in messages for term in _terms(f"{each.text} {each.author or ''}")}
    added = []
    for word in words(" ".join(derived)):
        # A run of an unspaced script is searched by its pairs of characters.
        pieces = (terms_of(word)[1] or [word]) if is_unspaced(word) else [word]
        added += [piece for piece in pieces if not (said.issuperset(_terms(piece)) or is_stop_word(piece, None))]
    return list(dict.fromkeys(added))


def _terms(text: str) -> Iterator[str]:
    return (term for word in words(text) for terms in terms_of(word) for term in terms)


# Chunks with no model: cut where the vocabulary changes, as in Hearst's TextTiling, and quote one sentence of each.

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
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_SENTENCE_LENGTH = 240
# In terms. A shorter sentence is scored as if it were this long, or a lone keyword would win.
_FULL_SENTENCE = 6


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
    bags = [_rules_terms(text, language) for text in texts]
    chunks = []
    for start, end in pairwise([0, *_cuts(page, bags), len(page)]):
        sentence = _telling_sentence(page[start:end], bags[start:end], language)
        chunks.append(NewChunk(page[start:end], sentence, WordCounts(texts[start:end]).keywords(names)))
    return chunks


def _rules_terms(text: str, language: str | None) -> set[str]:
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


def _telling_sentence(messages: Sequence[Message], bags: Sequence[set[str]], language: str | None) -> str:
    """The sentence that is densest in the terms that the chunk keeps coming back to, with who wrote it."""
    spread = Counter(term for bag in bags for term in bag)

    def score(sentence: str) -> float:
        terms = _rules_terms(sentence, language)
        return sum(spread[term] for term in terms) / math.sqrt(max(len(terms), _FULL_SENTENCE))

    speech = [each for each in messages if each.kind == "message"] or messages
    sentences = [
        (each, sentence)
        for each in speech
        for sentence in split_sentences(_CODE.sub("\n", Masker(each.text, each.asked_for).span(0, _READ_LENGTH)))
    ]
    if not sentences:
        return ""
    message, sentence = max(sentences, key=lambda each: score(each[1][:_SENTENCE_LENGTH]))
    return ": ".join(filter(None, [mask(speaker(message)), label(sentence, _SENTENCE_LENGTH)]))


# `memory.summaries(space)`: choosing sessions, and saving their chunks as they are made.

_BATCH = 500


class Summaries:
    """The topic chunks of one space. A session's manifest shows them."""

    def __init__(self, scope: SpaceScope) -> None:
        self._scope = scope

    def run(
        self,
        name: str | None = None,
        *,
        project: str | None = None,
        since: datetime | None = None,
        before: datetime | None = None,
        redo: bool = False,
        max_tokens: int | None = None,
        progress: Callable[[Progress], object] = lambda _: None,
    ) -> Summarized:
        """Give chunks to the messages that have none, the most recent session first. `redo` replaces those there are.

        `name` is a session's ref or names one conversation. Before anything is sent to a model, `progress` gets a
        notice of what goes where. With no model configured, rules make the chunks.
        """
        store, space_id, zone = self._scope.store, self._scope.space_id, self._scope.settings.zone
        with store.snapshot():
            listed = store.sessions.listed(space_id, time_bound(since, zone), time_bound(before, zone))
            if name is not None and (session_id := store.sessions.by_ref(space_id, name.lower())):
                listed = [each for each in listed if each.id == session_id]
            elif name is not None:
                conversation_id, _ = conversations.identified(store, space_id, name)
                listed = [each for each in listed if each.conversation_id == conversation_id]
            if (chosen := conversations.chosen(store, space_id, None, project, None)) is not None:
                listed = [each for each in listed if each.conversation_id in chosen]
        return _summarize([(self._scope, [each.id for each in listed])], redo, max_tokens, progress)

    def check_settings(self) -> None:
        """Raises InvalidInput if a model is configured, and its extra, its name or its key is missing."""
        ModelRun(self._scope, "nothing")


def summarize_import(
    spaces: Sequence[Summaries],
    imported: "ImportSummary",
    max_tokens: int | None,
    progress: Callable[[Progress], object],
) -> Summarized:
    """Summarize the conversations in an import's files, under one cap for all its spaces."""
    work = []
    for scope in (each._scope for each in spaces):
        chosen = scope.store.summaries.imported(scope.space_id, {file.hash for file in imported.files})
        listed = scope.store.sessions.listed(scope.space_id)
        work.append((scope, [each.id for each in listed if each.conversation_id in chosen]))
    try:
        return _summarize(work, False, max_tokens, progress) if work else Summarized()
    except ModelUnavailable as error:  # The import itself is done, and is to be reported.
        remaining = sum(len(scope.store.summaries.unfinished(ids)) for scope, ids in work)
        return Summarized(remaining=remaining, usage=Usage(stopped=f"{error} Then run `quoth summarize`."))


def _summarize(
    work: Sequence[tuple[SpaceScope, list[int]]],
    redo: bool,
    max_tokens: int | None,
    progress: Callable[[Progress], object],
) -> Summarized:
    first = work[0][0]
    chunks = first.store.summaries
    chosen = {id: scope for scope, ids in work for id in ids}
    unfinished = chosen.keys() if redo else chunks.unfinished(chosen)
    due = [id for id in chosen if id in unfinished]
    sending = f"the {'' if redo else 'unsummarized '}messages of {len(due):,} session{'s' * (len(due) != 1)}"
    saved: Counter[str] = Counter()
    finished = 0
    with ModelRun(first, f"{sending} and their authors' names", max_tokens=max_tokens, progress=progress) as run:
        for done, session_id in enumerate(due):
            progress(Progress(phase="summarizing", done=done, total=len(due), unit="sessions"))
            finished += _SessionWork(chosen[session_id], run, saved, redo).summarize(session_id)
    return Summarized(
        sessions=saved["sessions"],
        chunks=saved["chunks"],
        messages=saved["messages"],
        remaining=len(due) - finished,
        kept_from_rules=len(chunks.made_by_rules(chosen)) if run.model else 0,
        usage=run.usage,
    )


class _SessionWork:
    """The work on one session. It counts into `saved` as it goes, since the cap may end it at any page."""

    def __init__(self, scope: SpaceScope, run: ModelRun, saved: Counter[str], redo: bool) -> None:
        self._scope = scope
        self._run = run
        self._saved = saved
        self._redo = redo
        self._is_counted = False

    def summarize(self, session_id: int) -> bool:
        """Whether all of it was done."""
        outcomes = []
        for ids in self._scope.store.summaries.stretches(session_id, whole=self._redo):
            messages, zone = self._messages(ids), self._scope.settings.zone
            made = chunks_by_model(self._run, messages, zone) if self._run.model else chunks_by_rules(messages)
            if self._redo:
                # Old chunks may lie across pages, so they stay until every page has its new ones.
                paged = list(made)
                outcomes.append(None not in paged and self._save([chunk for page in paged for chunk in page or ()]))
            else:
                outcomes += [page is not None and self._save(page) for page in made]
        return all(outcomes)

    def _messages(self, ids: list[int]) -> Iterator[Message]:
        for start in range(0, len(ids), _BATCH):
            batch = ids[start : start + _BATCH]
            loaded = self._scope.store.messages.load(self._scope.space_id, batch)
            yield from (loaded[id] for id in batch if id in loaded)

    def _save(self, chunks: list[NewChunk]) -> bool:
        store = self._scope.store
        with store.transaction(self._scope.space):
            is_saved = store.summaries.save(self._scope.space_id, chunks, self._run.model, replace=self._redo)
        if is_saved and chunks:
            messages = sum(len(chunk.messages) for chunk in chunks)
            self._saved.update(sessions=int(not self._is_counted), chunks=len(chunks), messages=messages)
            self._is_counted = True
        return is_saved
