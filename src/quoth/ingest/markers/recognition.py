"""Finding the forgotten turns of a chat, by pairing it with each conversation that it may be."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import UTC
from heapq import nsmallest
from itertools import groupby, islice, pairwise
from typing import NamedTuple

from quoth.core.markers import MarkedChat, Marker
from quoth.core.turns import Turn
from quoth.ingest import matching, stand_ins
from quoth.ingest.clocks import DAY, MINUTE
from quoth.ingest.fingerprints import NO_CLOCK
from quoth.ingest.incoming import IncomingChat, SenderStats, StoredPositions, sender_of, times_of
from quoth.ingest.markers.keys import chat_key, file_keys, name_key
from quoth.ingest.markers.outline import ExportOutline, StoredOutline
from quoth.ingest.markers.pairing import Pairing, PairingHints
from quoth.ingest.markers.runs import RUN, UNBROKEN, fingerprint, fingerprints_of
from quoth.ingest.overlap import SENTENCE_WEIGHT, MatchVerdict, judge_match
from quoth.store import Store

_MOST_CANDIDATES = 12
# The pauses in a row that make one rhythm.
_PAUSES = 6


class MarkerIndex:
    """The marked chats of one source in one space, indexed so that an export is compared with only a few."""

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
        """The refs of the chats with one of these names."""
        return [ref for key in name_keys if key for ref in self._by_name.get(key, ())]

    def sharing_minutes(self, export: ExportOutline) -> Counter[str]:
        """For each chat's ref, how many of the export's minutes have a marker in it."""
        minutes = {clock // MINUTE for clock in export.clocks}
        return Counter(ref for minute in minutes for ref in self._by_minute.get(minute, ()))

    def candidates(self, export: ExportOutline, name_keys: Collection[int | None]) -> set[str]:
        """The refs of the chats with the export's fingerprints, many of its minutes, its pauses or its name."""
        found = {
            ref
            for value in self._fingerprints(export)
            for ref in self._by_fingerprint.get(value, [])[:_MOST_CANDIDATES]
        }
        minutes = [clock // MINUTE for clock in export.clocks if clock != NO_CLOCK]
        namesakes = self.named(name_keys)
        if not minutes:
            return found.union(namesakes[:_MOST_CANDIDATES])
        first, last = min(minutes), max(minutes)
        covered = (
            ref
            for ref, shared in self.sharing_minutes(export).most_common()
            if 2 * shared >= bisect_right(self._minutes[ref], last) - bisect_left(self._minutes[ref], first)
        )
        found.update(islice(covered, _MOST_CANDIDATES))
        alike = Counter(ref for rhythm in set(_rhythms(minutes)) for ref in self._by_rhythm.get(rhythm, ()))
        found.update(ref for ref, _ in alike.most_common(_MOST_CANDIDATES))
        return found.union(
            nsmallest(_MOST_CANDIDATES, namesakes, lambda ref: abs(self._minutes.get(ref, [0])[0] - first))
        )

    def _fingerprints(self, export: ExportOutline) -> Iterator[int]:
        for salt in {salt for salt, _ in self._openings}:
            yield from export.fingerprints(salt, UNBROKEN)
        for salt, ranks in self._openings:
            if ranks[-1] < len(export.spoken):
                yield fingerprint(salt, [export.sketches[export.spoken[rank]] for rank in ranks])


def _rhythms(minutes: list[int]) -> Iterator[int]:
    """A key for each few pauses in a row. No time zone or date order changes it."""
    distinct = [minute for minute, _ in groupby(minutes)]
    pauses = [(after - before) % DAY for before, after in pairwise(distinct)]
    for start in range(len(pauses) - _PAUSES + 1):
        yield hash((distinct[start] % 15, *pauses[start : start + _PAUSES]))


class _OutlineMatch(NamedTuple):
    """A stored outline that the export was paired with."""

    outline: StoredOutline
    # The turn of each entry that has one.
    turns: dict[int, int]

    @property
    def forgotten(self) -> dict[int, int]:
        """The turn of each marker that has one, by the marker's number."""
        markers = self.outline.markers
        return {markers[place]: turn for place, turn in self.turns.items() if place in markers}

    def proven_turns(self, export: ExportOutline) -> set[int]:
        """The turns that words or fingerprints vouch for. None at all if the export lacks or contradicts an entry."""
        stored, turns = self.outline, self.turns
        if len(turns) < len(stored) or any(stored.keys[at] != export.keys[turns[at]] for at in stored.messages):
            return set()
        places = set(stored.messages)
        for run in stored.fingerprints:
            if fingerprint(run.salt, [export.sketches[turns[place]] for place in run.places]) != run.value:
                return set()
            places.update(run.places)
        return {turns[place] for place in places}


class UnfilteredChat:
    """A chat with all its turns, before any is left out. `add` each turn, then `recognise`."""

    def __init__(self, store: Store, incoming: IncomingChat, reader_version: int) -> None:
        self._store = store
        self._space_id = store.spaces.find(incoming.space)
        self.incoming = incoming
        self.outline = ExportOutline(incoming.source, incoming.chat.id, reader_version)
        # As an import would see it if nothing had been forgotten.
        self._probe = IncomingChat(incoming.chat, incoming.space, incoming.source, incoming.file_name, reader_version)
        matching.locate(store, self._probe)
        self._probe.meets_other_form = matching.may_meet_other_form(store, self._probe)
        # The turns' ids, if they are shared; the numbers of those matched by sequence; ids that are made from words.
        self._shared_ids: set[str] = set()
        self._sequenced = array("q")
        self._made_ids: list[str | None] = []
        # The turn that has each ref, in Quoth's own export.
        self._turn_of_ref: dict[str, int] = {}
        # The id under which a turn is stored, where its own would tell of a forgotten one.
        self.stand_ins: dict[str | None, str] = {}
        self.matches: list[_OutlineMatch] = []
        # Some were taken for a chat of which format 11 kept only the file's name and the roles.
        self.is_matched_by_name = False
        # The id of its conversation, which an export without one may show by its messages.
        self.chat_id = incoming.chat.id

    def add(self, turn: Turn) -> None:
        probe = self._probe
        # The zone does not matter, since a wall clock is compared as it is.
        times = times_of(turn, UTC)
        if probe.is_sequenced(turn):
            self._sequenced.append(len(self.outline))
            probe.senders.setdefault(sender_of(turn), SenderStats(turn.author)).speaks |= turn.role == "human"
            probe.add_fingerprint(turn, times)
        elif turn.id and probe.chat.shared_ids:
            self._shared_ids.add(turn.id)
        if turn.ref:
            self._turn_of_ref[turn.ref] = len(self.outline)
        self.outline.add(turn, times)
        if probe.source in stand_ins.SOURCES:
            self._made_ids.append(turn.id)

    @property
    def forgotten(self) -> set[int]:
        """The numbers of the turns that were paired with a marker."""
        return {turn for match in self.matches for turn in match.forgotten.values()}

    def with_marked_ids(self, index: MarkerIndex) -> set[int]:
        """The turns whose id is in a marker of this chat. Its time tells two accounts' ids apart."""
        key = chat_key(self.incoming.source, self.chat_id) if self.incoming.has_forms else None
        refs = index.by_chat_key.get(key, ()) if key else ()
        ids = {marker.id_key for ref in refs for marker in index.chats[ref].markers}
        return {turn for turn, id in enumerate(self.outline.ids if ids else ()) if id in ids}

    def recognise(self, index: MarkerIndex, is_resumed: bool) -> None:
        """Pair the chat with each candidate. Sets `matches`, and its pins if it continues one of them."""
        probe = self._probe
        probe.chat = self.incoming.chat  # Its title may have come after its first turn.
        matching.match_sequence(self._store, probe)
        if probe.conversation_id:
            self.chat_id = self.chat_id or self._store.conversations.get(probe.conversation_id).source_id
        self.outline.stored_as = self._find_stored()
        aligned = zip(self._sequenced, probe.aligned or (), strict=False)
        respelt = {id: self.outline.keys[turn] for turn, id in aligned if id in probe.misread}
        for chat, hints in self._candidates(index, is_resumed):
            id = self._store.conversations.by_ref(self._space_id, chat.ref)
            blocked = self._store.handles.blocked_in(id) if id else ()
            stored = StoredOutline(self._store, chat, id)
            stored.respell(respelt)
            pairing = Pairing(self.outline, stored, hints._replace(blocked=blocked))
            if pairing.is_one_chat():
                self.matches.append(_OutlineMatch(stored, pairing.turns))
                if id and not self.incoming.pins and self._continues(id, pairing):
                    self.incoming.pins = self._pins(id, self.matches[-1])
        if probe.anonymous and not (probe.aligned and probe.aligned[0]):
            self._recognise_by_name(index)
        self._find_stand_ins()
        self._probe.prints, self._shared_ids, self._made_ids, self._turn_of_ref = None, set(), [], {}

    def _find_stored(self) -> dict[int, int]:
        """The stored message that each turn of Quoth's own export is.

        That export lacks what was forgotten before it was made, so the markers would take other turns of their minute.
        """
        prints, aligned = self._probe.prints, self._probe.aligned
        if found := self._store.tracing.by_refs(self._space_id, self._turn_of_ref):
            return {self._turn_of_ref[ref]: id for ref, (id, _) in found.items()}
        if not (self._turn_of_ref and prints and aligned and all(aligned)):
            return {}
        # A copy in another space has other refs. If it holds every turn, none of them is forgotten.
        return dict(zip(self._sequenced, aligned, strict=True))

    def _find_stand_ins(self) -> None:
        """Choose the ids to replace. A turn that is stored keeps the id that it has there."""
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
        """The marked chats to pair this one with, each with what is known of the two beforehand."""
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
        """Whether the chat continues this conversation. A merge needs more proof than an omission."""
        probe = self._probe
        if probe.conversation_id or not probe.prints:
            return probe.conversation_id == conversation_id
        named = self._store.conversations.names(probe.source, [conversation_id], with_ids=probe.any_form)
        names = named.get(conversation_id)
        if not names or not (probe.anonymous or probe.meets_other_form):
            return False
        # The two may share nothing but forgotten messages, so these count as sentences.
        found = pairing.overlap
        found = replace(found, weight=found.weight * SENTENCE_WEIGHT, conflict=found.conflict * SENTENCE_WEIGHT)
        traits = matching.traits_of(self._store, conversation_id, names)
        return judge_match(found, probe.traits, traits) is MatchVerdict.SAME

    def _pins(self, conversation_id: int, match: _OutlineMatch) -> StoredPositions:
        messages, keys = match.outline.messages, match.outline.keys
        stored = {
            turn: (messages[place].id, messages[place].handle_id)
            for place, turn in match.turns.items()
            if place in messages and keys[place] == self.outline.keys[turn]
        }
        return StoredPositions(conversation_id, self._sequenced, stored, set())

    def _recognise_by_name(self, index: MarkerIndex) -> None:
        """Match by file name and roles: all that format 11 kept of a chat without ids or times."""
        export, start = self.outline, 0
        while start < len(export) and start not in self.forgotten:
            namesakes = (index.chats[ref] for ref in index.named(file_keys(self._probe.file_name)))
            fitting = [
                chat
                for chat in namesakes
                if chat.ref not in index.claimed
                and len(chat.markers) <= len(export) - start
                and all(
                    (marker.after_ref, marker.clock, marker.fingerprint) == (None, None, None)
                    and export.clocks[at] == NO_CLOCK
                    and export.is_of_type(at, marker)
                    for at, marker in enumerate(chat.markers, start)
                )
                and not self._store.conversations.by_ref(self._space_id, chat.ref)
            ]
            if not fitting:
                return
            chat = max(fitting, key=lambda chat: len(chat.markers))
            index.claimed.add(chat.ref)
            turns = {place: start + place for place in range(len(chat.markers))}
            self.matches.append(_OutlineMatch(StoredOutline(self._store, chat, None), turns))
            # It may have been continued, and forgotten again.
            self.is_matched_by_name, start = True, start + len(turns)

    def move_markers(self, include_forgotten: bool) -> None:
        """Once the chat is stored, move the markers between its new messages, or drop those of restored turns."""
        store, conversation_id = self._store, self.incoming.conversation_id
        assert conversation_id
        conversation = store.conversations.get(conversation_id)
        if include_forgotten:
            self._restore_ids()
        # Another file of this import may have moved them already.
        unchanged = [
            each
            for each in self.matches
            if store.markers.chat(self._space_id, each.outline.chat.ref) == each.outline.chat
        ]
        adopted = [each for each in unchanged if self._may_adopt(each.outline, conversation_id)]
        for match in unchanged if include_forgotten else ():
            chat, restored = match.outline.chat, match.forgotten
            markers = [marker for number, marker in enumerate(chat.markers) if number not in restored]
            store.markers.put(self._space_id, chat._replace(markers=markers))
        if not adopted or (self.is_matched_by_name and not include_forgotten):
            return
        existing = store.markers.chat(self._space_id, conversation.ref)
        key = chat_key(conversation.source, conversation.source_id)
        chat = MarkedChat(conversation.ref, conversation.source, key, adopted[0].outline.chat.name_key, [])
        stored = StoredOutline(store, chat, conversation_id)
        hints = PairingHints(is_known=True, blocked=store.handles.blocked_in(conversation_id))
        pairs = Pairing(self.outline, stored, hints, () if include_forgotten else self.forgotten).turns
        refs = {turn: stored.messages[place].ref for place, turn in pairs.items()}
        for match in sorted(adopted, key=lambda match: min(match.turns.values())):
            chat.markers.extend(self._reanchored(match, refs, include_forgotten))
        if existing and all(match.outline.chat.ref != existing.ref for match in adopted):
            chat.markers.extend(existing.markers)
        store.markers.put(self._space_id, chat, (match.outline.chat for match in adopted))

    def _restore_ids(self) -> None:
        """Give stored turns their own ids back: with the markers gone, nothing else can match them."""
        own_ids = {stand_in: id for id, stand_in in self.stand_ins.items() if id}
        known = matching.known_by_id(self._store, self._space_id, self.incoming, own_ids)
        renamed = {message.id: own_ids[stand_in or ""] for stand_in, message in known.items()}
        stand_ins.rename(self._store, self.incoming.source, self.incoming.chat.shared_ids, renamed)

    def _may_adopt(self, outline: StoredOutline, conversation_id: int) -> bool:
        """Whether these markers may move here: its own, or a deleted chat's other than a fork's parent."""
        is_parent = self.incoming.chat.shared_ids and outline.chat.chat_key != chat_key(outline.source, self.chat_id)
        return outline.conversation_id == conversation_id or not (outline.conversation_id or is_parent)

    def _reanchored(self, match: _OutlineMatch, refs: dict[int, str], include_forgotten: bool) -> Iterator[Marker]:
        """The markers of a match, each placed after the stored message that precedes it in the export."""
        stayed = {message.ref for message in match.outline.messages.values()}
        before: list[str | None] = []
        latest = None
        for turn in range(len(self.outline)):
            before.append(latest)
            latest = refs.get(turn, latest)
        turns = match.forgotten
        moves: dict[str | None, str] = {}
        for number, marker in enumerate(match.outline.chat.markers):
            if number in turns and include_forgotten:
                if ref := refs.get(turns[number]):
                    moves[marker.after_ref] = ref
                continue
            if number in turns and (ref := before[turns[number]]) and ref not in stayed:
                moves[marker.after_ref] = ref
            yield marker._replace(after_ref=moves.get(marker.after_ref, marker.after_ref))
