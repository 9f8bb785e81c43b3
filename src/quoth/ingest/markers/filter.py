"""Keeping what was forgotten out of an import or a capture."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC
from heapq import nsmallest
from itertools import groupby, islice, pairwise
from typing import NamedTuple, get_args

from quoth.core.markers import MarkedChat, Marker
from quoth.core.turns import Chat, Omitted, Problem, SpaceState, Turn
from quoth.ingest import matching, stand_ins
from quoth.ingest.clocks import DAY, MINUTE
from quoth.ingest.fingerprints import NO_CLOCK, SEVERAL_FORMS, Fingerprints, text_key, weight_of
from quoth.ingest.incoming import IncomingChat, SenderStats, StoredPositions, sender_of, times_of
from quoth.ingest.markers.held_back import HELD_BACK, HeldBack, Placed
from quoth.ingest.markers.keys import Labels, chat_key, file_keys, labels_key, name_key, own_key
from quoth.ingest.markers.outline import ExportOutline, StoredOutline
from quoth.ingest.markers.pairing import Pairing, PairingHints
from quoth.ingest.markers.runs import RUN, UNBROKEN, fingerprint, fingerprints_of
from quoth.ingest.overlap import TELLING, MatchVerdict, judge_match
from quoth.sources.base import Source
from quoth.store import Store

# Which conversations with markers an export may be of, found without comparing it with each.

_MOST_GUESSES = 12
_PAUSES = 6


class MarkerIndex:
    """The markers of one source in one space."""

    def __init__(self, chats: Iterable[MarkedChat]) -> None:
        self.chats = {chat.ref: chat for chat in chats}
        self.by_chat_key: defaultdict[int | None, list[str]] = defaultdict(list)
        self._by_name: defaultdict[int | None, list[str]] = defaultdict(list)
        self._by_fingerprint: defaultdict[int, list[str]] = defaultdict(list)
        self._by_minute: defaultdict[int, list[str]] = defaultdict(list)
        self._by_rhythm: defaultdict[int, set[str]] = defaultdict(set)
        self._minutes: dict[str, list[int]] = {}
        # The salt of each chat's first runs, and which of the chat's messages are in them.
        self._openings: set[tuple[int, tuple[int, ...]]] = set()
        # Those that are known by their file's name alone, and stand for a chat of the file that is being read.
        self.claimed: set[str] = set()
        # Many chats open alike. Those that go on have other runs, so the shortest come first.
        for chat in sorted(self.chats.values(), key=lambda chat: len(chat.markers)):
            self._add(chat)

    def _add(self, chat: MarkedChat) -> None:
        self.by_chat_key[chat.chat_key].append(chat.ref)
        self._by_name[chat.name_key].append(chat.ref)
        spoken = (marker for marker in chat.markers if marker.kind == "message")
        for number, run in enumerate(fingerprints_of((rank, rank, marker) for rank, marker in enumerate(spoken))):
            if not number or len(run.ranks) < RUN:
                self._openings.add((run.salt, run.ranks))
            self._by_fingerprint[run.value].append(chat.ref)
        minutes = [marker.clock // MINUTE for marker in chat.markers if marker.clock is not None]
        for rhythm in _rhythms(minutes):
            self._by_rhythm[rhythm].add(chat.ref)
        if minutes:
            self._minutes[chat.ref] = sorted(set(minutes))
        for minute in self._minutes.get(chat.ref, ()):
            self._by_minute[minute].append(chat.ref)

    def named(self, name_keys: Collection[int | None]) -> list[str]:
        return [ref for key in name_keys if key for ref in self._by_name.get(key, ())]

    def sharing_minutes(self, ours: ExportOutline) -> Counter[str]:
        minutes = {clock // MINUTE for clock in ours.clocks}
        return Counter(ref for minute in minutes for ref in self._by_minute.get(minute, ()))

    def candidates(self, ours: ExportOutline, name_keys: Collection[int | None]) -> set[str]:
        """Those with its fingerprints, with many of its minutes, with its pauses, or with its name."""
        found = {
            ref for value in self._fingerprints(ours) for ref in self._by_fingerprint.get(value, [])[:_MOST_GUESSES]
        }
        minutes = [clock // MINUTE for clock in ours.clocks if clock != NO_CLOCK]
        namesakes = self.named(name_keys)
        if not minutes:
            return found.union(namesakes[:_MOST_GUESSES])
        first, last = min(minutes), max(minutes)
        covered = (
            ref
            for ref, shared in self.sharing_minutes(ours).most_common()
            if 2 * shared >= bisect_right(self._minutes[ref], last) - bisect_left(self._minutes[ref], first)
        )
        found.update(islice(covered, _MOST_GUESSES))
        alike = Counter(ref for rhythm in set(_rhythms(minutes)) for ref in self._by_rhythm.get(rhythm, ()))
        found.update(ref for ref, _ in alike.most_common(_MOST_GUESSES))
        return found.union(nsmallest(_MOST_GUESSES, namesakes, lambda ref: abs(self._minutes.get(ref, [0])[0] - first)))

    def _fingerprints(self, ours: ExportOutline) -> Iterator[int]:
        for salt in {salt for salt, _ in self._openings}:
            yield from ours.fingerprints(salt, UNBROKEN)
        for salt, ranks in self._openings:
            if ranks[-1] < len(ours.spoken):
                yield fingerprint(salt, [ours.sketches[ours.spoken[rank]] for rank in ranks])


def _rhythms(minutes: list[int]) -> Iterator[int]:
    """A key for each few pauses in a row. No time zone or date order changes it."""
    distinct = [minute for minute, _ in groupby(minutes)]
    pauses = [(after - before) % DAY for before, after in pairwise(distinct)]
    for start in range(len(pauses) - _PAUSES + 1):
        yield hash((distinct[start] % 15, *pauses[start : start + _PAUSES]))


# Finding a chat's forgotten turns, by matching the whole of it with the conversations that it may be.


class OutlineMatch(NamedTuple):
    outline: StoredOutline
    # The turn of each entry that has one.
    turns: dict[int, int]

    @property
    def forgotten(self) -> dict[int, int]:
        """The turn of each marker that has one, by the marker's number."""
        markers = self.outline.markers
        return {markers[place]: turn for place, turn in self.turns.items() if place in markers}


