"""Leaving markers for messages that are about to go, so that no import, capture or delivery brings them back."""

import secrets
from collections.abc import Collection, Iterator
from itertools import groupby
from typing import TypeGuard

from quoth.groups.ids import turn_of
from quoth.intake import stand_ins
from quoth.intake.exclusions import LIVE_SOURCES
from quoth.intake.fingerprints import fingerprint, long_runs, runs_of_whole_chat, sketch
from quoth.intake.marker_keys import (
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
from quoth.intake.outline import in_order, needs_fingerprint
from quoth.model.groups import LIVE
from quoth.model.markers import MarkedChat, Marker
from quoth.sources.made_ids import is_made_from_text
from quoth.store import Store
from quoth.store.matching import Known
from quoth.store.tracing import Shell, Traced


def mark(store: Store, space_id: int, shell: Shell, message_ids: Collection[int]) -> None:
    """A message leaves a hash of its id, a marker in its place, or both where its id is not in every export."""
    going = store.matching.by_ids(message_ids)
    store.markers.add_ids(space_id, (key for each in going.values() for key in _id_keys(shell, each)))
    if going and shell.source in LIVE_SOURCES:
        store.markers.add_ids(space_id, [recaps_key(shell.source, shell.source_id)])
    held = store.markers.chat(space_id, shell.ref)
    if not held and all(_needs_no_place(shell, each.source_id) for each in going.values()):
        return
    key = chat_key(shell.source, shell.source_id)
    # It was forgotten whole, and went on under a new ref.
    past = [chat for chat in store.markers.chats_with_key(space_id, key) if chat.ref != shell.ref] if key else []
    earlier = [marker for chat in (*past, *filter(None, [held])) for marker in chat.markers]
    row = [
        earlier[each] if isinstance(each, int) else each
        for each in in_order(store.tracing.messages(shell.id), earlier)
        if isinstance(each, int) or not is_caption(each.source_id)
    ]
    runs = _runs(shell, row, going)
    salt = (runs and store.markers.salt(space_id)) or secrets.randbits(63)
    prints: dict[int, tuple[int, int]] = {}
    for run in runs:
        value = fingerprint(salt, [sketch(going[message.id].text) for message in run])
        prints |= {message.id: (salt, value) for message in run}
    markers, after = [], None
    for each in row:
        if isinstance(each, Marker):
            markers.append(each._replace(after_ref=after))
        elif each.id not in going:
            after = each.ref
        elif not _needs_no_place(shell, each.source_id):
            markers.append(_marker(shell, each, after, going[each.id].reader_version, *prints.get(each.id, ())))
    name = name_key(shell.own_title or shell.file_name) or (held.name_key if held else None)
    store.markers.put(space_id, MarkedChat(shell.ref, shell.source, key, name, markers), past)
    if shell.source in stand_ins.SOURCES:
        turns = ((each.id, each.source_id, each.id in going) for each in row if isinstance(each, Traced))
        renamed = {id: stand_ins.stand_in(source_id) for id, source_id in stand_ins.dependents(turns)}
        stand_ins.rename(store, shell.source, shell.shared_ids, renamed)


def keep_retractions(store: Store, space_id: int, shell: Shell) -> None:
    """They are stored with their conversation, which is about to go."""
    store.markers.add_ids(space_id, (turn_key(LIVE, shell.source_id, id) for id in store.tracing.retracted(shell.id)))


def _id_keys(shell: Shell, message: Known) -> Iterator[int]:
    source_id = message.source_id
    if key := own_key(shell.source, shell.source_id, shell.shared_ids, source_id):
        yield key
        yield from (version_key(key, version) for version in range(2, message.reader_version + 1))
        if shell.source == LIVE:
            yield turn_key(LIVE, shell.source_id, turn_of(source_id or ""))


def _needs_no_place(shell: Shell, source_id: str | None) -> bool:
    return bool(source_id and shell.source == LIVE) or is_told_by_id(shell.source, shell.source_id, source_id)


def _marker(
    shell: Shell, message: Traced, after: str | None, version: int, salt: int | None = None, value: int | None = None
) -> Marker:
    id = message.source_id
    key = None if is_made_from_text(shell.source, bare_id(id or "")) else id_key(shell.source, shell.source_id, id)
    place = after, message.clock, message.kind, message.role, message.handle_ref
    return Marker(*place, key or None, message.utc_offset, version, salt, value)


def _runs(shell: Shell, row: list[Traced | Marker], going: dict[int, Known]) -> list[list[Traced]]:
    """The messages that share a fingerprint. No message that stays is among them, or between them."""

    def is_taken(each: Traced | Marker) -> TypeGuard[Traced]:
        if isinstance(each, Marker) or each.id not in going:
            return False
        return needs_fingerprint(shell.source, shell.source_id, each.source_id)

    spoken = [each for each in row if each.kind == "message"]
    if any(isinstance(each, Traced) and each.id not in going for each in spoken):
        stretches = (list(filter(is_taken, stretch)) for _, stretch in groupby(spoken, is_taken))
        return [run for stretch in stretches for run in long_runs(stretch)]
    # The runs pass over what was forgotten before, since nothing else can tell the chat.
    taken = list(filter(is_taken, spoken))
    return runs_of_whole_chat(taken, is_timed=any(each.time is not None for each in taken))
