"""Embed the turns that this program records, on one background thread for all spaces."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from quoth.core.background import BackgroundTask
from quoth.core.errors import Busy, QuothError, StoreError
from quoth.search.engine import SearchEngine
from quoth.search.vectors.model_files import EmbedderUnavailable
from quoth.store import Store

if TYPE_CHECKING:
    from quoth.search.vectors.batches import Embedding

PAUSE_SECONDS = 0.5
# After a model that could not be had.
RETRY_SECONDS = 300
# What a program that ends waits for at most: the vectors of its turns, and a download.
FINISH_SECONDS = 30
DOWNLOAD_SECONDS = 5
# Neither that program nor a new turn waits for a text that is longer than this.
_LONG_CHARACTERS = 50_000

_log = logging.getLogger("quoth")


class BackgroundEmbedder:
    """Keeps the vectors of live turns up to date, so that `record` never waits for the model."""

    def __init__(self, store: Store, engine: SearchEngine) -> None:
        self._store = store
        self._engine = engine
        self._task = BackgroundTask("quoth-follower", self._embed_noted, PAUSE_SECONDS)
        self._lock = threading.Lock()
        # By space, how many records were stored since its last batch.
        self._noted: dict[str, int] = {}
        self._paused: dict[str, dict[int, Embedding]] = {}
        self._watchers = 0
        # The newest change of each space that watching has seen.
        self._heads: dict[int, int] = {}
        self._retry_at = 0.0
        self._last_warning = ""
        if engine.semantic:
            # The hub's client needs it, and it cannot be imported once the program is ending.
            import concurrent.futures.thread  # noqa: F401

    def note(self, space: str, records: int = 0) -> None:
        """Have a space embedded soon, its newest `records` first. Never waits."""
        if self._engine.semantic and time.monotonic() >= self._retry_at:
            self._add(space, records)
            self._task.request()

    def prepare(self, space: str) -> None:
        """Before a search that can give no notice: wait until it leaves no message out, and embed what is left."""
        self.note(space)
        space_id = self._store.spaces.find(space)
        if unseen := self._engine.view(space_id).unseen:
            try:
                deque(self._engine.index_words(space_id), 0)
            except (Busy, StoreError) as error:
                _log.warning(
                    "The word index is %s changes behind, so some messages are not searched. %s", unseen, error
                )

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Inside, also embed whatever else this program stores, and look for other workers' erasures while idle."""
        self._watchers += 1
        self._task.request()
        try:
            yield
        finally:
            self._watchers -= 1
            self.close()

    def close(self) -> None:
        self._task.finish()

    def _add(self, space: str, records: int) -> None:
        with self._lock:
            self._noted[space] = self._noted.get(space, 0) + records

    def _embed_noted(self) -> None:
        if self._watchers:
            with self._logging_errors():
                self._watch()
        with self._logging_errors():
            # A batch for each space in turn, so that one with a long way to go holds up no other.
            while any([self._embed_batch(space) for space in list(self._noted)]):  # noqa: C419
                self._engine.sweep_soon()
        if self._task.finishing_for() is None and (self._noted or self._watchers):
            self._task.request()

    def _watch(self) -> None:
        """Queue the spaces that changed. A worker includes those it searches, since their writer may have died."""
        store = self._store
        self._engine.release_erased()
        self._engine.sweep_soon()
        served = store.feed.written.ids() | (self._engine.searched.ids() if store.is_shared else set())
        self._heads = {id: head for id, head in self._heads.items() if id in served}
        for space_id, (head, _) in store.feed.counters(served).items():
            if self._heads.get(space_id) != head and time.monotonic() >= self._retry_at:
                self._heads[space_id] = head
                self.note(store.spaces.name(space_id))

    def _embed_batch(self, space: str) -> bool:
        """Embed one batch. Returns whether to go on with this space at once."""
        from quoth.search.vectors.batches import LiveBatchOptions

        semantic, is_finishing = self._engine.semantic, self._task.finishing_for() is not None
        assert semantic
        space_id = self._store.spaces.find(space)
        head = self._store.feed.head(space_id)
        with self._lock:
            records = self._noted.pop(space)
        live = LiveBatchOptions(head - records, self._must_stop, self._paused.pop(space, {}))
        if self._must_stop("") or semantic.seq(space_id) >= head:
            return False
        try:
            if not semantic.is_present():
                self._download()
            seq, _ = semantic.write_batch(space_id, wait=is_finishing, live=live)
        except Busy:
            self._add(space, records)
            return False
        except EmbedderUnavailable:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            self._noted = {}
            raise
        finally:
            if live.paused:
                self._paused[space] = live.paused
        if self._task.finishing_for() is not None or not self._store.feed.goes_on(space_id, seq, head):
            return False
        self._add(space, 0)
        return True

    def _must_stop(self, text: str) -> bool:
        waited = self._task.finishing_for()
        if len(text) > _LONG_CHARACTERS:
            with self._lock:
                return waited is not None or any(self._noted.values())
        return (waited or 0) > FINISH_SECONDS

    def _download(self) -> None:
        """Download the model on a thread of its own, which a program that ends can leave behind."""
        semantic, errors = self._engine.semantic, []
        assert semantic

        def download() -> None:
            try:
                for notice in semantic.download():
                    _log.warning(notice)
            except EmbedderUnavailable as error:
                errors.append(error)

        thread = threading.Thread(target=download, name="quoth-download", daemon=True)
        thread.start()
        while thread.is_alive():
            if (self._task.finishing_for() or 0) > DOWNLOAD_SECONDS:
                raise EmbedderUnavailable("The model's download is not finished. `quoth index` finishes it.")
            thread.join(0.05)
        if errors:
            raise errors[0]

    @contextmanager
    def _logging_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The thread must outlive any fault. Only our own errors are free of stored text.
            reason = str(error) if isinstance(error, QuothError) else type(error).__name__
            self._heads = {}
            if reason != self._last_warning:
                self._last_warning = reason
                _log.warning("New messages are found by their words only, for now. %s", reason)
