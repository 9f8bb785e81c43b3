"""Gather what an assistant may be told about one end user, from all of their threads."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from quoth.chats.context import ContextBuilder
from quoth.core.graph import NoteHit
from quoth.core.hits import Filters, Hit, Span
from quoth.core.limits import QUERY_CHARACTERS
from quoth.core.profile import Portrait
from quoth.core.turns import Kind
from quoth.render.user_context import MOST_EARLIER, UserContext, user_context_text, whole_context_text
from quoth.text.self_statements import cues, needs, traits

# Takes a query, a limit and filters.
Search = Callable[[str, int, Filters], Sequence[Hit]]

# No turn of another thread costs fewer tokens.
_LEAST_TURN = 20
# How many of the user's latest messages are read for what they said of themselves. A longer one is mostly pasted.
_PROMPTS_READ = 1000
_PROMPT_LENGTH = 8000
_MOST_NEEDS = 12
_MOST_TRAITS = 6
# Their latest other messages follow, for whatever no cue knows.
_MOST_RECENT = 6
_RECENT_LENGTH = 300
_MOST_SPARE_HITS = 20
# System records only serve a framework's replay.
_SHOWN: frozenset[Kind] = frozenset(("message", "attachment", "tool"))


class UserContextBuilder(ContextBuilder):
    """One call of `UserMemory.context`, in a thread that is no group."""

    def question(self, query: str | None) -> str:
        """What to search for: the query, or else the user's last message in the thread."""
        said = (each.text for each in reversed(self._history) if each.role != "assistant" and each.kind == "message")
        return (next(said, "") if query is None else query)[:QUERY_CHARACTERS].strip()

    def text(self, search: Search, query: str, portrait: Portrait, notes: Sequence[NoteHit], with_history: bool) -> str:
        """All that the user has, if it fits. Otherwise what `search` finds, and what they said of themselves."""
        zone, budget, chat = self._scope.settings.zone, self._budget, self._chat(portrait)
        history = [each for each in chat.history if each.kind in _SHOWN and with_history]
        count = chat.record_count - (len(chat.history) - len(history)) if with_history else 0
        chat, here = chat._replace(history=history, record_count=count), {part.ref for part in self._parts}
        if (
            everything := self._store.messages.all_if_few(self._space_id, budget // _LEAST_TURN, 4 * budget)
        ) is not None:
            elsewhere = [each for each in everything if each.kind in _SHOWN and each.conversation_ref not in here]
            if (text := whole_context_text(UserContext(chat, notes, ()), elsewhere, zone, budget)) is not None:
                return text
        left_out = frozenset(() if with_history else (part.id for part in self._parts))
        filters = Filters(excluded_conversations=left_out, kinds=_SHOWN)
        hits = search(query, MOST_EARLIER + min(len(history), _MOST_SPARE_HITS), filters) if query else []
        told = self._told(left_out)
        others = {hit.conversation_ref: hit.conversation for hit in (*hits, *told) if hit.conversation_ref not in here}
        return user_context_text(UserContext(chat._replace(hits=hits, others=others), notes, told), zone, budget)

    def _told(self, left_out: frozenset[int]) -> list[Hit]:
        """What the user said that may matter though no search finds it, the most needed first."""
        here = {part.id for part in self._parts}
        prompts = self._store.messages.latest_prompts(self._space_id, _PROMPTS_READ, _PROMPT_LENGTH)
        prompts = [each for each in prompts if each.conversation_id not in left_out]
        texts = {each.id: each.text for each in prompts}
        recent = (
            (each.id, (0, min(len(each.text), _RECENT_LENGTH))) for each in prompts if each.conversation_id not in here
        )
        spans: dict[int, list[Span]] = {}
        needed = _distinct(((id, span) for id, text in texts.items() for span in needs(text)), texts)
        other = _distinct(((id, span) for id, text in texts.items() for span in traits(text)), texts)
        for id, span in (*_varied(needed, texts)[:_MOST_NEEDS], *islice(other, _MOST_TRAITS)):
            spans.setdefault(id, []).append(span)
        for id, span in islice(_distinct(recent, texts), _MOST_RECENT):
            spans.setdefault(id, [span])
        loaded = self._store.messages.load_fields(self._space_id, spans)
        return [_excerpt(Hit(**loaded[id], score=0, passage=(0, 0)), spans[id]) for id in spans if id in loaded]


def _distinct(found: Iterable[tuple[int, Span]], texts: dict[int, str]) -> Iterator[tuple[int, Span]]:
    """Something that is said again and again must not crowd out the rest."""
    seen: set[str] = set()
    for id, (start, end) in found:
        if (words := texts[id][start:end].casefold()) not in seen:
            seen.add(words)
            yield id, (start, end)


def _varied(found: Iterable[tuple[int, Span]], texts: dict[int, str]) -> list[tuple[int, Span]]:
    """The latest need of each kind comes first, so that many reminders do not crowd out one allergy."""
    counts: Counter[frozenset[str]] = Counter()
    ranked = []
    for id, span in found:
        counts[kind := cues(texts[id][slice(*span)])] += 1
        ranked.append((counts[kind], id, span))
    return [(id, span) for _, id, span in sorted(ranked, key=lambda each: each[0])]


def _excerpt(hit: Hit, spans: list[Span]) -> Hit:
    """A short message is shown whole, and of a longer one only those sentences."""
    if len(hit.text) <= _RECENT_LENGTH:
        return replace(hit, passage=(0, len(hit.text)))
    first, *more = sorted(set(spans))
    return replace(hit, passage=first, more_passages=tuple(more))
