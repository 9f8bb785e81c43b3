"""The last step of an erasure: its bytes leave the indexes, the automatic backups and SQLite's pages.

That costs about as much for many erasures as for one, so those of `retract` are scrubbed together. Each leaves an
empty file in the home until it is scrubbed, by which the next start knows what a killed process still owed.
"""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from quoth.core.background import BackgroundTask
from quoth.core.errors import Busy, Locked, QuothError
from quoth.core.files import UNSCRUBBED, private_folder, sync_folder, unscrubbed
from quoth.core.locks import home_lock
from quoth.core.names import random_letters
from quoth.search import SearchEngine
from quoth.search.engine import DELAY_SECONDS
from quoth.store import Store
from quoth.store.sqlite.backups import remove_backups

WAIT_SECONDS = 600
_log = logging.getLogger("quoth")


class Scrubber:
    def __init__(self, store: Store, home: Path, engine: Callable[[], SearchEngine]) -> None:
        self._store = store
        self._home = home
        self._engine = engine
        self._task = BackgroundTask("quoth-scrubber", self._scrub_or_retry, DELAY_SECONDS)

    def note(self, space_id: int) -> None:
        """Note an erasure that has been committed. Each has its own file, so a scrub under way cannot tick it off."""
        folder = private_folder(self._home / UNSCRUBBED)
        (folder / f"{space_id}-{random_letters(12)}").touch(0o600)
        sync_folder(folder)
        sync_folder(self._home)

    def scrub(self, *, wait: bool = True) -> None:
        """Scrub all that is noted, by any process. Without `wait`, leave it to another that is at it."""
        if not unscrubbed(self._home):
            return
        with ExitStack() as held:
            try:
                held.enter_context(home_lock(self._home, "scrub", WAIT_SECONDS if wait else 0))
            except Locked:
                if not wait:
                    return
                raise Busy("Another process is scrubbing this home. Try again when it ends.") from None
            if not (noted := unscrubbed(self._home)):
                return
            remove_backups(self._home)
            for space_id in {int(file.name.partition("-")[0]) for file in noted}:
                self._engine().wipe(space_id)
            self._store.scrub()
            for file in noted:
                file.unlink(missing_ok=True)

    def scrub_quietly(self) -> None:
        """Scrub at a start, which must succeed whatever goes wrong."""
        try:
            self.scrub(wait=False)
        except Exception as error:
            warn_unfinished(error)

    def scrub_soon(self) -> None:
        """Scrub within a minute, or at `close` or the program's end if that comes first."""
        self._task.request()

    def close(self) -> None:
        self._task.finish()

    def _scrub_or_retry(self) -> None:
        try:
            self.scrub()
        except Exception as error:  # The thread must outlive any fault.
            warn_unfinished(error)
            if self._task.finishing_for() is None:
                self._task.request()


def warn_unfinished(error: Exception) -> None:
    reason = error if isinstance(error, QuothError | OSError) else type(error).__name__  # Others may quote the words.
    _log.warning("A forget is not finished, and the next start tries again: %s", reason)
