"""`memory.capture(space)`: what hooks do with a live conversation."""

from functools import cached_property
from typing import TYPE_CHECKING

from quoth.capture.sightings import Sighting, Sightings
from quoth.feature import Bound

if TYPE_CHECKING:
    from quoth.capture.checkouts import Checkout
    from quoth.capture.excluding import Exclusions
    from quoth.capture.following import Captured

# A conversation that was seen more recently has its own hook at work, or one to come.
_QUIET_SECONDS = 60
_LINGER_SECONDS = 7 * 24 * 3600


class Capture:
    def __init__(self, bound: Bound) -> None:
        self._bound = bound
        self.space = bound.space
        self.sightings = Sightings(bound)
        self.job_stamp = bound.folder / "last-job"

    @cached_property
    def exclusions(self) -> "Exclusions":
        from quoth.capture.excluding import Exclusions

        return Exclusions(self._bound, self.sightings)

    def checkout(self, folder: str) -> "Checkout":
        from quoth.capture.checkouts import Checkout

        return Checkout(self._bound, folder)

    @property
    def changes(self) -> int:
        """How many changes the space has had. It only grows."""
        return self._bound.store.feed.head(self._bound.space_id)

    def take(self, sighting: Sighting) -> "Captured":
        """Store what is new in the transcript. At a compaction or the end, see that there is a hand-off."""
        from quoth.capture.following import follow

        # This may be a fork, with copies of excluded turns that no hook has seen yet.
        if any(period.end is None for period in self._bound.store.captures.periods(self._bound.space_id)):
            self.exclusions.catch_up()
        captured = follow(self._bound, sighting)
        ends_a_stretch = sighting.moment in ("compact", "end")
        if ends_a_stretch and captured.conversation_id and not self.exclusions.cover(sighting):
            from quoth.profile import Handoffs

            Handoffs(self._bound, "hook").ensure(captured.conversation_id)
        if sighting.owes_handoff and self.sightings.is_latest(sighting):
            self.sightings.note(sighting._replace(owes_handoff=False))
        return captured

    def unfinished(self, *, quiet_only: bool = False) -> list[Sighting]:
        """Conversations with work left: their hook was cut short, or the host wrote more after its last event.

        Those that are over and whole are forgotten on the way.
        """
        from quoth.capture.following import is_behind

        left = []
        for sighting in self.sightings.all():
            if quiet_only and sighting.age < _QUIET_SECONDS:
                continue
            if sighting.owes_handoff or is_behind(self._bound, sighting):
                left.append(sighting)
            elif sighting.age > (_QUIET_SECONDS if sighting.moment == "end" else _LINGER_SECONDS):
                self.sightings.drop(sighting)
        return left
