"""An index's folder: which record it follows, how far it has read, and who may write to it."""

import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from quoth.model.disk import private_folder, write_atomically
from quoth.model.disk_faults import cause_of
from quoth.model.errors import Busy, QuothError, StoreError
from quoth.model.names import random_letters
from quoth.store import Store
from quoth.store.feed import FeedState

WAIT_SECONDS = 600
MARK = "mark.json"
WORDS = "words"
VECTORS = "vectors-"
_LOCK = "lock"
_NEXT = "next"


class Damaged(QuothError):
    """An index that cannot be read. It holds nothing of its own, so it is thrown away and built again."""


class Mark(NamedTuple):
    """How far an index is. It is written after the data that it describes, so a crash only repeats work."""

    layout: int
    store: str
    # Names the subfolder with the data. A rebuild gets a new one, so that readers never see old and new mixed.
    build: str
    # The space's count of erasures when the build was begun or last wiped. Under a higher one, it may hold erased text.
    erasures: int
    # The last change that was read, and its block: a record restored from a backup has another there.
    seq: int = 0
    block: int = 0
    # Of a vector index: its rows, the bytes that they take, and the checksum of their digests.
    rows: int = 0
    size: int = 0
    digests_checksum: int = 0
    # Of the vectors, or of the word index's list of segments.
    checksum: int = 0

    def seal(self) -> int:
        return crc32(repr(tuple(self)).encode())


def stored_mark(path: Path) -> Mark | None:
    """Whatever record and layout it is for. None if it is missing or garbled."""
    try:
        fields = dict(json.loads((path / MARK).read_bytes()))
        seal = fields.pop("seal")
        mark = Mark(**fields)
    except (OSError, ValueError, TypeError, KeyError):
        return None
    return mark if seal == mark.seal() and str(mark.build).isalnum() else None


def entries(path: Path) -> list[Path]:
    """What a folder holds. Nothing, if it is no folder."""
    try:
        return sorted(path.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise StoreError(f"The index in {path} cannot be read: {error.strerror}.") from error


class IndexFolder:
    def __init__(self, path: Path, layout: int, store: Store, space_id: int) -> None:
        self.path = path
        self._layout = layout
        self._store = store
        self._space_id = space_id
        self._confirmed: tuple[Mark, FeedState] | None = None

    def mark(self, state: FeedState | None = None) -> Mark | None:
        """None if there is no index, or none that follows this record in this layout. Never writes.

        A `state` that was just read saves asking the record.
        """
        mark = stored_mark(self.path)
        if mark and (state is None or mark.erasures > state.erasures):
            state = self._store.feed.state(self._space_id)
        return mark if mark and state and mark.erasures <= state.erasures and self.follows(mark, state) else None

    def follows(self, mark: Mark, state: FeedState) -> bool:
        if (mark.layout, mark.store) != (self._layout, state.store) or not self.data(mark).is_dir():
            return False
        place = mark.seq, mark.block
        if mark.seq and place != (state.head, state.block) and self._confirmed != (mark, state):
            if self._store.feed.after(self._space_id, mark.seq - 1, 1) != [place]:
                return False
            self._confirmed = mark, state
        return True

    def data(self, mark: Mark) -> Path:
        return self.path / mark.build

    def advance(self, mark: Mark) -> None:
        write_atomically(self.path / MARK, json.dumps({**mark._asdict(), "seal": mark.seal()}).encode())

    def start_afresh(self) -> Mark:
        """Delete what is there and make an empty folder for the data. Needs the lock."""
        self.clear()
        return self.new_build()

    def new_build(self) -> Mark:
        """Call it before reading any text for the build. Needs the lock."""
        state = self._store.feed.state(self._space_id)
        mark = Mark(self._layout, state.store, random_letters(8), state.erasures)
        private_folder(self.data(mark))
        return mark

    def besides(self, kept: Mark | None) -> list[Path]:
        """All that is here but this build. The mark comes first, so that it never outlives its data."""
        spared = {_LOCK, _NEXT, MARK, kept.build} if kept else {_LOCK, _NEXT}
        return sorted((each for each in entries(self.path) if each.name not in spared), key=lambda e: e.name != MARK)

    def clear(self, kept: Mark | None = None) -> None:
        """Needs the lock. What cannot be deleted now, such as a file that is open on Windows, stays a leftover."""
        for entry in self.besides(kept):
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry, ignore_errors=True)
            else:
                entry.unlink(missing_ok=True)

    def discard(self, build: str, wait: bool) -> None:
        """Throw away a damaged build, unless another process has replaced it already."""
        with self.writing(wait):
            if (mark := stored_mark(self.path)) and mark.build == build:
                self.clear()

    @contextmanager
    def writing(self, wait: bool = True) -> Iterator[None]:
        """Be the only writer among all threads and processes, or raise `Busy`."""
        from filelock import FileLock, Timeout

        def lock(name: str) -> FileLock:
            return FileLock(private_folder(self.path) / name, timeout=WAIT_SECONDS if wait else 0, mode=0o600)

        try:
            with ExitStack() as held:
                # Whoever waits is next, or a writer with many batches would take the lock again at once.
                with lock(_NEXT):
                    held.enter_context(lock(_LOCK))
                yield
        except Timeout as error:
            raise Busy(f"Another process is writing the index in {self.path}. Try again later.") from error
        except OSError as error:
            raise StoreError(f"The index in {self.path} cannot be written: {cause_of(error)}.") from error
