"""The base classes of features, and the binding of a feature to one space."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from quoth.core.settings import Settings
from quoth.store import Store
from quoth.store.spaces import space_folder

# What every topic of `Memory` stands on.


class Erase(Protocol):
    def __call__(self, messages: Collection[int] = (), quoting: Collection[int] = (), words: str = "") -> None:
        """Erase messages and replies' quotes, or say which `words` the caller is about to delete. Call it once."""


class SpaceScope(NamedTuple):
    """The ground of a topic that can reach only one space."""

    store: Store
    settings: Settings
    home: Path
    space: str
    eraser: "Callable[[SpaceScope, bool], AbstractContextManager[Erase]] | None" = None

    def erasing(self, *, batched: bool = False) -> AbstractContextManager[Erase]:
        """A transaction, after which all that it erased is wiped from the home: at once, or `batched` in a minute."""
        assert self.eraser, "only what `Memory` binds can erase"
        return self.eraser(self.whole, batched)

    @property
    def whole(self) -> "SpaceScope":
        """The same space with the conversations that are not shared."""
        return self._replace(store=self.store.whole)

    @property
    def space_id(self) -> int:
        """For reading. A write calls `store.spaces.ensure` in its transaction."""
        return self.store.spaces.find(self.space)

    @property
    def folder(self) -> Path:
        """The folder of the space's own files."""
        return space_folder(self.home, self.space)

    @property
    def own_vault(self) -> Path:
        return self.folder / "vault"


class Feature:
    """A topic of the owner's, whose methods take the space."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings

    def _space(self, space: str | None) -> str:
        return self._settings.space if space is None else space

    def _space_id(self, space: str | None) -> int:
        return self._store.spaces.find(self._space(space))
