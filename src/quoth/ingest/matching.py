"""Finding the stored conversation that an incoming one continues, and its messages in it."""

from array import array
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from quoth.core.turns import Role
from quoth.ingest.alignment import UNMATCHED
from quoth.ingest.fingerprints import NO_CLOCK, Fingerprints, shared_id_key
from quoth.ingest.incoming import IncomingChat, StoredPositions
from quoth.ingest.misreadings import find_misread, misread_names
from quoth.ingest.overlap import ChatTraits, MatchVerdict, Overlap, judge_match, overlap, overlap_of_forms
from quoth.store import Store
from quoth.store.conversations import ConversationNames
from quoth.store.lookups import KnownMessage

_MOST_CANDIDATES = 12
_LOOKUP_SIZE = 20_000


@dataclass(frozen=True)
class _Match:
    conversation_id: int
    overlap: Overlap
    # For each turn that is matched by sequence: the stored message's id and handle, or 0.
    ids: "array[int]"
    handles: "array[int]"
    misread: frozenset[int] = frozenset()


def locate(store: Store, incoming: IncomingChat) -> None:
    """Set `conversation_id` for a chat that has an id or a ref."""
    space_id, chat = store.spaces.find(incoming.space), incoming.chat
    if chat.id:
        incoming.conversation_id = store.conversations.by_source_id(space_id, incoming.source, chat.id)
        if incoming.adopts and not (incoming.conversation_id or store.conversations.get(incoming.adopts).source_id):
            incoming.conversation_id = incoming.adopts
    elif chat.ref:
        incoming.conversation_id = store.conversations.by_ref(space_id, chat.ref) or incoming.conversation_id


def may_meet_other_form(store: Store, incoming: IncomingChat) -> bool:
    """Whether ids alone may miss stored messages of a chat that has been located."""
    if incoming.anonymous or not incoming.has_forms:
        return False
    if store.conversations.any_without_id(store.spaces.find(incoming.space), incoming.source):
        return True
    return bool(incoming.conversation_id and store.lookups.any_without_id(incoming.conversation_id))


def known_by_id(
    store: Store, space_id: int, incoming: IncomingChat, ids: Collection[str]
) -> dict[str | None, KnownMessage]:
    """The stored messages with these source ids: in the chat, or anywhere if its ids are shared."""
    known: dict[str | None, KnownMessage] = {}
    if incoming.chat.shared_ids:
        known = store.lookups.by_shared_ids(space_id, [shared_id_key(incoming.source, id) for id in ids])
    for holder in filter(None, (incoming.conversation_id, *incoming.holders)):
        known |= store.lookups.by_source_ids(holder, [id for id in ids if id not in known])
    return known


def match_sequence(store: Store, incoming: IncomingChat) -> "array[int] | None":
    """Match a chat by its messages, setting `conversation_id` and `aligned`. Returns each match's handle."""
    incoming.aligned = None
    if incoming.prints is None:
        return None
    if incoming.follows:
        incoming.conversation_id = incoming.follows.conversation_id
    if incoming.anonymous:
        is_located = incoming.is_placed or bool(incoming.chat.ref and incoming.conversation_id)
    else:
        is_located = bool(incoming.conversation_id) or not incoming.meets_other_form
    match = (_match_located if is_located else _match_unlocated)(store, incoming, incoming.prints)
    if is_located and incoming.meets_other_form:
        match = _add_other_forms(store, incoming, incoming.prints, match)
    if incoming.pins and (not is_located or incoming.conversation_id == incoming.pins.conversation_id):
        match = _apply_pins(store, incoming, incoming.prints, incoming.pins, match)
    if match:
        incoming.conversation_id, incoming.aligned, incoming.misread = match.conversation_id, match.ids, match.misread
    if incoming.any_form and incoming.conversation_id:
        space_id = store.spaces.find(incoming.space)
        incoming.author_ids = store.handles.ids_by_name(space_id, incoming.source, incoming.conversation_id)
    return match.handles if match else None


