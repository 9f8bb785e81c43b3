"""Gathering what a bot may be told about one chat. The rules of privacy are here."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import TypeVar

from quoth.chats.ids import chat_named, optional_id, records_of
from quoth.chats.members import listed, seated
from quoth.core.errors import Ambiguous, InvalidInput, NotFound
from quoth.core.groups import LIVE, Id, Member, Quoted, QuotedTurn, attachment_from, quote_in
from quoth.core.hits import Hit
from quoth.core.limits import QUERY_CHARACTERS
from quoth.core.profile import Portrait
from quoth.core.records import Message
from quoth.render.group import MOST_EARLIER, ChatContext, context_text
from quoth.store.lookups import ChatPart
from quoth.store.members import RosterEntry
from quoth.store.people import HandleKey
from quoth.store.scope import SpaceScope
from quoth.text.secrets import Masker

# A query, a conversation's ref and a limit.
Search = Callable[[str, str, int], Sequence[Hit]]
_Shown = TypeVar("_Shown", bound=Message)

_log = logging.getLogger("quoth")

# No turn costs fewer tokens than this.
_LEAST_TURN = 8
# Whether a chat is a group is read from at least this many turns, so that it does not depend on the budget.
_LEAST_HISTORY = 50
_MOST_HISTORY = 5000
_MOST_PASSED_OVER = 40
# More than any quote shows.
_QUOTED_LENGTH = 1000


class ContextBuilder:
    """One chat, for one call of `context`."""

    def __init__(self, scope: SpaceScope, conversation: Id, search: Search, portrait: Callable[[], Portrait]) -> None:
        self._scope = scope
        self._store = scope.store
        self._space_id = scope.space_id
        self._search = search
        self._portrait = portrait
        self._strands = self._shown(conversation)
        self._ids = {strand.ref: strand.id for strand in self._strands}

    def text(self, query: str | None, caller: Id | None, budget: int, also: Iterable[Id], direct: bool | None) -> str:
        if not isinstance(budget, int) or budget < 0:
            raise InvalidInput(f"The budget must be a number of tokens, not {budget!r}.")
        store, notes, others = self._store, self._store.member_notes(self._scope.space), self._others(also)
        with store.snapshot():
            everyone = seated(store, self._space_id, self._strands)
            history = self._history(min(max(budget // _LEAST_TURN, _LEAST_HISTORY), _MOST_HISTORY))
        members = listed(everyone)
        asking = self._caller(caller, members)
        is_group = direct is False or _is_group(everyone, asking)
        # So far, a group in which only the owner has spoken looks like a direct chat, but for the turns' role.
        roles = {message.role for message in history}
        is_private = not is_group and (direct or ("user" in roles and "human" not in roles))
        present = [member for member in members if not member.left]
        first = {each.id: each for each in [*filter(None, [asking]), *present] if each.id}
        scene = ChatContext(
            caller=asking,
            roster=present if is_group else [],
            noted=[first[id] for id in notes.among(list(first))],
            note=cache(notes.read),
            portrait=self._portrait() if is_private and asking and self._is_owner(asking) else None,
            history=history,
            records=max(len(history), sum(strand.records for strand in self._strands)),
            search=lambda shown: self._earlier(query, [*(strand.ref for strand in self._strands), *others], shown),
            quote=cache(self._quote),
            others=others,
        )
        return context_text(scene, self._scope.settings.zone, budget)

    def _shown(self, conversation: Id) -> list[ChatPart]:
        chat = chat_named(self._store, self._space_id, conversation)
        if chat.doubt and not chat.strands:
            raise Ambiguous(chat.doubt)
        if chat.doubt:  # An import must not stop a running bot, which still has its own turns.
            _log.warning(chat.doubt)
        return [each for each in chat.strands if not each.trashed]

    def _others(self, names: Iterable[Id]) -> dict[str, str]:
        others = {}
        for name in [names] if isinstance(names, str | int) else names:
            shown = self._shown(name)
            if not shown and not chat_named(self._store, self._space_id, name).strands:
                raise NotFound(
                    f"No conversation in this space has the id or ref {name!r}. `quoth conversations` lists them."
                )
            for strand in shown:
                if strand.ref not in self._ids:
                    self._ids[strand.ref], others[strand.ref] = strand.id, str(name)
        return others

    def _history(self, most: int) -> list[Message]:
        history: list[Message] = []
        for strand in reversed(self._strands):
            if len(history) < most:
                history[:0] = self._store.messages.backward(self._space_id, strand.id, most - len(history))
        return [self._resolved(message) for message in history]

    def _caller(self, caller: Id | None, members: Sequence[Member]) -> Member | None:
        if (given := optional_id(caller, "The caller")) is None:
            return None
        id = self._canonical(given)
        by_id = (member for member in members if member.id == id)
        by_name = (member for member in members if member.id is None and member.name == given)
        return next(by_id, None) or next(by_name, None) or Member(id=id)

    def _is_owner(self, caller: Member) -> bool:
        """Only in this chat's own sources, since another platform may use the same id for someone else."""
        places: list[tuple[str, int | None]] = [(strand.source, strand.id) for strand in self._strands]
        places += [("native", None)] if any(strand.source == "native" for strand in self._strands) else []
        keys = (HandleKey(source, caller.id, caller.name, place) for source, place in places or [(LIVE, None)])
        return any(self._store.rosters.is_owner(self._space_id, key) for key in keys)

    def _earlier(self, query: str | None, refs: Sequence[str], shown: int) -> list[Hit]:
        if not query or not query.strip():
            return []
        limit = MOST_EARLIER + min(shown, _MOST_PASSED_OVER)
        # A bot passes what somebody wrote, and must get its context however long that is.
        opening, hits = query[:QUERY_CHARACTERS], []
        for ref in refs:
            with suppress(NotFound):  # It holds no message yet, or went to the trash just now.
                hits += [hit for hit in self._search(opening, ref, limit) if hit.conversation_ref == ref]
        return [self._resolved(hit) for hit in sorted(hits, key=lambda hit: -hit.score)[:limit]]

    def _quote(self, reply: Message) -> Quoted | None:
        """Whom and what a reply quotes: from the record if it is there, else as the platform sent it along."""
        sent = quote_in(reply.meta) or Quoted()
        if not reply.reply_to and sent == Quoted():
            return None
        own = self._ids[reply.conversation_ref]
        chat = [strand.id for strand in self._strands]
        places = [own, *chat] if own in chat else [own]
        ids = next(filter(None, (records_of(self._store, id, reply.reply_to) for id in places if reply.reply_to)), [])
        loaded = self._store.messages.load(self._space_id, ids)
        if not (records := [self._resolved(loaded[id]) for id in ids if id in loaded]):
            return replace(sent, author_id=sent.author_id and self._canonical(str(sent.author_id)))
        first = records[0]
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

    def _resolved(self, message: _Shown) -> _Shown:
        """Live turns were moved when their alias became known. Imported ones were not."""
        if message.source == LIVE or not message.author_id:
            return message
        return replace(message, author_id=self._canonical(message.author_id))

    def _canonical(self, id: str) -> str:
        return self._store.rosters.aliases.canonical(self._space_id, id)


def _is_group(everyone: Sequence[RosterEntry], caller: Member | None) -> bool:
    """Someone's joining or leaving was reported, or there ever was more than one person."""
    people = {id or (None, seat.name) for id, seat in everyone}
    people |= {caller.id or (None, caller.name)} if caller else set()
    return len(people) > 1 or any(seat.state in ("joined", "left") for _, seat in everyone)
