"""Choose the hits that a hook shows beside a prompt that did not ask for them.

Scores only order one search, so whether a hit bears on the prompt is told by the words that they share.
"""

import math
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import lru_cache
from typing import TYPE_CHECKING

from quoth.chats.live_conversations import LiveConversation, LiveConversations
from quoth.chats.projects import is_other_checkout
from quoth.core.hits import Filters, Hit, Hits
from quoth.core.names import folded
from quoth.core.records import Conversation, Message
from quoth.store.scope import SpaceScope
from quoth.text.corrections import is_correction
from quoth.text.languages import VAGUE, is_stop_word, language_of
from quoth.text.prompts import READ_LENGTH, content_words, topic_words
from quoth.text.terms import is_unspaced, main_terms, words

if TYPE_CHECKING:
    from quoth.core.graph import NoteHit
    from quoth.search.engine import SearchEngine
    from quoth.search.words.view import WordView

MOST_HITS = 3
_CANDIDATES = 30
# A hit's passage must hold half of the prompt's topic words, within these bounds.
_FEWEST_SHARED = 2
_MOST_DEMANDED = 6
# It must also hold this part of their rarity, within bounds. At 1, one message would have those words by chance.
_RARITY_SHARED = 0.55
_SURE, _SUREST = 0.6, 3.5
# A prompt such as "put this in a file" is about something that it does not name, so its words prove less.
_POINTER = re.compile(r"(?i)\b(?:this|these|those|that|them|it)\b")
_SURE_IF_POINTING = 1.2
# Of two passages that share this part of their words, one is enough.
_ALIKE = 0.7
# A correction is looked for in so many prompts after a hit, and is shown up to this length.
_PROMPTS_AFTER = 3
_CORRECTION_LENGTH = 400
_HOSTS = ("claude-code", "codex", "gemini-cli", "cursor")
_QUOTES = str.maketrans(dict.fromkeys('"“”„«»', " "))
# A team's links all begin alike. Their last two parts say what they are about.
_ADDRESS_START = re.compile(r"https?://[^\s/]++(?:/[^\s/]++(?=/[^\s/]++/[^\s/]))*+/")
# A correction that does not answer the message before it tells of a change.
_REVISION = re.compile(
    r"(?i)^\W*(?:actually|correction|update:|change of plan|scratch that)|\b(?:no longer|any ?more|i was wrong)\b"
    r"|\b(?:we|i)(?:['’]ve| have)? (?:switched|moved|migrated|changed my mind|now use)\b"
    r"|\b(?:is|are|has) (?:now|moved)\b"
)
_NARRATION = re.compile(r"(?i)(?:^|[.!] )(?:now,? |first,? |next,? )?(?:let me|let's|i['’]ll|i will|i need to)\b")
_LONGEST_NARRATION = 300
_REQUEST = re.compile(r"(?im)[?？] *+$|^[^\w\n]*+(?:\w++,? )?(?:(?:can|could) (?:you|we)|please|i['’]d like)\b")


