"""Copying a record into another store until a pass over both finds no difference."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager

from quoth.groups.notes import member_notes
from quoth.model.errors import Busy
from quoth.model.records import Progress
from quoth.moving.ground import Ground, Report
from quoth.store.mirroring import Step

_PASSES = 6


def transfer(
    source: Ground,
    target: Ground,
    progress: Report,
    *,
    state: Callable[[], AbstractContextManager[object]] | None = None,
    then: Callable[[], object] = lambda: None,
) -> None:
    """Leaves the target verified, and still marked as unfinished.

    Each pass reads the source in a new `state`, and `then` runs in the one that was verified. Member notes go into a
    shared target only. Beside SQLite they are files, which are gathered with the vaults.
    """
    copying = target.store.copying
    copying.begin(source.store.copying)
    for number in range(_PASSES):
        with (state or source.store.snapshot)():
            steps = copying.mirror(source.store.copying)
            differing = _counted(steps, source, target, "verifying" if number else "copying", progress)
            if not differing + (_notes_differing(source, target, write=True) if target.store.is_shared else 0):
                then()
                return
    raise Busy(
        f"{source.store.place} keeps changing, so the copy cannot be verified. Stop the agents and servers that write"
        " to it, and run this again: it carries on."
    )


def is_same(source: Ground, target: Ground, progress: Report) -> bool:
    with source.store.snapshot(), target.store.snapshot():
        steps = target.store.copying.compare(source.store.copying)
        return not _counted(steps, source, target, "verifying", progress) + _notes_differing(source, target, False)


def _counted(steps: Iterable[Step], source: Ground, target: Ground, phase: str, progress: Report) -> int:
    total, done, differing = target.store.copying.size(source.store.copying), 0, 0
    for step in steps:
        done, differing = done + step.rows, differing + step.differing
        progress(Progress(phase=phase, done=min(done, total), total=total, unit="rows"))
    return differing


def _notes_differing(source: Ground, target: Ground, write: bool) -> int:
    differing = 0
    for space in source.store.spaces.all():
        notes, copies = member_notes(source.bound(space)), member_notes(target.bound(space))
        for id in sorted({*notes.ids(), *copies.ids()}):
            note = notes.read(id)
            if note != copies.read(id):
                differing += 1
                if write and note:
                    copies.write(id, note)
                elif write:
                    copies.delete(id)
    return differing
