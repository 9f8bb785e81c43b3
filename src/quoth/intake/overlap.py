"""How a chat without ids overlaps a stored conversation."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

from quoth.intake.alignment import UNMATCHED, align, gaps
from quoth.intake.prints import NO_CLOCK, Prints
from quoth.model.times import SECOND, wall_clock

_MINUTE = 60 * SECOND
_WIDEST_ZONE_SHIFT = 26 * 60
# Texts that must differ among themselves before a match that ignores exact times is believed.
_DISTINCT = 3
_AGREEMENT = 0.7
_TELLING_WEIGHT = 5


@dataclass(frozen=True)
class Overlap:
    matches: "array[int]"
    # The matched speech, by number and by weight.
    messages: int
    weight: int
    # The matched share of the stretch that both sides cover. A true overlap has nearly 1; a text that was sent
    # to two groups has little.
    agreement: float
    timed: bool
    covers_incoming: bool
    covers_stored: bool

    @property
    def is_convincing(self) -> bool:
        telling = self.messages >= _DISTINCT or self.weight >= (1 if self.timed else _TELLING_WEIGHT)
        return self.agreement >= _AGREEMENT and (telling or self.covers_incoming or self.covers_stored)


def overlap(incoming: Prints, stored: Prints) -> Overlap:
    """The better of two matchings: by text and time, or by text where the clocks were read another way."""
    exact = align(_timed_keys(incoming), _timed_keys(stored), incoming.weights)
    _match_leftovers(exact, incoming, stored)
    best = _judged(exact, incoming, stored)
    if not best.covers_incoming and not best.covers_stored:
        loose = align(incoming.keys, stored.keys, incoming.weights)
        if _is_another_reading(loose, incoming, stored):
            other = _judged(loose, incoming, stored)
            if other.is_convincing and other.weight > best.weight:
                return other
    return best


def _timed_keys(prints: Prints) -> "array[int]":
    return array("q", map(hash, zip(prints.keys, prints.clocks, strict=True)))


def _match_leftovers(matches: "array[int]", incoming: Prints, stored: Prints) -> None:
    """Pair what the runs left: edited messages, and ones that two exports order differently."""
    stretches = gaps(matches, len(stored))
    if len(stretches) < 2:
        return
    moved: dict[tuple[int, int], list[int]] = {}
    for _, theirs in stretches[1:-1]:
        for place in theirs:
            moved.setdefault((stored.keys[place], stored.clocks[place]), []).append(place)
    used = set()
    for ours, _ in stretches[1:-1]:
        for index in ours:
            clock = incoming.clocks[index]
            if clock != NO_CLOCK and (places := moved.get((incoming.keys[index], clock))):
                matches[index] = places.pop(0)
                used.add(matches[index])
    if incoming.edited or stored.edited:
        for ours, theirs in stretches:
            _match_edits(matches, incoming, stored, ours, [place for place in theirs if place not in used])


def _match_edits(matches: "array[int]", incoming: Prints, stored: Prints, ours: range, theirs: list[int]) -> None:
    slots: dict[tuple[int, str | None], list[int]] = {}
    for place in theirs:
        if stored.weights[place] and stored.clocks[place] != NO_CLOCK:
            slots.setdefault((stored.clocks[place], stored.author(place)), []).append(place)
    for index in ours:
        if matches[index] == UNMATCHED and incoming.weights[index]:
            places = slots.get((incoming.clocks[index], incoming.author(index)), [])
            if found := [place for place in places if index in incoming.edited or place in stored.edited]:
                matches[index] = found[0]
                places.remove(found[0])


def _is_another_reading(matches: Sequence[int], incoming: Prints, stored: Prints) -> bool:
    """Whether the same texts differ in time only as another zone, date order or start date makes them."""
    pairs = [(index, place) for index, place in enumerate(matches) if place != UNMATCHED]
    texts = len({incoming.keys[index] for index, _ in pairs if incoming.weights[index]})
    whole = len(pairs) == len(incoming) == len(stored)
    if whole and texts >= _DISTINCT:
        return True
    alike = sum(_same_moment(incoming.clocks[index], stored.clocks[place]) for index, place in pairs)
    return alike >= 0.9 * len(pairs) and texts >= (2 if whole else _DISTINCT)


def _same_moment(ours: int, theirs: int) -> bool:
    if NO_CLOCK in (ours, theirs):
        return True
    minutes = abs(ours // _MINUTE - theirs // _MINUTE)
    if minutes % 15 == 0 and minutes <= _WIDEST_ZONE_SHIFT and minutes != 24 * 60:
        return True
    one, other = wall_clock(ours), wall_clock(theirs)
    fields = [sorted((time.year % 100, time.month, time.day)) for time in (one, other)]
    return one.time() == other.time() and fields[0] == fields[1]


def _judged(matches: "array[int]", incoming: Prints, stored: Prints) -> Overlap:
    ours = [index for index, place in enumerate(matches) if place != UNMATCHED]
    if not ours:
        return Overlap(matches, 0, 0, 0.0, False, False, False)
    weight = sum(incoming.weights[index] for index in ours)
    first, last = min(matches[index] for index in ours), max(matches)
    missing_here = sum(incoming.weights[ours[0] : ours[-1] + 1]) - weight
    missing_there = sum(stored.weights[first : last + 1]) - sum(stored.weights[matches[index]] for index in ours)
    # Inside the overlap either side may lack messages, which people delete; it counts when each has its own.
    # At each end, one side may go on alone.
    conflict = (
        min(missing_here, missing_there)
        + min(sum(incoming.weights[: ours[0]]), sum(stored.weights[:first]))
        + min(sum(incoming.weights[ours[-1] + 1 :]), sum(stored.weights[last + 1 :]))
    )
    return Overlap(
        matches,
        messages=sum(incoming.weights[index] > 0 for index in ours),
        weight=weight,
        agreement=weight / (weight + conflict) if conflict else 1.0,
        timed=incoming.clocks[ours[0]] != NO_CLOCK,
        covers_incoming=len(ours) == len(incoming),
        covers_stored=len(ours) == len(stored),
    )
