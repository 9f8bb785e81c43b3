"""`memory.copies`: a whole memory as a backup, as plain files, or in another database."""

import os
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from quoth.admin.backup import archive, export, migration
from quoth.admin.backup.snapshot import MemoryParts, Report
from quoth.core.admin import Copied, with_notices
from quoth.core.errors import InvalidInput, QuothError
from quoth.core.files import expanded
from quoth.core.names import checked_space
from quoth.core.settings import Settings, checked_database_url
from quoth.store import Store
from quoth.store.scope import SpaceScope

if TYPE_CHECKING:
    from quoth.derived.indexes import Indexes

__all__ = ["Copies"]

Place = str | os.PathLike[str]


def _quiet(_: object) -> None:
    pass


class _Opened(Protocol):
    @property
    def indexes(self) -> "Indexes": ...
    def close(self) -> None: ...


class Copies:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        home: Path,
        reopen: Callable[[], _Opened],
        finish_forget: Callable[[SpaceScope], None],
    ) -> None:
        self._ground = MemoryParts(store, settings, home, finish_forget)
        self._reopen = reopen

    def backup(self, file: Place = ".", *, force: bool = False, progress: Report = _quiet) -> Copied:
        """Write one archive, while others write. In a folder, it is named after the time. `force` replaces a file."""
        path = _absolute(file)
        if path.is_dir():
            path /= f"quoth-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.tar.gz"
        return archive.back_up(self._ground, path, force, progress)

    def restore(self, file: Place, *, embed: bool = True, progress: Report = _quiet) -> Copied:
        """Fill this empty home from a backup, and index it. The backup's settings apply once it is opened anew."""
        copied = archive.restore(self._ground, _absolute(file), progress)
        try:
            with closing(self._reopen()) as restored:
                restored.indexes.update(embed=embed, progress=progress)
        except QuothError as error:
            return with_notices(copied, [f"The indexes are not complete, and `quoth index` finishes them. {error}"])
        return copied

    def export(self, folder: Place, *, space: str | None = None, progress: Report = _quiet) -> Copied:
        """Write one space, or all, to a new folder of plain files."""
        only = None if space is None else checked_space(space)
        return export.export(self._ground, _absolute(folder).resolve(), only, progress)

    def migrate(self, to: Place, *, progress: Report = _quiet) -> Copied:
        """Copy all to an empty PostgreSQL database, by its URL, or to a new home with SQLite, and verify it."""
        if isinstance(to, str) and to.startswith(("postgresql://", "postgres://")):
            try:
                url = checked_database_url(to)
            except ValueError as error:
                raise InvalidInput(f"The target's URL cannot be used: {error}.") from None
            return migration.to_database(self._ground, url, progress)
        # Not repeated, and not made a folder's name: a mistyped URL may hold a password.
        if isinstance(to, str) and (not to.strip() or "://" in to or "password=" in to or {":", "@"} <= set(to)):
            raise InvalidInput("The target must be a folder, or a URL that starts with postgresql://.")
        return migration.to_home(self._ground, _absolute(to), progress)


def _absolute(place: Place) -> Path:
    return expanded(place).absolute()
