"""What each kind of event does."""

import time
from typing import TYPE_CHECKING

from quoth.capture import Capture
from quoth.capture.sightings import Sighting
from quoth.hooks import background
from quoth.hooks.events import Event
from quoth.memory import Memory
from quoth.model.disk import unscrubbed

if TYPE_CHECKING:
    from quoth.hooks.firing import Firing


class HookMemory(Memory):
    """Leaves scrubbing to the job. It opens without a word to a shared record, which may hang."""

    def _scrub(self) -> None:
        pass

    def owes_scrub(self) -> bool:
        return bool(unscrubbed(self.home)) or self._owes_sweep()


def handle(firing: "Firing", event: Event) -> None:
    with HookMemory(firing.home) as memory:
        capture = memory.capture(firing.space)
        sighting = sighting_of(event)
        if event.kind == "subagent":
            if memory.settings.include_subagents:
                capture.take(sighting)
            return
        # First of all, so that the work can be finished later if the host ends this process.
        with firing.guard():
            capture.sightings.note(sighting)
        if firing.owes_sighting:
            firing.capturing, firing.owes_sighting = capture.space, False
        if event.kind == "start":
            from quoth.hooks.injecting import brief

            with firing.guard():
                brief(firing, memory, sighting)
        elif event.kind != "prompt":
            _capture(firing, capture, sighting)
        elif memory.settings.recall_on_prompt and event.takes_context:
            from quoth.hooks.injecting import recall

            recall(firing, memory, event)
        # The user waits for a prompt's hook, and another follows when the answer ends.
        if event.kind != "prompt":
            if memory.owes_scrub():
                background.start_job(memory.home, capture.space)
            else:
                background.start_if_due(memory, capture, looks_back=event.kind == "start")


def sighting_of(event: Event) -> Sighting:
    assert event.kind
    moment = "stop" if event.kind == "subagent" else event.kind
    return Sighting(
        event.host, moment, event.session, event.transcript, event.folder, time.time(), moment in ("compact", "end")
    )


def _capture(firing: "Firing", capture: Capture, sighting: Sighting) -> None:
    if not sighting.transcript and sighting.moment == "stop":
        firing.log("The host named no transcript, so nothing was captured. See that it is set to keep them.")
    captured = capture.take(sighting)
    firing.capturing = None
    if captured.complaint:
        firing.log(captured.complaint)
