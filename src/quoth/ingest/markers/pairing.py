"""Laying an export over a conversation's outline, to see which turn is which message and which was forgotten.

Unbroken runs come first, the best proven before the others. What they leave is paired by time, then by place.
"""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from heapq import nsmallest
from itertools import pairwise, product
from typing import NamedTuple

from quoth.ingest.clocks import DAY, MINUTE, can_be_one_minute
from quoth.ingest.fingerprints import NO_CLOCK, SEVERAL_FORMS
from quoth.ingest.markers.outline import ERASED, ExportOutline, StoredOutline
from quoth.ingest.markers.runs import UNBROKEN, RunFingerprint, fingerprint
from quoth.ingest.overlap import TELLING, UNMATCHED, Overlap, gaps, lay_runs

# Evidence is counted in bits, roughly. With this much, an overlap is no coincidence.
_PROOF = 16
_SAME_NAME = 12
_SAME_MINUTE = 8
_SAME_PAUSE = 3
# How many places of a common text or a busy minute are tried at either end, and how many shifts of the clock.
_SEEDS = 4
_SHIFTS = 32
# In place of a shift: one of the two has no clock, or the clocks cannot be of one message.
_ANY, _NONE = -1, -2

Pair = tuple[int, int]


class PairingHints(NamedTuple):
    """What is known of the two before their turns are compared."""

    # Its id, or the overlap with the messages that stayed, says that the export is of this conversation.
    is_known: bool = False
    has_its_name: bool = False
    # The file is the rest of a transcript, so a turn's place in it says nothing.
    is_resumed: bool = False
    # Senders whose turns were never stored.
    blocked: Collection[str] = ()


class _PairedRun(NamedTuple):
    by_words: int
    length: int
    by_times: int
    start: int
    # From a turn's index to its entry's, and from the seed entry's time of day to its turn's, in minutes.
    offset: int
    shift: int


