"""Finding the stored conversation that an incoming one continues, and its messages in it."""

from array import array
from collections.abc import Collection
from dataclasses import dataclass

from quoth.intake.alignment import UNMATCHED
from quoth.intake.chats import Incoming
from quoth.intake.overlap import Overlap, overlap
from quoth.intake.prints import Prints, shared_id_key
from quoth.store import Store
from quoth.store.matching import Known

_CANDIDATES = 12
_PROBES = 20_000
# Shared messages that make two chats one although their titles differ: groups get renamed.
_DESPITE_TITLE = 3


@dataclass(frozen=True)
class _Match:
    conversation_id: int
    overlap: Overlap
    # For each incoming turn without an id: the stored message's id and handle, or 0.
    ids: "array[int]"
    handles: "array[int]"


def locate(store: Store, incoming: Incoming) -> None:
    """Set the conversation of one that names itself."""
    space_id, chat = store.spaces.find(incoming.space), incoming.chat
    if chat.id:
        incoming.conversation_id = store.conversations.by_source_id(space_id, incoming.source, chat.id)
    elif chat.ref:
        incoming.conversation_id = store.conversations.by_ref(space_id, chat.ref)


def known_by_id(store: Store, space_id: int, incoming: Incoming, ids: Collection[str]) -> dict[str | None, Known]:
    known: dict[str | None, Known] = {}
    if incoming.chat.shared_ids:
        known = store.matching.by_shared_ids(space_id, [shared_id_key(incoming.source, id) for id in ids])
    if incoming.conversation_id:
        known |= store.matching.by_source_ids(incoming.conversation_id, [id for id in ids if id not in known])
    return known


def match_sequence(store: Store, incoming: Incoming) -> "array[int] | None":
    """Set the conversation and the alignment of turns without ids. Returns the stored handle of each."""
    incoming.aligned = None
    if incoming.prints is None:
        return None
    if named := incoming.into or incoming.conversation_id:
        incoming.conversation_id = named
        match: _Match | None = _compare(store, incoming.prints, named)
        # Equal text at an equal time is the same message. With no times, only a true overlap says so.
        if match and not (match.overlap.timed or match.overlap.is_convincing):
            match = None
    else:
        match = _recognise(store, incoming, incoming.prints) if incoming.anonymous else None
    if match is None:
        return None
    incoming.conversation_id, incoming.aligned = match.conversation_id, match.ids
    return match.handles


def lookalikes(store: Store, incoming: Incoming) -> list[int]:
    """Stored chats with the title and the senders of one that matched none."""
    senders = {voice.name for voice in incoming.voices.values() if voice.speaks}
    name = incoming.chat.title or incoming.file_name
    alike = []
    for id, naming in store.conversations.without_ids(store.spaces.find(incoming.space), incoming.source).items():
        if (naming.own_title or naming.file_name) == name:
            stored = store.handles.names_in(id)
            if 2 * len(senders & stored) > min(len(senders), len(stored)):
                alike.append(id)
    return alike


def _recognise(store: Store, incoming: Incoming, prints: Prints) -> _Match | None:
    space_id = store.spaces.find(incoming.space)
    stored = store.conversations.without_ids(space_id, incoming.source)
    if not stored:
        return None
    candidates = list(stored)
    if len(stored) > 1:
        candidates = [id for id, _ in _sharing(store, space_id, prints) if id in stored][:_CANDIDATES]
    best = None
    for id in candidates:
        match = _compare(store, prints, id)
        found, titles = match.overlap, (incoming.chat.title, stored[id].own_title)
        identical = found.covers_incoming and found.covers_stored and found.messages > 1
        other_title = all(titles) and titles[0] != titles[1] and found.messages < _DESPITE_TITLE and not identical
        rank = (found.weight, titles[0] == titles[1], found.covers_stored)
        if found.is_convincing and not other_title and (best is None or rank > best[0]):
            best = rank, match
    return best[1] if best else None


def _sharing(store: Store, space_id: int, prints: Prints) -> list[tuple[int, int]]:
    """Conversations by the number of this chat's texts that they hold."""
    counts = store.matching.sharing_texts(space_id, ())
    for start in range(0, len(prints), _PROBES):
        counts += store.matching.sharing_texts(space_id, set(prints.keys[start : start + _PROBES]))
    return counts.most_common()


def _compare(store: Store, prints: Prints, conversation_id: int) -> _Match:
    # A blocked sender's messages were never stored, and would look like a disagreement.
    blocked = store.handles.blocked_in(conversation_id)
    kept = [index for index in range(len(prints)) if prints.author(index) not in blocked] if blocked else None
    stored, ids, handles = Prints(), array("q"), array("q")
    for each in store.matching.prints(conversation_id):
        if each.author not in blocked:
            stored.add_stored(each)
            ids.append(each.id)
            handles.append(each.handle_id or 0)
    found = overlap(prints if kept is None else prints.only(kept), stored)
    match = _Match(conversation_id, found, array("q", [0]) * len(prints), array("q", [0]) * len(prints))
    for index, place in zip(kept or range(len(prints)), found.matches, strict=False):
        if place != UNMATCHED:
            match.ids[index], match.handles[index] = ids[place], handles[place]
    return match
