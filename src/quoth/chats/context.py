"""Gather what a bot may be told about one chat, then have it rendered. The rules of privacy are here."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TypeVar

from quoth.chats.ids import chat_named, optional_id, records_by_turn
from quoth.chats.members import members_of, roster_of
from quoth.core.errors import Ambiguous, InvalidInput, NotFound
from quoth.core.groups import LIVE, Id, Member, Quoted, QuotedTurn, attachment_from, quote_in
from quoth.core.hits import Filters, Hit
from quoth.core.limits import QUERY_CHARACTERS
from quoth.core.profile import Portrait
from quoth.core.records import Message
from quoth.render.group import ChatContext, context_text, hits_wanted, turns_always_shown
from quoth.search import SearchEngine
from quoth.store.lookups import ChatPart
from quoth.store.members import RosterEntry
from quoth.store.people import HandleKey
from quoth.store.scope import SpaceScope
from quoth.text.secrets import Masker

_Message = TypeVar("_Message", bound=Message)

_log = logging.getLogger("quoth")

# No turn and no member note costs fewer tokens than this, which bounds how many are loaded.
_LEAST_TURN = 8
_LEAST_NOTE = 5
# Whether a chat is a group is read from at least this many turns, so that it does not depend on the budget.
_LEAST_HISTORY = 50
_MOST_HISTORY = 5000
# How many more hits are asked for, since those that the history shows are dropped.
_MOST_SPARE_HITS = 40
# More than any quote shows.
_QUOTED_LENGTH = 1000


class ContextBuilder:
    """One call of `AgentMemory.context`. Making it loads the chat; `build` searches, then renders."""

    def __init__(
        self,
        scope: SpaceScope,
        conversation: Id | None,
        caller: Id | None,
        budget: int,
        also: Iterable[Id],
        direct: bool | None,
    ) -> None:
        self._scope = scope
        self._store = scope.store
        self._space_id = scope.space_id
        self._parts = [] if conversation is None else self._parts_of(conversation)
        # By ref: this chat's conversations, then those in `also`.
        self._ids = {part.ref: part.id for part in self._parts}
        if not isinstance(budget, int) or budget < 0:
            raise InvalidInput(f"The budget must be a number of tokens, not {budget!r}.")
        self._budget = budget
        self._canonical = cache(partial(self._store.rosters.aliases.canonical, self._space_id))
        self._other_names = self._add_others(also)
        with self._store.snapshot():
            everyone = roster_of(self._store, self._space_id, self._parts)
            self._history = self._latest(min(max(budget // _LEAST_TURN, _LEAST_HISTORY), _MOST_HISTORY))
        members = members_of(everyone)
        self._present = [member for member in members if not member.left]
        self._caller = self._find_caller(caller, members)
        self.is_group = direct is False or _is_group(everyone, self._caller)
        self._direct = direct

    @property
    def is_owners_direct_chat(self) -> bool:
        """Whether the owner is asking, with nobody else present. Only then may their profile be shown."""
        # So far, a group in which only the owner has spoken looks like a direct chat, but for the turns' role.
        roles = {message.role for message in self._history}
        is_direct = not self.is_group and (self._direct or ("user" in roles and "human" not in roles))
        return bool(is_direct and self._caller and self._is_owner(self._caller))

    def build(self, engine: SearchEngine, query: str | None, portrait: Portrait | None) -> str:
        """The context as text, with the earlier messages that match `query`."""
        zone, budget, context = self._scope.settings.zone, self._budget, self._chat(portrait)
        if query and query.strip():
            limit = hits_wanted(budget) + min(turns_always_shown(context, zone, budget), _MOST_SPARE_HITS)
            hits = self._search(engine, query, limit)
            context = context._replace(hits=hits, quotes={**context.quotes, **self._quotes(hits)})
        return context_text(context, zone, budget)

    def _chat(self, portrait: Portrait | None) -> ChatContext:
        budget, notes = self._budget, self._store.member_notes(self._scope.space)
        members = {each.id: each for each in [*filter(None, [self._caller]), *self._present] if each.id}
        noted = notes.among(list(members))
        return ChatContext(
            caller=self._caller,
            roster=self._present if self.is_group else [],
            notes=[(members[id], notes.read(id) or "") for id in noted[: budget // _LEAST_NOTE]],
            note_count=len(noted),
            portrait=portrait and portrait.in_project(self._history[-1].project if self._history else None),
            history=self._history,
            record_count=max(len(self._history), sum(part.records for part in self._parts)),
            quotes=self._quotes(self._history),
            others=self._other_names,
        )

    def _parts_of(self, conversation: Id) -> list[ChatPart]:
        chat = chat_named(self._store, self._space_id, conversation)
        if chat.ambiguity and not chat.parts:
            raise Ambiguous(chat.ambiguity)
        if chat.ambiguity:  # An import must not stop a running bot, which still has its own turns.
            _log.warning(chat.ambiguity)
        return [each for each in chat.parts if not each.trashed]

    def _add_others(self, names: Iterable[Id]) -> dict[str, str]:
        """Add more conversations to search. Returns, by ref, the name that the caller gave each."""
        others = {}
        for name in [names] if isinstance(names, str | int) else names:
            parts = self._parts_of(name)
            if not parts and not chat_named(self._store, self._space_id, name).parts:
                raise NotFound(
                    f"No conversation in this space has the id or ref {name!r}. `quoth conversations` lists them."
                )
            for part in parts:
                if part.ref not in self._ids:
                    self._ids[part.ref], others[part.ref] = part.id, str(name)
        return others

    def _latest(self, most: int) -> list[Message]:
        history: list[Message] = []
        for part in reversed(self._parts):
            if len(history) < most:
                history[:0] = self._store.messages.backward(self._space_id, part.id, most - len(history))
        return [self._resolved(message) for message in history]

    def _find_caller(self, caller: Id | None, members: Sequence[Member]) -> Member | None:
        if (given := optional_id(caller, "The caller")) is None:
            return None
        id = self._canonical(given)
        by_id = (member for member in members if member.id == id)
        by_name = (member for member in members if member.id is None and member.name == given)
        return next(by_id, None) or next(by_name, None) or Member(id=id)

    def _is_owner(self, caller: Member) -> bool:
        return any(self._store.rosters.is_owner(self._space_id, key) for key in self._handle_keys(caller))

    def _handle_keys(self, caller: Member) -> list[HandleKey]:
        """Look only in this chat's own sources, since another platform may use the same id for someone else."""
        places: list[tuple[str, int | None]] = [(part.source, part.id) for part in self._parts]
        places += [("native", None)] if any(part.source == "native" for part in self._parts) else []
        return [HandleKey(source, caller.id, caller.name, place) for source, place in places or [(LIVE, None)]]

    def _search(self, engine: SearchEngine, query: str, limit: int) -> list[Hit]:
        # A bot passes what somebody wrote, and must get its context however long that is.
        query, hits = query[:QUERY_CHARACTERS], []
        keys = self._handle_keys(self._caller) if self._caller else []
        asker = [handle.id for key in keys if (handle := self._store.handles.find(self._space_id, key))]
        for ref, id in self._ids.items():
            filters = Filters(conversations=frozenset([id]))
            found = engine.search(self._space_id, query, limit=limit, filters=filters, store=self._store, asker=asker)
            hits += [hit for hit in found if hit.conversation_ref == ref]
        return [self._resolved(hit) for hit in sorted(hits, key=lambda hit: -hit.score)[:limit]]

    def _quotes(self, messages: Sequence[Message]) -> dict[str, Quoted]:
        """By ref, what each reply quotes: from the record if it is there, else as the platform sent it along."""
        quoted_ids = self._quoted_ids(messages)
        loaded = self._store.messages.load(self._space_id, {id for ids in quoted_ids.values() for id in ids})
        quotes = {}
        for message in messages:
            sent = quote_in(message.meta) or Quoted()
            if message.reply_to or sent != Quoted():
                records = [loaded[id] for id in quoted_ids.get(message.ref, ()) if id in loaded]
                quotes[message.ref] = self._quote(records, sent)
        return quotes

    def _quoted_ids(self, messages: Sequence[Message]) -> dict[str, list[int]]:
        """By ref, the records that each reply answers: in its own conversation, else elsewhere in this chat."""
        chat = [part.id for part in self._parts]
        quoted: dict[str, list[int]] = {}
        for ref, own in self._ids.items():
            waiting = {each.ref: each.reply_to for each in messages if each.reply_to and each.conversation_ref == ref}
            for conversation_id in dict.fromkeys([own, *chat] if own in chat else [own]):
                found = records_by_turn(self._store, conversation_id, set(waiting.values())) if waiting else {}
                quoted |= {reply: found[turn] for reply, turn in waiting.items() if turn in found}
                waiting = {reply: turn for reply, turn in waiting.items() if turn not in found}
        return quoted

    def _quote(self, records: Sequence[Message], sent: Quoted) -> Quoted:
        if not records:
            return replace(sent, author_id=sent.author_id and self._canonical(str(sent.author_id)))
        first = self._resolved(records[0])
        files = [attachment_from({"name": each.text, **each.meta}) for each in records if each.kind == "attachment"]
        refused = {file.name for file in sent.attachments}
        return QuotedTurn(
            text="" if first.kind == "attachment" else Masker(first.text, first.asked_for).opening(_QUOTED_LENGTH),
            author_id=first.author_id,
            author_name=first.author,
            role=first.role,
            edited=bool(first.edited),
            attachments=(*(file for file in files if file.name not in refused), *sent.attachments),
        )

    def _resolved(self, message: _Message) -> _Message:
        """The message under its author's canonical id. Live turns were moved when the alias became known."""
        if message.source == LIVE or not message.author_id:
            return message
        return replace(message, author_id=self._canonical(message.author_id))


def _is_group(everyone: Sequence[RosterEntry], caller: Member | None) -> bool:
    """Someone's joining or leaving was reported, or there ever was more than one person."""
    people = {id or (None, row.name) for id, row in everyone}
    people |= {caller.id or (None, caller.name)} if caller else set()
    return len(people) > 1 or any(row.state in ("joined", "left") for _, row in everyone)
