"""Markers for messages that are about to go, so that no import, capture or delivery brings them back."""

import secrets
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import TypeGuard

from quoth.chats.ids import turn_of
from quoth.core.groups import LIVE
from quoth.core.markers import MarkedChat, Marker
from quoth.ingest import stand_ins
from quoth.ingest.exclusions import LIVE_SOURCES
from quoth.ingest.markers.keys import (
    bare_id,
    chat_key,
    id_key,
    is_caption,
    is_told_by_id,
    name_key,
    own_key,
    recaps_key,
    turn_key,
    version_key,
)
from quoth.ingest.markers.outline import in_order, needs_fingerprint
from quoth.ingest.markers.runs import fingerprint, long_runs, runs_of_whole_chat, sketch
from quoth.sources.base import is_made_from_text
from quoth.store import Store
from quoth.store.lookups import KnownMessage
from quoth.store.tracing import TracedConversation, TracedMessage


def leave_markers(store: Store, space_id: int, chat: TracedConversation, message_ids: Collection[int]) -> None:
    """A message leaves a hash of its id, a marker in its place, or both where its id is not in every export."""
    going = store.lookups.by_ids(message_ids)
    store.markers.add_ids(space_id, (key for each in going.values() for key in _id_keys(chat, each)))
    if going and chat.source in LIVE_SOURCES:
        store.markers.add_ids(space_id, [recaps_key(chat.source, chat.source_id)])
    held = store.markers.chat(space_id, chat.ref)
    if not held and all(_needs_no_place(chat, each.source_id) for each in going.values()):
        return
    key = chat_key(chat.source, chat.source_id)
    # It was forgotten whole, and went on under a new ref.
    past = [each for each in store.markers.chats_with_key(space_id, key) if each.ref != chat.ref] if key else []
    earlier = [marker for each in (*past, *filter(None, [held])) for marker in each.markers]
    row = [
        earlier[each] if isinstance(each, int) else each
        for each in in_order(store.tracing.messages(chat.id), earlier)
        if isinstance(each, int) or not is_caption(each.source_id)
    ]
    runs = _runs(chat, row, going)
    salt = (runs and store.markers.salt(space_id)) or secrets.randbits(63)
    fingerprints: dict[int, tuple[int, int]] = {}
    for run in runs:
        value = fingerprint(salt, [sketch(going[message.id].text) for message in run])
        fingerprints |= {message.id: (salt, value) for message in run}
    markers, after = [], None
    for each in row:
        if isinstance(each, Marker):
            markers.append(each._replace(after_ref=after))
        elif each.id not in going:
            after = each.ref
        elif not _needs_no_place(chat, each.source_id):
            markers.append(_marker(chat, each, after, going[each.id].reader_version, *fingerprints.get(each.id, ())))
    name = name_key(chat.own_title or chat.file_name) or (held.name_key if held else None)
    store.markers.put(space_id, MarkedChat(chat.ref, chat.source, key, name, markers), past)
    if chat.source in stand_ins.SOURCES:
        turns = ((each.id, each.source_id, each.id in going) for each in row if isinstance(each, TracedMessage))
        renamed = {id: stand_ins.stand_in(source_id) for id, source_id in stand_ins.dependents(turns)}
        stand_ins.rename(store, chat.source, chat.shared_ids, renamed)


def keep_retractions(store: Store, space_id: int, chat: TracedConversation) -> None:
    """Keep the ids of retracted turns, which are stored with a conversation that is about to go."""
    store.markers.add_ids(space_id, (turn_key(LIVE, chat.source_id, id) for id in store.tracing.retracted(chat.id)))


def _id_keys(chat: TracedConversation, message: KnownMessage) -> Iterator[int]:
    source_id = message.source_id
    if key := own_key(chat.source, chat.source_id, chat.shared_ids, source_id):
        yield key
        yield from (version_key(key, version) for version in range(2, message.reader_version + 1))
        if chat.source == LIVE:
            yield turn_key(LIVE, chat.source_id, turn_of(source_id or ""))


def _needs_no_place(chat: TracedConversation, source_id: str | None) -> bool:
    return bool(source_id and chat.source == LIVE) or is_told_by_id(chat.source, chat.source_id, source_id)


def _marker(
    chat: TracedConversation,
    message: TracedMessage,
    after: str | None,
    version: int,
    salt: int | None = None,
    value: int | None = None,
) -> Marker:
    id = message.source_id
    key = None if is_made_from_text(chat.source, bare_id(id or "")) else id_key(chat.source, chat.source_id, id)
    place = after, message.clock, message.kind, message.role, message.handle_ref
    return Marker(*place, key or None, message.utc_offset, version, salt, value)


def _runs(
    chat: TracedConversation, row: list[TracedMessage | Marker], going: dict[int, KnownMessage]
) -> list[list[TracedMessage]]:
    """The messages that share a fingerprint. No message that stays is among them, or between them."""

    def is_taken(each: TracedMessage | Marker) -> TypeGuard[TracedMessage]:
        if isinstance(each, Marker) or each.id not in going:
            return False
        return needs_fingerprint(chat.source, chat.source_id, each.source_id)

    spoken = [each for each in row if each.kind == "message"]
    if any(isinstance(each, TracedMessage) and each.id not in going for each in spoken):
        stretches = (list(filter(is_taken, stretch)) for _, stretch in groupby(spoken, is_taken))
        return [run for stretch in stretches for run in long_runs(stretch)]
    # The runs pass over what was forgotten before, since nothing else can tell the chat.
    taken = list(filter(is_taken, spoken))
    return runs_of_whole_chat(taken, is_timed=any(each.time is not None for each in taken))