class Reminders:
    """What earlier work in a project has to say to the prompts of one running conversation."""

    def __init__(self, scope: SpaceScope, engine: "SearchEngine", live: LiveConversation) -> None:
        self._scope = scope
        self._store = scope.store
        self._engine = engine
        self._live = live
        self._conversations = LiveConversations(scope)

    def for_prompt(self, prompt: str) -> Hits:
        """The few hits that bear on a prompt and were not shown before. A correction stands for what it corrected."""
        query = _ADDRESS_START.sub(" ", prompt[:READ_LENGTH]).translate(_QUOTES)
        stored = self._store.conversations.all(self._scope.space_id)
        running = self._running(stored)
        own = frozenset(id for id, each in stored.items() if self._is_of_project(each))
        earlier = frozenset(id for id in own if stored[id].ref not in running)
        if not earlier:
            return Hits()
        subject = _Subject(query, self._engine.view(self._scope.space_id).showing(self._store.kinds))
        hits = [hit for hit in self._search(query, earlier) if subject.is_in(hit) and _states_something(hit)]
        corrections = list(filter(_corrects, self._search(query, own, by_user=True))) if hits else []
        current = (each for hit in hits for each in self._as_corrected(hit, subject.terms, corrections))
        return self._new(each for each in current if each.conversation_ref not in running)

    def new_notes(self, notes: Sequence["NoteHit"]) -> list["NoteHit"]:
        """Those whose passage this conversation was not shown before."""
        shown = self._conversations.shown(self._live) if notes else {}
        return [each for each in notes if _passage_key(each) not in shown]

    def note_shown(self, hits: Sequence[Hit], notes: Sequence["NoteHit"] = ()) -> None:
        """Keep these from being shown again in this conversation."""
        passages = {hit.ref: hit.passage for hit in hits} | dict.fromkeys(map(_passage_key, notes), (0, 0))
        self._conversations.note_shown(self._live, passages)

    def _running(self, stored: dict[int, Conversation]) -> set[str | None]:
        """The refs of what the agent has before it already: this conversation, its subagents and its fork's parent."""
        session = self._live.session
        own = (each for each in stored.values() if session and (each.source_id or "").partition("/")[0] == session)
        return {ref for each in own for ref in (each.ref, each.parent)}

    def _is_of_project(self, conversation: Conversation) -> bool:
        """A shared chat or meeting belongs to no other project. A transcript that does not name its own may."""
        if not conversation.project:
            return conversation.source not in _HOSTS
        folder = self._live.folder
        is_named_alike = folded(conversation.project) == folded(self._live.project or "")
        return bool(folder and is_named_alike and not is_other_checkout(conversation.folder, folder))

    def _search(self, query: str, conversations: frozenset[int], by_user: bool = False) -> Sequence[Hit]:
        filters = Filters(
            conversations=conversations, kinds=frozenset(["message"]), roles=frozenset(["user"]) if by_user else None
        )
        return self._engine.search(self._scope.space_id, query, limit=_CANDIDATES, filters=filters, store=self._store)

    def _as_corrected(self, hit: Hit, asked: frozenset[str], corrections: Sequence[Hit]) -> list[Hit]:
        """The hit, or the latest correction of it. One like "no, the other" needs the hit beside it."""
        subject = asked & _terms(_passage(hit))
        needed = max(_FEWEST_SHARED, -(-2 * len(subject) // 3))
        found = [*self._corrections_after(hit, subject)]
        found += (each for each in corrections if _is_after(each, hit) and len(subject & _opening(each)) >= needed)
        if not found:
            return [hit]
        latest = found[0]
        for each in found[1:]:
            latest = each if _is_after(each, latest) or not each.time else latest
        shown = {each.name: getattr(latest, each.name) for each in fields(Message)}
        correction = Hit(**shown, score=hit.score, passage=(0, min(len(latest.text), _CORRECTION_LENGTH)))
        return [correction] if subject & _opening(latest) else [correction, hit]

    def _corrections_after(self, hit: Hit, subject: frozenset[str]) -> Iterator[Message]:
        """The corrections of a hit among the next prompts of its own conversation."""
        space_id, said = self._scope.space_id, _terms(_passage(hit))
        place = self._store.messages.place(space_id, hit.ref)
        prompts = self._store.messages.prompts_after(space_id, place, _PROMPTS_AFTER) if place else []
        for number, prompt in enumerate(prompts):
            # A short reply says one thing, so a correction that answers it need not name that.
            is_answer = number == 0 and hit.role == "assistant" and len(hit.text) <= _CORRECTION_LENGTH
            own = _opening(prompt)
            is_about_it = len(subject & own) >= _FEWEST_SHARED or len(said & own) >= max(_FEWEST_SHARED, len(own) / 2)
            if (is_answer or is_about_it) and _corrects(prompt):
                yield prompt

    def _new(self, hits: Iterator[Hit]) -> Hits:
        """The first that repeat neither each other, nor what this conversation was shown, under whichever ref."""
        shown, space_id = self._conversations.shown(self._live), self._scope.space_id
        places = filter(None, (self._store.messages.place(space_id, ref) for ref in shown))
        earlier = self._store.messages.load(space_id, [place.id for place in places]).values()
        seen = {each.ref: _terms(each.text[slice(*shown[each.ref])]) for each in earlier}
        chosen = Hits()
        for hit in hits:
            terms = _terms(_passage(hit))
            if hit.ref not in seen and all(len(terms & each) <= _ALIKE * len(terms | each) for each in seen.values()):
                seen[hit.ref] = terms
                chosen.append(hit)
            if len(chosen) == MOST_HITS:
                break
        return chosen


class _Subject:
    """What a prompt is about, and whether a passage is about the same."""

    def __init__(self, query: str, view: "WordView") -> None:
        self.terms = _terms(query)
        self._topic = self.terms & _terms(" ".join(topic_words(query)))
        # In a small space, counts say little about how common a word is.
        counts = [] if view.is_small else view.frequencies(list(self.terms))
        self._rarity = {
            term: math.log(view.messages / (count + 1)) for term, count in zip(self.terms, counts, strict=False)
        }
        self._chance = math.log(view.messages or 1)
        self._is_self_contained = not _POINTER.search(query)

    def is_in(self, hit: Hit) -> bool:
        passage = _passage(hit)
        said = _terms(passage)
        shared = self.terms & said
        needed = min(max(min(len(self._topic), _FEWEST_SHARED), -(-len(self._topic) // 2)), _MOST_DEMANDED)
        if len(shared) < _FEWEST_SHARED or len(self._topic & said) < needed:
            return False
        # A passage that only repeats the prompt, or asks for another chore, tells nothing.
        if (_terms(" ".join(topic_words(passage))) if hit.role == "user" else said) <= self.terms:
            return False
        if not self._rarity or (shared == self.terms and self._is_self_contained):
            return True
        # Common words meet by chance, so the shared ones must be the prompt's rare ones.
        held, whole = (sum(self._rarity[term] for term in terms) for terms in (shared, self.terms))
        least = _SURE if self._is_self_contained else _SURE_IF_POINTING
        return held >= min(max(_RARITY_SHARED * whole, least * self._chance), _SUREST * self._chance)


def _passage_key(note: "NoteHit") -> str:
    return f"{note.ref}:{zlib.crc32(note.passage.encode(errors='replace')):x}"


def _states_something(hit: Hit) -> bool:
    """A request, a question or an announcement of the next step does not."""
    passage = _passage(hit).strip()
    if hit.role == "assistant":
        return len(hit.text) > _LONGEST_NARRATION or not (passage.endswith(":") or _NARRATION.search(passage))
    return _corrects(hit) or not _REQUEST.search(passage)


def _corrects(message: Message) -> bool:
    opening = message.text[:_CORRECTION_LENGTH]
    return message.role == "user" and (is_correction(opening) or bool(_REVISION.search(opening.partition("\n")[0])))


def _is_after(one: Message, other: Message) -> bool:
    return bool(one.time and other.time and one.time > other.time)


def _passage(hit: Hit) -> str:
    return hit.text[slice(*hit.passage)]


def _opening(message: Message) -> frozenset[str]:
    return _terms(message.text[:_CORRECTION_LENGTH])


@lru_cache(maxsize=256)
def _terms(text: str) -> frozenset[str]:
    """The terms of a text's content words, in whichever language."""
    language = language_of(words(text))
    said = words(" ".join(content_words(text)))
    # A script without spaces has no words to test, only characters.
    pieces = (piece for word in said for piece in (word if is_unspaced(word) else [word]))
    terms = (term for piece in pieces if not is_stop_word(piece, language) for term in main_terms(piece))
    return frozenset(terms) - VAGUE
