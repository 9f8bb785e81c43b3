"""Which turns of a chat stand where forgotten messages stood, going by times and positions alone."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, islice, takewhile

from quoth.intake.prints import NO_CLOCK
from quoth.model.stream import Turn
from quoth.model.times import SECOND
from quoth.store.markers import Gap

MINUTE = 60 * SECOND
# With this many different times in common, two chats are one.
_TELLING_TIMES = 3


class Lineup:
    """A chat's turns without their words. A turn is free if it is not stored and no marker has taken it."""

    def __init__(self) -> None:
        self.clocks = array("q")
        # Kind, role and author.
        self._looks: list[tuple[str, str, str | None]] = []
        self._interned: dict[tuple[str, str, str | None], tuple[str, str, str | None]] = {}
        # The turns that a marker of their id decides on.
        self._named: set[int] = set()
        self._stored: dict[int, int] = {}
        self._number_of: dict[int, int] = {}
        self._by_minute: dict[int, list[int]] = {}
        self.forgotten: set[int] = set()
        # Some phones leave the seconds out. A transcript never does, and many of its turns share a minute.
        self.is_exact = True

    def add(self, turn: Turn, clock: int | None, is_named: bool) -> None:
        if is_named:
            self._named.add(len(self.clocks))
        looks = turn.kind, turn.role, turn.author
        self._looks.append(self._interned.setdefault(looks, looks))
        self.clocks.append(NO_CLOCK if clock is None else clock)

    def set_stored(self, ids: dict[int, int]) -> None:
        """The stored message of each turn that has one, by the turn's number."""
        self._stored, self._number_of = ids, {id: number for number, id in ids.items()}
        for number, clock in enumerate(self.clocks):
            if clock != NO_CLOCK and self._is_free(number):
                self._by_minute.setdefault(clock // MINUTE, []).append(number)

    @property
    def minutes(self) -> Iterable[int]:
        return self._by_minute

    @property
    def begins_stored(self) -> bool:
        return 0 in self._stored

    def take_by_time(self, gaps: Sequence[Gap]) -> list[Gap]:
        """Each gap takes one turn of its time. Returns the gaps that found none."""
        found = self._pair(gaps)
        self.forgotten.update(found.values())
        return [gap for index, gap in enumerate(gaps) if index not in found]

    def take_by_position(self, gaps: Sequence[Gap], is_own: bool) -> None:
        """For gaps that no time could place. In a fork, an open end may be where it leaves its parent."""
        for after_id, group in groupby(gaps, lambda gap: gap.after_id):
            if after_id is None or (after_id and after_id not in self._number_of):
                continue
            run, start = list(group), self._number_of.get(after_id, -1) + 1
            stretch = list(takewhile(lambda number: number not in self._stored, range(start, len(self.clocks))))
            is_enclosed = start + len(stretch) < len(self.clocks)
            free = [number for number in stretch if self._is_free(number)]
            if not (is_enclosed and len(free) == len(run)):
                if not is_own:
                    continue
                if not (start and self._is_read_anew(start - 1, run[0].after_clock)):
                    untimed = [number for number in free if self.clocks[number] == NO_CLOCK]
                    run = run if untimed else [gap for gap in run if gap.clock is None]
                    free = free if any(gap.clock is None for gap in run) else untimed
            wanted = Counter((gap.kind, gap.role) for gap in run)
            # An export that reaches further back has its extra turns at the start.
            for number in reversed(free) if is_enclosed and not start and not self.is_exact else free:
                if wanted[self._looks[number][:2]] > 0:
                    wanted[self._looks[number][:2]] -= 1
                    self.forgotten.add(number)

    def has_times_of(self, gaps: Sequence[Gap], may_be_brief: bool) -> bool:
        """Whether the times show this to be the chat that the gaps were in, where no stored message can."""
        found = self._pair(gaps)
        if not found:
            return False
        clocks = {self.clocks[number] for number in found.values()}
        if len(clocks) < _TELLING_TIMES:
            first = next(number for number, clock in enumerate(self.clocks) if clock != NO_CLOCK)
            timed = sum(gap.clock is not None for gap in gaps)
            return may_be_brief and first in found.values() and len(found) in (timed, len(self.clocks))
        low, high = min(clocks), max(clocks)
        theirs = sum(gap.clock is not None and low <= gap.clock <= high for gap in gaps)
        ours = sum(low <= clock <= high and self._is_free(number) for number, clock in enumerate(self.clocks))
        # People delete messages, and a blocked sender's were never stored.
        return len(found) >= 0.8 * theirs and 2 * len(found) >= ours

    def begins_like(self, gaps: Sequence[Gap]) -> bool:
        """Whether its first free turns are of the gaps' kinds and roles, and have no times, like them."""
        free = list(islice(filter(self._is_free, range(len(self.clocks))), len(gaps)))
        return len(free) == len(gaps) and all(
            gap.after_id == 0 and gap.clock is None and self.clocks[number] == NO_CLOCK and self._fits(number, gap)
            for number, gap in zip(free, gaps, strict=True)
        )

    def _pair(self, gaps: Sequence[Gap]) -> dict[int, int]:
        """The turn for each gap, by the gap's index: among those of its time, the one by its author, in its place."""
        found: dict[int, int] = {}
        waiting: dict[int, list[int]] = {}
        for index, gap in enumerate(gaps):
            if gap.clock is None or (minute := gap.clock // MINUTE) not in self._by_minute:
                continue
            if minute not in waiting:
                waiting[minute] = [each for each in self._by_minute[minute] if each not in self.forgotten]
            turns = waiting[minute]
            start, best = self._number_of.get(gap.after_id or 0, -1), None
            for number in turns:
                if self._is_then(number, gap.clock) and self._fits(number, gap):
                    flaws = (gap.author not in (None, self._looks[number][2]), number < start)
                    best = min(best or (flaws, number), (flaws, number))
                    if not any(flaws):
                        break
            if best:
                found[index] = best[1]
                turns.remove(best[1])
        return found

    def _is_free(self, number: int) -> bool:
        return not (number in self._stored or number in self._named or number in self.forgotten)

    def _fits(self, number: int, gap: Gap) -> bool:
        return self._looks[number][:2] == (gap.kind, gap.role)

    def _is_then(self, number: int, clock: int) -> bool:
        ours = self.clocks[number]
        return ours == clock or not (self.is_exact or (ours % MINUTE and clock % MINUTE))

    def _is_read_anew(self, number: int, stored: int | None) -> bool:
        """Whether a stored turn has another time now, as another zone, date order or start date gives it."""
        return not self.is_exact and stored is not None and self.clocks[number] // MINUTE != stored // MINUTE
