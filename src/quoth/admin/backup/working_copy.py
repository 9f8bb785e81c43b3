"""Backs up or exports a home that cannot be written, because it is read-only or its disk is full.

A copy takes locks in the home, and may first have to migrate the record or finish a forget. So the home is
duplicated on the target's disk, and all that happens there. No lock is needed for the duplicate: if no file
changed while it was made, it is what a crash would have left, and it recovers in the same way.
"""

import os
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from quoth.admin.backup.files import copy_tree, remove
from quoth.admin.backup.memory_copy import SPACES, MemoryCopy, OnProgress
from quoth.admin.backup.snapshot import UnfinishedForget, copy_member_files, copy_vault, write_member_notes
from quoth.admin.backup.transfer import transfer
from quoth.admin.forget.runner import ForgetRunner
from quoth.admin.forget.scrubber import Scrubber
from quoth.core.admin import Copied
from quoth.core.errors import Busy, Unwritable
from quoth.core.files import CONFIG_FILE, FORGET_JOURNAL, UNSCRUBBED, private_folder
from quoth.search import SearchEngine
from quoth.store import DATABASE_FILE, Store
from quoth.store.sqlite.backups import copy_untouched, remove_backups

_ATTEMPTS = 10


def on_home_or_working_copy(
    memory: MemoryCopy, scratch: Path, job: Callable[[MemoryCopy, Path], Copied], progress: OnProgress
) -> Copied:
    """Run `job` with an empty folder: on the home itself, or else on a working copy of it in `scratch`."""
    folder, home = scratch / "job", scratch / "home"
    with suppress(Unwritable, UnfinishedForget):
        return job(memory, private_folder(folder))
    remove(folder)
    skipped = _duplicate(memory, home, progress)
    # The folder for temporary files may be on the full disk too.
    with closing(Store(home, temp_in_memory=True)) as store:
        copy = memory._replace(store=store, home=home, settings=replace(memory.settings, database_url=None))
        copy.check_not_empty(memory.home)
        remove_backups(home)
        _finish_forget(copy)
        copied = job(copy, private_folder(folder))
    return replace(copied, skipped=(*skipped, *copied.skipped))


def _finish_forget(copy: MemoryCopy) -> None:
    # The owner's own vault is no part of a copy, and is left alone.
    scope = copy._replace(settings=replace(copy.settings, vault=None)).scope(copy.settings.space)
    with closing(SearchEngine(scope.store, scope.home / "index", scope.settings)) as engine:
        ForgetRunner(scope, Scrubber(scope.store, scope.home, lambda: engine)).finish_quietly()


def _duplicate(memory: MemoryCopy, home: Path, progress: OnProgress) -> list[str]:
    """Make a SQLite home of all that is not derived. Returns the files that could not be copied."""
    for _ in range(_ATTEMPTS):
        remove(home)
        before, skipped = _file_states(memory.home), []
        for name in (CONFIG_FILE, FORGET_JOURNAL, UNSCRUBBED):
            skipped += copy_tree((memory.home / name).resolve(), private_folder(home) / name)
        for scope in map(memory.scope, memory.spaces_with_files()):
            copy = scope._replace(home=home)
            skipped += copy_vault(scope, copy, history=True)
            skipped += copy_member_files(scope, copy)
        if _copy_record(memory, home, progress) and _file_states(memory.home) == before:
            return skipped
    raise Busy(f"{memory.home} kept changing while it was copied. Stop what writes to it, and try again.")


def _copy_record(memory: MemoryCopy, home: Path, progress: OnProgress) -> bool:
    """False if it changed meanwhile."""
    store = memory.store
    if not store.is_shared:
        return copy_untouched(memory.home / DATABASE_FILE, home / DATABASE_FILE)
    with store.snapshot(), memory.open_other(home) as copy:
        if store.identity:
            transfer(memory, copy, progress)
            copy.store.copier.finish()
            # A forget's journal names the record that it is for.
            copy.store.copier.take_identity(store.identity)
        for space in store.spaces.all():
            write_member_notes(memory.scope(space), home)
    return True


def _file_states(home: Path) -> dict[Path, tuple[int, int, int]]:
    states = {}
    for top in (*(home / SPACES).glob("*"), home / FORGET_JOURNAL):
        for path in (Path(parent, name) for parent, _, names in os.walk(top) for name in names):
            with suppress(OSError):
                status = path.lstat()
                states[path] = status.st_ino, status.st_size, status.st_mtime_ns
    return states
