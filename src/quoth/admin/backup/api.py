"""`memory.copies`: a whole memory as a backup, as plain files, or in another database."""

import os
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from quoth.admin.backup import archive, export, migration
from quoth.admin.backup.memory_copy import MemoryCopy, OnProgress
from quoth.core.admin import Copied, with_notices
from quoth.core.errors import InvalidInput, QuothError
from quoth.core.files import expanded
from quoth.core.names import checked_space
from quoth.core.settings import Settings, checked_database_url
from quoth.derived.indexes import Indexes
from quoth.search import SearchEngine
from quoth.search.follower import BackgroundEmbedder
from quoth.store import Store
from quoth.store.scope import SpaceScope

__all__ = ["Copies"]

Place = str | os.PathLike[str]


def _quiet(_: object) -> None:
    pass


class Copies:
    """Backups, the full export, and moves between SQLite and PostgreSQL."""

    def __init__(self, store: Store, settings: Settings, home: Path) -> None:
        self._memory = MemoryCopy(store, settings, home)

    def backup(self, file: Place = ".", *, force: bool = False, progress: OnProgress = _quiet) -> Copied:
        """Write the record, the spaces' vaults and the settings to one archive. Others can go on writing.

        Args:
            file: The archive, outside the home. In an existing folder, it is named after the time.
            force: Replace a file that exists.
            progress: Called with a `Progress` as the work goes on.

        Returns:
            Where the archive is, what it holds, and the files that could not be copied.

        Raises:
            InvalidInput: The memory is empty, or the file exists or is in the home.
            Busy: Another backup or export is writing to that folder.
            StoreError: The record is damaged, or the file cannot be written.
        """
        path = _absolute(file)
        if path.is_dir():
            path /= f"quoth-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.tar.gz"
        return archive.back_up(self._memory, path, force, progress)

    def restore(self, file: Place, *, embed: bool = True, progress: OnProgress = _quiet) -> Copied:
        """Fill this empty home from a backup, and index it. The backup's settings apply to the next `Memory`.

        Args:
            file: An archive that `backup` wrote.
            embed: Make the vectors too, and not only the word index.
            progress: Called with a `Progress` as the work goes on.

        Returns:
            What was restored, with a notice if the indexes are incomplete.

        Raises:
            InvalidInput: The home or its database is not empty.
            Unreadable: The file is no backup, is damaged, or is from a newer Quoth.
            StoreError: The home has too little room, or cannot be written.
        """
        copied = archive.restore(self._memory, _absolute(file), progress)
        try:
            _index(self._memory.home, embed, progress)
        except QuothError as error:
            return with_notices(copied, [f"The indexes are not complete, and `quoth index` finishes them. {error}"])
        return copied

    def export(self, folder: Place, *, space: str | None = None, progress: OnProgress = _quiet) -> Copied:
        """Write all that the memory holds as JSON lines and Markdown.

        Args:
            folder: A new or empty folder outside the home.
            space: The one space to export. By default, all of them.
            progress: Called with a `Progress` as the work goes on.

        Returns:
            Where the export is, what it holds, and the files that could not be copied.

        Raises:
            InvalidInput: The folder is not empty, the memory is empty, or there is no such space.
            StoreError: The folder cannot be written.
        """
        only = None if space is None else checked_space(space)
        return export.export(self._memory, _absolute(folder).resolve(), only, progress)

    def migrate(self, to: Place, *, progress: OnProgress = _quiet) -> Copied:
        """Copy the memory to another database, and verify the copy. After a kill, the same call carries on.

        Args:
            to: The URL of an empty PostgreSQL database, or the folder of a new home with SQLite.
            progress: Called with a `Progress` as the work goes on.

        Returns:
            Where the copy is, with notices on how to start using it. The source stays as it was.

        Raises:
            InvalidInput: The target is not empty or not valid, or the memory is empty.
            Busy: The source keeps changing, or another move is writing to the target.
            StoreError: One of the two databases cannot be used.
        """
        if isinstance(to, str) and to.startswith(("postgresql://", "postgres://")):
            try:
                url = checked_database_url(to)
            except ValueError as error:
                raise InvalidInput(f"The target's URL cannot be used: {error}.") from None
            return migration.to_database(self._memory, url, progress)
        # Not repeated, and not made a folder's name: a mistyped URL may hold a password.
        if isinstance(to, str) and (not to.strip() or "://" in to or "password=" in to or {":", "@"} <= set(to)):
            raise InvalidInput("The target must be a folder, or a URL that starts with postgresql://.")
        return migration.to_home(self._memory, _absolute(to), progress)


def _index(home: Path, embed: bool, progress: OnProgress) -> None:
    """Index a restored home, opened anew, since its settings came with the backup."""
    settings = Settings.load(home)
    with (
        closing(Store(home, settings.database_url)) as store,
        closing(SearchEngine(store, home / "index", settings)) as engine,
    ):
        indexes = Indexes(SpaceScope(store, settings, home, settings.space), engine, BackgroundEmbedder(store, engine))
        indexes.update(embed=embed, progress=progress)


def _absolute(place: Place) -> Path:
    return expanded(place).absolute()
