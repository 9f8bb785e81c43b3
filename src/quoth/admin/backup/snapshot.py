"""One state of the record and of the spaces' files, taken while others write or from a home that cannot be written."""

import os
import re
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from quoth.core.admin import Copied
from quoth.core.errors import Busy, InvalidInput, Locked, StoreError, Unwritable
from quoth.core.files import CONFIG_FILE, FORGET_JOURNAL, UNSCRUBBED, private_folder, sync_folder
from quoth.core.locks import home_lock, scratch_lock
from quoth.core.names import is_space_name
from quoth.core.records import Progress
from quoth.core.settings import Settings, read_config
from quoth.derived.review.acceptance import Journal
from quoth.notes.vault import Vault
from quoth.notes.vault.files import vault_lock
from quoth.render.escape import json_text
from quoth.store import DATABASE_FILE, Store
from quoth.store.replication import MirrorCounts
from quoth.store.scope import SpaceScope
from quoth.store.sqlite.backups import copy_untouched, remove_backups

# A whole memory, as one end of a copy.

Report = Callable[[Progress], object]
SPACES = "spaces"


class MemoryParts(NamedTuple):
    store: Store
    settings: Settings
    home: Path
    # Finishes a forget that was cut short in the home that it is given.
    finish_forget: Callable[[SpaceScope], None]

    def scope(self, space: str) -> SpaceScope:
        return SpaceScope(self.store, self.settings, self.home, space)

    def spaces_with_files(self) -> list[str]:
        folders = (folder.name for folder in (self.home / SPACES).glob("*") if folder.is_dir())
        return sorted(filter(is_space_name, (re.sub(r"\+(.)", lambda mark: mark[1].upper(), each) for each in folders)))

    def spaces(self) -> list[str]:
        """A space that has nothing but notes is not in the record."""
        return sorted({*self.store.spaces.all(), *self.spaces_with_files()})

    def check_not_empty(self, original: Path | None = None) -> None:
        if not self.spaces():
            home = original or self.home
            raise InvalidInput(f"The memory in {home} is empty, so there is nothing to copy. Check --home.")

    def check_outside(self, path: Path) -> None:
        if path.resolve().is_relative_to(self.home.resolve()):
            raise InvalidInput(f"{path} is in the home, and would be lost with it. Name a place outside {self.home}.")

    def copied(self, place: object, skipped: list[str], notices: list[str]) -> Copied:
        return Copied(
            place=str(place),
            spaces=len(self.spaces()),
            messages=self.store.copying.messages(),
            skipped=tuple(skipped),
            notices=tuple(notices),
        )

    def own_vault_notices(self) -> list[str]:
        vault = self.settings.vault
        return [f"Your own vault, {vault}, is not in the copy. It stays where it is."] if vault else []

    @contextmanager
    def other(self, home: Path, url: str | None = None) -> Iterator["MemoryParts"]:
        """The other end of a copy, which opens even while it is unfinished."""
        with closing(Store(home, url, incoming=True)) as store:
            yield self._replace(store=store, home=home)


# Private scratch folders, and copying files into them.


@contextmanager
def scratch_beside(ground: MemoryParts, target: Path) -> Iterator[Path]:
    """A folder on the target's disk. It has the same name on each run, which so removes what a killed one left."""
    ground.check_outside(target)
    if not target.parent.is_dir():
        raise InvalidInput(f"There is no folder {target.parent}. Create it, or name another place.")
    mark = sha256(os.fsencode(ground.home.resolve())).hexdigest()[:12]
    scratch = target.parent / f".quoth-{mark}.partial"
    # The lock is there too, since the home may be read-only.
    with explained(target), scratch_lock(scratch, Locked("Another backup or export")):
        remove(scratch)
        yield private_folder(scratch)


@contextmanager
def explained(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = "Check the free space and the permissions there, and run this again."
        raise StoreError(f"{target} could not be written: {error.strerror or error}. {advice}") from error


def remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


def new_file(path: Path, executable: bool = False) -> BinaryIO:
    private_folder(path.parent)
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o700 if executable else 0o600))


