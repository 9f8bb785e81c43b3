"""A whole memory as the source or the target of a copy."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from quoth.core.admin import Copied
from quoth.core.errors import InvalidInput
from quoth.core.names import is_space_name
from quoth.core.records import Progress
from quoth.core.settings import Settings
from quoth.store import Store
from quoth.store.scope import SpaceScope

OnProgress = Callable[[Progress], object]
SPACES = "spaces"


class MemoryCopy(NamedTuple):
    store: Store
    settings: Settings
    home: Path

    def scope(self, space: str) -> SpaceScope:
        return SpaceScope(self.store, self.settings, self.home, space)

    def spaces_with_files(self) -> list[str]:
        folders = (folder.name for folder in (self.home / SPACES).glob("*") if folder.is_dir())
        return sorted(filter(is_space_name, (re.sub(r"\+(.)", lambda mark: mark[1].upper(), each) for each in folders)))

    def spaces(self) -> list[str]:
        """A space that has nothing but notes is not in the record."""
        return sorted({*self.store.spaces.all(), *self.spaces_with_files()})

    def check_not_empty(self, original: Path | None = None) -> None:
        if not self.spaces():
            home = original or self.home
            raise InvalidInput(f"The memory in {home} is empty, so there is nothing to copy. Check --home.")

    def check_outside(self, path: Path) -> None:
        if path.resolve().is_relative_to(self.home.resolve()):
            raise InvalidInput(f"{path} is in the home, and would be lost with it. Name a place outside {self.home}.")

    def report(self, place: object, skipped: list[str], notices: list[str]) -> Copied:
        return Copied(
            place=str(place),
            spaces=len(self.spaces()),
            messages=self.store.copier.messages(),
            skipped=tuple(skipped),
            notices=tuple(notices),
        )

    def own_vault_notices(self) -> list[str]:
        vault = self.settings.vault
        return [f"Your own vault, {vault}, is not in the copy. It stays where it is."] if vault else []

    @contextmanager
    def open_other(self, home: Path, url: str | None = None) -> Iterator["MemoryCopy"]:
        """Open the other end of a copy, even if it is unfinished."""
        with closing(Store(home, url, incoming=True)) as store:
            yield self._replace(store=store, home=home)
