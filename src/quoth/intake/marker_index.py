"""Which conversations with markers an export may be of, found without comparing it with each."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from heapq import nsmallest
from itertools import groupby, islice, pairwise

from quoth.intake.clocks import DAY, MINUTE
from quoth.intake.fingerprints import RUN, UNBROKEN, fingerprint, fingerprints_of
from quoth.intake.outline import ExportOutline
from quoth.intake.prints import NO_CLOCK
from quoth.model.markers import MarkedChat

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
