"""A vault's index file: where it is kept, replacing it when it is damaged, and checking it against the notes."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from pathlib import Path
from typing import Literal, TypeVar

from quoth.core.errors import Busy, StoreError
from quoth.core.files import private_home
from quoth.notes.graph.refresh import IndexRefresh
from quoth.notes.vault import Vault
from quoth.notes.vault.files import Listing
from quoth.store.note_index import IndexDamaged, IndexUnwritable, NoteIndex
from quoth.store.scope import SpaceScope

_WAIT_SECONDS = 600
Result = TypeVar("Result")


class NoteIndexFile:
    """Opens a vault's index for each use, so threads can share it."""

    def __init__(self, scope: SpaceScope, vault: Vault) -> None:
        self._home = scope.home
        name = "own" if vault.managed else blake2b(ascii(str(vault.folder)).encode(), digest_size=8).hexdigest()
        self.path = scope.home / "index" / "graph" / scope.folder.name / f"{name}.db"
        self._fallback: NoteIndex | None = None
        self._fallback_lock = threading.Lock()

    @property
    def has_home(self) -> bool:
        return self._home.is_dir()

    def use(self, work: Callable[[NoteIndex], Result], wait: float = _WAIT_SECONDS) -> Result:
        """Run `work` on the index, again if that was damaged, and on one in memory if the disk will not do."""
        for _ in range(2 * self.has_home):
            try:
                with self._opened(wait) as index:
                    return work(index)
            except IndexDamaged:
                _discard(self.path)
            except IndexUnwritable:
                break
        with self._fallback_lock:
            try:
                return work(self._in_memory(copy=True))
            except IndexDamaged:
                self._fallback = None
                return work(self._in_memory(copy=False))

    def write(self, work: Callable[[NoteIndex], Iterator[Result]]) -> Iterator[Result]:
        """Run `work` on the index on disk, never in memory, and yield its steps. This creates the home."""
        try:
            private_home(self._home)
            try:
                with self._opened(_WAIT_SECONDS) as index:
                    yield from work(index)
            except IndexDamaged:
                _discard(self.path)
                with self._opened(_WAIT_SECONDS) as index:
                    yield from work(index)
        except (IndexDamaged, IndexUnwritable, OSError) as error:
            advice = "Check the home's permissions and free space."
            raise StoreError(f"The index {self.path} cannot be written ({error}). {advice}") from error

    def all_paths(self) -> list[Path]:
        """The space's indexes: of its vault, and of any other folder that was asked about."""
        return sorted(self.path.parent.glob("*.db"))

    def discard_all(self) -> None:
        for path in self.all_paths():
            _discard(path)

    @contextmanager
    def _opened(self, wait: float) -> Iterator[NoteIndex]:
        with closing(NoteIndex(self.path, wait)) as index:
            index.prepare()
            yield index

    def _in_memory(self, copy: bool) -> NoteIndex:
        if self._fallback is None:
            self._fallback = NoteIndex()
            if copy:
                with suppress(IndexUnwritable, Busy):
                    self._fallback.copy_from(self.path)
            self._fallback.prepare()
        return self._fallback


def _discard(path: Path) -> None:
    with suppress(OSError):
        Path(f"{path}-journal").unlink(missing_ok=True)
        path.unlink(missing_ok=True)


def mismatches(path: Path, vault: Vault | None) -> dict[str, Literal["missing", "extra", "different"]] | None:
    """Compare the index with a fresh one, both in memory, and say by path how they differ.

    None if the notes changed meanwhile. With no vault, only the file is verified. Raises `IndexDamaged`.
    """
    with closing(NoteIndex()) as kept, closing(NoteIndex()) as fresh:
        kept.copy_from(path)
        kept.verify()
        if vault is None:
            return {}
        listing = vault.listing()
        # The copy first takes in the notes that changed, as any question would, so that a lag is no difference.
        held, wanted = (_caught_up(index, vault, listing) for index in (kept, fresh))
    if vault.listing() != listing:
        return None
    return {
        note: "missing" if note not in held else "extra" if note not in wanted else "different"
        for note in sorted(held.keys() | wanted.keys())
        if held.get(note) != wanted.get(note)
    }


def _caught_up(index: NoteIndex, vault: Vault, listing: Listing) -> dict[str, int]:
    index.prepare()
    for _ in IndexRefresh(index, vault, index.stamps(), listing).steps():
        pass
    return index.digests()