class WholeChat:
    """A chat with all its turns, before any is left out."""

    def __init__(self, store: Store, incoming: IncomingChat) -> None:
        self._store = store
        self._space_id = store.spaces.find(incoming.space)
        self.incoming = incoming
        self.outline = ExportOutline(incoming.source, incoming.chat.id)
        # As an import would see it if nothing had been forgotten.
        self._probe = IncomingChat(incoming.chat, incoming.space, incoming.source, incoming.file_name)
        matching.locate(store, self._probe)
        self._probe.meets_other_form = matching.may_meet_other_form(store, self._probe)
        self._shared_ids: set[str] = set()
        self._sequenced = array("q")
        self._made_ids: list[str | None] = []
        # The id under which a turn is stored, where its own would tell of a forgotten one.
        self.stand_ins: dict[str | None, str] = {}
        self.matches: list[OutlineMatch] = []
        # Some were taken for a chat of which format 11 kept only the file's name and the roles.
        self.goes_by_name = False
        # The id of its conversation, which an export without one may show by its messages.
        self.chat_id = incoming.chat.id

    def add(self, turn: Turn) -> None:
        probe = self._probe
        # The zone does not matter, since a wall clock is compared as it is.
        times = time, _, wall = times_of(turn, UTC)
        if probe.is_sequenced(turn):
            self._sequenced.append(len(self.outline))
            probe.senders.setdefault(sender_of(turn), SenderStats(turn.author)).speaks |= turn.role == "human"
            probe.prints = probe.prints or Fingerprints()
            key, weight = text_key(probe.source, turn, wall, probe.anonymous), weight_of(turn.kind, len(turn.text))
            probe.prints.add(key, time if wall is None else wall, weight, turn.author, bool(turn.edited))
        elif turn.id and probe.chat.shared_ids:
            self._shared_ids.add(turn.id)
        self.outline.add(turn, times)
        if probe.source in stand_ins.SOURCES:
            self._made_ids.append(turn.id)

    @property
    def forgotten(self) -> set[int]:
        return {turn for match in self.matches for turn in match.forgotten.values()}

    def told_by_markers(self, index: MarkerIndex) -> set[int]:
        """The turns whose id a marker of this chat has. It has the time too, which tells two accounts' ids apart."""
        key = chat_key(self.incoming.source, self.chat_id) if self.incoming.has_forms else None
        refs = index.by_chat_key.get(key, ()) if key else ()
        ids = {marker.id_key for ref in refs for marker in index.chats[ref].markers}
        return {turn for turn, id in enumerate(self.outline.ids if ids else ()) if id in ids}

    def recognise(self, index: MarkerIndex, is_resumed: bool) -> None:
        """Set `matches`, and the pins of the chat if one of them is a stored conversation that it continues."""
        probe = self._probe
        probe.chat = self.incoming.chat  # Its title may have come after its first turn.
        matching.match_sequence(self._store, probe)
        if probe.conversation_id:
            self.chat_id = self.chat_id or self._store.conversations.get(probe.conversation_id).source_id
        for chat, hints in self._candidates(index, is_resumed):
            id = self._store.conversations.by_ref(self._space_id, chat.ref)
            blocked = self._store.handles.blocked_in(id) if id else ()
            theirs = StoredOutline(self._store, chat, id)
            pairing = Pairing(self.outline, theirs, hints._replace(blocked=blocked))
            if pairing.is_one_chat():
                self.matches.append(OutlineMatch(theirs, pairing.turns))
                if id and not self.incoming.pins and self._continues(id, pairing):
                    self.incoming.pins = self._pins(id, self.matches[-1])
        if probe.anonymous and not (probe.aligned and probe.aligned[0]):
            self._recognise_by_name(index)
        self._find_stand_ins()
        self._probe.prints, self._shared_ids, self._made_ids = None, set(), []

    def _find_stand_ins(self) -> None:
        """A turn that is stored keeps the id that it has there."""
        ids, forgotten = self._made_ids, self.forgotten
        turns = ((turn, id, turn in forgotten) for turn, id in enumerate(ids))
        found = {id: stand_ins.stand_in(id) for _, id in stand_ins.dependents(turns)}
        for outline, paired in self.matches if ids else ():
            for place, turn in paired.items():
                if outline.has_stand_in(place) and (id := ids[turn]):
                    found[id] = outline.messages[place].source_id or ""
        stored = matching.known_by_id(self._store, self._space_id, self._probe, found)
        self.stand_ins = {id: stand_in for id, stand_in in found.items() if id not in stored}

    def _candidates(self, index: MarkerIndex, is_resumed: bool) -> Iterator[tuple[MarkedChat, PairingHints]]:
        store, probe, chat = self._store, self._probe, self._probe.chat
        key = chat_key(probe.source, chat.id)
        holders = matching.known_by_id(store, self._space_id, probe, self._shared_ids).values()
        known = {probe.conversation_id, *(each.conversation_id for each in holders)}
        if chat.shared_ids and chat.parent:  # All that a fork shares with it may have stand-ins for ids.
            known.add(store.conversations.by_source_id(self._space_id, probe.source, chat.parent))
        own = {chat.ref, *self._refs(known), *(index.by_chat_key.get(key, ()) if key else ())}
        names = {name_key(probe.traits.name), name_key(probe.file_name), *file_keys(probe.file_name)}
        if chat.shared_ids:
            others = set(index.sharing_minutes(self.outline))
        elif chat.id and not probe.has_forms:
            others = set()
        else:
            similar = matching.closest(store, probe, probe.prints) if probe.prints else {}
            others = index.candidates(self.outline, names) | self._refs({*similar, *probe.doubtful})
        for ref in sorted(ref for ref in own | others if ref and ref in index.chats):
            marked = index.chats[ref]
            if ref in own:
                yield marked, PairingHints(is_known=True, is_resumed=is_resumed)
            elif chat.shared_ids:  # A fork of a transcript that is gone. Only its exact times can show that.
                yield marked, PairingHints(is_known=True, is_resumed=True)
            elif not (key and marked.chat_key):
                yield marked, PairingHints(has_its_name=marked.name_key in names)

    def _refs(self, conversation_ids: set[int | None] | set[int]) -> set[str]:
        return {self._store.conversations.get(id).ref for id in conversation_ids if id}

    def _continues(self, conversation_id: int, pairing: Pairing) -> bool:
        """A false merge cannot be undone, so it takes more than leaving turns out does."""
        probe = self._probe
        if probe.conversation_id or not probe.prints:
            return probe.conversation_id == conversation_id
        naming = self._store.conversations.namings(probe.source, [conversation_id], with_ids=probe.any_form).get(
            conversation_id
        )
        if not naming or not (probe.anonymous or probe.meets_other_form):
            return False
        # The two may share nothing but forgotten messages, so these count as sentences.
        found = replace(
            pairing.overlap, weight=pairing.overlap.weight * TELLING, conflict=pairing.overlap.conflict * TELLING
        )
        return (
            judge_match(found, probe.traits, matching.traits_of(self._store, conversation_id, naming))
            is MatchVerdict.SAME
        )

    def _pins(self, conversation_id: int, match: OutlineMatch) -> StoredPositions:
        messages, keys = match.outline.messages, match.outline.keys
        stored = {
            turn: (messages[place].id, messages[place].handle_id)
            for place, turn in match.turns.items()
            if place in messages and keys[place] == self.outline.keys[turn]
        }
        return StoredPositions(conversation_id, self._sequenced, stored, set())

    def _recognise_by_name(self, index: MarkerIndex) -> None:
        """Of a chat without ids or times that was forgotten whole, format 11 kept only the name and the roles."""
        ours, start = self.outline, 0
        while start < len(ours) and start not in self.forgotten:
            namesakes = (index.chats[ref] for ref in index.named(file_keys(self._probe.file_name)))
            fitting = [
                chat
                for chat in namesakes
                if chat.ref not in index.claimed
                and len(chat.markers) <= len(ours) - start
                and all(
                    (marker.after_ref, marker.clock, marker.fingerprint) == (None, None, None)
                    and ours.clocks[at] == NO_CLOCK
                    and ours.is_of_type(at, marker)
                    for at, marker in enumerate(chat.markers, start)
                )
                and not self._store.conversations.by_ref(self._space_id, chat.ref)
            ]
            if not fitting:
                return
            chat = max(fitting, key=lambda chat: len(chat.markers))
            index.claimed.add(chat.ref)
            turns = {place: start + place for place in range(len(chat.markers))}
            self.matches.append(OutlineMatch(StoredOutline(self._store, chat, None), turns))
            # It may have been continued, and forgotten again.
            self.goes_by_name, start = True, start + len(turns)

    def move_markers(self, includes_forgotten: bool) -> None:
        """Once the chat is stored: put the markers between its new messages, or drop those of turns that are back."""
        store, conversation_id = self._store, self.incoming.conversation_id
        assert conversation_id
        conversation = store.conversations.get(conversation_id)
        if includes_forgotten:
            self._restore_ids()
        # Another file of this import may have moved them already.
        fresh = [
            each
            for each in self.matches
            if store.markers.chat(self._space_id, each.outline.chat.ref) == each.outline.chat
        ]
        ours = [each for each in fresh if self._may_take(each.outline, conversation_id)]
        for match in fresh if includes_forgotten else ():
            chat, back = match.outline.chat, match.forgotten
            markers = [marker for number, marker in enumerate(chat.markers) if number not in back]
            store.markers.put(self._space_id, chat._replace(markers=markers))
        if not ours or (self.goes_by_name and not includes_forgotten):
            return
        held = store.markers.chat(self._space_id, conversation.ref)
        key = chat_key(conversation.source, conversation.source_id)
        chat = MarkedChat(conversation.ref, conversation.source, key, ours[0].outline.chat.name_key, [])
        now = StoredOutline(store, chat, conversation_id)
        hints = PairingHints(is_known=True, blocked=store.handles.blocked_in(conversation_id))
        pairs = Pairing(self.outline, now, hints, () if includes_forgotten else self.forgotten).turns
        refs = {turn: now.messages[place].ref for place, turn in pairs.items()}
        for match in sorted(ours, key=lambda match: min(match.turns.values())):
            chat.markers.extend(self._moved(match, refs, includes_forgotten))
        if held and all(match.outline.chat.ref != held.ref for match in ours):
            chat.markers.extend(held.markers)
        store.markers.put(self._space_id, chat, (match.outline.chat for match in ours))

    def _restore_ids(self) -> None:
        """With the markers gone, only its own id can tell a turn."""
        own_ids = {stand_in: id for id, stand_in in self.stand_ins.items() if id}
        known = matching.known_by_id(self._store, self._space_id, self.incoming, own_ids)
        renamed = {message.id: own_ids[stand_in or ""] for stand_in, message in known.items()}
        stand_ins.rename(self._store, self.incoming.source, self.incoming.chat.shared_ids, renamed)

    def _may_take(self, outline: StoredOutline, conversation_id: int) -> bool:
        """Its own markers, and those of a past that is gone. A fork's parent keeps its own."""
        is_parent = self.incoming.chat.shared_ids and outline.chat.chat_key != chat_key(outline.source, self.chat_id)
        return outline.conversation_id == conversation_id or not (outline.conversation_id or is_parent)

    def _moved(self, match: OutlineMatch, refs: dict[int, str], includes_forgotten: bool) -> Iterator[Marker]:
        """A marker that follows a new message in the export now follows it in the record."""
        stayed = {message.ref for message in match.outline.messages.values()}
        before: list[str | None] = []
        latest = None
        for turn in range(len(self.outline)):
            before.append(latest)
            latest = refs.get(turn, latest)
        turns = match.forgotten
        moves: dict[str | None, str] = {}
        for number, marker in enumerate(match.outline.chat.markers):
            if number in turns and includes_forgotten:
                if ref := refs.get(turns[number]):
                    moves[marker.after_ref] = ref
                continue
            if number in turns and (ref := before[turns[number]]) and ref not in stayed:
                moves[marker.after_ref] = ref
            yield marker._replace(after_ref=moves.get(marker.after_ref, marker.after_ref))


