"""Erasing recorded turns."""

from collections.abc import Collection
from itertools import chain

from quoth.admin.forget.runner import ForgetRunner
from quoth.chats.ids import all_under, answer_id, chat_named, optional_id, records_by_turn, turn_of
from quoth.core.errors import InvalidInput
from quoth.core.groups import LIVE, QUOTED, Id, quote_in
from quoth.core.records import Message
from quoth.store import Store
from quoth.store.people import HandleKey
from quoth.store.scope import SpaceScope


def retract(
    scope: SpaceScope, runner: ForgetRunner, conversation: Id | None, id: Id | None, author_id: Id | None
) -> int:
    """Erase one turn, or all of an author's, and return how many records went."""
    turn_id, author = optional_id(id, "id"), optional_id(author_id, "author_id")
    if (id is None) == (author_id is None) or not (turn_id or author):
        raise InvalidInput("Name what to retract: either a turn's `id` or an `author_id`.")
    if turn_id and conversation is None:
        raise InvalidInput("A turn's id is unique only in its conversation. Name the conversation too.")
    store, space_id = scope.store, scope.space_id
    if not space_id:
        return 0
    with runner.unattended(batched=True) as erase:
        if conversation is None:
            conversations = store.rosters.live.conversations(space_id)
        else:
            conversations = [each.id for each in chat_named(store, space_id, conversation).parts if each.source == LIVE]
        found = _Retraction(store, space_id)
        for conversation_id in conversations:
            if author:
                found.add_author(conversation_id, author)
            elif turn_id:
                found.add_turn(conversation_id, turn_id)
        if found.messages or found.quoting or found.members:
            erase(found.messages, found.quoting - found.messages)
        for conversation_id, handle_id in found.members:
            store.rosters.unname(conversation_id, handle_id)
    return len(found.messages)


def retract_last(scope: SpaceScope, runner: ForgetRunner, conversation: Id) -> Message | None:
    """Erase the last record of a live conversation, and return it."""
    store, space_id = scope.store, scope.space_id
    if not space_id:
        return None
    with runner.unattended(batched=True) as erase:
        for part in chat_named(store, space_id, conversation).parts:
            if part.source == LIVE and not part.trashed and (id := store.rosters.live.last_message(part.id)):
                message = store.messages.load(space_id, [id])[id]
                erase([id])
                return message
    return None


class _Retraction:
    """Marks turns as retracted, and collects what has to be erased for them."""

    def __init__(self, store: Store, space_id: int) -> None:
        self._store = store
        self._live = store.rosters.live
        self._space_id = space_id
        self.messages: set[int] = set()
        # The replies that hold a copy of their words.
        self.quoting: set[int] = set()
        # The conversations and handles of the members who lose their name.
        self.members: list[tuple[int, int]] = []

    def add_turn(self, conversation_id: int, turn_id: str) -> None:
        self._add_turns(conversation_id, {turn_id}, all_under(self._store, conversation_id, turn_id))

    def add_author(self, conversation_id: int, author: str) -> None:
        store, space_id = self._store, self._space_id
        author_id = store.rosters.aliases.canonical(space_id, author)
        ids = {author_id, *store.rosters.aliases.of(space_id, author_id)}
        handle = store.handles.find(space_id, HandleKey(LIVE, author_id, None, None))
        written = self._live.written_by(conversation_id, handle.id) if handle else []
        theirs = self._turns_of(written)
        answers = store.lookups.by_source_ids(conversation_id, [answer_id(id) for id in theirs]).values()
        self._add_turns(conversation_id, theirs, [*written, *(answer.id for answer in answers)], ids)
        self.members += [(conversation_id, handle.id)] if handle else []

    def _add_turns(
        self, conversation_id: int, turns: set[str], records: list[int], authors: Collection[str] = ()
    ) -> None:
        """Add turns with the assistant's replies to them, and the quotes of either or of one of the `authors`."""
        replies = self._live.answers_to(conversation_id, turns)
        answers = self._turns_of(replies)
        files = chain.from_iterable(records_by_turn(self._store, conversation_id, answers).values())
        gone = turns | answers
        for reply in self._live.mentioning(conversation_id, QUOTED):
            if reply.reply_to in gone or ((quote := quote_in(reply.meta)) and quote.author_id in authors):
                self.quoting.add(reply.id)
                # A turn that was only ever quoted is marked too, or the next reply to it would bring it back.
                gone.update(filter(None, [reply.reply_to]))
        self._live.mark_retracted(self._space_id, conversation_id, gone)
        self._add(conversation_id, [*records, *replies, *files])

    def _turns_of(self, records: list[int]) -> set[str]:
        return {turn_of(each.source_id) for each in self._store.lookups.by_ids(records).values() if each.source_id}

    def _add(self, conversation_id: int, ids: list[int]) -> None:
        """Add messages, with the captions and transcripts that their attachments were given."""
        described = [f"{form}:{self._live.get(id).ref}" for id in ids for form in ("caption", "transcript")]
        captions = self._store.lookups.by_source_ids(conversation_id, described).values()
        self.messages.update(ids, (known.id for known in captions))
