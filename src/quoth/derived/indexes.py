"""`memory.indexes`: updating the indexes of words, vectors and notes, and reporting on them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import TYPE_CHECKING

from quoth.chats.sessions import Sessions
from quoth.core.errors import Locked
from quoth.core.names import checked_space
from quoth.core.records import Progress
from quoth.search import IndexStatus, SearchEngine
from quoth.search.follower import BackgroundEmbedder
from quoth.store.scope import SpaceScope
from quoth.store.spaces import Counts

if TYPE_CHECKING:
    from quoth.notes.graph import Graph

# So much text is embedded in a second or two.
QUICK_CHARACTERS = 100_000


@dataclass(frozen=True, kw_only=True)
class SpaceStatus:
    """What one space holds, and how far its indexes are."""

    space: str
    counts: Counts
    index: IndexStatus


class Indexes:
    """The indexes of words, vectors and notes. They are derived from the record, and can be deleted."""

    def __init__(self, scope: SpaceScope, engine: SearchEngine, embedder: BackgroundEmbedder) -> None:
        self._default_scope = scope
        self._store = scope.store
        self._engine = engine
        self._embedder = embedder
        self._sessions = Sessions(scope.store, scope.settings)

    def update(
        self, *, space: str | None = None, embed: bool = True, progress: Callable[[Progress], object] = lambda _: None
    ) -> None:
        """Bring the indexes up to date.

        Args:
            space: The space to update. By default every space.
            embed: Whether to make the vectors too, which is the slow part.
            progress: A function that is called with a `Progress` as the work goes on.
        """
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
        if embed:
            yield from self.embed(spaces)

    def embed(self, spaces: list[str]) -> Iterator[Progress]:
        """Make the missing vectors. The first step that is no notice comes once the model is known to run."""
        for id in filter(None, map(self._store.spaces.find, spaces)):
            yield from self._engine.embed(id)

    def is_slow_to_embed(self, spaces: list[str]) -> bool:
        """Whether their missing vectors take more than a moment. Needs the model on this machine."""
        semantic, ids = self._engine.semantic, filter(None, map(self._store.spaces.find, spaces))
        sizes = accumulate(map(semantic.backlog_size, ids)) if semantic else ()
        return any(size > QUICK_CHARACTERS for size in sizes)

    def embed_backlog(self, space: str) -> Iterator[Progress]:
        """Embed until nothing is left, what is stored meanwhile too. Does nothing if another process is doing this."""
        id = self._store.spaces.find(space)
        with suppress(Locked), self._store.lock(f"backlog-{id}", 0):
            while id:
                step = None
                for step in self._engine.embed(id):
                    yield step
                if step is None or step.notice:
                    return

    def following(self) -> AbstractContextManager[None]:
        """Keep the indexes up to date in the background, for a server.

        Returns:
            A context manager. Inside it, all that this memory stores is embedded, and other workers' erasures are wiped
            from its indexes while it is idle.
        """
        return self._embedder.watching()

    def status(self, *, space: str | None = None) -> list[SpaceStatus]:
        """Report what each space holds, and how far its indexes are.

        Args:
            space: The space to report on. By default every space.

        Returns:
            One entry for each space, with its name as `space`, its `counts` and the state of its `index`.
        """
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
