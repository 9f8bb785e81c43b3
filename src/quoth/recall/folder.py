"""An index's folder: which record it follows, how far it has read, and who may write to it."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from quoth.model.disk import private_folder, write_atomically
from quoth.model.errors import Busy, QuothError, StoreError
from quoth.model.names import random_letters
from quoth.store import Store

WAIT_SECONDS = 600


class Damaged(QuothError):
    """An index that cannot be read. It holds nothing of its own, so it is thrown away and built again."""


class Mark(NamedTuple):
    """How far an index is. It is written after the data that it describes, so a crash only repeats work."""

    layout: int
    store: str
    # Names the subfolder with the data. A rebuild gets a new one, so that readers never see old and new mixed.
    build: str
    # The last change that was read, and its block: a record restored from a backup has another there.
    seq: int = 0
    block: int = 0
    # Of a vector index: its rows, and the bytes that they take.
    rows: int = 0
    size: int = 0


class IndexFolder:
    def __init__(self, path: Path, layout: int, store: Store, space_id: int) -> None:
        self.path = path
        self._layout = layout
        self._store = store
        self._space_id = space_id

    def mark(self) -> Mark | None:
        """None if there is no index, or none that follows this record in this layout."""
        try:
            mark = Mark(**json.loads((self.path / "mark.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None
        if tuple(map(type, mark)) != (int, str, str, int, int, int, int) or not mark.build.isalnum():
            return None
        if (mark.layout, mark.store) != (self._layout, self._store.identity):
            return None
        if mark.seq and self._store.feed.after(self._space_id, mark.seq - 1, 1) != [(mark.seq, mark.block)]:
            return None
        return mark if self.data(mark).is_dir() else None

    def data(self, mark: Mark) -> Path:
        return self.path / mark.build

    def advance(self, mark: Mark) -> None:
        write_atomically(self.path / "mark.json", json.dumps(mark._asdict()).encode())

    def start_afresh(self) -> Mark:
        """Delete what is there and make an empty folder for the data. Needs the lock."""
        self.clear()
        mark = Mark(self._layout, self._store.identity, random_letters(8))
        private_folder(self.data(mark))
        return mark

    def clear(self) -> None:
        """Needs the lock."""
        (self.path / "mark.json").unlink(missing_ok=True)
        for entry in self.path.iterdir():
            if entry.is_dir():
                shutil.rmtree(entry, ignore_errors=True)

    def discard(self, build: str, wait: bool) -> None:
        """Throw away a damaged build, unless another process has replaced it already."""
        with self.writing(wait):
            if (mark := self.mark()) and mark.build == build:
                self.clear()

    @contextmanager
    def writing(self, wait: bool = True) -> Iterator[None]:
        """Be the only writer among all threads and processes, or raise `Busy`."""
        from filelock import FileLock, Timeout

        try:
            with FileLock(private_folder(self.path) / "lock", timeout=WAIT_SECONDS if wait else 0, mode=0o600):
                yield
        except Timeout as error:
            raise Busy(f"Another process is writing the index in {self.path}. Try again later.") from error
        except OSError as error:
            raise StoreError(f"The index in {self.path} cannot be written: {error.strerror or error}.") from error
