"""Fingerprints of runs of forgotten messages: enough to recognise a chat, too lossy to reveal its words."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar
from zlib import crc32

from quoth.core.markers import Marker
from quoth.store.codec import digest

# The messages under one fingerprint.
RUN = 8
UNBROKEN = tuple(range(RUN))
# A chat without times is known by nothing else, so its first runs are short enough for an early copy to hold them.
_OPENING_RUNS = (2, 2, 4)
_WORDS_TO_A_SUM = 16

T = TypeVar("T")


class RunFingerprint(NamedTuple):
    """The fingerprint of one run, and where its messages are."""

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
    """Hash the sketches of a run. The lowest bits give the run's length."""
    return digest(ascii((salt, *sketches))) // RUN * RUN + len(sketches) - 1


def fingerprints_of(markers: Iterable[tuple[int, int, Marker]]) -> list[RunFingerprint]:
    """The runs among markers, each given with its place and its rank. One run may lie around another."""
    runs: list[RunFingerprint] = []
    unfinished: dict[int, list[tuple[int, int]]] = {}
    for place, rank, marker in markers:
        if marker.salt is not None and (value := marker.fingerprint) is not None:
            unfinished.setdefault(value, []).append((place, rank))
            if len(unfinished[value]) == value % RUN + 1:
                places, ranks = zip(*unfinished.pop(value), strict=True)
                runs.append(RunFingerprint(marker.salt, value, places, ranks))
    return sorted(runs, key=lambda run: run.places)


def long_runs(stretch: list[T]) -> list[list[T]]:
    """Cut a stretch into full runs. The last ends with the stretch, where the next export is likely to overlap."""
    starts = list(range(0, len(stretch) - RUN + 1, RUN))
    if starts[1:]:
        starts[-1] = len(stretch) - RUN
    return [stretch[start : start + RUN] for start in starts]


def runs_of_whole_chat(messages: list[T], is_timed: bool) -> list[list[T]]:
    """The runs of a chat that is forgotten whole. They may be short, since nothing else identifies it."""
    if is_timed:
        return [messages] if 1 < len(messages) < RUN else long_runs(messages)
    opening = (messages[start:end] for start, end in pairwise(accumulate(_OPENING_RUNS, initial=0)))
    return [*filter(None, opening), *long_runs(messages[RUN:])]
