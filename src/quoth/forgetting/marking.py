"""Leaving markers for messages that are about to go, so that no import, capture or delivery brings them back."""

import secrets
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, groupby, pairwise

from quoth.groups.ids import turn_of
from quoth.intake.exclusions import LIVE_SOURCES
from quoth.intake.marker_keys import (
    RUN,
    bare_id,
    chat_key,
    fingerprint,
    id_key,
    is_caption,
    is_told_by_id,
    name_key,
    own_key,
    recaps_key,
    sketch,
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

# A chat without times is known by nothing else, so its first runs are short enough for an early copy to hold them.
_OPENING_RUNS = (2, 2, 4)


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
    salt = store.markers.salt(space_id) or secrets.randbits(63)
    prints = {
        message.id: (salt, value)
        for run in _runs(shell, row, going)
        for value in [fingerprint(salt, (sketch(going[message.id].text) for message in run))]
        for message in run
    }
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


def _runs(shell: Shell, row: list[Traced | Marker], going: dict[int, Known]) -> Iterator[Sequence[Traced]]:
    """The messages that share a fingerprint. No message that stays is among them, or between them."""

    def is_taken(each: Traced | Marker) -> bool:
        is_going = isinstance(each, Traced) and each.id in going
        return is_going and needs_fingerprint(shell.source, shell.source_id, going[each.id].source_id)

    spoken = [each for each in row if each.kind == "message"]
    if any(isinstance(each, Traced) and each.id not in going for each in spoken):
        for stretch in (list(group) for taken, group in groupby(spoken, is_taken) if taken):
            yield from _long_runs(stretch)
        return
    # Nothing stays by which the chat could be known, so the runs pass over what was forgotten before.
    taken = [each for each in spoken if is_taken(each)]
    if all(each.time is None for each in taken):
        yield from filter(None, (taken[start:end] for start, end in pairwise(accumulate(_OPENING_RUNS, initial=0))))
        yield from _long_runs(taken[RUN:])
    elif 1 < len(taken) < RUN:
        yield taken
    else:
        yield from _long_runs(taken)


def _long_runs(stretch: list[Traced]) -> list[list[Traced]]:
    """The last one ends with the stretch, where the next export is likely to overlap it."""
    starts = list(range(0, len(stretch) - RUN + 1, RUN))
    if starts[1:]:
        starts[-1] = len(stretch) - RUN
    return [stretch[start : start + RUN] for start in starts]
