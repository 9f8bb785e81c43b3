"""One firing of the hook, bounded in time. Nothing in it may fail in a way that the host notices."""

import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from quoth.core.errors import InvalidInput
from quoth.core.files import FORGET_JOURNAL
from quoth.core.names import DEFAULT_SPACE
from quoth.hooks.events import Event, answer, read_event

LIMIT_SECONDS = 3.0
# Claude Code gives all hooks together 1.5 seconds at a session's end.
END_LIMIT_SECONDS = 1.2


class HookRun:
    """The work runs on a thread, so that it can be left behind wherever it waits: on the input, a lock or a disk."""

    def __init__(self, args: list[str]) -> None:
        self._args = args
        self._options: dict[str, str] = {}
        self._has_read = threading.Event()
        self.event: Event | None = None
        # What to inject. It grows part by part, so that a slow part costs only itself.
        self.context = ""
        # The space in which a capture is under way.
        self.capturing: str | None = None
        # Whether a capture is due of which nothing on disk tells yet.
        self.owes_capture = False

    @property
    def space(self) -> str | None:
        return self._options.get("--space")

    @property
    def share(self) -> str | None:
        return self._options.get("--share")

    @property
    def names_home(self) -> bool:
        return "--home" in self._options

    @property
    def home(self) -> Path:
        if home := self._options.get("--home") or os.environ.get("QUOTH_HOME"):
            return Path(home).expanduser().absolute()
        from quoth.core.settings import default_home

        return default_home()

    def run(self, descriptor: int = 0) -> None:
        """Handle the event on a file descriptor, and print the answer. After an overrun the process must end."""
        started = time.monotonic()
        worker = threading.Thread(target=self._work, args=[descriptor], daemon=True)
        worker.start()
        self._has_read.wait(LIMIT_SECONDS)
        limit = END_LIMIT_SECONDS if self.event and self.event.kind == "end" else LIMIT_SECONDS
        worker.join(started + limit - time.monotonic())
        if worker.is_alive():
            with self.guard():
                self._give_up(limit)
        if (reply := answer(self.event, self.context)) is not None or "--json" in self._args:
            print(json.dumps(reply or {}), flush=True)

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Log what goes wrong inside, and carry on."""
        try:
            yield
        except BaseException as error:
            from quoth.hooks.failures import reason_of

            self.log(reason_of(error))

    def log(self, reason: str) -> None:
        from quoth.hooks.failures import log_failure

        try:
            log_failure(self.home, f"{self.event.host} {self.event.name[:40]}" if self.event else "hook", reason)
        except Exception:
            with suppress(Exception):
                print(f"quoth: {reason}", file=sys.stderr, flush=True)

    def _work(self, descriptor: int) -> None:
        with self.guard():
            try:
                fault = self._read_options()
                self.event = read_event(descriptor)
            finally:
                self._has_read.set()
            # With a mistyped --home or --space, carrying on would fill the wrong memory.
            if fault:
                raise InvalidInput(f"{fault} Nothing was done. Run `quoth connect` again.")
            if self.event.kind:
                self.owes_capture = self.event.kind in ("stop", "compact", "end")
                from quoth.hooks.handlers import handle

                handle(self, self.event)

    def _read_options(self) -> str | None:
        """Returns what is wrong with them. Words that are no option are ignored."""
        fault, words = None, iter(self._args)
        for word in words:
            name, has_value, value = word.partition("=")
            if name in ("--home", "--space", "--share"):
                self._options[name] = value if has_value else next(words, "")
                fault = fault if self._options[name] else f"The hook's option {name} has no value."
            elif name.startswith("-") and name != "--json":
                fault = f"The hook has no option {name[:40]}."
        return fault

    def _give_up(self, limit: float) -> None:
        if self.event is None:
            self.log(f"No whole event came on standard input in {limit:g} seconds.")
        elif self.owes_capture:
            from quoth.hooks.launcher import start_job

            # First, since it also makes the home.
            self.log(
                f"The hook was slow to start for {limit:g} seconds, so the capture was left to the background job."
            )
            start_job(self.home, self.space or "", json.dumps(self.event._replace(prompt="")))
        elif space := self.capturing:
            from quoth.hooks.launcher import start_job

            start_job(self.home, space)
            self.log(
                f"The memory was busy or slow for {limit:g} seconds, so the capture was left to the background job."
            )
        elif (self.home / FORGET_JOURNAL).exists():
            from quoth.hooks.launcher import start_job

            start_job(self.home, self.space or DEFAULT_SPACE)
            self.log("A forget was unfinished, and was left to the background job.")
        else:
            self.log(f"The hook gave up after {limit:g} seconds, so it may have added less than it should.")
