"""One state of the record and of the spaces' files, taken while others write.

The files are copied first, a space at a time, and the snapshot of the record begins after them, so all that a note
cites is in it. If an acceptance or an alias changed both in between, that space is copied again, and this time its
review waits until the snapshot has begun.
"""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path

from quoth.admin.backup.files import clean_git_config, copy_tree, remove
from quoth.admin.backup.memory_copy import SPACES, MemoryCopy
from quoth.core.errors import Busy
from quoth.core.files import FORGET_JOURNAL
from quoth.core.locks import home_lock
from quoth.derived.review.journal import Journal
from quoth.notes.vault import Vault
from quoth.notes.vault.files import vault_lock
from quoth.store.scope import SpaceScope

_ATTEMPTS = 10
_LOCK_SECONDS = 600
_HALF_WRITTEN = re.compile(r"\.[0-9a-f]{12}\.tmp")


class UnfinishedForget(Busy):
    """The home has the journal of a forget, which nobody is carrying out."""


@contextmanager
def snapshot_into(
    memory: MemoryCopy, home: Path, *, history: bool = True, only: str | None = None
) -> Iterator[list[str]]:
    """Copy own vaults and member notes into another home, and hold the snapshot that they agree with.

    Returns the files that could not be copied.
    """
    store = memory.store
    changes: dict[str, tuple[int, int]] = {}
    skipped: dict[str, list[str]] = {}
    contested: set[str] = set()

    def outdated() -> set[str]:
        spaces = (space for space in memory.spaces_with_files() if only in (None, space))
        return {each for each in spaces if changes.get(each) != store.copier.changes_to_files(store.spaces.find(each))}

    remove(home / SPACES)
    for _ in range(_ATTEMPTS):
        with ExitStack() as locks:
            locks.enter_context(_no_forget(memory))
            for space in sorted(contested):
                locks.enter_context(_deciding(memory.scope(space)))
            for space in sorted(outdated()):
                scope = memory.scope(space)
                with nullcontext() if space in contested else _deciding(scope):
                    changes[space] = store.copier.changes_to_files(scope.space_id)
                    skipped[space] = _copy_files(scope, scope._replace(home=home), history)
            with store.snapshot():
                spaces = store.spaces.all()
                if late := outdated():
                    contested |= late
                    continue
                locks.close()
                for space in spaces:
                    if only in (None, space):
                        write_member_notes(memory.scope(space), home)
                yield [line for lines in skipped.values() for line in lines]
                return
    raise Busy("The vaults kept changing while they were copied. Try again.")


@contextmanager
def _no_forget(memory: MemoryCopy) -> Iterator[None]:
    """Half of a forget would leave words in the copy's vault that its record has lost."""
    store = memory.store
    with (
        home_lock(memory.home, "forget", _LOCK_SECONDS),
        store.lock_other_machines("forget", _LOCK_SECONDS),
    ):
        if (memory.home / FORGET_JOURNAL).exists():
            raise UnfinishedForget("A forget is not finished. Any command finishes it or says why it cannot.")
        yield


def _deciding(scope: SpaceScope) -> AbstractContextManager[None]:
    vault = Vault(scope)
    return Journal(scope, vault).deciding() if vault.managed else nullcontext()


def _copy_files(scope: SpaceScope, copy: SpaceScope, history: bool) -> list[str]:
    remove(copy.folder)
    with vault_lock(scope.home, scope.folder.resolve() / scope.own_vault.name):
        skipped = copy_vault(scope, copy, history)
    clean_git_config(copy.own_vault / ".git" / "config")
    if (folder := scope.store.member_notes(scope.space).folder) and folder.exists():
        with scope.store.transaction(scope.space):
            skipped += copy_member_files(scope, copy)
    return skipped


def copy_vault(scope: SpaceScope, copy: SpaceScope, history: bool) -> list[str]:
    def is_wanted(path: Path) -> bool:
        is_git_lock = path.suffix == ".lock" and ".git" in path.parts[len(scope.own_vault.parts) :]
        return _is_lasting(path) and not is_git_lock and (history or path.name != ".git")

    return copy_tree(scope.own_vault, copy.own_vault, is_wanted)


def _is_lasting(path: Path) -> bool:
    return not _HALF_WRITTEN.fullmatch(path.name)


def copy_member_files(scope: SpaceScope, copy: SpaceScope) -> list[str]:
    """Copy the member notes that are files. Returns those that could not be copied."""
    folder = scope.store.member_notes(scope.space).folder
    return copy_tree(folder, copy.folder / folder.name, _is_lasting) if folder else []


def write_member_notes(scope: SpaceScope, home: Path) -> None:
    """Write the member notes that are rows as files of another home."""
    notes, files = scope.store.member_notes(scope.space), scope.store.member_note_files(scope.space, home)
    for id in () if notes.folder else notes.ids():
        files.write(id, notes.read(id) or "")