class Pairing:
    def __init__(
        self, ours: ExportOutline, theirs: StoredOutline, hints: PairingHints, without: Iterable[int] = ()
    ) -> None:
        """`without` are turns that the outline is known to lack."""
        self._ours, self._theirs, self._hints = ours, theirs, hints
        blocked = {ours.sender_numbers.get(name) for name in hints.blocked}
        absent = {
            *without,
            *(index for index, sender in enumerate(ours.senders if blocked else ()) if sender in blocked),
        }
        # The turns that take part. Indexes in this class count only these.
        self._turns = array("q", (index for index in range(len(ours)) if index not in absent))
        self._keys, self._ids, self._clocks, self._types, self._senders = (
            array(column.typecode, map(column.__getitem__, self._turns))
            for column in (ours.keys, ours.ids, ours.clocks, ours.types, ours.senders)
        )
        self._has_forms = ours.source in SEVERAL_FORMS
        # Two phones may differ in the seconds, but not two exports that name their chat.
        self._has_seconds = bool(ours.chat_id) and not self._has_forms
        self._first_places = [each.places[0] for each in theirs.fingerprints]
        self._places = lay_runs(self._believed_runs(), len(self._turns))
        self._author_of = self._check_senders()
        self._taken = {place: index for index, place in enumerate(self._places) if place != UNMATCHED}
        stretches = gaps(self._places, len(theirs))
        self._pair_by_time(stretches)
        # An export with ids has its conversation from the start. Any other must show where it overlaps.
        if not hints.is_resumed and (self._taken or (hints.is_known and ours.is_exact)):
            for indexes, places in stretches:
                self._pair_by_place(indexes, places)
        self.overlap = self._measured()

    @property
    def turns(self) -> dict[int, int]:
        """The turn of each entry that has one."""
        return {place: self._turns[index] for place, index in self._taken.items()}

    def is_one_chat(self) -> bool:
        """Whether the pairs are to be believed."""
        pairs, hints = sorted(self._taken.items()), self._hints
        if not pairs or (hints.is_known and self._ours.is_exact):
            return bool(pairs)
        by_words = self._by_words(pairs)
        if by_words < 0 or hints.is_known:
            return by_words >= 0
        if not self.overlap.is_convincing:
            return False
        # With only times to go by, a busy chat would seem to hold any other.
        turns = max(self._taken.values()) - min(self._taken.values()) + 1
        is_dense = 2 * len(pairs) >= turns or (self._theirs.has_holes and hints.has_its_name)
        return by_words >= _PROOF or (is_dense and len(pairs) >= 0.8 * (pairs[-1][0] - pairs[0][0] + 1))

    def _believed_runs(self) -> Iterator[tuple[int, int, int]]:
        """A hint can vouch for the first. The others prove themselves, or have a clock that is shifted alike."""
        runs = self._runs_from(self._seeds_by_words(), bytearray(len(self._turns)))
        proven = bytearray(len(self._turns))
        for run in (run for run in runs if run.by_words >= _PROOF):
            proven[run.start : run.start + run.length] = b"\1" * run.length
        runs |= self._runs_from(self._seeds_by_time(), proven)
        runs.update(filter(None, map(self._run_through, self._seeds_at_the_start(proven))))
        if first := self._from_another_start():
            runs.add(first)
        shifts: set[int] = set()
        for run in sorted(runs, key=lambda run: (-run.by_words, -run.length, -run.by_times, abs(run.offset), run)):
            is_alike = run.shift in shifts if run.shift != _ANY else shifts and run.by_words >= TELLING
            if run.by_words + run.by_times >= _PROOF or is_alike or self._is_vouched_for(run, is_first=not shifts):
                shifts.add(run.shift)
                yield run.start, run.start + run.length, run.offset

    def _is_vouched_for(self, run: _PairedRun, is_first: bool) -> bool:
        hints, evidence = self._hints, run.by_words + run.by_times
        if not is_first:
            return hints.is_known and any(self._ids[run.start : run.start + run.length]) and run.by_words > 0
        is_whole = not run.start and not run.offset and run.length == min(len(self._turns), len(self._theirs))
        if hints.is_known and (run.by_words > 0 or (is_whole and run.shift == _ANY and not hints.is_resumed)):
            return True
        # Without times, any chat of that name could end as this one begins.
        is_named = hints.is_known or (hints.has_its_name and (is_whole or run.shift != _ANY))
        return evidence + _SAME_NAME * is_named + _SAME_MINUTE * is_whole >= _PROOF

    def _seeds_by_words(self) -> dict[int, list[int]]:
        """For each turn, the entries with its id, with its text, or with a run that starts as the export does there."""
        ours, theirs = self._ours, self._theirs
        by_id = _places_of(enumerate(theirs.ids))
        by_key = _places_of((place, theirs.keys[place]) for place in theirs.spoken)
        seeds = {
            index: places
            for index, key in enumerate(self._keys)
            if (places := by_id.get(self._ids[index]) or by_key.get(key))
        }
        index_of = {turn: index for index, turn in enumerate(self._turns)} if theirs.fingerprints else {}
        runs = [each for number, each in enumerate(theirs.fingerprints) if not number or each.pattern == UNBROKEN]
        starts = _places_of((each.places[0], each.value) for each in runs)
        for salt, pattern in {(each.salt, each.pattern) for each in runs}:
            for turn, value in zip(ours.spoken, ours.fingerprints(salt, pattern), strict=False):
                if value in starts and turn in index_of:
                    seeds[index_of[turn]] = starts[value] + seeds.get(index_of[turn], [])
        return seeds

    def _seeds_by_time(self) -> dict[int, list[int]]:
        timed = ((place, clock // MINUTE) for place, clock in enumerate(self._theirs.clocks) if clock != NO_CLOCK)
        by_minute = _places_of(timed)
        return {
            index: by_minute[minute] for index, at in enumerate(self._clocks) if (minute := at // MINUTE) in by_minute
        }

    def _seeds_at_the_start(self, proven: bytearray) -> Iterator[Pair]:
        """An overlap begins where one of the two begins, under whatever shift."""
        ours, theirs = self._clocks, self._theirs.clocks
        open_turns = [index for index, is_proven in enumerate(proven) if not is_proven]
        yield from [(0, 0)] if ours and theirs else ()
        if self._ours.is_exact:
            return
        rows = [product([index], range(len(theirs))) for index in open_turns[:1] if index < _SEEDS]
        rows += [product(open_turns, [place]) for place in range(min(_SEEDS, len(theirs)))]
        for row in rows:
            near = (pair for pair in row if self._shift(*pair) >= 0 and self._is_alike(*pair))
            yield from nsmallest(_SHIFTS, near, key=lambda pair: abs(ours[pair[0]] - theirs[pair[1]]))

    def _from_another_start(self) -> _PairedRun | None:
        """A file that has only offsets moves by any amount with `--date`. Its words must show that it is the same."""
        ours, theirs = self._clocks, self._theirs.clocks
        if not (ours and theirs) or self._ours.is_exact or self._shift(0, 0) != _NONE:
            return None
        length, by = min(len(ours), len(theirs)), ours[0] - theirs[0]
        if not all(ours[at] - theirs[at] == by and self._is_alike(at, at) for at in range(length)):
            return None
        by_words = self._by_words([(at, at) for at in range(length)])
        return _PairedRun(by_words, length, 0, 0, 0, _NONE) if by_words >= _PROOF else None

    def _runs_from(self, seeds: dict[int, list[int]], skipped: bytearray) -> set[_PairedRun]:
        runs: set[_PairedRun] = set()
        reached = 0
        for index in sorted(seeds):
            if index >= reached and not skipped[index]:
                found = [run for place in seeds[index] if (run := self._run_through((index, place)))]
                runs.update(found)
                reached = max((run.start + run.length for run in found), default=0)
        return runs

    def _run_through(self, seed: Pair) -> _PairedRun | None:
        """The longest in which each stored sender is one author, and the clocks can be the same.

        The shift may change on the way: zones differ in summer time, and a conversation may be made of several exports.
        """
        offset = seed[1] - seed[0]
        authors: dict[int, int] = {}

        def fits(index: int) -> bool:
            place = index + offset
            if not self._is_alike(index, place) or self._shift(index, place) == _NONE:
                return False
            sender, author = self._theirs.senders[place], self._senders[index]
            return not (sender and author) or authors.setdefault(sender, author) == author

        start = end = seed[0]
        first, last = max(0, -offset), min(len(self._turns), len(self._theirs) - offset)
        while end < last and fits(end):
            end += 1
        if start == end:
            return None
        while start > first and fits(start - 1):
            start -= 1
        pairs = [(index + offset, index) for index in range(start, end)]
        return _PairedRun(self._by_words(pairs), end - start, self._by_times(pairs), start, offset, self._shift(*seed))

    def _is_alike(self, index: int, place: int) -> bool:
        theirs, id = self._theirs, self._ids[index]
        key = theirs.keys[place]
        if id and theirs.ids[place] and (id == theirs.ids[place] or key == ERASED):
            return id == theirs.ids[place]
        if self._types[index] != theirs.types[place] or key not in (ERASED, self._keys[index]):
            return False
        return theirs.could_hold(place, self._ours.since[self._turns[index]])

    def _shift(self, index: int, place: int) -> int:
        """By how many minutes the turn's time of day is later, if another zone or date order can account for it."""
        ours, theirs = self._clocks[index], self._theirs.clocks[place]
        if ours == NO_CLOCK or theirs == NO_CLOCK:
            return _ANY
        if ours == theirs:
            return 0
        if self._ours.is_exact:
            # A fork's copy of a message may have a new time.
            has_its_id = self._ids[index] == self._theirs.ids[place] != 0 or self._theirs.has_stand_in(place)
            return _ANY if has_its_id and self._theirs.keys[place] == self._keys[index] else _NONE
        if self._has_forms and self._ours.offsets[self._turns[index]] == self._theirs.offsets[place] is not None:
            return 0 if ours // MINUTE == theirs // MINUTE else _NONE  # Two instants, written in one zone.
        if self._has_seconds and ours % MINUTE and theirs % MINUTE and (ours - theirs) % MINUTE:
            return _NONE
        ours, theirs = ours // MINUTE, theirs // MINUTE
        return (ours - theirs) % DAY if can_be_one_minute(ours, theirs) else _NONE

    def _by_words(self, pairs: list[Pair]) -> int:
        """The evidence of ids, of the texts that stayed and of fingerprints. `pairs` are (place, index), in order."""
        theirs = self._theirs
        texts = {
            key: theirs.weights[place] for place, index in pairs if (key := theirs.keys[place]) == self._keys[index]
        }
        ids = sum(self._ids[index] == theirs.ids[place] != 0 for place, index in pairs)
        evidence = sum(weight + 1 for weight in texts.values() if weight) + _SAME_MINUTE * min(ids, 2)
        low, high = (bisect_left(self._first_places, place) for place in (pairs[0][0], pairs[-1][0] + 1))
        turns = {place: self._turns[index] for place, index in pairs} if low < high else {}
        return evidence + sum(self._agreement(each, turns) for each in theirs.fingerprints[low:high])

    def _agreement(self, run: RunFingerprint, turn_of: dict[int, int]) -> int:
        """Above or below zero. An edit, or a turn that is missing, leaves it open."""
        ours, turns = self._ours, [turn_of[place] for place in run.places if place in turn_of]
        if len(turns) < len(run.places):
            return 0
        weight = sum(min(3 + ours.weights[turn], _SAME_NAME) for turn in turns)
        if fingerprint(run.salt, [ours.sketches[turn] for turn in turns]) == run.value:
            return weight
        # Two forms of export may word a message differently.
        is_named = all(ours.ids[turn] for turn in turns) and (self._hints.is_known or self._hints.has_its_name)
        return 0 if is_named or not ours.edited.isdisjoint(turns) else -weight

    def _by_times(self, pairs: list[Pair]) -> int:
        """The evidence of equal clocks, of pauses and of their order. What repeats counts once."""
        clocks = ((self._clocks[index], self._theirs.clocks[place]) for place, index in pairs)
        minutes = [(ours // MINUTE, theirs // MINUTE) for ours, theirs in clocks if NO_CLOCK not in (ours, theirs)]
        both = (((b - a) % DAY, (d - c) % DAY) for (a, c), (b, d) in pairwise(minutes))
        pauses = [ours for ours, theirs in both if ours == theirs != 0]
        equal = {ours for ours, theirs in minutes if ours == theirs}
        return _SAME_MINUTE * min(len(equal), 2) + _SAME_PAUSE * len(set(pauses)) + len(set(pairwise(pauses)))

    def _check_senders(self) -> dict[int, int]:
        """Undo the pairs of one person's turn with another's. Returns the author that each stored sender is."""
        senders, places = self._theirs.senders, self._places
        pairs = [(index, place) for index, place in enumerate(places) if place != UNMATCHED and senders[place]]
        votes = Counter((senders[place], self._senders[index]) for index, place in pairs if self._senders[index])
        author_of = dict(pair for pair, _ in reversed(votes.most_common()))
        for index, place in pairs:
            is_sure = self._ids[index] or self._theirs.weights[place] >= TELLING
            if not is_sure and self._senders[index] not in (0, author_of.get(senders[place])):
                places[index] = UNMATCHED
        return author_of

    def _pair_by_time(self, stretches: list[tuple[range, range]]) -> None:
        """Each entry takes a free turn of its minute, as the clocks of its paired neighbours differ."""
        theirs, waiting = self._theirs, defaultdict(list)
        for _, places in stretches:
            beside = [(self._taken[place], place) for place in (places.start - 1, places.stop) if place in self._taken]
            clocks = [(self._clocks[index], theirs.clocks[place]) for index, place in beside]
            shifts = [ours // MINUTE - at // MINUTE for ours, at in clocks if NO_CLOCK not in (ours, at)]
            for place in (place for place in places if theirs.clocks[place] != NO_CLOCK):
                for shift in dict.fromkeys(shifts + [0] * (self._ours.is_exact or (bool(beside) and not shifts))):
                    waiting[theirs.clocks[place] // MINUTE + shift].append(place)
        free = defaultdict(list)
        for index, place in enumerate(self._places if waiting else ()):
            if place == UNMATCHED and self._clocks[index] // MINUTE in waiting:
                free[self._clocks[index] // MINUTE].append(index)
        known_authors = set(self._author_of.values())
        for minute, indexes in free.items():
            # The texts that stayed; then by sender, for markers and edits; then for a sender who is not known.
            for round in range(3):
                for place in (place for place in waiting[minute] if place not in self._taken):
                    for index in indexes[: _SHIFTS * _SEEDS]:
                        if self._fits_in_round(round, index, place, known_authors):
                            self._take(index, place)
                            indexes.remove(index)
                            break

    def _fits_in_round(self, round: int, index: int, place: int, known_authors: set[int]) -> bool:
        is_kept = self._theirs.keys[place] != ERASED
        if self._shift(index, place) == _NONE or (not round and not is_kept):
            return False
        is_edit = round == 1 and is_kept and self._turns[index] in self._ours.edited
        is_by = self._is_by(index, place) or (round == 2 and self._senders[index] not in known_authors)
        return is_by and (is_edit or self._is_alike(index, place))

    def _pair_by_place(self, all_indexes: range, all_places: range) -> None:
        """Outwards from the pairs on one side, each entry takes the next free turn of its type, if that can be it."""
        theirs = self._theirs
        indexes = [index for index in all_indexes if self._places[index] == UNMATCHED]
        places = [place for place in all_places if place not in self._taken]
        has_left, has_right = all_places.start > 0, all_places.stop < len(theirs)
        # A fork's copy may have new times throughout.
        is_filled = has_right and (has_left or self._ours.is_exact) and len(indexes) == len(places)
        step = -1 if has_right and not has_left and not self._ours.is_exact else 1
        free: dict[int, deque[int]] = defaultdict(deque)
        for index in indexes[::step]:
            free[self._types[index]].append(index)
        for place in places[::step]:
            queue = free[theirs.types[place]]
            while queue and not theirs.could_hold(place, self._ours.since[self._turns[queue[0]]]):
                queue.popleft()
            if queue:
                is_then = self._shift(queue[0], place) != _NONE or (is_filled and not theirs.ids[place])
                if is_then and self._is_by(queue[0], place) and self._is_alike(queue[0], place):
                    self._take(queue.popleft(), place)

    def _is_by(self, index: int, place: int) -> bool:
        author = self._senders[index]
        return not author or self._author_of.get(self._theirs.senders[place], author) == author

    def _take(self, index: int, place: int) -> None:
        self._places[index], self._taken[place] = place, index

    def _measured(self) -> Overlap:
        """In records, since a marker has no weight. It is a conflict where each side has records of its own."""
        places, indexes, count = self._taken.keys(), self._taken.values(), len(self._taken)
        if not count:
            return Overlap(self._places)
        first, last, low, high = min(indexes), max(indexes), min(places), max(places)
        inside = min(last - first, high - low) + 1 - count
        spoken = [index for index in indexes if self._ours.weights[self._turns[index]]]
        return Overlap(
            self._places,
            messages=len(spoken),
            weight=count,
            speakers=len({self._senders[index] for index in spoken}),
            conflict=inside + min(first, low) + min(len(self._turns) - last, len(self._theirs) - high) - 1,
            timed=any(self._clocks[index] != NO_CLOCK for index in indexes),
            covers_incoming=count == len(self._turns),
            covers_stored=count == len(self._theirs),
        )


def _places_of(keyed: Iterable[tuple[int, int]]) -> dict[int, list[int]]:
    """The first and the last few places of each key but 0."""
    places: dict[int, list[int]] = {}
    for place, key in keyed:
        if key:
            (held := places.setdefault(key, [])).append(place)
            if len(held) > 2 * _SEEDS:
                del held[_SEEDS]
    return places
