"""Keeping what was forgotten out of an import or a capture."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import UTC
from itertools import islice

from quoth.intake import matching
from quoth.intake.chats import Incoming, Voice, sender_of, times_of
from quoth.intake.gaps import MINUTE, Lineup
from quoth.intake.marker_keys import chat_key, file_key, labels_key, own_key
from quoth.intake.prints import NO_CLOCK, Prints, text_key, weight_of
from quoth.model.stream import Chat, Omitted, Problem, Turn
from quoth.store import Store
from quoth.store.markers import Gap

FORGOTTEN = "forgotten records"
BY_FILE_NAME = "forgotten records, going by the file's name and their positions (rename it if it is another chat)"
_LOOKUP_SIZE = 200

Item = tuple[Incoming, Turn] | Problem | Omitted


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


def lost_its_path(store: Store, space_id: int, incoming: Incoming, ref: str) -> bool:
    """Whether the name or the folder of the conversation's file was forgotten."""
    return bool(store.markers.ids_among(space_id, [labels_key(incoming.source, incoming.chat.id, ref, "path")]))


class Sieve:
    """Turns with an id of the source's are looked up as they pass. The others must be located first."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._located: dict[Incoming, tuple[set[int], str]] = {}
        self._marked_spaces: dict[str, int] = {}

    def locate(self, read: Callable[[], Iterable[Item]], source: str, is_resumed: bool = False) -> None:
        """Read the turns once more, if a message of this source was forgotten that only its place can tell.

        `is_resumed`: they are the rest of a transcript, so their positions say nothing.
        """
        if not self._store.markers.has_places(None if source == "native" else source):
            return
        probes: dict[Incoming, _Probe] = {}
        for incoming, turn in (item for item in read() if isinstance(item, tuple)):
            (probes.get(incoming) or probes.setdefault(incoming, _Probe(incoming))).add(turn)
        first = min((min(probe.lineup.clocks) for probe in probes.values()), default=NO_CLOCK)
        sites: dict[tuple[str, str], _Sites] = {}
        for incoming, probe in probes.items():
            scope = incoming.space, incoming.source
            if scope not in sites:
                sites[scope] = _Sites(self._store, *scope, first if is_resumed else None)
            self._located[incoming] = sites[scope].search(probe, is_resumed)

    def sift(self, items: Iterable[Item]) -> Iterator[Item]:
        numbers: dict[Incoming, int] = {}
        remaining = iter(items)
        for item in remaining:
            if not isinstance(item, tuple) or not (self._located or self._marked(item[0].space)):
                yield item
                continue
            batch = [item, *islice(remaining, _LOOKUP_SIZE)]
            named = self._forgotten_by_id(batch)
            for index, each in enumerate(batch):
                reason = None
                if isinstance(each, tuple):
                    number = numbers[each[0]] = numbers.get(each[0], -1) + 1
                    located, why = self._located.get(each[0], (frozenset(), FORGOTTEN))
                    reason = FORGOTTEN if index in named else why if number in located else None
                yield Omitted(reason) if reason else each

    def _marked(self, space: str) -> int:
        """The space's id, if it has markers of ids."""
        if space not in self._marked_spaces:
            space_id = self._store.spaces.find(space)
            self._marked_spaces[space] = space_id if self._store.markers.has_ids(space_id) else 0
        return self._marked_spaces[space]

    def _forgotten_by_id(self, batch: list[Item]) -> set[int]:
        keys: dict[int, dict[int, int]] = {}
        for index, item in enumerate(batch):
            if isinstance(item, tuple) and (space_id := self._marked(item[0].space)) and (key := _key_of(*item)):
                keys.setdefault(space_id, {})[index] = key
        caught = set()
        for space_id, by_index in keys.items():
            found = self._store.markers.ids_among(space_id, set(by_index.values()))
            caught |= {index for index, key in by_index.items() if key in found}
        return caught


class _Probe:
    """A chat with all its turns, forgotten ones too, as matching needs it."""

    def __init__(self, incoming: Incoming) -> None:
        self._original = incoming
        self.incoming = Incoming(incoming.chat, incoming.space, incoming.source, incoming.file_name)
        self.lineup = Lineup()
        self._ids: dict[int, str] = {}
        self._sequenced: list[int] = []

    def add(self, turn: Turn) -> None:
        incoming, number = self.incoming, len(self.lineup.clocks)
        incoming.chat = self._original.chat
        time, _, wall = times_of(turn, UTC)  # The zone does not matter, since a wall clock is compared as it is.
        clock = time if wall is None else wall
        self.lineup.add(turn, clock, is_named=bool(_key_of(incoming, turn)))
        if turn.id and not incoming.anonymous:
            self._ids[number] = turn.id
            return
        self.lineup.is_exact = False
        self._sequenced.append(number)
        incoming.voices.setdefault(sender_of(turn), Voice(turn.author)).speaks |= turn.role == "human"
        incoming.prints = incoming.prints or Prints()
        key, weight = text_key(incoming.source, turn, wall, incoming.anonymous), weight_of(turn.kind, len(turn.text))
        incoming.prints.add(key, clock, weight, turn.author, bool(turn.edited))

    def match(self, store: Store, space_id: int) -> set[int]:
        """Find its stored turns. Returns the conversations that hold them."""
        incoming = self.incoming
        matching.locate(store, incoming)
        matching.match_sequence(store, incoming)
        if incoming.doubtful and not incoming.conversation_id:
            # A human may yet say that it continues that chat.
            incoming.conversation_id = max(incoming.doubtful, key=incoming.doubtful.__getitem__)
            incoming.is_placed = True
            matching.match_sequence(store, incoming)
            if not any(incoming.aligned or ()):
                incoming.conversation_id = None
        known = matching.known_by_id(store, space_id, incoming, set(self._ids.values()))
        stored = {number: known[id].id for number, id in self._ids.items() if id in known}
        stored |= {number: id for number, id in zip(self._sequenced, incoming.aligned or (), strict=False) if id}
        self.lineup.set_stored(stored)
        return {each.conversation_id for each in known.values()}


