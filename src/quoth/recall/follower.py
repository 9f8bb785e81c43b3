"""A server's background thread: it embeds what was recorded, and wipes what other workers erased."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from quoth.model.errors import Busy, QuothError
from quoth.recall.engine import Recall
from quoth.store import Store

PAUSE_SECONDS = 1.0
# After a model that could not be had.
RETRY_SECONDS = 300
_SECONDS_TO_FINISH = 5

_log = logging.getLogger("quoth")


class Follower:
    def __init__(self, store: Store, recall: Recall) -> None:
        self._store = store
        self._recall = recall
        self._stopping = threading.Event()
        # The change up to which each space is known to be embedded.
        self._done: dict[int, int] = {}
        self._retry_at = 0.0
        self._complaint = ""

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._run, name="quoth-follower", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            thread.join(_SECONDS_TO_FINISH)

    def _run(self) -> None:
        while not self._stopping.wait(PAUSE_SECONDS):
            with self._carrying_on():
                self._recall.sweep()
                for space_id, (head, _) in self._store.feed.counters(self._served()).items():
                    if self._done.get(space_id) != head and self._may_embed():
                        with self._carrying_on(), suppress(Busy):
                            self._embed(space_id, head)

    def _served(self) -> set[int]:
        """A worker also takes on what it searches, since whoever recorded that may have died."""
        return self._store.feed.written.copy() | (self._recall.searched.copy() if self._store.is_shared else set())

    def _may_embed(self) -> bool:
        return not self._stopping.is_set() and time.monotonic() >= self._retry_at

    def _embed(self, space_id: int, head: int) -> None:
        # Nobody runs `quoth index` on a worker, so it gets the model itself.
        for step in self._recall.embed(space_id, fetch=self._store.is_shared, wait=False):
            if step.notice and not step.notice.startswith("Downloading"):
                self._retry_at = time.monotonic() + RETRY_SECONDS
                self._complain(step.notice)
            if not self._may_embed():
                return
            self._recall.sweep()
        self._done[space_id] = head

    @contextmanager
    def _carrying_on(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The thread must outlive any fault. Only our own errors are free of stored text.
            reason = str(error) if isinstance(error, QuothError) else type(error).__name__
            self._complain(f"New messages are not embedded for now: {reason}")

    def _complain(self, complaint: str) -> None:
        if complaint != self._complaint and not self._stopping.is_set():
            self._complaint = complaint
            _log.warning(complaint)
