"""`memory.indexes`: everything that is derived from the record, and how far it is."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

from quoth.chats.sessions import Sessions
from quoth.core.names import checked_space
from quoth.core.records import Progress
from quoth.search import IndexStatus, SearchEngine
from quoth.search.follower import BackgroundEmbedder
from quoth.store.scope import SpaceScope
from quoth.store.spaces import Counts

if TYPE_CHECKING:
    from quoth.notes.graph import Graph


@dataclass(frozen=True, kw_only=True)
class SpaceStatus:
    space: str
    counts: Counts
    index: IndexStatus


class Indexes:
    def __init__(self, scope: SpaceScope, engine: SearchEngine, embedder: BackgroundEmbedder) -> None:
        self._default_scope = scope
        self._store = scope.store
        self._engine = engine
        self._embedder = embedder
        self._sessions = Sessions(scope.store, scope.settings)

    def update(
        self, *, space: str | None = None, embed: bool = True, progress: Callable[[Progress], object] = lambda _: None
    ) -> None:
        """Bring one space, or every space, up to date."""
        spaces = list(self._spaces(space))
        # The owner's own vault may be there before any message is.
        vaults = spaces or [self._default_scope.space]
        notes = (step for name in vaults for step in self._graph(name).update(embed))
        for step in chain(self.catch_up(spaces, embed), notes):
            progress(step)

    def catch_up(self, spaces: list[str], embed: bool) -> Iterator[Progress]:
        """Words first, in every space, so that all is searchable before the slow part starts."""
        ids = {space: id for space in spaces if (id := self._store.spaces.find(space))}
        for id in ids.values():
            yield from self._engine.index_words(id)
        for space in ids:
            yield from self._sessions.refresh(space)
        for id in ids.values() if embed else ():
            yield from self._engine.embed(id)

    def following(self) -> AbstractContextManager[None]:
        """For a server. Inside, all that it stores is embedded, and it wipes other workers' erasures while idle."""
        return self._embedder.watching()

    def status(self, *, space: str | None = None) -> list[SpaceStatus]:
        return [
            SpaceStatus(space=name, counts=self._store.spaces.counts(id), index=self._engine.status(id))
            for name, id in self._spaces(space).items()
        ]

    def _graph(self, space: str) -> "Graph":
        from quoth.notes.graph import Graph
        from quoth.notes.vault import Vault

        scope = self._default_scope._replace(space=checked_space(space))
        return Graph(scope, Vault(scope, None), lambda: self._engine)

    def _spaces(self, space: str | None) -> dict[str, int]:
        return self._store.spaces.all() if space is None else {space: self._store.spaces.find(space)}
