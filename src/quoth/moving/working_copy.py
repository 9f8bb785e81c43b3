"""Copying out of a home that cannot be written, because it is read-only or its disk is full.

A copy takes locks in the home, and may first have to migrate the record or finish a forget. So the home is duplicated
on the target's disk, and all that happens there. No lock is needed for the duplicate: if no file changed while it was
made, it is what a crash would have left, and it recovers in the same way.
"""

import os
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from quoth.model.copies import Copied
from quoth.model.disk import CONFIG_FILE, FORGET_JOURNAL, UNSCRUBBED, private_folder
from quoth.model.errors import Busy, Unwritable
from quoth.moving.folders import copy_tree, remove
from quoth.moving.gathering import MEMBERS, UnfinishedForget, copy_vault, is_lasting, write_member_notes
from quoth.moving.ground import SPACES, Ground, Report
from quoth.moving.transfer import transfer
from quoth.store import DATABASE_FILE, Store
from quoth.store.sqlite_backups import copy_untouched, remove_backups

_ATTEMPTS = 10


def from_any_home(ground: Ground, scratch: Path, job: Callable[[Ground, Path], Copied], progress: Report) -> Copied:
    """Run `job` with an empty folder: on the home itself, or else on a working copy of it in `scratch`."""
    folder, home = scratch / "job", scratch / "home"
    with suppress(Unwritable, UnfinishedForget):
        return job(ground, private_folder(folder))
    remove(folder)
    skipped = _duplicate(ground, home, progress)
    # The folder for temporary files may be on the full disk too.
    with closing(Store(home, temp_in_memory=True)) as store:
        copy = ground._replace(store=store, home=home, settings=replace(ground.settings, database_url=None))
        copy.check_not_empty(ground.home)
        remove_backups(home)
        # The owner's own vault is no part of a copy, and is left alone.
        copy.finish_forget(copy._replace(settings=replace(copy.settings, vault=None)).bound(copy.settings.space))
        copied = job(copy, private_folder(folder))
    return replace(copied, skipped=(*skipped, *copied.skipped))


def _duplicate(ground: Ground, home: Path, progress: Report) -> list[str]:
    """Make a SQLite home of all that is not derived. Returns the files that could not be copied."""
    for _ in range(_ATTEMPTS):
        remove(home)
        before, skipped = _file_states(ground.home), []
        for name in (CONFIG_FILE, FORGET_JOURNAL, UNSCRUBBED):
            skipped += copy_tree((ground.home / name).resolve(), private_folder(home) / name)
        for bound in map(ground.bound, ground.spaces_with_files()):
            copy = bound._replace(home=home)
            skipped += copy_vault(bound, copy, history=True)
            if not ground.store.is_shared:
                skipped += copy_tree(bound.folder / MEMBERS, copy.folder / MEMBERS, is_lasting)
        if _copy_record(ground, home, progress) and _file_states(ground.home) == before:
            return skipped
    raise Busy(f"{ground.home} kept changing while it was copied. Stop what writes to it, and try again.")


def _copy_record(ground: Ground, home: Path, progress: Report) -> bool:
    """False if it changed meanwhile."""
    store = ground.store
    if not store.is_shared:
        return copy_untouched(ground.home / DATABASE_FILE, home / DATABASE_FILE)
    with store.snapshot(), ground.other(home) as copy:
        if store.identity:
            transfer(ground, copy, progress)
            copy.store.copying.finish()
            # A forget's journal names the record that it is for.
            copy.store.copying.take_identity(store.identity)
        for space in store.spaces.all():
            write_member_notes(ground.bound(space), home)
    return True


def _file_states(home: Path) -> dict[Path, tuple[int, int, int]]:
    states = {}
    for top in (*(home / SPACES).glob("*"), home / FORGET_JOURNAL):
        for path in (Path(parent, name) for parent, _, names in os.walk(top) for name in names):
            with suppress(OSError):
                status = path.lstat()
                states[path] = status.st_ino, status.st_size, status.st_mtime_ns
    return states
