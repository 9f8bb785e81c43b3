"""Copies a record into another store until a pass over both finds no difference."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager

from quoth.admin.backup.memory_copy import MemoryCopy, OnProgress
from quoth.core.errors import Busy
from quoth.core.records import Progress
from quoth.store.mirror import MirrorCounts

_PASSES = 6


def transfer(
    source: MemoryCopy,
    target: MemoryCopy,
    progress: OnProgress,
    *,
    state: Callable[[], AbstractContextManager[object]] | None = None,
    then: Callable[[], object] = lambda: None,
) -> None:
    """Copy the record, and leave the target verified but still marked as unfinished.

    Each pass reads the source in a new `state`, and `then` runs in the one that was verified. Member notes go into a
    shared target only. Beside SQLite they are files, which are copied with the vaults.
    """
    copying = target.store.copier
    copying.begin(source.store.copier)
    for number in range(_PASSES):
        with (state or source.store.snapshot)():
            steps = copying.mirror(source.store.copier)
            differing = _counted(steps, source, target, "verifying" if number else "copying", progress)
            if not differing + (_notes_differing(source, target, write=True) if target.store.is_shared else 0):
                then()
                return
    raise Busy(
        f"{source.store.place} keeps changing, so the copy cannot be verified. Stop the agents and servers that write"
        " to it, and run this again: it carries on."
    )


def is_same(source: MemoryCopy, target: MemoryCopy, progress: OnProgress) -> bool:
    with source.store.snapshot(), target.store.snapshot():
        steps = target.store.copier.compare(source.store.copier)
        return not _counted(steps, source, target, "verifying", progress) + _notes_differing(source, target, False)


def _counted(
    steps: Iterable[MirrorCounts], source: MemoryCopy, target: MemoryCopy, phase: str, progress: OnProgress
) -> int:
    total, done, differing = target.store.copier.size(source.store.copier), 0, 0
    for step in steps:
        done, differing = done + step.rows, differing + step.differing
        progress(Progress(phase=phase, done=min(done, total), total=total, unit="rows"))
    return differing


def _notes_differing(source: MemoryCopy, target: MemoryCopy, write: bool) -> int:
    differing = 0
    for space in source.store.spaces.all():
        notes, copies = source.store.member_notes(space), target.store.member_notes(space)
        for id in sorted({*notes.ids(), *copies.ids()}):
            note = notes.read(id)
            if note != copies.read(id):
                differing += 1
                if write and note:
                    copies.write(id, note)
                elif write:
                    copies.delete(id)
    return differing