# Keeping what was forgotten out of an import or a capture.

FORGOTTEN = "forgotten records"
BY_FILE_NAME = "forgotten records, going by the file's name and their positions (rename it if it is another chat)"
_LOOKUP_SIZE = 200

Item = tuple[IncomingChat, Turn] | Problem | Omitted | SpaceState


def forgotten_count(omitted: Mapping[str, int]) -> int:
    return sum(omitted.get(reason, 0) for reason in (FORGOTTEN, BY_FILE_NAME, HELD_BACK))


def allowed_labels(store: Store, space_id: int, source: str, conversation_id: int, chat: Chat) -> Chat:
    """The chat without the labels that were forgotten."""
    if not store.markers.has_ids(space_id):
        return chat
    stored = store.conversations.get(conversation_id)
    # A conversation may get its id later, from another form of the export.
    ids = {chat.id, stored.source_id, None}
    title, every = ({labels_key(source, id, stored.ref, labels) for id in ids} for labels in ("title", "all"))
    found = store.markers.ids_among(space_id, title | every)
    if every & found:
        return replace(chat, title=None, project=None, folder=None)
    return replace(chat, title=None) if found else chat


def allow_labels(store: Store, space_id: int, incoming: IncomingChat) -> None:
    """Let a chat that is imported again on purpose have its title and its path."""
    ref = store.conversations.get(incoming.conversation_id).ref if incoming.conversation_id else ""
    ids = {incoming.chat.id, None}
    store.markers.remove_ids(
        space_id, {labels_key(incoming.source, id, ref, each) for id in ids for each in get_args(Labels)}
    )


