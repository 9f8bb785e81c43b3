"""One state of the record and of the spaces' files, while others write.

The files are copied first, a space at a time, and the snapshot of the record begins after them, so all that a note
cites is in it. If an acceptance or an alias changed both in between, that space is copied again, and this time its
review waits until the snapshot has begun.
"""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path

from quoth.feature import Bound
from quoth.groups.notes import NoteFiles, member_notes
from quoth.model.disk import FORGET_JOURNAL
from quoth.model.errors import Busy
from quoth.moving.folders import copy_tree, remove
from quoth.moving.ground import SPACES, Ground
from quoth.moving.secrets import clean_git_config
from quoth.review.journal import Journal
from quoth.store.file_locks import file_lock
from quoth.vault import Vault
from quoth.vault.saving import vault_lock

MEMBERS = "members"
_ATTEMPTS = 10
_PATIENCE = 600
_HALF_WRITTEN = re.compile(r"\.[0-9a-f]{12}\.tmp")


class UnfinishedForget(Busy):
    """The home has the journal of a forget, which nobody is carrying out."""


@contextmanager
def gathered(ground: Ground, home: Path, *, history: bool = True, only: str | None = None) -> Iterator[list[str]]:
    """Copy own vaults and member notes into another home, and hold the snapshot that they agree with.

    Gives the files that could not be copied.
    """
    store = ground.store
    changes: dict[str, tuple[int, int]] = {}
    skipped: dict[str, list[str]] = {}
    contested: set[str] = set()

    def outdated() -> set[str]:
        spaces = (space for space in ground.spaces_with_files() if only in (None, space))
        return {each for each in spaces if changes.get(each) != store.copying.changes_to_files(store.spaces.find(each))}

    remove(home / SPACES)
    for _ in range(_ATTEMPTS):
        with ExitStack() as locks:
            locks.enter_context(_no_forget(ground))
            for space in sorted(contested):
                locks.enter_context(_deciding(ground.bound(space)))
            for space in sorted(outdated()):
                bound = ground.bound(space)
                with nullcontext() if space in contested else _deciding(bound):
                    changes[space] = store.copying.changes_to_files(bound.space_id)
                    skipped[space] = _copy_files(bound, bound._replace(home=home), history)
            with store.snapshot():
                spaces = store.spaces.all()
                if late := outdated():
                    contested |= late
                    continue
                locks.close()
                for space in spaces if store.is_shared else ():
                    if only in (None, space):
                        write_member_notes(ground.bound(space), home)
                yield [line for lines in skipped.values() for line in lines]
                return
    raise Busy("The vaults kept changing while they were copied. Try again.")


@contextmanager
def _no_forget(ground: Ground) -> Iterator[None]:
    """Half of a forget would leave words in the copy's vault that its record has lost."""
    store = ground.store
    with (
        file_lock(ground.home, "forget", _PATIENCE),
        store.lock("forget", _PATIENCE) if store.is_shared else nullcontext(),
    ):
        if (ground.home / FORGET_JOURNAL).exists():
            raise UnfinishedForget("A forget is not finished. Any command finishes it or says why it cannot.")
        yield


def _deciding(bound: Bound) -> AbstractContextManager[None]:
    vault = Vault(bound)
    return Journal(bound, vault).deciding() if vault.managed else nullcontext()


def _copy_files(bound: Bound, copy: Bound, history: bool) -> list[str]:
    remove(copy.folder)
    with vault_lock(bound.home, bound.folder.resolve() / bound.own_vault.name):
        skipped = copy_vault(bound, copy, history)
    clean_git_config(copy.own_vault / ".git" / "config")
    if not bound.store.is_shared and (bound.folder / MEMBERS).exists():
        with bound.store.transaction(bound.space):
            skipped += copy_tree(bound.folder / MEMBERS, copy.folder / MEMBERS, is_lasting)
    return skipped


def copy_vault(bound: Bound, copy: Bound, history: bool) -> list[str]:
    def is_wanted(path: Path) -> bool:
        is_git_lock = path.suffix == ".lock" and ".git" in path.parts[len(bound.own_vault.parts) :]
        return is_lasting(path) and not is_git_lock and (history or path.name != ".git")

    return copy_tree(bound.own_vault, copy.own_vault, is_wanted)


def is_lasting(path: Path) -> bool:
    return not _HALF_WRITTEN.fullmatch(path.name)


def write_member_notes(bound: Bound, home: Path) -> None:
    notes, files = member_notes(bound), NoteFiles(bound._replace(home=home))
    for id in notes.ids():
        files.write(id, notes.read(id) or "")
