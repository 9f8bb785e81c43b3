"""How much a chat without ids overlaps another, and whether that proves them to be one chat."""

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from quoth.ingest.alignment import UNMATCHED, align, gaps
from quoth.ingest.clocks import MINUTE, can_be_one_minute
from quoth.ingest.fingerprints import NO_CLOCK, Fingerprints

# The weight of a sentence, as against an "ok".
SENTENCE_WEIGHT = 5
# Texts that must differ among themselves before a match that ignores exact times is believed.
_DISTINCT = 3
# With no times, this many shared messages outweigh a place where the two sides differ.
_LONG_RUN = 8
# Shared messages that are more than a text sent to two chats.
_SEVERAL = 3


@dataclass(frozen=True)
class Overlap:
    """The messages that two chats share. `matches` has the stored index of each incoming message."""

    matches: "array[int]"
    # The matched speech: by number, by weight, and how many people wrote it.
    messages: int = 0
    weight: int = 0
    speakers: int = 0
    # The weight of what differs in the stretch that both sides cover. A true overlap has little or none; a text
    # that was sent to two groups is surrounded by it.
    conflict: int = 0
    timed: bool = False
    covers_incoming: bool = False
    covers_stored: bool = False

    @property
    def is_convincing(self) -> bool:
        """Whether the two sides agree, going by their messages alone."""
        if self.conflict:
            outweighs = self.weight >= (2.5 if self.timed else 4) * self.conflict
            return outweighs and (self.timed or self.messages >= _LONG_RUN)
        is_enough = self.messages >= _DISTINCT or self.weight >= (1 if self.timed else SENTENCE_WEIGHT)
        return is_enough or self.covers_incoming or self.covers_stored


def overlap(incoming: Fingerprints, stored: Fingerprints, vouched: bool = False) -> Overlap:
    """The better of two matchings: by text and time, or by text where the clocks were read another way.

    `vouched`: a human said that the two are one chat, so less evidence will do.
    """
    best = _measure(_by_text_and_time(incoming, stored), incoming, stored)
    if not best.covers_incoming and not best.covers_stored:
        loose = align(incoming.keys, stored.keys, incoming.weights)
        _check_authors(loose, incoming, stored)
        if _only_clocks_differ(loose, incoming, stored, vouched):
            other = _measure(loose, incoming, stored)
            if other.is_convincing and other.weight > best.weight:
                return other
    return best


def overlap_of_forms(incoming: Fingerprints, stored: Fingerprints) -> Overlap:
    """Like `overlap`, for a source with several forms of export, whose clocks differ in precision and zone."""
    matches = _by_text_and_time(incoming.by_the_minute(), stored.by_the_minute())
    if UNMATCHED in matches:
        # No zone changes a minute's place in the quarter of an hour.
        shifted = _by_text_and_time(incoming.by_the_minute(15), stored.by_the_minute(15))
        for index, place in enumerate(shifted):
            if place != UNMATCHED and not _same_moment(incoming.clocks[index], stored.clocks[place]):
                shifted[index] = UNMATCHED
        if shifted.count(UNMATCHED) < matches.count(UNMATCHED) and _only_clocks_differ(shifted, incoming, stored, True):
            matches = shifted
    # One form gives an edited message the time of the edit.
    for indexes, places in gaps(matches, len(stored)) if incoming.edited or stored.edited else ():
        unmatched = {stored.keys[place]: place for place in places if stored.weights[place] >= SENTENCE_WEIGHT}
        for index in indexes:
            place = unmatched.get(incoming.keys[index], UNMATCHED)
            if place != UNMATCHED and (index in incoming.edited or place in stored.edited):
                matches[index] = unmatched.pop(incoming.keys[index])
    return _measure(matches, incoming, stored)


def _by_text_and_time(incoming: Fingerprints, stored: Fingerprints) -> "array[int]":
    matches = align(_timed_keys(incoming), _timed_keys(stored), incoming.weights)
    _match_leftovers(matches, incoming, stored, _check_authors(matches, incoming, stored))
    return matches


