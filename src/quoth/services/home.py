"""What all spaces of an open home share: the record, the search engine and the background workers."""

import os
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from quoth.core.errors import StoreError
from quoth.core.files import FORGET_JOURNAL, unscrubbed
from quoth.core.settings import Settings
from quoth.store import Store
from quoth.store.scope import SpaceScope

if TYPE_CHECKING:
    from quoth.admin.forget.runner import Erase, ForgetRunner
    from quoth.admin.forget.scrubber import Scrubber
    from quoth.search import SearchEngine
    from quoth.search.follower import BackgroundEmbedder


class HomeServices:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.settings = Settings.load(home)
        self.store = Store(home, self.settings.database_url)

    @cached_property
    def engine(self) -> "SearchEngine":
        from quoth.search import SearchEngine

        return SearchEngine(self.store, self.home / "index", self.settings)

    @cached_property
    def embedder(self) -> "BackgroundEmbedder":
        from quoth.search.follower import BackgroundEmbedder

        return BackgroundEmbedder(self.store, self.engine)

    @cached_property
    def scrubber(self) -> "Scrubber":
        from quoth.admin.forget.scrubber import Scrubber

        return Scrubber(self.store, self.home, lambda: self.engine)

    def forget_runner(self, scope: SpaceScope) -> "ForgetRunner":
        from quoth.admin.forget.runner import ForgetRunner

        return ForgetRunner(scope.whole, self.scrubber)

    def erasing(self, scope: SpaceScope) -> "AbstractContextManager[Erase]":
        """A transaction, after which all that it erased is wiped from the home."""
        return self.forget_runner(scope).unattended(batched=False)

    def finish_forget(self) -> None:
        """Finish a forget that a killed process left."""
        if os.path.lexists(self.home / FORGET_JOURNAL):
            self.forget_runner(SpaceScope(self.store, self.settings, self.home, self.settings.space)).finish_quietly()

    def owes_scrub(self) -> bool:
        return bool(unscrubbed(self.home)) or self._owes_sweep()

    def scrub(self) -> None:
        """Do the scrubbing that a killed process left, or that other workers' erasures call for."""
        if unscrubbed(self.home):
            self.scrubber.scrub_quietly()
        if self._owes_sweep():
            self.engine.sweep()

    def close(self) -> None:
        for part in ("embedder", "scrubber", "engine"):
            if part in vars(self):
                vars(self)[part].close()
        self.store.close()

    def _owes_sweep(self) -> bool:
        if self.store.is_shared and os.path.lexists(self.home / "index"):
            with suppress(StoreError):
                return not self.store.awaits_migration() and bool(self.engine.unwiped())
        return False