def earlier_reading(store: Store, incoming: IncomingChat, hash: str, version: int) -> StoredPositions | None:
    """The messages that an earlier version of the source made of these very bytes, if they pair off by their times.

    It may have read every text differently, as it did under a wrong encoding.
    """
    prints, space_id = incoming.prints, store.spaces.find(incoming.space)
    if not (prints and len(prints) == incoming.turns and incoming.anonymous) or incoming.has_forms:
        return None
    for import_id in (id for id, is_same in store.imports.of_export(space_id, hash, "").items() if is_same):
        conversations = store.imports.conversations(import_id)
        brought = set(store.imports.brought(import_id, conversations[0])) if len(conversations) == 1 else set()
        if len(brought) != len(prints) or store.lookups.by_ids([min(brought)])[min(brought)].reader_version >= version:
            continue
        stored = [each for each in store.lookups.fingerprints(conversations[0]) if each.id in brought]
        if [NO_CLOCK if each.clock is None else each.clock for each in stored] == list(prints.clocks):
            pairs = {turn: (each.id, each.handle_id or 0) for turn, each in enumerate(stored)}
            return StoredPositions(conversations[0], array("q", pairs), pairs, set())
    return None


def _match_located(store: Store, incoming: IncomingChat, prints: Fingerprints) -> _Match | None:
    """Align the chat with the conversation that it is known to continue."""
    if not incoming.conversation_id:
        return None
    match = _compare(store, incoming, prints, incoming.conversation_id)
    # Equal text at an equal time is the same message. With no times, only a true overlap says so.
    return match if match.overlap.timed or match.overlap.is_convincing else None


def _apply_pins(
    store: Store, incoming: IncomingChat, prints: Fingerprints, pins: StoredPositions, match: _Match | None
) -> _Match:
    """Override the match with the pins. It still adds the rest, such as what an earlier file stored."""
    incoming.conversation_id = match.conversation_id if match else pins.conversation_id
    match = match or _match_located(store, incoming, prints) or _unmatched(pins.conversation_id, prints)
    turns = [turn for turn in pins.sequenced if turn not in pins.left_out]
    pinned = {id for id, _ in pins.stored.values()}
    for index, turn in zip(range(len(prints)), turns, strict=False):
        if turn in pins.stored or match.ids[index] in pinned:
            match.ids[index], match.handles[index] = pins.stored.get(turn, (0, 0))
    return match


def _unmatched(conversation_id: int, prints: Fingerprints) -> _Match:
    nothing = array("q", [0]) * len(prints)
    return _Match(conversation_id, Overlap(array("q")), nothing, nothing[:])


def _match_unlocated(store: Store, incoming: IncomingChat, prints: Fingerprints) -> _Match | None:
    """Find the conversation by its messages, and note in `doubtful` those that it only might be."""
    same: list[_Match] = []
    incoming.doubtful = {}
    for match, verdict in _candidates(store, incoming, prints):
        if verdict is MatchVerdict.SAME:
            same.append(match)
        elif verdict is MatchVerdict.DOUBTFUL:
            incoming.doubtful[match.conversation_id] = match.overlap.messages
    if not same:
        return None
    best, *others = sorted(same, key=lambda match: (-match.overlap.weight, not match.overlap.covers_stored))
    return _combine(best, others)


def _add_other_forms(store: Store, incoming: IncomingChat, prints: Fingerprints, match: _Match | None) -> _Match | None:
    """Add what another form of the chat brought to a conversation of its own, while the two shared no message."""
    own = incoming.conversation_id
    candidates = _candidates(store, incoming, prints)
    others = [other for other, verdict in candidates if verdict is MatchVerdict.SAME and other.conversation_id != own]
    return _combine(match or _unmatched(own, prints), others) if own and others else match


def _combine(match: _Match, others: list[_Match]) -> _Match:
    """Add the matches with other conversations: an export can bridge stretches that were stored apart."""
    for other in others:
        for index, id in enumerate(other.ids):
            match.ids[index] = match.ids[index] or id
    return match


