"""`memory.imports`: importing files, from taking the lock to updating the indexes."""

import os
import platform
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import datetime
from itertools import chain
from pathlib import Path

from quoth.chats import conversations
from quoth.chats.identities import person_named
from quoth.core.errors import Busy, InvalidInput, Locked, NotFound, Unsettled
from quoth.core.imports import ImportSummary
from quoth.core.names import checked_space
from quoth.core.records import Progress
from quoth.core.settings import Settings
from quoth.core.setup import TranscriptFolder
from quoth.ingest import senders
from quoth.ingest.capture import Capture
from quoth.ingest.discovery import ExportFinder
from quoth.ingest.import_job import ImportJob
from quoth.ingest.incoming import NewPerson, SenderAnswer
from quoth.ingest.request import ImportRequest
from quoth.ingest.senders import Sender
from quoth.sources import registry
from quoth.store import Store
from quoth.store.scope import Feature, SpaceScope

PathLike = str | os.PathLike[str]
# Brings the derived data of some spaces up to date, with or without vectors.
CatchUp = Callable[[list[str], bool], Iterator[Progress]]


class Imports(Feature):
    """Imports files, folders and zips. `memory.imports` is one."""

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
        """Import files, folders and zips. Running it again adds only what is new.

        Args:
            paths: The files, folders and zips to read.
            space: The space to import into. By default, the one that a native record names, or else the setting.
            source: Read the files as this source instead of recognising them.
            project: Label the conversations with this project.
            timezone: The zone of wall-clock times, such as "Europe/Madrid". By default, the setting.
            date_order: "dmy", "mdy" or "ymd", for dates that could be read two ways.
            date: The start of a file that has only offsets or clock times.
            people: Links senders, by name or id, to existing people, by name or ref.
            block: Senders none of whose messages are stored.
            unlinked: Leave the remaining senders linked to nobody.
            into: The stored conversation that a chat without ids continues.
            new: Treat a chat that only looks like a stored one as another chat.
            include_forgotten: Store what was forgotten again. By default it is left out.
            embed: Compute vectors now. If False, they are left to `quoth index`.
            dry_run: Return the summary, and write nothing.
            progress: Called with a `Progress` as the import goes on.

        Returns:
            The counts of what was added, known and left out, and the problems with what could not be read.

        Raises:
            Unsettled: A sender or a chat needs an answer that the arguments do not give. Nothing was written.
            NotFound: A path, a sender, a person or the conversation `into` does not exist.
            Ambiguous: A name fits several senders, people or conversations.
            Unreadable: Files were refused, and none could be imported.
            InvalidInput: An argument is invalid, or two contradict each other.
            Busy: Another import is running in this memory.
        """
        blocked = [block] if isinstance(block, str) else list(block)
        request = ImportRequest(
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
        with self.start(request) as (job, answers):
            for step in job.plan():
                progress(step)
            answers.place(into, new)
            answers.settle(people or {}, blocked, unlinked)
            for step in chain(job.run(), self.catch_up(job, embed)):
                progress(step)
            return job.summary()

    @contextmanager
    def start(self, request: ImportRequest, note: str = "") -> Iterator[tuple[ImportJob, "PresetAnswers"]]:
        """Take the import lock, and yield a job for a front end to run in steps. `note` describes the holder."""
        if request.space is not None:
            checked_space(request.space)
        if not request.paths:
            raise InvalidInput("Name a file, a folder or a zip to import.")
        for path in request.paths:
            if not os.path.lexists(path):
                raise NotFound(f"{path} does not exist. Check the path.")
        if not request.dry_run:
            scope = SpaceScope(self._store, request.settings, self._home, request.space or request.settings.space)
            Capture(scope).exclusions.settle_requests()
        with ExitStack() as keep:
            job = ImportJob(self._store, self._home, request, keep)
            if not request.dry_run:
                more = f" and {len(request.paths) - 1} more" if request.paths[1:] else ""
                keep.enter_context(import_lock(self._store, f"{request.paths[0]}{more}{note}"))
            yield job, PresetAnswers(self._store, job)

    def catch_up(self, job: ImportJob, embed: bool) -> Iterator[Progress]:
        """Update the indexes after a job, including what a killed run of it left undone."""
        if not job.request.dry_run:
            job.drop_plan()
            yield from job.finish_beside_worker()
            yield from self._catch_up(job.spaces, embed)

    def discover(self) -> list[TranscriptFolder]:
        """Find the folders in which assistants keep their transcripts on this machine.

        Returns:
            Each folder that has transcripts, with its source and the number and size of its files.
        """
        places: dict[Path, TranscriptFolder] = {}
        for source in registry.each_source():
            for path in (place.resolve() for place in source.places() if place.exists()):
                with ExitStack() as keep:
                    finder = ExportFinder(ImportRequest(paths=(path,), settings=self._settings), self._home, keep)
                    for _ in finder.walk():
                        pass
                    if files := [export.file for export in finder.exports]:
                        places.setdefault(
                            path, TranscriptFolder(source.name, path, len(files), sum(file.size for file in files))
                        )
        return list(places.values())


class PresetAnswers:
    """Applies the answers to an import's questions: which chat is which, and who each sender is."""

    def __init__(self, store: Store, job: ImportJob) -> None:
        self._store = store
        self._job = job

    def place(self, into: str | None, new: bool) -> None:
        """Say where chats without ids belong. This comes first, since it decides which senders are known."""
        if into is not None and new:
            raise InvalidInput("--into and --new contradict each other. Pass one.")
        if into is not None:
            self._continue(into)
        for ambiguous in self._job.ambiguous_chats if new else ():
            self._job.place(ambiguous.incoming, None)

    def settle(self, people: Mapping[str, str], block: Iterable[str], unlinked: bool) -> None:
        """Link the senders in `people`, block those in `block`, and with `unlinked` leave the rest unlinked."""
        linked = []
        for name, person in people.items():
            for sender in senders.named(self._job.senders, name):
                self.link(sender, person)
                linked.append(sender)
        for name in block:
            for sender in senders.named(self._job.senders, name):
                if sender in linked:
                    raise InvalidInput(f"{name!r} cannot be both linked to a person and blocked.")
                sender.settle(SenderAnswer(blocked=True))
        for sender in self._job.unsettled if unlinked else ():
            if sender.maybe_blocked and not self._job.request.dry_run:
                raise Unsettled(
                    f"{sender.name!r} may be {sender.maybe_blocked!r}, who is blocked, under a new name. Nothing was"
                    " written. Block the new name too with --block, or say who it is with --person."
                )
            sender.settle(SenderAnswer())

    def link(self, sender: Sender, person: str | NewPerson) -> None:
        sender.settle(SenderAnswer(self._person(sender.space, person)))

    def name_owner(self, space: str, person: str | NewPerson) -> None:
        self._job.owners[space] = self._person(space, person)

    def _person(self, space: str, person: str | NewPerson) -> int | NewPerson:
        if isinstance(person, NewPerson):
            return person
        return person_named(self._store, self._store.spaces.find(space), person).id

    def _continue(self, name: str) -> None:
        anonymous = [incoming for incoming in self._job.chats if incoming.anonymous]
        if len(anonymous) != 1:
            raise InvalidInput(f"--into takes one chat without ids of its own, and these files hold {len(anonymous)}.")
        [incoming] = anonymous
        id, stored = conversations.conversation_named(
            self._store, self._store.spaces.find(incoming.space), name, trashed=None
        )
        if stored.source != incoming.source or (stored.source_id and not incoming.has_forms):
            raise InvalidInput(
                f"{stored.title!r} is not a {incoming.source} chat without ids, so this cannot continue it."
            )
        if incoming.conversation_id not in (None, id):
            other = self._store.conversations.get(incoming.conversation_id or 0)
            raise InvalidInput(f"This export shares messages with {other.title!r} ({other.ref}). Leave out --into.")
        self._job.place(incoming, id)


@contextmanager
def import_lock(store: Store, purpose: str) -> Iterator[None]:
    """Allow one import at a time in a memory, or raise Busy. The lock is freed when its holder dies."""
    where = f" on {platform.node()}" if store.is_shared else ""
    holder = f"process {os.getpid()}{where}, since {datetime.now():%Y-%m-%d %H:%M:%S}, importing {purpose}"
    with ExitStack() as held:
        try:
            held.enter_context(store.lock("import", 0, holder))
        except Locked as taken:
            who = taken.holder or "another process"
            raise Busy(f"An import is already running in this memory: {who}. Wait until it ends.") from None
        yield
