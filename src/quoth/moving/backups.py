"""Writing a backup, and restoring one."""

import os
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from quoth.groups.notes import NoteFiles
from quoth.model.copies import Copied, with_notices
from quoth.model.disk import private_folder, sync_folder, unscrubbed
from quoth.model.errors import InvalidInput, QuothError, Unreadable
from quoth.moving import packing
from quoth.moving.arriving import Arrival
from quoth.moving.folders import scratch_beside
from quoth.moving.gathering import gathered
from quoth.moving.ground import Ground, Report
from quoth.moving.secrets import copy_config
from quoth.moving.transfer import transfer
from quoth.moving.working_copy import from_any_home
from quoth.settings import Settings
from quoth.store import DATABASE_FILE, Store


def back_up(ground: Ground, file: Path, replace: bool, progress: Report) -> Copied:
    def write(source: Ground, scratch: Path) -> Copied:
        source.check_not_empty()
        home, packed = private_folder(scratch / "home"), scratch / "packed"
        with gathered(source, home) as skipped:
            _write_record(source, home, progress)
            copied = source.copied(file, skipped, copy_config(source.home, home) + source.own_vault_notices())
        packing.pack(home, packed, progress)
        _publish(packed, file, replace)
        return copied

    _check_name(file, replace)
    with scratch_beside(ground, file) as scratch:
        return from_any_home(ground, scratch, write, progress)


def restore(ground: Ground, file: Path, progress: Report) -> Copied:
    arrival = Arrival(ground.home)
    arrival.check_empty()
    packing.verify(file, ground.home)
    with ExitStack() as held:
        target = held.enter_context(ground.other(ground.home, ground.settings.database_url))
        if target.store.is_shared:
            held.enter_context(target.store.lock("arrival", 0, "Another restore or move"))
            target.store.copying.check_vacant()
        held.enter_context(arrival.claimed())
        arrival.clear()
        packing.unpack(file, arrival.staged)
        with ground.other(arrival.staged) as staged:
            _check_contents(staged, file)
            _fill(staged, target, progress)
            copied = staged.copied(ground.home, [], [])
        notices = arrival.place_files()
        if target.store.is_shared:
            arrival.clear()
            target.store.copying.finish()
        else:
            arrival.place_record()
        arrival.close()
    return with_notices(copied, notices)


def _write_record(ground: Ground, home: Path, progress: Report) -> None:
    if ground.store.identity and not ground.store.is_shared:
        ground.store.copying.write_file(home / DATABASE_FILE)
        if unscrubbed(ground.home):  # The pages are copied as they are, with what a retract left in them.
            with closing(Store(home, temp_in_memory=True)) as pages:
                pages.scrub()
        return
    with ground.other(home) as copy:
        if ground.store.identity:
            transfer(ground, copy, progress)
            copy.store.copying.finish()
        else:  # There are notes, and no record yet.
            copy.store.copying.renew_identity()


def _check_contents(staged: Ground, file: Path) -> None:
    """This also brings an older record up to date."""
    try:
        Settings.load(staged.home)
        if not staged.store.identity:
            raise Unreadable("Its record is empty.")
    except QuothError as error:
        raise Unreadable(f"{file} cannot be restored. {error}") from error


def _fill(staged: Ground, target: Ground, progress: Report) -> None:
    if not target.store.is_shared:
        staged.store.copying.renew_identity()
        return
    transfer(staged, target, progress)
    for space in staged.store.spaces.all():
        files = NoteFiles(staged.bound(space))
        for id in files.ids():
            files.delete(id)


def _check_name(file: Path, replace: bool) -> None:
    if os.path.lexists(file) and not (replace and file.is_file()):
        raise InvalidInput(f"{file} exists, and was left as it is. Name another file, or add --force to replace it.")


def _publish(packed: Path, file: Path, replace: bool) -> None:
    # Unlike a rename, a link fails if the name was taken meanwhile. Not every disk has links.
    with suppress(OSError):
        os.link(packed, file)
        sync_folder(file.parent)
        return
    _check_name(file, replace)
    packed.replace(file)
    sync_folder(file.parent)
