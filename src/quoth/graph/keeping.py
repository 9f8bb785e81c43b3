"""Where a vault's index is kept, and what to do when it is damaged or cannot be written."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from pathlib import Path
from typing import TypeVar

from quoth.feature import Bound
from quoth.model.disk import private_home
from quoth.model.errors import Busy, StoreError
from quoth.store.note_index import IndexDamaged, IndexUnwritable, NoteIndex
from quoth.vault import Vault

WAIT_SECONDS = 600
Result = TypeVar("Result")


class Keeper:
    """Safe to share between threads. It holds no file open between uses."""

    def __init__(self, bound: Bound, vault: Vault) -> None:
        self._home = bound.home
        name = "own" if vault.managed else blake2b(ascii(str(vault.folder)).encode(), digest_size=8).hexdigest()
        self.path = bound.home / "index" / "graph" / bound.folder.name / f"{name}.db"
        self._spare: NoteIndex | None = None
        self._spare_lock = threading.Lock()

    @property
    def has_home(self) -> bool:
        return self._home.is_dir()

    def use(self, work: Callable[[NoteIndex], Result], wait: float = WAIT_SECONDS) -> Result:
        """Run `work` on the index, again if that was damaged, and on one in memory if the disk will not do."""
        for _ in range(2 * self.has_home):
            try:
                with self._opened(wait) as index:
                    return work(index)
            except IndexDamaged:
                _discard(self.path)
            except IndexUnwritable:
                break
        with self._spare_lock:
            try:
                return work(self._in_memory(copy=True))
            except IndexDamaged:
                self._spare = None
                return work(self._in_memory(copy=False))

    def write(self, work: Callable[[NoteIndex], Iterator[Result]]) -> Iterator[Result]:
        """The steps of work that is only worth doing on disk. This creates the home."""
        try:
            private_home(self._home)
            try:
                with self._opened(WAIT_SECONDS) as index:
                    yield from work(index)
            except IndexDamaged:
                _discard(self.path)
                with self._opened(WAIT_SECONDS) as index:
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
        if self._spare is None:
            self._spare = NoteIndex()
            if copy:
                with suppress(IndexUnwritable, Busy):
                    self._spare.copy_from(self.path)
            self._spare.prepare()
        return self._spare


def _discard(path: Path) -> None:
    with suppress(OSError):
        Path(f"{path}-journal").unlink(missing_ok=True)
        path.unlink(missing_ok=True)