def closest(store: Store, incoming: IncomingChat, prints: Fingerprints) -> dict[int, ConversationNames]:
    """The stored chats of this source that share the most texts with this one."""
    space_id, sharing = store.spaces.find(incoming.space), Counter[int]()
    for start in range(0, len(prints), _LOOKUP_SIZE):
        sharing += store.lookups.sharing_texts(space_id, set(prints.keys[start : start + _LOOKUP_SIZE]))
    stored = store.conversations.names(incoming.source, sharing, with_ids=incoming.any_form)
    return {id: stored[id] for id in [id for id, _ in sharing.most_common() if id in stored][:_MOST_CANDIDATES]}


def traits_of(store: Store, conversation_id: int, names: ConversationNames) -> ChatTraits:
    return ChatTraits(names.own_title, names.file_name, frozenset(store.handles.names_in(conversation_id)))


def _candidates(store: Store, incoming: IncomingChat, prints: Fingerprints) -> Iterator[tuple[_Match, MatchVerdict]]:
    """The stored chats that share the most texts with this one, and those with its name."""
    space_id, ours = store.spaces.find(incoming.space), incoming.traits
    if not (incoming.any_form or store.conversations.any_without_id(space_id, incoming.source)):
        return
    similar = closest(store, incoming, prints)
    stored = similar | store.conversations.without_ids_named(space_id, incoming.source, ours.name)
    right_names = misread_names(ours.senders) if stored else {}
    for id in stored:
        theirs = traits_of(store, id, stored[id])
        respelt = theirs._replace(senders=frozenset(right_names.get(name, name) for name in theirs.senders))
        # A namesake may share only common texts, which were not counted.
        if id in similar or (stored[id].records and ours.resembles(respelt)):
            match = _compare(store, incoming, prints, id)
            # Two forms that share no message double nothing if they stay apart, so nobody is asked.
            if match.overlap.messages or (incoming.anonymous and not stored[id].has_id):
                yield match, judge_match(match.overlap, ours, theirs)
        elif incoming.anonymous and ours.resembles(theirs):
            # All of its messages were blocked, so its name and its senders are all that there is to go by.
            yield _unmatched(id, prints), MatchVerdict.SAME


def _overlap(incoming: IncomingChat, ours: Fingerprints, stored: Fingerprints) -> Overlap:
    return overlap_of_forms(ours, stored) if incoming.has_forms else overlap(ours, stored, incoming.is_placed)


def _compare(store: Store, incoming: IncomingChat, prints: Fingerprints, conversation_id: int) -> _Match:
    # A blocked sender's messages were never stored, and would look like a disagreement.
    blocked = store.handles.blocked_in(conversation_id)
    kept = [index for index in range(len(prints)) if prints.author(index) not in blocked] if blocked else None
    stored, ids, handles = Fingerprints(), array("q"), array("q")
    outdated: dict[int, Role] = {}
    for each in store.lookups.fingerprints(conversation_id):
        if each.author not in blocked:
            if each.reader_version < incoming.reader_version and each.kind == "message":
                outdated[len(stored)] = each.role
            stored.add_stored(each)
            ids.append(each.id)
            handles.append(each.handle_id or 0)
    ours = prints if kept is None else prints.only(kept)
    found = _overlap(incoming, ours, stored)
    misread = find_misread(store, incoming, ours, stored, ids, found.matches, outdated) if outdated else {}
    if misread:
        for place, index in misread.items():
            stored.keys[place] = ours.keys[index]
        found = _overlap(incoming, ours, stored)
    nothing = array("q", [0]) * len(prints)
    match = _Match(conversation_id, found, nothing, nothing[:], frozenset(ids[place] for place in misread))
    for index, place in zip(kept or range(len(prints)), found.matches, strict=False):
        if place != UNMATCHED:
            match.ids[index], match.handles[index] = ids[place], handles[place]
    return match