def copy_tree(source: Path, target: Path, wanted: Callable[[Path], bool] = lambda _: True) -> list[str]:
    """Gives what could not be copied, with the reasons. What vanishes meanwhile is simply not there."""
    try:
        status = source.lstat()
        if not (stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode)):
            return [f"{source}: it is a symbolic link or a special file, which Quoth does not follow"]
        content = sorted(source.iterdir()) if stat.S_ISDIR(status.st_mode) else source.open("rb")
    except FileNotFoundError:
        return []
    except OSError as error:
        return [f"{source}: {error.strerror}"]
    if isinstance(content, list):
        private_folder(target)
        return [line for entry in content if wanted(entry) for line in copy_tree(entry, target / entry.name, wanted)]
    with content, new_file(target, bool(status.st_mode & stat.S_IXUSR)) as copy:
        shutil.copyfileobj(content, copy)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
    return []


def sync_tree(folder: Path) -> None:
    """Make all that is in a folder survive a power cut."""
    for parent, _, names in os.walk(folder):
        for name in names:
            with Path(parent, name).open("rb+") as file:
                os.fsync(file.fileno())
        sync_folder(Path(parent))


# Settings as a copy may hold them: without what opens another door.

_LOGIN = re.compile(rb"(?i)(https?://)[^/\s]*@")
_HEADER = re.compile(rb"(?im)^[ \t]*extraheader[ \t]*=.*\n?")


def copy_config(source: Path, home: Path) -> list[str]:
    """Write the source's settings anew, since a comment can hold a key too. Gives a notice for what is left out."""
    values = read_config(source / CONFIG_FILE)
    values.pop("database_url", None)
    has_login = bool(re.search(r"[@?#]", values.get("llm_url", "")))
    # Without its address, `llm` would mean the provider's own server.
    for name in ("llm", "llm_url") if has_login else ():
        values.pop(name, None)
    if values:
        with new_file(home / CONFIG_FILE) as file:
            file.write("".join(f"{name} = {_toml(value)}\n" for name, value in values.items()).encode())
    return ["The settings llm and llm_url are not in the copy, since the address holds a login."] * has_login


def clean_git_config(file: Path) -> None:
    """A remote's address can hold a token."""
    if file.is_file():
        file.write_bytes(_HEADER.sub(b"", _LOGIN.sub(rb"\1", file.read_bytes())))


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{json_text(name)} = {_toml(each)}" for name, each in value.items()) + "}"
    return json_text(value)


# One state of the record and of the spaces' files, while others write.
# The files are copied first, a space at a time, and the snapshot of the record begins after them, so all that a
# note cites is in it. If an acceptance or an alias changed both in between, that space is copied again, and this
# time its review waits until the snapshot has begun.

MEMBERS = "members"
_ATTEMPTS = 10
_PATIENCE = 600
_HALF_WRITTEN = re.compile(r"\.[0-9a-f]{12}\.tmp")


class UnfinishedForget(Busy):
    """The home has the journal of a forget, which nobody is carrying out."""


@contextmanager
def gathered(ground: MemoryParts, home: Path, *, history: bool = True, only: str | None = None) -> Iterator[list[str]]:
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
                locks.enter_context(_deciding(ground.scope(space)))
            for space in sorted(outdated()):
                scope = ground.scope(space)
                with nullcontext() if space in contested else _deciding(scope):
                    changes[space] = store.copying.changes_to_files(scope.space_id)
                    skipped[space] = _copy_files(scope, scope._replace(home=home), history)
            with store.snapshot():
                spaces = store.spaces.all()
                if late := outdated():
                    contested |= late
                    continue
                locks.close()
                for space in spaces if store.is_shared else ():
                    if only in (None, space):
                        write_member_notes(ground.scope(space), home)
                yield [line for lines in skipped.values() for line in lines]
                return
    raise Busy("The vaults kept changing while they were copied. Try again.")


@contextmanager
def _no_forget(ground: MemoryParts) -> Iterator[None]:
    """Half of a forget would leave words in the copy's vault that its record has lost."""
    store = ground.store
    with (
        home_lock(ground.home, "forget", _PATIENCE),
        store.lock("forget", _PATIENCE) if store.is_shared else nullcontext(),
    ):
        if (ground.home / FORGET_JOURNAL).exists():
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
    if not scope.store.is_shared and (scope.folder / MEMBERS).exists():
        with scope.store.transaction(scope.space):
            skipped += copy_tree(scope.folder / MEMBERS, copy.folder / MEMBERS, is_lasting)
    return skipped


