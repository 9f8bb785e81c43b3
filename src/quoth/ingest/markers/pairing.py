"""Pairing an export's turns with a stored outline, to see which turn is which message and which was forgotten.

A marker has no words, so this goes by ids, the texts that stayed, fingerprints and clocks:

1. A seed is a turn and an entry that may be one message. Each grows into an unbroken run of pairs.
2. The runs with enough evidence are accepted, the best proven first.
3. What lies between them is paired by time, and then by place.

Throughout, `index` counts the export's turns that take part, and `place` counts the stored outline's entries.
"""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from enum import Enum, auto
from heapq import nsmallest
from itertools import pairwise, product
from typing import NamedTuple

from quoth.ingest.alignment import UNMATCHED, gaps, lay_runs
from quoth.ingest.clocks import DAY, MINUTE, can_be_one_minute
from quoth.ingest.fingerprints import NO_CLOCK, SEVERAL_FORMS
from quoth.ingest.markers.outline import ERASED, ExportOutline, StoredOutline
from quoth.ingest.markers.runs import UNBROKEN, RunFingerprint, fingerprint
from quoth.ingest.overlap import SENTENCE_WEIGHT, Overlap

# Evidence is counted in bits, roughly. With this much, an overlap is no coincidence.
_PROOF = 16
_SAME_NAME = 12
_SAME_MINUTE = 8
_SAME_PAUSE = 3
# How many places of a common text or a busy minute are tried at either end, and how many shifts of the clock.
_MOST_SEEDS = 4
_MOST_SHIFTS = 32
# In place of a shift: one of the two has no clock, or the clocks cannot be of one message.
_ANY_SHIFT, _IMPOSSIBLE = -1, -2

_Pair = tuple[int, int]


class PairingHints(NamedTuple):
    """What is known of the two before their turns are compared."""

    # Its id, or the overlap with the messages that stayed, says that the export is of this conversation.
    is_known: bool = False
    has_its_name: bool = False
    # The file is the rest of a transcript, so a turn's place in it says nothing.
    is_resumed: bool = False
    # Senders whose turns were never stored.
    blocked: Collection[str] = ()


class _Round(Enum):
    """The order in which the entries of one minute take their turns."""

    KEPT_TEXTS = auto()
    # Markers and edited messages, which no text can match.
    BY_SENDER = auto()
    NEW_SENDERS = auto()


class _PairedRun(NamedTuple):
    """Consecutive turns that pair with consecutive entries, and the evidence for it by words and by times."""

    by_words: int
    length: int
    by_times: int
    start: int
    # From a turn's index to its entry's, and from the seed entry's time of day to its turn's, in minutes.
    offset: int
    shift: int


