"""Work that a thread does a little later, and that is done before the program ends."""

import atexit
import threading
import time
from collections.abc import Callable


class BackgroundTask:
    """Calls `work` once for all the requests of `delay` seconds. It has a thread only while work is due."""

    def __init__(self, name: str, work: Callable[[], None], delay: float) -> None:
        self._name = name
        self._work = work
        self._delay = delay
        self._lock = threading.Lock()
        self._due: float | None = None
        self._thread: threading.Thread | None = None
        self._hurry = threading.Event()
        self._finishing_since: float | None = None

    def request(self) -> None:
        """Never waits for the work."""
        with self._lock:
            if self._due is None:
                self._due = time.monotonic() + self._delay
            if not (self._thread and self._thread.is_alive()):  # A forked process inherits no thread.
                self._thread = threading.Thread(target=self._run, name=self._name, daemon=True)
                atexit.register(self.finish)
                self._thread.start()

    def finish(self) -> None:
        """Have the work that is due done now, and wait for it."""
        with self._lock:
            if not (thread := self._thread):
                return
            self._finishing_since = self._finishing_since or time.monotonic()
            self._hurry.set()
        thread.join()

    def finishing_for(self) -> float | None:
        """How many seconds `finish` has been waiting, if it is."""
        return None if (since := self._finishing_since) is None else time.monotonic() - since

    def _run(self) -> None:
        while (due := self._next()) is not None:
            self._hurry.wait(due - time.monotonic())
            self._due = None
            self._work()

    def _next(self) -> float | None:
        with self._lock:
            if self._due is None:
                self._thread = self._finishing_since = None
                self._hurry.clear()
                atexit.unregister(self.finish)
            return self._due