def lost_its_path(store: Store, space_id: int, incoming: IncomingChat, ref: str) -> bool:
    """Whether the name or the folder of the conversation's file was forgotten."""
    return bool(store.markers.ids_among(space_id, [labels_key(incoming.source, incoming.chat.id, ref, "path")]))


class ForgottenFilter:
    """Turns with an id of the source's are looked up as they pass. The others need `prepare` first."""

    def __init__(self, store: Store, includes: bool = False) -> None:
        """With `includes`, nothing is left out, and `update_markers` drops the markers of what is stored again."""
        self._store = store
        self.includes = includes
        self._indexes: dict[tuple[str, str], MarkerIndex] = {}
        self._located: dict[IncomingChat, _Located] = {}
        self._marked_spaces: dict[str, int] = {}
        self._included_ids: defaultdict[IncomingChat, set[int]] = defaultdict(set)
        self.held_back = HeldBack(store)

    def prepare(self, read: Callable[[], Iterable[Item]], reader: Source, is_resumed: bool = False) -> None:
        """Read the turns beforehand, if any must stay out that its id alone cannot tell.

        `is_resumed`: they are the rest of a transcript, so their positions say nothing.
        """

        def turns() -> Iterator[tuple[IncomingChat, Turn]]:
            return (item for item in read() if isinstance(item, tuple))

        placed = dict(self._match_places(turns(), is_resumed) if self._has_places(reader.name) else ())
        if reader.version > 1 and (placed or self._store.markers.has_ids(None)):
            self.held_back.find(turns, reader.version, placed, is_resumed)

    def _has_places(self, source: str) -> bool:
        markers = self._store.markers
        # One form of a chat may need the id that only another has, to look its turns up.
        needs_id = source in SEVERAL_FORMS and markers.has_ids(None)
        return needs_id or markers.has_chats(None if source == "native" else source)

    def _match_places(
        self, turns: Iterable[tuple[IncomingChat, Turn]], is_resumed: bool
    ) -> Iterator[tuple[IncomingChat, Placed]]:
        chats: dict[IncomingChat, WholeChat] = {}
        for incoming, turn in turns:
            (chats.get(incoming) or chats.setdefault(incoming, WholeChat(self._store, incoming))).add(turn)
        since = min((min(chat.outline.clocks) for chat in chats.values()), default=0) if is_resumed else None
        for index in self._indexes.values():
            index.claimed.clear()
        for incoming, chat in chats.items():
            index = self._index(incoming, since)
            if index.chats or incoming.has_forms:
                chat.recognise(index, is_resumed)
            located = _Located(chat, chat.forgotten, chat.told_by_markers(index))
            if chat.matches or located.told_by_markers or chat.chat_id != incoming.chat.id:
                self._located[incoming] = located
            if any(placed := _placed(chat, index)):
                yield incoming, placed

    def apply(self, items: Iterable[Item]) -> Iterator[Item]:
        numbers: Counter[IncomingChat] = Counter()
        remaining = iter(items)
        for item in remaining:
            if not isinstance(item, tuple) or not self._may_lose_turns(item[0]):
                yield item
                continue
            batch = [item, *islice(remaining, _LOOKUP_SIZE)]
            keys = self._forgotten_ids(batch)
            for index, each in enumerate(batch):
                if isinstance(each, tuple):
                    reason = self._reason(each[0], numbers[each[0]], keys.get(index))
                    numbers[each[0]] += 1
                    each = Omitted(reason) if reason else self._as_stored(*each)
                yield each

    def update_markers(self, incoming: IncomingChat, has_grown: bool) -> None:
        """In the transaction that stores the last of a chat."""
        space_id = self._store.spaces.find(incoming.space)
        self._store.markers.remove_ids(space_id, self._included_ids.pop(incoming, ()))
        change = self._store.markers.remove_ids if self.includes else self._store.markers.add_ids
        change(space_id, self.held_back.keys.get(incoming, ()))
        if (located := self._located.get(incoming)) and (has_grown or self.includes):
            located.chat.move_markers(self.includes)

    def _may_lose_turns(self, incoming: IncomingChat) -> bool:
        return incoming in self._located or incoming in self.held_back.turns or bool(self._marked(incoming.space))

    def _as_stored(self, incoming: IncomingChat, turn: Turn) -> tuple[IncomingChat, Turn]:
        located = self._located.get(incoming)
        stand_in = located and located.chat.stand_ins.get(turn.id)
        return incoming, replace(turn, id=stand_in) if stand_in else turn

    def _reason(self, incoming: IncomingChat, number: int, key: int | None) -> str | None:
        located = self._located.get(incoming)
        is_placed = located is not None and number in located.forgotten
        is_forgotten = is_placed or (key and not (located and number in located.told_by_markers))
        if not (is_forgotten or number in self.held_back.turns.get(incoming, ())):
            return None
        if self.includes:
            self._included_ids[incoming].update([key] if key else ())
            return None
        if incoming.pins:
            incoming.pins.left_out.add(number)
        if not is_forgotten:
            return HELD_BACK
        return BY_FILE_NAME if located and located.chat.goes_by_name else FORGOTTEN

    def _index(self, incoming: IncomingChat, since: int | None) -> MarkerIndex:
        scope = incoming.space, incoming.source
        if scope not in self._indexes:
            space_id = self._store.spaces.find(incoming.space)
            self._indexes[scope] = MarkerIndex(self._store.markers.chats_of(space_id, incoming.source, since))
        return self._indexes[scope]

    def _marked(self, space: str) -> int:
        """The space's id, if it has markers of ids."""
        if space not in self._marked_spaces:
            space_id = self._store.spaces.find(space)
            self._marked_spaces[space] = space_id if self._store.markers.has_ids(space_id) else 0
        return self._marked_spaces[space]

    def _forgotten_ids(self, batch: list[Item]) -> dict[int, int]:
        """The key of each item whose id has a marker."""
        keys: dict[int, dict[int, int]] = {}
        for index, item in enumerate(batch):
            if isinstance(item, tuple) and (space_id := self._marked(item[0].space)):
                incoming, turn = item
                chat_id = self._located[incoming].chat.chat_id if incoming in self._located else incoming.chat.id
                if key := own_key(incoming.source, chat_id, incoming.chat.shared_ids, turn.id):
                    keys.setdefault(space_id, {})[index] = key
        caught: dict[int, int] = {}
        for space_id, by_index in keys.items():
            found = self._store.markers.ids_among(space_id, set(by_index.values()))
            caught |= {index: key for index, key in by_index.items() if key in found}
        return caught


def _placed(chat: WholeChat, index: MarkerIndex) -> Placed:
    key = chat_key(chat.incoming.source, chat.chat_id)
    own = (index.chats[ref] for ref in (index.by_chat_key.get(key, ()) if key else ()))
    versions = {(each.ref, at): marker.reader_version for each in own for at, marker in enumerate(each.markers)}
    matched = {}
    for match in chat.matches:
        for at, turn in match.forgotten.items():
            matched[turn] = match.outline.chat.markers[at].reader_version
            versions.pop((match.outline.chat.ref, at), None)
    return Placed(matched, tuple(versions.values()))


class _Located(NamedTuple):
    chat: WholeChat
    # The numbers of turns.
    forgotten: set[int]
    told_by_markers: set[int]
