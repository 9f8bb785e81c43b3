"""Finding a chat's forgotten turns, by matching the whole of it with the conversations that it may be."""

from array import array
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC
from typing import NamedTuple

from quoth.intake import matching, stand_ins
from quoth.intake.chats import Incoming, Pins, Voice, sender_of, times_of
from quoth.intake.kinship import Kinship, kinship
from quoth.intake.marker_index import MarkerIndex
from quoth.intake.marker_keys import chat_key, file_keys, name_key
from quoth.intake.outline import ExportOutline, StoredOutline
from quoth.intake.overlap import TELLING
from quoth.intake.pairing import Hints, Pairing
from quoth.intake.prints import NO_CLOCK, Prints, text_key, weight_of
from quoth.model.markers import MarkedChat, Marker
from quoth.model.stream import Turn
from quoth.store import Store


class Match(NamedTuple):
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

    def __init__(self, store: Store, incoming: Incoming) -> None:
        self._store = store
        self._space_id = store.spaces.find(incoming.space)
        self.incoming = incoming
        self.outline = ExportOutline(incoming.source, incoming.chat.id)
        # As an import would see it if nothing had been forgotten.
        self._probe = Incoming(incoming.chat, incoming.space, incoming.source, incoming.file_name)
        matching.locate(store, self._probe)
        self._probe.meets_other_form = matching.may_meet_other_form(store, self._probe)
        self._shared_ids: set[str] = set()
        self._sequenced = array("q")
        self._made_ids: list[str | None] = []
        # The id under which a turn is stored, where its own would tell of a forgotten one.
        self.stand_ins: dict[str | None, str] = {}
        self.matches: list[Match] = []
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
            probe.voices.setdefault(sender_of(turn), Voice(turn.author)).speaks |= turn.role == "human"
            probe.prints = probe.prints or Prints()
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
                self.matches.append(Match(theirs, pairing.turns))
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

    def _candidates(self, index: MarkerIndex, is_resumed: bool) -> Iterator[tuple[MarkedChat, Hints]]:
        store, probe, chat = self._store, self._probe, self._probe.chat
        key = chat_key(probe.source, chat.id)
        holders = matching.known_by_id(store, self._space_id, probe, self._shared_ids).values()
        known = {probe.conversation_id, *(each.conversation_id for each in holders)}
        if chat.shared_ids and chat.parent:  # All that a fork shares with it may have stand-ins for ids.
            known.add(store.conversations.by_source_id(self._space_id, probe.source, chat.parent))
        own = {chat.ref, *self._refs(known), *(index.by_chat_key.get(key, ()) if key else ())}
        names = {name_key(probe.looks.name), name_key(probe.file_name), *file_keys(probe.file_name)}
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
                yield marked, Hints(is_known=True, is_resumed=is_resumed)
            elif chat.shared_ids:  # A fork of a transcript that is gone. Only its exact times can show that.
                yield marked, Hints(is_known=True, is_resumed=True)
            elif not (key and marked.chat_key):
                yield marked, Hints(has_its_name=marked.name_key in names)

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
        return kinship(found, probe.looks, matching.looks_of(self._store, conversation_id, naming)) is Kinship.SAME

    def _pins(self, conversation_id: int, match: Match) -> Pins:
        messages, keys = match.outline.messages, match.outline.keys
        stored = {
            turn: (messages[place].id, messages[place].handle_id)
            for place, turn in match.turns.items()
            if place in messages and keys[place] == self.outline.keys[turn]
        }
        return Pins(conversation_id, self._sequenced, stored, set())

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
            self.matches.append(Match(StoredOutline(self._store, chat, None), turns))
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
        hints = Hints(is_known=True, blocked=store.handles.blocked_in(conversation_id))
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

    def _moved(self, match: Match, refs: dict[int, str], includes_forgotten: bool) -> Iterator[Marker]:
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
