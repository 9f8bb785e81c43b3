"""Where a list of turns lies in its thread. An app may send the whole history, its last few messages or only the new
ones, any of them twice, and with or without what has been erased since. The readings are tried in this order:

1. The list runs on from the thread's end, with the erased turns in their places.
2. It shares a distinctive stretch with the thread, which is a history with edits or a late second delivery.
3. It runs on from the end of what is left of the thread, or is all new.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from quoth.core.groups import CALL_ID
from quoth.core.turns import Turn
from quoth.ingest.alignment import UNMATCHED, align
from quoth.ingest.markers.live_runs import DISTINCTIVE, ThreadMarkers, is_own_id
from quoth.store.lookups import StoredTurn

# In a thread that repeats itself, nearly every start of a list begins and ends as the thread's end does.
_MOST_TRIES = 16


class Placement(NamedTuple):
    """For each turn, its index among the stored records and its number in the thread; and which turns were erased."""

    matches: list[int]
    numbers: list[int]
    erased: set[int]


class ListPlacer:
    """`known` has the records that the turns' ids name, and `retracted` the turns whose ids were erased, by index.

    Without `has_lasting_ids`, a turn whose id is unknown may still be a stored one.
    """

    def __init__(
        self,
        turns: list[Turn],
        stored: list[StoredTurn],
        known: Mapping[int, StoredTurn],
        retracted: Collection[int],
        markers: ThreadMarkers,
        has_lasting_ids: bool = True,
    ) -> None:
        prompt = UNMATCHED
        if not has_lasting_ids:
            prompt = last_prompt(turns)
            # Only a new prompt in a history that has kept its ids is surely another message.
            new = prompt if known and prompt not in known else UNMATCHED
            turns = [turn if at == new else replace(turn, id=None) for at, turn in enumerate(turns)]
        self._turns, self._stored, self._known = turns, stored, known
        self._retracted, self._markers = retracted, markers
        self._numbers = markers.numbered(stored)
        self._keys, self._held = _keys(turns, stored, known)
        if prompt in known and known[prompt] in stored:
            # What follows a stored prompt repeats nothing before it.
            start = stored.index(known[prompt])
            self._held[:start] = range(-len(turns) - start, -len(turns))

    def place(self) -> Placement:
        keys, held = self._keys, self._held
        overlap, aligned = _overlap(keys, held), _aligned(keys, held, [len(turn.text) for turn in self._turns])
        shared = len(keys) - aligned.count(UNMATCHED)
        if across := self._across_erasures(max(overlap, shared, 1)):
            return across
        # The thread waits for the answer to this prompt, though the same exchange has been there before.
        is_answer = overlap and len(held) - 1 not in aligned and _prompts(self._turns) == 1 and not self._known
        if shared > overlap and not is_answer:
            placed = self._placed(aligned)
            by_id = (aligned[at] != UNMATCHED and self._stored[aligned[at]] == each for at, each in self._known.items())
            if placed.erased or any(by_id) or _is_distinctive(self._turns, aligned, len(held)):
                return placed
        return self._placed([*range(len(held) - overlap, len(held)), *[UNMATCHED] * (len(keys) - overlap)])

    def _across_erasures(self, least: int) -> Placement | None:
        """The list's longest start, of `least` turns or more, that is the thread's end and has an erased turn."""
        turns, last = self._turns, [*islice(self._backwards(), len(self._turns))]
        nearest = next((size for size, (_, place) in enumerate(last, 1) if place == UNMATCHED), None)
        if nearest is None:
            return None
        ends = sorted((at + 1 for at in self._fitting([last[0]] * len(last))), reverse=True)
        sizes = (size for size in ends if size >= max(least, nearest) and self._fitting([last[size - 1]]))
        for size in islice(sizes, _MOST_TRIES):
            if len(self._fitting(slots := last[size - 1 :: -1])) == size:
                slots += [(last[0][0] + step, UNMATCHED) for step in range(1, len(turns) - size + 1)]
                return self._placed([place for _, place in slots], [number for number, _ in slots])
        return None

    def _backwards(self) -> Iterator[tuple[int, int]]:
        """From the thread's end, each turn's number and its index among the stored ones. An erased one has no index."""
        following = self._markers.free_number(self._numbers[-1] + 1)
        for place in reversed(range(len(self._stored))):
            if self._stored[place].kind != "system":
                number = self._numbers[place + 1]
                yield from ((vacant, UNMATCHED) for vacant in range(following - 1, number, -1))
                yield number, place
                following = number
        yield from ((vacant, UNMATCHED) for vacant in range(following - 1, 0, -1))

    def _fitting(self, slots: list[tuple[int, int]]) -> set[int]:
        """Of the list's first turns, those that are the stored or erased turn in their slot."""
        vacant = {at: number for at, (number, place) in enumerate(slots) if place == UNMATCHED}
        same = {at for at, (_, place) in enumerate(slots) if at not in vacant and self._held[place] == self._keys[at]}
        return same | self._markers.erased_in_place(self._turns, vacant) | (vacant.keys() & self._retracted)

    def _placed(self, matches: list[int], numbers: list[int] | None = None) -> Placement:
        turns, numbers = self._turns, numbers or _counted(self._numbers, matches)
        marked = self._markers.erased_in_company(turns) | self._markers.erased_in_place(turns, dict(enumerate(numbers)))
        # What opens the list may also follow the record before, with other erased turns left out between.
        first = next((at for at, place in enumerate(matches) if place != UNMATCHED), 0)
        opening = {at: self._numbers[matches[first]] + 1 + at for at in range(first)}
        marked |= self._markers.erased_in_place(turns, opening)
        # Erased words that come alone are said anew, and so is the answer that they then get.
        if len(turns) == 1 or (_is_one_exchange(turns) and 0 in marked and matches[0] != UNMATCHED):
            marked = set()
        return Placement(matches, numbers, {at for at in (*marked, *self._retracted) if matches[at] == UNMATCHED})


