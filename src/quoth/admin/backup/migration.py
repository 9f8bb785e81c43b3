"""Moving a memory to PostgreSQL, or to a new home with SQLite. The source is only read."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from quoth.admin.backup.destination import Destination
from quoth.admin.backup.snapshot import MemoryParts, Report, copy_config, gathered, is_same, transfer
from quoth.core.admin import Copied, with_notices
from quoth.core.errors import InvalidInput
from quoth.core.files import CONFIG_FILE
from quoth.store import DATABASE_FILE, Store
from quoth.store.database import OlderFormat


def to_database(ground: MemoryParts, url: str, progress: Report) -> Copied:
    with (
        _only_read(ground) as source,
        source.other(source.home, url) as target,
        target.store.lock("arrival", 0, "Another move"),
    ):
        if not _is_done(source, target, progress):
            transfer(source, target, progress, then=lambda: _hand_over_vectors(source, target))
            target.store.copying.finish()
        strays = [file for space in source.spaces() for file in source.store.member_notes(space).strays()]
        notices = [
            "To use it, set QUOTH_DATABASE_URL to that URL wherever Quoth runs, or database_url in"
            f" {source.home / CONFIG_FILE}. Then run `quoth index`.",
            f"The vaults stay in {source.home}.",
            _left_behind(source),
        ]
        return target.copied(target.store.place, [f"{file}: it is no member's note" for file in strays], notices)


def to_home(source: MemoryParts, home: Path, progress: Report) -> Copied:
    _check_source(source)
    if home.resolve().is_relative_to(source.home.resolve()):
        raise InvalidInput(f"{home} is the home that is being moved, or is in it. Name a new folder outside it.")
    unset = " and unset QUOTH_DATABASE_URL" if source.store.is_shared else ""
    notices = [f"To use it, set QUOTH_HOME to {home}{unset}. Then run `quoth index`.", _left_behind(source)]
    arrival = Destination(home)
    if (home / DATABASE_FILE).is_file():
        with source.other(home) as target:
            if _is_done(source, target, progress):
                arrival.close()
                return target.copied(home, [], notices)
    skipped: list[str] = []

    @contextmanager
    def state() -> Iterator[None]:
        with gathered(source, arrival.staged) as found:
            skipped[:] = found
            yield

    with arrival.claimed():
        with source.other(arrival.staged) as target:
            if target.store.copying.is_copy_of(source.store.copying):  # Killed just before the end.
                target.store.copying.reopen()
            transfer(source, target, progress, state=state)
            target.store.copying.finish()
            copied = target.copied(home, skipped, notices + source.own_vault_notices())
        (arrival.staged / CONFIG_FILE).unlink(missing_ok=True)
        copied = with_notices(copied, copy_config(source.home, arrival.staged) + arrival.place_files())
        arrival.place_record()
        arrival.close()
    return copied


@contextmanager
def _only_read(ground: MemoryParts) -> Iterator[MemoryParts]:
    with closing(Store(ground.home, ground.settings.database_url, read_only=True)) as store:
        source = ground._replace(store=store)
        try:
            _check_source(source)
        except OlderFormat as error:
            raise InvalidInput(f"{error} Run `quoth status`, which brings it up to date, and then this.") from None
        yield source


def _hand_over_vectors(source: MemoryParts, target: MemoryParts) -> None:
    """Beside SQLite they are in the indexes. From PostgreSQL they were copied as rows."""
    from quoth.search import SearchEngine

    if not source.store.is_shared:
        with closing(SearchEngine(source.store, source.home / "index", source.settings)) as recall:
            for space_id in source.store.spaces.all().values():
                recall.hand_over(space_id, target.store)


def _check_source(source: MemoryParts) -> None:
    if not source.store.spaces.all():
        raise InvalidInput(f"{source.store.place} holds no memory, so there is nothing to move. Check --home.")


def _is_done(source: MemoryParts, target: MemoryParts, progress: Report) -> bool:
    if not target.store.copying.is_copy_of(source.store.copying):
        return False
    if not is_same(source, target, progress):
        raise InvalidInput(
            f"{target.store.place} holds a finished copy of this memory, and one of the two has changed since."
            " Both were left as they are. To copy again, name an empty target."
        )
    return True


def _left_behind(source: MemoryParts) -> str:
    notes = "" if source.store.is_shared else ", and the member notes in spaces/*/members beside it"
    return (
        f"{source.store.place} is as it was. What is written or forgotten in one of the two from now on does not reach"
        f" the other. Once the copy works, delete the source{notes}."
    )
