"""Telling a server that is frozen from one that is busy.

TCP cannot: the machine of a frozen server still acknowledges every packet. Nor can `statement_timeout`, which the
server itself enforces. So while a call hears nothing, a second connection asks whether its statement is running.
"""

import threading
import time
from collections.abc import Callable

# A call is given up after this long without a byte from the server or word that its statement is running.
SILENCE_SECONDS: float = 20
ASK_EVERY_SECONDS: float = 4
# A statement can look busy for ever, as on a disk that hangs.
STATEMENT_SECONDS: float = 3600
COMMIT_SECONDS: float = 60


class Deadline:
    """Of one silence in one call. `is_running` may block, and is called in a thread."""

    def __init__(self, longest: float, is_running: Callable[[], bool]) -> None:
        self.start = self._asked = self._seen_running = time.monotonic()
        self._longest = longest
        self._is_running = is_running
        self._asking: threading.Thread | None = None

    def has_passed(self) -> bool:
        now = time.monotonic()
        if now - self._asked > ASK_EVERY_SECONDS and not (self._asking and self._asking.is_alive()):
            self._asked, self._asking = now, threading.Thread(target=self._ask, daemon=True)
            self._asking.start()
        return now - self._seen_running > SILENCE_SECONDS or now - self.start > self._longest

    def _ask(self) -> None:
        if self._is_running():
            self._seen_running = time.monotonic()