def last_prompt(turns: list[Turn]) -> int:
    return max((at for at, turn in enumerate(turns) if _prompts([turn])), default=UNMATCHED)


def _keys(turns: list[Turn], stored: list[StoredTurn], known: Mapping[int, StoredTurn]) -> tuple[list[int], list[int]]:
    """A key for each turn and for each record. They are equal where the turn may be that record."""
    codes: dict[object, int] = {}
    held = [codes.setdefault((each.role, each.kind, each.text, each.call_id), len(codes)) for each in stored]
    with_ids = {key for key, each in zip(held, stored, strict=True) if is_own_id(each.source_id)}
    keys = []
    for at, turn in enumerate(turns):
        text = known[at].text if at in known else turn.text
        key = codes.setdefault((turn.role, turn.kind, text, (turn.meta or {}).get(CALL_ID)), len(codes))
        # The same words under another id are another message.
        keys.append(-1 - at if turn.id and at not in known and key in with_ids else key)
    return keys, held


def _prompts(turns: list[Turn]) -> int:
    return sum(turn.role == "user" and turn.kind == "message" for turn in turns)


def _is_one_exchange(turns: list[Turn]) -> bool:
    return _prompts(turns[:1]) == _prompts(turns) == 1


def _overlap(keys: list[int], held: list[int]) -> int:
    """The length of the longest start of the list with which the thread ends."""
    sizes = range(min(len(keys), len(held)), 0, -1)
    return next((n for n in sizes if (held[-n], held[-1]) == (keys[0], keys[n - 1]) and held[-n:] == keys[:n]), 0)


def _aligned(keys: list[int], held: list[int], weights: list[int]) -> list[int]:
    """Words that recur are taken for their first or for their last saying, whichever lets more turns match."""
    backwards = reversed(align(keys[::-1], held[::-1], weights[::-1]))
    latest = [place if place == UNMATCHED else len(held) - 1 - place for place in backwards]
    return min(list(align(keys, held, weights)), latest, key=lambda matches: matches.count(UNMATCHED))


def _is_unbroken(matches: list[int]) -> bool:
    return UNMATCHED not in matches and matches[-1] - matches[0] == len(matches) - 1


def _is_distinctive(turns: list[Turn], matches: list[int], stored: int) -> bool:
    """Whether the shared turns show one stretch of talk, and not a few words that came up again."""
    shared = [turn for turn, place in zip(turns, matches, strict=True) if place != UNMATCHED]
    # A prompt that is given again often gets a like answer. Only the whole of it, or a call's result, shows a repeat.
    if _is_one_exchange(turns) and not _is_unbroken(matches):
        return any(turn.meta and turn.meta.get("output") and turn.meta.get(CALL_ID) for turn in shared)
    prompts = sum(turn.role == "user" for turn in shared)
    starts_alike = len(matches) > 1 and UNMATCHED not in matches[:2]
    if len(shared) > 2 and prompts and (matches[0] == 0 or stored - 1 in matches):
        return True
    # A list of several exchanges that opens as the thread does is its history, with a turn edited or no calls.
    if starts_alike and matches[0] == 0 and _prompts(turns) > 1:
        return True
    return sum(len(turn.text) for turn in shared) >= DISTINCTIVE and (prompts > 1 or starts_alike)


def _counted(numbers: list[int], matches: list[int]) -> list[int]:
    """The number that each turn of a list has in the thread, going by the matched ones."""
    first = next((at for at, place in enumerate(matches) if place != UNMATCHED), None)
    number, places = numbers[-1] if first is None else numbers[matches[first] + 1] - first - 1, []
    for place in matches:
        number = number + 1 if place == UNMATCHED else numbers[place + 1]
        places.append(number)
    return places
