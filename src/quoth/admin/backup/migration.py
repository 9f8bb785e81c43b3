"""Moving a memory to PostgreSQL, or to a new home with SQLite. The source is only read."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from quoth.admin.backup.destination import Destination
from quoth.admin.backup.files import copy_config
from quoth.admin.backup.memory_copy import MemoryCopy, OnProgress
from quoth.admin.backup.snapshot import snapshot_into
from quoth.admin.backup.transfer import is_same, transfer
from quoth.core.admin import Copied, with_notices
from quoth.core.errors import InvalidInput
from quoth.core.files import CONFIG_FILE
from quoth.search import SearchEngine
from quoth.store import DATABASE_FILE, Store
from quoth.store.database import OlderFormat


def to_database(memory: MemoryCopy, url: str, progress: OnProgress) -> Copied:
    with (
        _only_read(memory) as source,
        source.open_other(source.home, url) as target,
        target.store.lock("arrival", 0, "Another move"),
    ):
        if not _is_done(source, target, progress):
            transfer(source, target, progress, then=lambda: _hand_over_vectors(source, target))
            target.store.copier.finish()
        strays = [file for space in source.spaces() for file in source.store.member_notes(space).strays()]
        notices = [
            "To use it, set QUOTH_DATABASE_URL to that URL wherever Quoth runs, or database_url in"
            f" {source.home / CONFIG_FILE}. Then run `quoth index`.",
            f"The vaults stay in {source.home}.",
            _left_behind(source),
        ]
        return target.report(target.store.place, [f"{file}: it is no member's note" for file in strays], notices)


def to_home(source: MemoryCopy, home: Path, progress: OnProgress) -> Copied:
    _check_source(source)
    if home.resolve().is_relative_to(source.home.resolve()):
        raise InvalidInput(f"{home} is the home that is being moved, or is in it. Name a new folder outside it.")
    unset = " and unset QUOTH_DATABASE_URL" if source.store.is_shared else ""
    notices = [f"To use it, set QUOTH_HOME to {home}{unset}. Then run `quoth index`.", _left_behind(source)]
    destination = Destination(home)
    if (home / DATABASE_FILE).is_file():
        with source.open_other(home) as target:
            if _is_done(source, target, progress):
                destination.close()
                return target.report(home, [], notices)
    skipped: list[str] = []

    @contextmanager
    def state() -> Iterator[None]:
        with snapshot_into(source, destination.staged) as found:
            skipped[:] = found
            yield

    with destination.claimed():
        with source.open_other(destination.staged) as target:
            if target.store.copier.is_copy_of(source.store.copier):  # Killed just before the end.
                target.store.copier.reopen()
            transfer(source, target, progress, state=state)
            target.store.copier.finish()
            copied = target.report(home, skipped, notices + source.own_vault_notices())
        (destination.staged / CONFIG_FILE).unlink(missing_ok=True)
        copied = with_notices(copied, copy_config(source.home, destination.staged) + destination.place_files())
        destination.place_record()
        destination.close()
    return copied


@contextmanager
def _only_read(memory: MemoryCopy) -> Iterator[MemoryCopy]:
    with closing(Store(memory.home, memory.settings.database_url, read_only=True)) as store:
        source = memory._replace(store=store)
        try:
            _check_source(source)
        except OlderFormat as error:
            raise InvalidInput(f"{error} Run `quoth status`, which brings it up to date, and then this.") from None
        yield source


def _hand_over_vectors(source: MemoryCopy, target: MemoryCopy) -> None:
    """Give the target the vectors that are only in the source's indexes."""
    with closing(SearchEngine(source.store, source.home / "index", source.settings)) as engine:
        for space_id in source.store.spaces.all().values():
            engine.hand_over(space_id, target.store)


def _check_source(source: MemoryCopy) -> None:
    if not source.store.spaces.all():
        raise InvalidInput(f"{source.store.place} holds no memory, so there is nothing to move. Check --home.")


def _is_done(source: MemoryCopy, target: MemoryCopy, progress: OnProgress) -> bool:
    if not target.store.copier.is_copy_of(source.store.copier):
        return False
    if not is_same(source, target, progress):
        raise InvalidInput(
            f"{target.store.place} holds a finished copy of this memory, and one of the two has changed since."
            " Both were left as they are. To copy again, name an empty target."
        )
    return True


def _left_behind(source: MemoryCopy) -> str:
    notes = "" if source.store.is_shared else ", and the member notes in spaces/*/members beside it"
    return (
        f"{source.store.place} is as it was. What is written or forgotten in one of the two from now on does not reach"
        f" the other. Once the copy works, delete the source{notes}."
    )
