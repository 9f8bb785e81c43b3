"""Aligning two sequences of keys by their common runs."""

from array import array
from bisect import bisect
from collections.abc import Iterable, Sequence

UNMATCHED = -1
# A text that recurs more often than this starts runs only from its first and last places.
_SEEDS = 4


def align(incoming: Sequence[int], stored: Sequence[int], weights: Sequence[int]) -> "array[int]":
    """For each incoming key, its index in `stored`, in rising order.

    Unbroken runs are taken heaviest first, so that a distinctive overlap decides which "ok" is which.
    """
    return lay_runs((run[1:] for run in sorted(_runs(incoming, stored, weights))), len(incoming))


def lay_runs(runs: Iterable[tuple[int, int, int]], length: int) -> "array[int]":
    """Turn runs (start, end, shift to the stored index) into matches. Each is cut to fit between earlier ones."""
    matches = array("q", [UNMATCHED]) * length
    taken: list[tuple[int, int, int]] = []
    for start, end, shift in runs:
        slot = bisect(taken, (start, end, shift))
        if slot:
            _, left_end, left_shift = taken[slot - 1]
            start = max(start, left_end, left_end + left_shift - shift)
        if slot < len(taken):
            right_start, _, right_shift = taken[slot]
            end = min(end, right_start, right_start + right_shift - shift)
        if start < end:
            taken.insert(slot, (start, end, shift))
            matches[start:end] = array("q", range(start + shift, end + shift))
    return matches


def gaps(matches: Sequence[int], stored_length: int) -> list[tuple[range, range]]:
    """The unmatched stretches of both sides: before, between and after the matches. The outer two may be empty."""
    found: list[tuple[range, range]] = []
    next_incoming = next_stored = 0
    for index, place in enumerate(matches):
        if place != UNMATCHED:
            if not found or index > next_incoming or place > next_stored:
                found.append((range(next_incoming, index), range(next_stored, place)))
            next_incoming, next_stored = index + 1, place + 1
    return [*found, (range(next_incoming, len(matches)), range(next_stored, stored_length))]


def _runs(incoming: Sequence[int], stored: Sequence[int], weights: Sequence[int]) -> list[tuple[int, int, int, int]]:
    """Maximal common runs, as (minus weight, start, end, shift to the stored index)."""
    places: dict[int, int | list[int]] = {}
    for place, key in enumerate(stored):
        seen = places.setdefault(key, place)
        if isinstance(seen, list):
            seen.append(place)
        elif seen != place:
            places[key] = [seen, place]

    runs = set()
    index = 0
    while index < len(incoming):
        seen = places.get(incoming[index], [])
        seeds = [seen] if isinstance(seen, int) else seen[:_SEEDS] + seen[_SEEDS:][-_SEEDS:]
        furthest = index + 1
        for shift in (place - index for place in seeds):
            start, end = index, index + 1
            while start > 0 and start + shift > 0 and incoming[start - 1] == stored[start + shift - 1]:
                start -= 1
            while end < len(incoming) and end + shift < len(stored) and incoming[end] == stored[end + shift]:
                end += 1
            runs.add((start - end - sum(weights[start:end]), start, end, shift))
            furthest = max(furthest, end)
        index = furthest
    return list(runs)
