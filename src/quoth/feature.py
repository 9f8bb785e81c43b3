"""What every topic of `Memory` stands on."""

from quoth.settings import Settings
from quoth.store import Store


class Feature:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings

    def _space(self, space: str | None) -> str:
        return self._settings.space if space is None else space

    def _space_id(self, space: str | None) -> int:
        return self._store.spaces.find(self._space(space))
