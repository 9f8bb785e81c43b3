"""One run of the hook, with a time limit. Nothing in it may fail in a way that the host notices."""

import json
import threading
import time

from quoth.core.errors import InvalidInput
from quoth.core.files import FORGET_JOURNAL
from quoth.core.names import DEFAULT_SPACE
from quoth.hooks.events import answer, read_event
from quoth.hooks.state import HookState

LIMIT_SECONDS = 3.0
# Claude Code gives all hooks together 1.5 seconds at a session's end.
END_LIMIT_SECONDS = 1.2


class HookRun:
    """The work runs on a thread, so that it can be left behind wherever it waits: on the input, a lock or a disk."""

    def __init__(self, args: list[str]) -> None:
        self._args = args
        self._state = HookState()
        self._has_read = threading.Event()

    def run(self, descriptor: int = 0) -> None:
        """Handle the event on a file descriptor, and print the answer. After an overrun the process must end."""
        state, started = self._state, time.monotonic()
        worker = threading.Thread(target=self._work, args=[descriptor], daemon=True)
        worker.start()
        self._has_read.wait(LIMIT_SECONDS)
        limit = END_LIMIT_SECONDS if state.event and state.event.kind == "end" else LIMIT_SECONDS
        worker.join(started + limit - time.monotonic())
        if worker.is_alive():
            with state.guard():
                self._give_up(limit)
        if (reply := answer(state.event, state.context)) is not None or "--json" in self._args:
            print(json.dumps(reply or {}), flush=True)

    def _work(self, descriptor: int) -> None:
        state = self._state
        with state.guard():
            try:
                fault = state.read_options(self._args)
                state.event = read_event(descriptor)
            finally:
                self._has_read.set()
            # With a mistyped --home or --space, carrying on would fill the wrong memory.
            if fault:
                raise InvalidInput(f"{fault} Nothing was done. Run `quoth connect` again.")
            if state.event.kind and (not state.only_for or state.event.is_from(state.only_for)):
                state.owes_capture = state.event.kind in ("stop", "compact", "end")
                from quoth.hooks.handlers import handle

                handle(state, state.event)

    def _give_up(self, limit: float) -> None:
        from quoth.hooks.launcher import start_job

        state = self._state
        if state.event is None:
            state.log(f"No whole event came on standard input in {limit:g} seconds.")
        elif state.owes_capture:
            # First, since it also makes the home.
            state.log(
                f"The hook was slow to start for {limit:g} seconds, so the capture was left to the background job."
            )
            start_job(state.home, state.space or "", json.dumps(state.event.wordless()))
        elif space := state.capturing:
            start_job(state.home, space)
            state.log(
                f"The memory was busy or slow for {limit:g} seconds, so the capture was left to the background job."
            )
        elif (state.home / FORGET_JOURNAL).exists():
            start_job(state.home, state.space or DEFAULT_SPACE)
            state.log("A forget was unfinished, and was left to the background job.")
        else:
            state.log(f"The hook gave up after {limit:g} seconds, so it may have added less than it should.")