def _timed_keys(prints: Fingerprints) -> "array[int]":
    return array("q", map(hash, zip(prints.keys, prints.clocks, strict=True)))


def _check_authors(matches: "array[int]", incoming: Fingerprints, stored: Fingerprints) -> dict[str | None, str | None]:
    """Undo the matches of one person's "ok" with another's. Returns the stored name of each renamed author."""
    pairs: Counter[tuple[str | None, str | None]] = Counter()
    for index, place in enumerate(matches):
        if place != UNMATCHED:
            pairs[incoming.author(index), stored.author(place)] += incoming.weights[index]
    unrenamed = {ours for (ours, theirs), weight in pairs.items() if ours == theirs and weight}
    # Notices are told apart by kind and time alone, and whom they name varies.
    false = {
        pair
        for pair, weight in pairs.items()
        if pair[0] != pair[1] and all(pair) and weight < SENTENCE_WEIGHT and unrenamed.intersection(pair)
    }
    for index, place in enumerate(matches if false else ()):
        if place != UNMATCHED and (incoming.author(index), stored.author(place)) in false:
            matches[index] = UNMATCHED
    return {ours: theirs for (ours, theirs), _ in reversed(pairs.most_common()) if (ours, theirs) not in false}


def _match_leftovers(
    matches: "array[int]", incoming: Fingerprints, stored: Fingerprints, names: dict[str | None, str | None]
) -> None:
    """Pair what the runs left: edited messages, and ones that two exports order differently."""
    stretches = gaps(matches, len(stored))
    if len(stretches) < 2:
        return

    def ours(index: int) -> tuple[int, str | None]:
        return incoming.clocks[index], names.get(incoming.author(index), incoming.author(index))

    def theirs(place: int) -> tuple[int, str | None]:
        return stored.clocks[place], stored.author(place)

    moved: dict[object, list[int]] = {}
    for place in (place for _, places in stretches[1:-1] for place in places if stored.clocks[place] != NO_CLOCK):
        moved.setdefault((stored.keys[place], theirs(place)), []).append(place)
    used = set()
    for index in (index for indexes, _ in stretches[1:-1] for index in indexes):
        if places := moved.get((incoming.keys[index], ours(index))):
            matches[index] = places.pop(0)
            used.add(matches[index])

    for indexes, stretch in stretches if incoming.edited or stored.edited else ():
        slots: dict[tuple[int, str | None], tuple[list[int], list[int]]] = {}
        for index in (index for index in indexes if matches[index] == UNMATCHED and incoming.weights[index]):
            slots.setdefault(ours(index), ([], []))[0].append(index)
        for place in (place for place in stretch if place not in used and stored.weights[place]):
            slots.setdefault(theirs(place), ([], []))[1].append(place)
        _match_edits(matches, incoming, stored, slots)


def _match_edits(
    matches: "array[int]",
    incoming: Fingerprints,
    stored: Fingerprints,
    slots: dict[tuple[int, str | None], tuple[list[int], list[int]]],
) -> None:
    """Pair edits by author and time. Where that leaves a choice, the edit is stored as a message of its own."""
    for (clock, _), (indexes, places) in slots.items():
        if clock != NO_CLOCK and len(indexes) == len(places):
            for index, place in zip(indexes, places, strict=True):
                if index in incoming.edited or place in stored.edited:
                    matches[index] = place


def _only_clocks_differ(matches: Sequence[int], incoming: Fingerprints, stored: Fingerprints, vouched: bool) -> bool:
    """Whether the same texts differ in time only as another zone, date order, start date or phone makes them."""
    pairs = [(index, place) for index, place in enumerate(matches) if place != UNMATCHED]
    weights = {incoming.keys[index]: incoming.weights[index] for index, _ in pairs if incoming.weights[index]}
    whole = len(pairs) == len(incoming) == len(stored)
    if whole and len(weights) >= _DISTINCT:
        return True
    alike = sum(_same_moment(incoming.clocks[index], stored.clocks[place]) for index, place in pairs)
    sentences = sum(weight >= SENTENCE_WEIGHT for weight in weights.values())
    enough = len(weights) >= (2 if whole else _DISTINCT) or sentences >= (1 if vouched else 2)
    return enough and alike >= 0.9 * len(pairs)