def copy_vault(scope: SpaceScope, copy: SpaceScope, history: bool) -> list[str]:
    def is_wanted(path: Path) -> bool:
        is_git_lock = path.suffix == ".lock" and ".git" in path.parts[len(scope.own_vault.parts) :]
        return is_lasting(path) and not is_git_lock and (history or path.name != ".git")

    return copy_tree(scope.own_vault, copy.own_vault, is_wanted)


def is_lasting(path: Path) -> bool:
    return not _HALF_WRITTEN.fullmatch(path.name)


def write_member_notes(scope: SpaceScope, home: Path) -> None:
    notes, files = scope.store.member_notes(scope.space), scope.store.member_note_files(scope.space, home)
    for id in notes.ids():
        files.write(id, notes.read(id) or "")


# Copying a record into another store until a pass over both finds no difference.

_PASSES = 6


def transfer(
    source: MemoryParts,
    target: MemoryParts,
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


def is_same(source: MemoryParts, target: MemoryParts, progress: Report) -> bool:
    with source.store.snapshot(), target.store.snapshot():
        steps = target.store.copying.compare(source.store.copying)
        return not _counted(steps, source, target, "verifying", progress) + _notes_differing(source, target, False)


def _counted(
    steps: Iterable[MirrorCounts], source: MemoryParts, target: MemoryParts, phase: str, progress: Report
) -> int:
    total, done, differing = target.store.copying.size(source.store.copying), 0, 0
    for step in steps:
        done, differing = done + step.rows, differing + step.differing
        progress(Progress(phase=phase, done=min(done, total), total=total, unit="rows"))
    return differing


def _notes_differing(source: MemoryParts, target: MemoryParts, write: bool) -> int:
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


# Copying out of a home that cannot be written, because it is read-only or its disk is full.
# A copy takes locks in the home, and may first have to migrate the record or finish a forget. So the home is
# duplicated on the target's disk, and all that happens there. No lock is needed for the duplicate: if no file
# changed while it was made, it is what a crash would have left, and it recovers in the same way.

_ATTEMPTS = 10


def from_any_home(
    ground: MemoryParts, scratch: Path, job: Callable[[MemoryParts, Path], Copied], progress: Report
) -> Copied:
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
        copy.finish_forget(copy._replace(settings=replace(copy.settings, vault=None)).scope(copy.settings.space))
        copied = job(copy, private_folder(folder))
    return replace(copied, skipped=(*skipped, *copied.skipped))


def _duplicate(ground: MemoryParts, home: Path, progress: Report) -> list[str]:
    """Make a SQLite home of all that is not derived. Returns the files that could not be copied."""
    for _ in range(_ATTEMPTS):
        remove(home)
        before, skipped = _file_states(ground.home), []
        for name in (CONFIG_FILE, FORGET_JOURNAL, UNSCRUBBED):
            skipped += copy_tree((ground.home / name).resolve(), private_folder(home) / name)
        for scope in map(ground.scope, ground.spaces_with_files()):
            copy = scope._replace(home=home)
            skipped += copy_vault(scope, copy, history=True)
            if not ground.store.is_shared:
                skipped += copy_tree(scope.folder / MEMBERS, copy.folder / MEMBERS, is_lasting)
        if _copy_record(ground, home, progress) and _file_states(ground.home) == before:
            return skipped
    raise Busy(f"{ground.home} kept changing while it was copied. Stop what writes to it, and try again.")


def _copy_record(ground: MemoryParts, home: Path, progress: Report) -> bool:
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
            write_member_notes(ground.scope(space), home)
    return True


def _file_states(home: Path) -> dict[Path, tuple[int, int, int]]:
    states = {}
    for top in (*(home / SPACES).glob("*"), home / FORGET_JOURNAL):
        for path in (Path(parent, name) for parent, _, names in os.walk(top) for name in names):
            with suppress(OSError):
                status = path.lstat()
                states[path] = status.st_ino, status.st_size, status.st_mtime_ns
    return states