class _Sites:
    """The conversations of one source and space that have gaps."""

    def __init__(self, store: Store, space: str, source: str, since: int | None) -> None:
        self._store = store
        self._space_id = store.spaces.find(space)
        self._gaps: dict[str, list[Gap]] = {}
        self._by_minute: dict[int, set[str]] = {}
        self._by_key: dict[int | None, list[str]] = {}
        # Known by its file's name alone, each stands for one chat of the file.
        self._claimed: set[str] = set()
        for gap in store.markers.gaps(self._space_id, source, since):
            if gap.conversation_ref not in self._gaps:
                self._by_key.setdefault(gap.chat_key or gap.file_key, []).append(gap.conversation_ref)
            self._gaps.setdefault(gap.conversation_ref, []).append(gap)
            if gap.clock is not None:
                self._by_minute.setdefault(gap.clock // MINUTE, set()).add(gap.conversation_ref)

    def search(self, probe: _Probe, is_resumed: bool) -> tuple[set[int], str]:
        """The numbers of a chat's forgotten turns, and how to report them."""
        if not self._gaps:
            return set(), FORGOTTEN
        incoming, lineup = probe.incoming, probe.lineup
        holders = probe.match(self._store, self._space_id)
        own = self._refs([incoming.conversation_id] if incoming.conversation_id else [])
        own += [incoming.chat.ref] if incoming.chat.ref in self._gaps else []
        key = chat_key(incoming.source, incoming.chat.id)
        # A conversation that was forgotten whole comes before the one that continued it.
        own = [*(ref for ref in self._by_key.get(key, ()) if key and ref not in own), *dict.fromkeys(own)]
        related = [ref for ref in self._refs(holders) if ref not in own]
        unplaced = {ref: lineup.take_by_time(self._gaps[ref]) for ref in own + related}
        for ref, gaps in () if is_resumed else unplaced.items():
            lineup.take_by_position(gaps, is_own=ref in own)
        namesakes = self._by_key.get(file_key(incoming.file_name), []) if incoming.file_name else []
        for ref in sorted({ref for minute in lineup.minutes for ref in self._by_minute.get(minute, ())} - {*unplaced}):
            gaps = self._gaps[ref]
            may_be_brief = incoming.anonymous and (ref in namesakes or self._is_gone(ref))
            if incoming.chat.shared_ids:
                lineup.take_by_time(gaps)
            elif incoming.anonymous and lineup.has_times_of(gaps, may_be_brief):
                lineup.take_by_position([gap for gap in lineup.take_by_time(gaps) if gap.clock is None], is_own=True)
        return lineup.forgotten, BY_FILE_NAME if self._take_namesake(probe, namesakes) else FORGOTTEN

    def _take_namesake(self, probe: _Probe, namesakes: list[str]) -> bool:
        """With no id, no time and no message left, only the file's name and the positions tell a conversation."""
        fitting = [
            ref
            for ref in (namesakes if probe.incoming.anonymous else ())
            if ref not in self._claimed and self._is_gone(ref) and probe.lineup.begins_like(self._gaps[ref])
        ]
        if not fitting or probe.lineup.begins_stored:
            return False
        longest = max(fitting, key=lambda ref: len(self._gaps[ref]))
        self._claimed.add(longest)
        probe.lineup.take_by_position(self._gaps[longest], is_own=True)
        self._take_namesake(probe, namesakes)  # It may have been continued, and forgotten again.
        return True

    def _refs(self, conversation_ids: Iterable[int]) -> list[str]:
        refs = (self._store.conversations.get(id).ref for id in sorted(conversation_ids))
        return [ref for ref in refs if ref in self._gaps]

    def _is_gone(self, ref: str) -> bool:
        id = self._store.conversations.by_ref(self._space_id, ref)
        return id is None or not self._store.conversations.get(id).messages


def _key_of(incoming: Incoming, turn: Turn) -> int | None:
    return own_key(incoming.source, incoming.chat.id, incoming.chat.shared_ids, turn.id)