def _same_moment(ours: int, theirs: int) -> bool:
    """Whether two clocks can be one, read under another zone or date order."""
    return NO_CLOCK in (ours, theirs) or can_be_one_minute(ours // MINUTE, theirs // MINUTE)


def _measure(matches: "array[int]", incoming: Fingerprints, stored: Fingerprints) -> Overlap:
    ours = [index for index, place in enumerate(matches) if place != UNMATCHED]
    if not ours:
        return Overlap(matches)
    weight = sum(incoming.weights[index] for index in ours)
    first, last = min(matches[index] for index in ours), max(matches)
    missing_here = sum(incoming.weights[ours[0] : ours[-1] + 1]) - weight
    missing_there = sum(stored.weights[first : last + 1]) - sum(stored.weights[matches[index]] for index in ours)
    # Inside the overlap either side may lack messages, which people delete, and at each end one side may go on
    # alone. It counts when each side has its own.
    conflict = (
        min(missing_here, missing_there)
        + min(sum(incoming.weights[: ours[0]]), sum(stored.weights[:first]))
        + min(sum(incoming.weights[ours[-1] + 1 :]), sum(stored.weights[last + 1 :]))
    )
    spoken = [index for index in ours if incoming.weights[index]]
    return Overlap(
        matches,
        messages=len(spoken),
        weight=weight,
        speakers=len({incoming.author(index) for index in spoken}),
        conflict=conflict,
        timed=any(incoming.clocks[index] != NO_CLOCK for index in ours),
        covers_incoming=len(ours) == len(incoming),
        covers_stored=len(ours) == len(stored),
    )


class MatchVerdict(Enum):
    SAME = "same"
    DOUBTFUL = "doubtful"
    OTHER = "other"


class ChatTraits(NamedTuple):
    """What is known of a chat besides its messages."""

    title: str | None
    file_name: str | None
    senders: frozenset[str]

    @property
    def name(self) -> str | None:
        return self.title or self.file_name

    def resembles(self, other: "ChatTraits") -> bool:
        shared = len(self.senders & other.senders)
        return self.name == other.name and 2 * shared > min(len(self.senders), len(other.senders))


def judge_match(found: Overlap, ours: ChatTraits, theirs: ChatTraits) -> MatchVerdict:
    """Whether two chats are one. A false merge cannot be undone, so weak evidence is left to a human."""
    same_title = ours.title is not None and ours.title == theirs.title
    other_title = None not in (ours.title, theirs.title) and not same_title
    shares_senders = bool(ours.senders & theirs.senders) or not (ours.senders and theirs.senders)
    if not found.is_convincing:
        # Each phone of a chat may have lost other messages.
        if found.timed and found.speakers > 1 and found.messages >= _SEVERAL and not other_title:
            return MatchVerdict.SAME if same_title else MatchVerdict.DOUBTFUL
        return MatchVerdict.DOUBTFUL if ours.resembles(theirs) else MatchVerdict.OTHER
    if same_title or (found.speakers > 1 and (shares_senders or found.messages >= _SEVERAL)):
        return MatchVerdict.SAME
    identical = found.covers_incoming and found.covers_stored
    if identical and not other_title:
        return MatchVerdict.SAME

    # One person wrote all that is shared, and people send the same words to several chats.
    if not shares_senders or (found.conflict and (other_title or found.timed)):
        return MatchVerdict.OTHER
    two_direct_chats = len(ours.senders) == len(theirs.senders) == 2 and ours.senders != theirs.senders
    if other_title:
        return MatchVerdict.OTHER if two_direct_chats else MatchVerdict.DOUBTFUL
    return MatchVerdict.DOUBTFUL if two_direct_chats and found.timed else MatchVerdict.SAME
