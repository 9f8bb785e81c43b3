"""Narrow a space's conversations, and complete the names that someone is typing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from quoth.chats.conversations import has_labels
from quoth.chats.identities import ASSISTANT, YOU, authors_named
from quoth.core.groups import LIVE
from quoth.core.names import folded
from quoth.core.records import Conversation
from quoth.core.times import bound
from quoth.store.scope import SpaceScope
from quoth.text.typed_words import TypedWords

_OPENING_LENGTH = 600


@dataclass(frozen=True)
class ConversationRow:
    """A conversation in a list. Those who wrote most come first among its participants."""

    conversation: Conversation
    participants: tuple[str, ...]
    opening: str
    # The name that it was recorded under, if that is not its title.
    name: str | None


class Catalog:
    """The conversations outside the trash, and their authors. It reads each once, so make one for each request."""

    def __init__(self, scope: SpaceScope) -> None:
        self._scope = scope
        self._store = scope.store

    def conversations(
        self,
        words: str = "",
        *,
        author: str | None = None,
        source: str | None = None,
        project: str | None = None,
        since: datetime | None = None,
        before: datetime | None = None,
    ) -> list[Conversation]:
        """The most recent first. `words` may stand in its title or name, a participant, the source or the project."""
        ids = {id for id, each in self._stored.items() if has_labels(each, project, source)}
        if author is not None:
            ids &= self._written_in(author)
        if since or before:
            zone = self._scope.settings.zone
            sessions = self._store.sessions.listed(self._scope.space_id, bound(since, zone), bound(before, zone))
            ids &= {each.conversation_id for each in sessions}
        typed = TypedWords(words)
        return [
            each
            for id, each in self._stored.items()
            if id in ids and (not words or typed.are_in(*_labels(each), *self._names(id)))
        ]

    def rows(self, conversations: Sequence[Conversation]) -> list[ConversationRow]:
        ids = {each.ref: id for id, each in self._stored.items()}
        openings = self._store.browse.openings([ids[each.ref] for each in conversations])
        rows = []
        for each in conversations:
            role, text = openings.get(ids[each.ref], ("human", ""))
            names = dict.fromkeys(person or name for name, person in self._senders[ids[each.ref]])
            unnamed = () if role == "human" else (YOU, ASSISTANT)
            participants = tuple(filter(None, names)) or unnamed
            rows.append(ConversationRow(each, participants, text[:_OPENING_LENGTH], _given_name(each)))
        return rows

    def titled(self, typed: str) -> list[Conversation]:
        """Those with this ref or this whole title, or else with these words in the title or the name."""
        stored, words, wanted = self._stored.values(), TypedWords(typed), folded(typed)
        return (
            [each for each in stored if typed in (each.ref, each.source_id)]
            or [each for each in stored if wanted and folded(each.title) == wanted]
            or [each for each in stored if words.are_in(each.title, _given_name(each))]
        )

    def authors(self, typed: str = "") -> list[str]:
        """The names that hold these words, with "You" and "Assistant"."""
        names = (person or name for senders in self._senders.values() for name, person in senders)
        distinct = {folded(name): name for name in (*filter(None, names), YOU, ASSISTANT)}
        words = TypedWords(typed)
        return [name for _, name in sorted(distinct.items()) if words.are_in(name)]

    def is_author(self, name: str) -> bool:
        """Whether a filter by author takes this name as it is."""
        return any(authors_named(self._store, self._scope.space_id, name))

    def name_of(self, ref: str) -> str | None:
        """The name of the person or the sender who has this ref."""
        space_id = self._scope.space_id
        people = (each.name for each in self._store.people.names(space_id) if each.ref == ref)
        handles = (name or id for _, its_ref, name, id in self._store.handles.labels(space_id) if its_ref == ref)
        return next(people, None) or next(handles, None)

    @cached_property
    def _stored(self) -> dict[int, Conversation]:
        stored = self._store.conversations.all(self._scope.space_id)
        return {id: each for id, each in stored.items() if not each.trashed}

    @cached_property
    def _senders(self) -> dict[int, list[tuple[str | None, str | None]]]:
        senders = defaultdict(list)
        for id, name, person in self._store.browse.participants(self._scope.space_id):
            if id in self._stored:
                senders[id].append((name, person))
        return senders

    def _names(self, id: int) -> Iterable[str | None]:
        return (name for sender in self._senders[id] for name in sender)

    def _written_in(self, author: str) -> set[int]:
        store, space_id = self._store, self._scope.space_id
        if author == ASSISTANT:
            return store.browse.with_role(space_id, "assistant")
        handles, is_owner = authors_named(store, space_id, author)
        ids = store.conversations.with_handles(handles)
        return ids | store.browse.with_role(space_id, "user") if is_owner else ids


def _labels(conversation: Conversation) -> tuple[str | None, ...]:
    return conversation.title, _given_name(conversation), conversation.source, conversation.project


def _given_name(conversation: Conversation) -> str | None:
    """In these sources someone chose the id, so it may be words. In others it is random, and would match by chance."""
    is_chosen = conversation.source in ("native", LIVE) and conversation.source_id != conversation.title
    return conversation.source_id if is_chosen else None