class Pairing:
    """The pairs of one export and one stored outline. They are worked out on creation."""

    def __init__(
        self, export: ExportOutline, stored: StoredOutline, hints: PairingHints, without: Iterable[int] = ()
    ) -> None:
        """`without` are turns that the outline is known to lack."""
        self._export, self._stored, self._hints = export, stored, hints
        blocked = {export.sender_numbers.get(name) for name in hints.blocked}
        absent = {
            *without,
            *(index for index, sender in enumerate(export.senders if blocked else ()) if sender in blocked),
        }
        # The number in the export of the turn at each index, and the export's columns for these turns alone.
        self._turns = array("q", (index for index in range(len(export)) if index not in absent))
        self._keys, self._ids, self._clocks, self._types, self._senders = (
            array(column.typecode, map(column.__getitem__, self._turns))
            for column in (export.keys, export.ids, export.clocks, export.types, export.senders)
        )
        self._has_forms = export.source in SEVERAL_FORMS
        # Two phones may differ in the seconds, but not two exports that name their chat.
        self._has_seconds = bool(export.chat_id) and not self._has_forms
        self._has_stored_clocks = _has_stored_clocks(export, stored)
        self._first_places = [each.places[0] for each in stored.fingerprints]

        self._place_of = lay_runs(self._accepted_runs(), len(self._turns))
        self._author_of = self._check_senders()
        self._index_at = {place: index for index, place in enumerate(self._place_of) if place != UNMATCHED}
        stretches = gaps(self._place_of, len(stored))
        self._pair_by_time(stretches)
        # An export with ids has its conversation from the start. Any other must show where it overlaps.
        if not hints.is_resumed and (self._index_at or (hints.is_known and export.is_exact)):
            for indexes, places in stretches:
                self._pair_by_place(indexes, places)
        self.overlap = self._measure()

    @property
    def turns(self) -> dict[int, int]:
        """The number of the export's turn for each place that has one."""
        return {place: self._turns[index] for place, index in self._index_at.items()}

    def is_one_chat(self) -> bool:
        """Whether the pairs prove that the export is of this conversation."""
        pairs, hints = sorted(self._index_at.items()), self._hints
        if not pairs or (hints.is_known and self._export.is_exact):
            return bool(pairs)
        by_words = self._word_evidence(pairs)
        if by_words < 0 or hints.is_known:
            return by_words >= 0
        if not self.overlap.is_convincing:
            return False
        # With only times to go by, a busy chat would seem to hold any other.
        turns = max(self._index_at.values()) - min(self._index_at.values()) + 1
        is_dense = 2 * len(pairs) >= turns or (self._stored.has_holes and hints.has_its_name)
        return by_words >= _PROOF or (is_dense and len(pairs) >= 0.8 * (pairs[-1][0] - pairs[0][0] + 1))

    def _accepted_runs(self) -> Iterator[tuple[int, int, int]]:
        """The runs that prove themselves, share an accepted one's clock shift, or rest on a hint."""
        runs = self._runs_from(self._seeds_by_words(), bytearray(len(self._turns)))
        proven = bytearray(len(self._turns))
        for run in (run for run in runs if run.by_words >= _PROOF):
            proven[run.start : run.start + run.length] = b"\1" * run.length
        runs |= self._runs_from(self._seeds_by_time(), proven)
        runs.update(filter(None, map(self._run_through, self._seeds_at_the_start(proven))))
        if first := self._run_with_other_start():
            runs.add(first)
        shifts: set[int] = set()
        for run in sorted(runs, key=lambda run: (-run.by_words, -run.length, -run.by_times, abs(run.offset), run)):
            if run.shift == _ANY_SHIFT:
                fits_accepted = bool(shifts) and run.by_words >= SENTENCE_WEIGHT
            else:
                fits_accepted = run.shift in shifts
            is_proven = run.by_words + run.by_times >= _PROOF
            if is_proven or fits_accepted or self._is_vouched_for(run, is_first=not shifts):
                shifts.add(run.shift)
                yield run.start, run.start + run.length, run.offset

    def _is_vouched_for(self, run: _PairedRun, is_first: bool) -> bool:
        """Whether the hints make up for the evidence that a run lacks."""
        hints, evidence = self._hints, run.by_words + run.by_times
        if not is_first:
            return hints.is_known and any(self._ids[run.start : run.start + run.length]) and run.by_words > 0
        is_whole = not run.start and not run.offset and run.length == min(len(self._turns), len(self._stored))
        if hints.is_known and (run.by_words > 0 or (is_whole and run.shift == _ANY_SHIFT and not hints.is_resumed)):
            return True
        # Without times, any chat of that name could end as this one begins.
        is_named = hints.is_known or (hints.has_its_name and (is_whole or run.shift != _ANY_SHIFT))
        return evidence + _SAME_NAME * is_named + _SAME_MINUTE * is_whole >= _PROOF

    def _seeds_by_words(self) -> dict[int, list[int]]:
        """For each turn, the entries with its id, its text, or the fingerprint of the run that it starts."""
        export, stored = self._export, self._stored
        by_id = _places_of(enumerate(stored.ids))
        by_key = _places_of((place, stored.keys[place]) for place in stored.spoken)
        seeds = {
            index: places
            for index, key in enumerate(self._keys)
            if (places := by_id.get(self._ids[index]) or by_key.get(key))
        }
        index_of = {turn: index for index, turn in enumerate(self._turns)} if stored.fingerprints else {}
        runs = [each for number, each in enumerate(stored.fingerprints) if not number or each.pattern == UNBROKEN]
        starts = _places_of((each.places[0], each.value) for each in runs)
        for salt, pattern in {(each.salt, each.pattern) for each in runs}:
            for turn, value in zip(export.spoken, export.fingerprints(salt, pattern), strict=False):
                if value in starts and turn in index_of:
                    seeds[index_of[turn]] = starts[value] + seeds.get(index_of[turn], [])
        return seeds

    def _seeds_by_time(self) -> dict[int, list[int]]:
        """For each turn, the entries of the same minute."""
        timed = ((place, clock // MINUTE) for place, clock in enumerate(self._stored.clocks) if clock != NO_CLOCK)
        by_minute = _places_of(timed)
        return {
            index: by_minute[minute] for index, at in enumerate(self._clocks) if (minute := at // MINUTE) in by_minute
        }

    def _seeds_at_the_start(self, proven: bytearray) -> Iterator[_Pair]:
        """Seeds under any clock shift, tried only where one of the two begins, as an overlap must."""
        ours, theirs = self._clocks, self._stored.clocks
        open_turns = [index for index, is_proven in enumerate(proven) if not is_proven]
        yield from [(0, 0)] if ours and theirs else ()
        if self._export.is_exact:
            return
        rows = [product([index], range(len(theirs))) for index in open_turns[:1] if index < _MOST_SEEDS]
        rows += [product(open_turns, [place]) for place in range(min(_MOST_SEEDS, len(theirs)))]
        for row in rows:
            near = (pair for pair in row if self._shift(*pair) >= 0 and self._is_alike(*pair))
            yield from nsmallest(_MOST_SHIFTS, near, key=lambda pair: abs(ours[pair[0]] - theirs[pair[1]]))

    def _run_with_other_start(self) -> _PairedRun | None:
        """The run of a file with only offsets, which `--date` moves by any amount. It needs words."""
        ours, theirs = self._clocks, self._stored.clocks
        if not (ours and theirs) or self._export.is_exact or self._shift(0, 0) != _IMPOSSIBLE:
            return None
        length, by = min(len(ours), len(theirs)), ours[0] - theirs[0]
        if not all(ours[at] - theirs[at] == by and self._is_alike(at, at) for at in range(length)):
            return None
        by_words = self._word_evidence([(at, at) for at in range(length)])
        return _PairedRun(by_words, length, 0, 0, 0, _IMPOSSIBLE) if by_words >= _PROOF else None

    def _runs_from(self, seeds: dict[int, list[int]], skipped: bytearray) -> set[_PairedRun]:
        """Grow the seeds into runs, passing over the turns that are `skipped` or in a run already."""
        runs: set[_PairedRun] = set()
        reached = 0
        for index in sorted(seeds):
            if index >= reached and not skipped[index]:
                found = [run for place in seeds[index] if (run := self._run_through((index, place)))]
                runs.update(found)
                reached = max((run.start + run.length for run in found), default=0)
        return runs

    def _run_through(self, seed: _Pair) -> _PairedRun | None:
        """The longest run through a seed in which each stored sender is one author, and the clocks can agree.

        The shift may change on the way: zones differ in summer time, and a conversation may be made of several exports.
        """
        offset = seed[1] - seed[0]
        authors: dict[int, int] = {}

        def fits(index: int) -> bool:
            place = index + offset
            if not self._is_alike(index, place) or self._shift(index, place) == _IMPOSSIBLE:
                return False
            sender, author = self._stored.senders[place], self._senders[index]
            return not (sender and author) or authors.setdefault(sender, author) == author

        start = end = seed[0]
        first, last = max(0, -offset), min(len(self._turns), len(self._stored) - offset)
        while end < last and fits(end):
            end += 1
        if start == end:
            return None
        while start > first and fits(start - 1):
            start -= 1
        pairs = [(index + offset, index) for index in range(start, end)]
        return _PairedRun(
            self._word_evidence(pairs), end - start, self._time_evidence(pairs), start, offset, self._shift(*seed)
        )

    def _is_alike(self, index: int, place: int) -> bool:
        """Whether a turn can be an entry, going by ref or id, or else by type and text. A marker fits any text."""
        stored, id = self._stored, self._ids[index]
        if message_id := self._export.stored_as.get(self._turns[index]):
            return place in stored.messages and stored.messages[place].id == message_id
        key = stored.keys[place]
        if id and stored.ids[place] and (id == stored.ids[place] or key == ERASED):
            return id == stored.ids[place]
        if self._types[index] != stored.types[place] or key not in (ERASED, self._keys[index]):
            return False
        return stored.could_hold(place, self._export.since[self._turns[index]])

    def _shift(self, index: int, place: int) -> int:
        """By how many minutes the turn's time of day is later, if another zone or date order can account for it."""
        ours, theirs = self._clocks[index], self._stored.clocks[place]
        if ours == NO_CLOCK or theirs == NO_CLOCK:
            return _ANY_SHIFT
        if ours == theirs:
            return 0
        if self._export.is_exact:
            # A fork's copy of a message may have a new time.
            has_its_id = self._ids[index] == self._stored.ids[place] != 0 or self._stored.has_stand_in(place)
            return _ANY_SHIFT if has_its_id and self._stored.keys[place] == self._keys[index] else _IMPOSSIBLE
        if self._has_stored_clocks:
            return _IMPOSSIBLE
        if self._has_forms and self._export.offsets[self._turns[index]] == self._stored.offsets[place] is not None:
            return 0 if ours // MINUTE == theirs // MINUTE else _IMPOSSIBLE  # Two instants, written in one zone.
        if self._has_seconds and ours % MINUTE and theirs % MINUTE and (ours - theirs) % MINUTE:
            return _IMPOSSIBLE
        ours, theirs = ours // MINUTE, theirs // MINUTE
        return (ours - theirs) % DAY if can_be_one_minute(ours, theirs) else _IMPOSSIBLE

    def _word_evidence(self, pairs: list[_Pair]) -> int:
        """The evidence of ids, of the texts that stayed and of fingerprints. `pairs` are (place, index), in order."""
        stored = self._stored
        texts = {
            key: stored.weights[place] for place, index in pairs if (key := stored.keys[place]) == self._keys[index]
        }
        ids = sum(self._ids[index] == stored.ids[place] != 0 for place, index in pairs)
        evidence = sum(weight + 1 for weight in texts.values() if weight) + _SAME_MINUTE * min(ids, 2)
        low, high = (bisect_left(self._first_places, place) for place in (pairs[0][0], pairs[-1][0] + 1))
        turns = {place: self._turns[index] for place, index in pairs} if low < high else {}
        return evidence + sum(self._fingerprint_evidence(each, turns) for each in stored.fingerprints[low:high])

    def _fingerprint_evidence(self, run: RunFingerprint, turn_of: dict[int, int]) -> int:
        """Positive if the turns have the run's fingerprint, negative if not, 0 if it cannot tell."""
        export, turns = self._export, [turn_of[place] for place in run.places if place in turn_of]
        if len(turns) < len(run.places):
            return 0
        weight = sum(min(3 + export.weights[turn], _SAME_NAME) for turn in turns)
        if fingerprint(run.salt, [export.sketches[turn] for turn in turns]) == run.value:
            return weight
        is_outdated = self._stored.reader_version(run.places[0]) < export.reader_version
        if is_outdated and any(export.can_be_misread[turn] for turn in turns):
            return 0
        # Two forms of export may word a message differently.
        is_named = all(export.ids[turn] for turn in turns) and (self._hints.is_known or self._hints.has_its_name)
        return 0 if is_named or not export.edited.isdisjoint(turns) else -weight

    def _time_evidence(self, pairs: list[_Pair]) -> int:
        """The evidence of equal clocks, of pauses and of their order. What repeats counts once."""
        clocks = ((self._clocks[index], self._stored.clocks[place]) for place, index in pairs)
        minutes = [(ours // MINUTE, theirs // MINUTE) for ours, theirs in clocks if NO_CLOCK not in (ours, theirs)]
        both = (((b - a) % DAY, (d - c) % DAY) for (a, c), (b, d) in pairwise(minutes))
        pauses = [ours for ours, theirs in both if ours == theirs != 0]
        equal = {ours for ours, theirs in minutes if ours == theirs}
        return _SAME_MINUTE * min(len(equal), 2) + _SAME_PAUSE * len(set(pauses)) + len(set(pairwise(pauses)))

    def _check_senders(self) -> dict[int, int]:
        """Undo the pairs of one person's turn with another's. Returns the author that each stored sender is."""
        senders, places = self._stored.senders, self._place_of
        pairs = [(index, place) for index, place in enumerate(places) if place != UNMATCHED and senders[place]]
        votes = Counter((senders[place], self._senders[index]) for index, place in pairs if self._senders[index])
        author_of = dict(pair for pair, _ in reversed(votes.most_common()))
        for index, place in pairs:
            is_sure = self._ids[index] or self._stored.weights[place] >= SENTENCE_WEIGHT
            if not is_sure and self._senders[index] not in (0, author_of.get(senders[place])):
                places[index] = UNMATCHED
        return author_of

    def _pair_by_time(self, stretches: list[tuple[range, range]]) -> None:
        """Give each unpaired entry a free turn of its minute, shifted as its paired neighbours are."""
        stored, waiting = self._stored, defaultdict(list)
        for _, places in stretches:
            ends = (places.start - 1, places.stop)
            beside = [(self._index_at[place], place) for place in ends if place in self._index_at]
            clocks = [(self._clocks[index], stored.clocks[place]) for index, place in beside]
            shifts = [ours // MINUTE - at // MINUTE for ours, at in clocks if NO_CLOCK not in (ours, at)]
            if self._export.is_exact or (beside and not shifts):
                shifts.append(0)
            for place in (place for place in places if stored.clocks[place] != NO_CLOCK):
                for shift in dict.fromkeys(shifts):
                    waiting[stored.clocks[place] // MINUTE + shift].append(place)
        free = defaultdict(list)
        for index, place in enumerate(self._place_of if waiting else ()):
            if place == UNMATCHED and self._clocks[index] // MINUTE in waiting:
                free[self._clocks[index] // MINUTE].append(index)
        known_authors = set(self._author_of.values())
        for minute, indexes in free.items():
            for round in _Round:
                for place in (place for place in waiting[minute] if place not in self._index_at):
                    for index in indexes[: _MOST_SHIFTS * _MOST_SEEDS]:
                        if self._fits_in_round(round, index, place, known_authors):
                            self._pair(index, place)
                            indexes.remove(index)
                            break

    def _fits_in_round(self, round: _Round, index: int, place: int, known_authors: set[int]) -> bool:
        is_kept = self._stored.keys[place] != ERASED
        if self._shift(index, place) == _IMPOSSIBLE or (round is _Round.KEPT_TEXTS and not is_kept):
            return False
        is_edit = round is _Round.BY_SENDER and is_kept and self._turns[index] in self._export.edited
        is_new_sender = round is _Round.NEW_SENDERS and self._senders[index] not in known_authors
        return (self._has_sender(index, place) or is_new_sender) and (is_edit or self._is_alike(index, place))

    def _pair_by_place(self, all_indexes: range, all_places: range) -> None:
        """Fill one gap from its paired side: each entry takes the next free turn of its type, if it fits."""
        stored = self._stored
        indexes = [index for index in all_indexes if self._place_of[index] == UNMATCHED]
        places = [place for place in all_places if place not in self._index_at]
        has_left, has_right = all_places.start > 0, all_places.stop < len(stored)
        # A fork's copy may have new times throughout.
        is_filled = has_right and (has_left or self._export.is_exact) and len(indexes) == len(places)
        step = -1 if has_right and not has_left and not self._export.is_exact else 1
        free: dict[int, deque[int]] = defaultdict(deque)
        for index in indexes[::step]:
            free[self._types[index]].append(index)
        for place in places[::step]:
            queue = free[stored.types[place]]
            while queue and not stored.could_hold(place, self._export.since[self._turns[queue[0]]]):
                queue.popleft()
            if queue:
                fits_in_time = self._shift(queue[0], place) != _IMPOSSIBLE or (is_filled and not stored.ids[place])
                if fits_in_time and self._has_sender(queue[0], place) and self._is_alike(queue[0], place):
                    self._pair(queue.popleft(), place)

    def _has_sender(self, index: int, place: int) -> bool:
        """Whether nothing says that the turn and the entry have different senders."""
        author = self._senders[index]
        return not author or self._author_of.get(self._stored.senders[place], author) == author

    def _pair(self, index: int, place: int) -> None:
        self._place_of[index], self._index_at[place] = place, index

    def _measure(self) -> Overlap:
        """The overlap, counted in records, since a marker has no weight."""
        places, indexes, count = self._index_at.keys(), self._index_at.values(), len(self._index_at)
        if not count:
            return Overlap(self._place_of)
        first, last, low, high = min(indexes), max(indexes), min(places), max(places)
        inside = min(last - first, high - low) + 1 - count
        spoken = [index for index in indexes if self._export.weights[self._turns[index]]]
        return Overlap(
            self._place_of,
            messages=len(spoken),
            weight=count,
            speakers=len({self._senders[index] for index in spoken}),
            conflict=inside + min(first, low) + min(len(self._turns) - last, len(self._stored) - high) - 1,
            timed=any(self._clocks[index] != NO_CLOCK for index in indexes),
            covers_incoming=count == len(self._turns),
            covers_stored=count == len(self._stored),
        )


def _has_stored_clocks(export: ExportOutline, stored: StoredOutline) -> bool:
    """Whether the turns that are known to be stored show that no zone or date order has shifted the export."""
    if not export.stored_as:
        return False
    clocks = {message.id: stored.clocks[place] for place, message in stored.messages.items()}
    return {export.clocks[turn] == clocks[id] for turn, id in export.stored_as.items() if id in clocks} == {True}


def _places_of(keyed: Iterable[tuple[int, int]]) -> dict[int, list[int]]:
    """The first and the last few places of each key but 0."""
    places: dict[int, list[int]] = {}
    for place, key in keyed:
        if key:
            (held := places.setdefault(key, [])).append(place)
            if len(held) > 2 * _MOST_SEEDS:
                del held[_MOST_SEEDS]
    return places
