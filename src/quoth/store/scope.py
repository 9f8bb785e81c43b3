"""How a feature is given its space: once, as a `SpaceScope`, or with each call."""

from pathlib import Path
from typing import NamedTuple

from quoth.core.settings import Settings
from quoth.store import Store
from quoth.store.spaces import space_folder


class SpaceScope(NamedTuple):
    """All that a feature needs to work in one space."""

    store: Store
    settings: Settings
    home: Path
    space: str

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
    """Base class of the owner's features whose methods take the space as an argument."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings

    def _space(self, space: str | None) -> str:
        return self._settings.space if space is None else space

    def _space_id(self, space: str | None) -> int:
        return self._store.spaces.find(self._space(space))
