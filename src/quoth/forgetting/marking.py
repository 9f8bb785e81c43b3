"""Leaving markers for messages that are about to go, so that no import, capture or delivery brings them back."""

from collections import defaultdict
from collections.abc import Collection

from quoth.groups.ids import turn_of
from quoth.intake.marker_keys import chat_key, file_key, own_key, turn_key
from quoth.model.groups import LIVE
from quoth.store import Store
from quoth.store.markers import Place
from quoth.store.tracing import Shell


def mark(store: Store, space_id: int, shell: Shell, message_ids: Collection[int], handle_refs: dict[int, str]) -> None:
    # The places of earlier forgets, by the message that they follow. It may be one of those that go now.
    earlier = defaultdict(list)
    for place in store.markers.places(space_id, shell.ref):
        earlier[place.after_ref].append(place)
    keys, places, anchor = [], earlier.pop(None, []), None
    for message in store.tracing.messages(shell.id):
        # No export has a caption that was given later, so nothing can be found by it.
        is_caption = (message.source_id or "").startswith(("caption:", "transcript:"))
        if message.id not in message_ids:
            anchor = anchor if is_caption else message.ref
        elif key := own_key(shell.source, shell.source_id, shell.shared_ids, message.source_id):
            keys.append(key)
            if shell.source == LIVE:
                keys.append(turn_key(LIVE, shell.source_id, turn_of(message.source_id or "")))
        else:
            clock = message.time if message.wall is None else message.wall
            places.append(Place(anchor, clock, message.kind, message.role, handle_refs.get(message.handle_id or 0)))
        places += [place._replace(after_ref=anchor) for place in earlier.pop(message.ref, ())]
    store.markers.add_ids(space_id, keys)
    if places := places + [place for orphans in earlier.values() for place in orphans]:
        file = None if shell.source_id else file_key(shell.file_name)
        store.markers.set_places(
            space_id, shell.ref, shell.source, chat_key(shell.source, shell.source_id), file, places
        )


def keep_retractions(store: Store, space_id: int, shell: Shell) -> None:
    """They are stored with their conversation, which is about to go."""
    store.markers.add_ids(space_id, (turn_key(LIVE, shell.source_id, id) for id in store.tracing.retracted(shell.id)))
