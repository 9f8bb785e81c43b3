"""`memory.imports`: whole imports, from the lock to the last vector."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path

from quoth.feature import Feature
from quoth.intake.answers import Answering
from quoth.intake.finding import Finder
from quoth.intake.job import ImportJob
from quoth.intake.lock import import_lock
from quoth.intake.report import ImportSummary
from quoth.intake.request import Request
from quoth.model.errors import InvalidInput, NotFound
from quoth.model.names import checked_space
from quoth.model.records import Progress
from quoth.settings import Settings
from quoth.sources import registry
from quoth.store import Store

PathLike = str | os.PathLike[str]
# Brings the derived data of some spaces up to date, with or without vectors.
CatchUp = Callable[[list[str], bool], Iterator[Progress]]


@dataclass(frozen=True)
class Place:
    """Where an assistant keeps its transcripts on this machine."""

    source: str
    path: Path
    files: int
    size: int


class Imports(Feature):
    def __init__(self, store: Store, settings: Settings, home: Path, catch_up: CatchUp) -> None:
        super().__init__(store, settings)
        self._home = home
        self._catch_up = catch_up

    def run(
        self,
        *paths: PathLike,
        space: str | None = None,
        source: str | None = None,
        project: str | None = None,
        timezone: str | None = None,
        date_order: str | None = None,
        date: datetime | None = None,
        people: Mapping[str, str] | None = None,
        block: Iterable[str] = (),
        unlinked: bool = False,
        into: str | None = None,
        new: bool = False,
        include_forgotten: bool = False,
        embed: bool = True,
        dry_run: bool = False,
        progress: Callable[[Progress], object] = lambda _: None,
    ) -> ImportSummary:
        """Import files, folders and zips. Raises Unsettled, with nothing written, if a question is left open.

        What was forgotten is left out, unless `include_forgotten` asks for it back.
        """
        blocked = [block] if isinstance(block, str) else list(block)
        request = Request(
            paths=tuple(map(Path, paths)),
            settings=self._settings.with_flags(timezone=timezone, date_order=date_order),
            space=space,
            source=source,
            project=project,
            date=date,
            dry_run=dry_run,
            include_forgotten=include_forgotten,
            reread=bool(people or blocked or into),
            filed_by="library",
        )
        with self.start(request) as (job, answering):
            for step in job.plan():
                progress(step)
            answering.place(into, new)
            answering.settle(people or {}, blocked, unlinked)
            for step in chain(job.run(), self.catch_up(job, embed)):
                progress(step)
            return job.summary()

    @contextmanager
    def start(self, request: Request, note: str = "") -> Iterator[tuple[ImportJob, Answering]]:
        """An import for a door to take step by step. `note` is for whoever finds the lock held."""
        if request.space is not None:
            checked_space(request.space)
        if not request.paths:
            raise InvalidInput("Name a file, a folder or a zip to import.")
        for path in request.paths:
            if not os.path.lexists(path):
                raise NotFound(f"{path} does not exist. Check the path.")
        with ExitStack() as keep:
            job = ImportJob(self._store, self._home, request, keep)
            if not request.dry_run:
                more = f" and {len(request.paths) - 1} more" if request.paths[1:] else ""
                keep.enter_context(import_lock(self._store, f"{request.paths[0]}{more}{note}"))
            yield job, Answering(self._store, job)

    def catch_up(self, job: ImportJob, embed: bool) -> Iterator[Progress]:
        """Make what a job stored searchable, and finish what a killed run of it left undone."""
        if not job.request.dry_run:
            job.drop_plan()
            yield from self._catch_up(job.spaces, embed)

    def discover(self) -> list[Place]:
        """The assistants' transcripts on this machine."""
        places: dict[Path, Place] = {}
        for source in registry.each_source():
            for path in (place.resolve() for place in source.places() if place.exists()):
                with ExitStack() as keep:
                    finder = Finder(Request(paths=(path,), settings=self._settings), self._home, keep)
                    for _ in finder.walk():
                        pass
                    if files := [export.file for export in finder.exports]:
                        places.setdefault(path, Place(source.name, path, len(files), sum(file.size for file in files)))
        return list(places.values())
