"""Messages without ids, reduced to a few numbers each, so that a whole chat can be matched without holding it."""

from array import array
from collections.abc import Iterable, Sequence
from copy import copy
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar
from zlib import crc32

from quoth.core.markers import Marker
from quoth.core.times import SECOND
from quoth.core.turns import Turn
from quoth.store.codec import digest, pack, sha_key
from quoth.store.lookups import MessageFingerprint

NO_CLOCK = -(1 << 62)
# Sources that export one chat both with its id and without. All their messages get a key, so either finds the other.
SEVERAL_FORMS = ("telegram", "signal", "imessage")


def text_key(source: str, turn: Turn, wall: int | None, anonymous: bool) -> int:
    if source in SEVERAL_FORMS:  # Each form has its own words for a notice or a file. Migration 12 made the same keys.
        return sha_key(f"message:{pack(turn.text)}" if turn.kind == "message" else turn.kind)
    # Phone exports word the same notice or photo differently: with or without media, after a contact is renamed.
    varies = anonymous and wall is not None and turn.kind != "message"
    return digest(turn.kind if varies else f"{turn.kind}:{turn.role}:{turn.text}")


def shared_id_key(source: str, source_id: str) -> int:
    return digest(f"id:{source}:{source_id}")


class Fingerprints:
    """A sequence of messages as parallel arrays."""

    def __init__(self) -> None:
        self.keys = array("q")
        # The raw wall time where there is one, which no time zone changes; else the instant.
        self.clocks = array("q")
        # How much a match says: nothing for a notice, more for a longer text.
        self.weights = array("b")
        self._authors = array("i")
        self._numbers: dict[str | None, int] = {}
        self._names: list[str | None] = []
        self.edited: set[int] = set()

    def __len__(self) -> int:
        return len(self.keys)

    def author(self, index: int) -> str | None:
        return self._names[self._authors[index]]

    def add(self, key: int, clock: int | None, weight: int, author: str | None, edited: bool) -> None:
        if edited:
            self.edited.add(len(self.keys))
        if author not in self._numbers:
            self._numbers[author] = len(self._names)
            self._names.append(author)
        self.keys.append(key)
        self.clocks.append(NO_CLOCK if clock is None else clock)
        self.weights.append(weight)
        self._authors.append(self._numbers[author])

    def add_stored(self, stored: MessageFingerprint) -> None:
        self.add(stored.match_key, stored.clock, weight_of(stored.kind, stored.length), stored.author, stored.edited)

    def by_the_minute(self, period: int | None = None) -> "Fingerprints":
        """The same, with clocks that show whole minutes and, if given, start again every `period` minutes."""

        def minute(clock: int) -> int:
            return clock // (60 * SECOND) % period if period else clock // (60 * SECOND)

        rounded = copy(self)
        rounded.clocks = array("q", (at if at == NO_CLOCK else minute(at) * 60 * SECOND for at in self.clocks))
        return rounded

    def only(self, indexes: list[int]) -> "Fingerprints":
        chosen = Fingerprints()
        for i in indexes:
            chosen.add(self.keys[i], self.clocks[i], self.weights[i], self.author(i), i in self.edited)
        return chosen


def weight_of(kind: str, length: int) -> int:
    return 1 + min(length, 60) // 4 if kind == "message" else 0


# Fingerprints of runs of forgotten messages. They can tell a chat again, and are too lossy to tell its words.

# The messages under one fingerprint.
RUN = 8
UNBROKEN = tuple(range(RUN))
# A chat without times is known by nothing else, so its first runs are short enough for an early copy to hold them.
_OPENING_RUNS = (2, 2, 4)
_WORDS_TO_A_SUM = 16

T = TypeVar("T")


class Fingerprint(NamedTuple):
    """That of one run, and where its messages are."""

    salt: int
    value: int
    # The index of each among all records, and among those of the kind `message`.
    places: tuple[int, ...]
    ranks: tuple[int, ...]

    @property
    def pattern(self) -> tuple[int, ...]:
        return tuple(rank - self.ranks[0] for rank in self.ranks)


def sketch(text: str) -> int:
    """All that a fingerprint takes from a message: its length, and four bits for every sixteen words.

    Whoever knows every other word of a run still finds that one in sixteen guesses at a short secret fits. The bits
    are a sum of bytes, so a secret that is said again, in whatever spacing or company, tells no more.
    """
    words = text.encode("utf-8", "surrogatepass").split()
    starts = range(0, len(words), _WORDS_TO_A_SUM)
    sums = bytes(sum(b"".join(words[start : start + _WORDS_TO_A_SUM])) % 16 for start in starts)
    return sum(map(len, words)) << 32 | crc32(sums)


def fingerprint(salt: int, sketches: Sequence[int]) -> int:
    """Its lowest bits give the length of the run."""
    return digest(ascii((salt, *sketches))) // RUN * RUN + len(sketches) - 1


def fingerprints_of(markers: Iterable[tuple[int, int, Marker]]) -> list[Fingerprint]:
    """The runs among markers, each given with its place and its rank. One run may lie around another."""
    runs: list[Fingerprint] = []
    unfinished: dict[int, list[tuple[int, int]]] = {}
    for place, rank, marker in markers:
        if marker.salt is not None and (value := marker.fingerprint) is not None:
            unfinished.setdefault(value, []).append((place, rank))
            if len(unfinished[value]) == value % RUN + 1:
                places, ranks = zip(*unfinished.pop(value), strict=True)
                runs.append(Fingerprint(marker.salt, value, places, ranks))
    return sorted(runs, key=lambda run: run.places)


def long_runs(stretch: list[T]) -> list[list[T]]:
    """The last one ends with the stretch, where the next export is likely to overlap it."""
    starts = list(range(0, len(stretch) - RUN + 1, RUN))
    if starts[1:]:
        starts[-1] = len(stretch) - RUN
    return [stretch[start : start + RUN] for start in starts]


def runs_of_whole_chat(messages: list[T], is_timed: bool) -> list[list[T]]:
    """Where nothing stays by which the chat could be known, a run may be short."""
    if is_timed:
        return [messages] if 1 < len(messages) < RUN else long_runs(messages)
    opening = (messages[start:end] for start, end in pairwise(accumulate(_OPENING_RUNS, initial=0)))
    return [*filter(None, opening), *long_runs(messages[RUN:])]
