"""Erasing recorded turns."""

from quoth.feature import Bound
from quoth.groups.ids import all_under, answer_id, chat_named, optional_id, turn_of
from quoth.model.errors import InvalidInput
from quoth.model.groups import LIVE, QUOTED, Id, quote_in
from quoth.store import Store
from quoth.store.handles import HandleKey


def retract(bound: Bound, conversation: Id | None, id: Id | None, author_id: Id | None) -> int:
    turn_id, author = optional_id(id, "id"), optional_id(author_id, "author_id")
    if (id is None) == (author_id is None) or not (turn_id or author):
        raise InvalidInput("Name what to retract: either a turn's `id` or an `author_id`.")
    if turn_id and conversation is None:
        raise InvalidInput("A turn's id is unique only in its conversation. Name the conversation too.")
    store, space_id = bound.store, bound.space_id
    if not space_id:
        return 0
    with store.transaction(bound.space):
        if conversation is None:
            conversations = store.rosters.live.conversations(space_id)
        else:
            conversations = [
                each.id for each in chat_named(store, space_id, conversation).strands if each.source == LIVE
            ]
        if author:
            return _by_author(store, space_id, conversations, store.rosters.aliases.canonical(space_id, author))
        assert turn_id
        return sum(_by_id(store, space_id, each, turn_id) for each in conversations)


def _by_id(store: Store, space_id: int, conversation_id: int, turn_id: str) -> int:
    for reply in store.rosters.live.mentioning(conversation_id, QUOTED):
        if reply.reply_to == turn_id:
            store.rosters.live.set_meta(reply.id, _unquoted(reply.meta))
    store.rosters.live.mark_retracted(space_id, conversation_id, [turn_id])
    return _erase(store, space_id, conversation_id, all_under(store, conversation_id, turn_id))


def _by_author(store: Store, space_id: int, conversations: list[int], author_id: str) -> int:
    live, ids = store.rosters.live, {author_id, *store.rosters.aliases.of(space_id, author_id)}
    handle = store.handles.find(space_id, HandleKey(LIVE, author_id, None, None))
    erased = 0
    for conversation_id in conversations:
        written = live.written_by(conversation_id, handle.id) if handle else []
        theirs = {turn_of(each.source_id) for each in store.matching.by_ids(written).values() if each.source_id}
        answers = store.matching.by_source_ids(conversation_id, [answer_id(id) for id in theirs]).values()
        for reply in live.mentioning(conversation_id, QUOTED):
            if reply.reply_to in theirs or ((quote := quote_in(reply.meta)) and quote.author_id in ids):
                live.set_meta(reply.id, _unquoted(reply.meta))
        live.mark_retracted(space_id, conversation_id, theirs)
        erased += _erase(store, space_id, conversation_id, [*written, *(answer.id for answer in answers)])
        if handle:
            store.rosters.unname(conversation_id, handle.id)
    return erased


def _erase(store: Store, space_id: int, conversation_id: int, ids: list[int]) -> int:
    """With the captions and transcripts that their attachments were given."""
    if not ids:
        return 0
    refs = [store.rosters.live.get(id).ref for id in ids]
    described = [f"{form}:{ref}" for ref in refs for form in ("caption", "transcript")]
    gone = {*ids, *(known.id for known in store.matching.by_source_ids(conversation_id, described).values())}
    store.revising.erase(space_id, conversation_id, gone)
    return len(gone)


def _unquoted(meta: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in meta.items() if key != QUOTED}
