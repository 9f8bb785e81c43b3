"""An index's folder: which record it follows, how far it has read, and who may write to it."""

import json
import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar
from zlib import crc32

from quoth.core.errors import Busy, QuothError, StoreError, cause_of
from quoth.core.files import private_folder, write_atomically
from quoth.core.locks import file_lock
from quoth.core.names import random_letters
from quoth.store import Store
from quoth.store.feed import FeedState

WAIT_SECONDS = 600
POSITION_FILE = "mark.json"
WORDS = "words"
VECTORS = "vectors-"
_LOCK = "lock"
_NEXT = "next"
_SMALL_BYTES = 1 << 18
_CHUNK_BYTES = 1 << 20
OPEN_SPACES = 32

T = TypeVar("T")


class Damaged(QuothError):
    """An index that cannot be read. It holds nothing of its own, so it is thrown away and built again."""


class IndexPosition(NamedTuple):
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


def stored_position(path: Path) -> IndexPosition | None:
    """Read the position file, whatever record and layout it is for. None if it is missing or garbled."""
    try:
        fields = dict(json.loads((path / POSITION_FILE).read_bytes()))
        seal = fields.pop("seal")
        position = IndexPosition(**fields)
    except (OSError, ValueError, TypeError, KeyError):
        return None
    return position if seal == position.seal() and str(position.build).isalnum() else None


def entries(path: Path) -> list[Path]:
    """What a folder holds. Nothing, if it is no folder."""
    try:
        return sorted(path.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise StoreError(f"The index in {path} cannot be read: {error.strerror}.") from error


def remove_entry(path: Path) -> bool:
    """Delete a file or a folder, as far as that is allowed. Returns whether it is gone."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(FileNotFoundError, PermissionError):
            path.unlink()
    return not os.path.lexists(path)


class IndexFolder:
    """The folder of one index: its position file, its locks, and a subfolder for each build."""

    def __init__(self, path: Path, layout: int, store: Store, space_id: int) -> None:
        self.path = path
        self._layout = layout
        self._store = store
        self._space_id = space_id
        self._confirmed: tuple[IndexPosition, FeedState] | None = None

    def position(self, state: FeedState | None = None) -> IndexPosition | None:
        """None if there is no index, or none that follows this record in this layout. Never writes.

        A `state` that was just read saves asking the record.
        """
        position = stored_position(self.path)
        if position and (state is None or position.erasures > state.erasures):
            state = self._store.feed.state(self._space_id)
        return (
            position
            if position and state and position.erasures <= state.erasures and self.follows(position, state)
            else None
        )

    def follows(self, position: IndexPosition, state: FeedState) -> bool:
        if (position.layout, position.store) != (self._layout, state.store) or not self.data(position).is_dir():
            return False
        place = position.seq, position.block
        if position.seq and place != (state.head, state.block) and self._confirmed != (position, state):
            if self._store.feed.after(self._space_id, position.seq - 1, 1) != [place]:
                return False
            self._confirmed = position, state
        return True

    def data(self, position: IndexPosition) -> Path:
        return self.path / position.build

    def advance(self, position: IndexPosition) -> None:
        write_atomically(
            self.path / POSITION_FILE, json.dumps({**position._asdict(), "seal": position.seal()}).encode()
        )

    def start_afresh(self) -> IndexPosition:
        """Delete what is there and make an empty folder for the data. Needs the lock."""
        self.clear()
        return self.new_build()

    def new_build(self) -> IndexPosition:
        """Make the folder of a new build, before any text is read for it. Needs the lock."""
        state = self._store.feed.state(self._space_id)
        position = IndexPosition(self._layout, state.store, random_letters(8), state.erasures)
        private_folder(self.data(position))
        return position

    def other_entries(self, kept: IndexPosition | None) -> list[Path]:
        """All that is here but this build. The position file comes first, so that it never outlives its data."""
        spared = {_LOCK, _NEXT, POSITION_FILE, kept.build} if kept else {_LOCK, _NEXT}
        return sorted(
            (each for each in entries(self.path) if each.name not in spared), key=lambda e: e.name != POSITION_FILE
        )

    def clear(self, kept: IndexPosition | None = None) -> None:
        """Delete all but one build. Needs the lock. A file that is open on Windows stays as a leftover."""
        for entry in self.other_entries(kept):
            if entry.name == POSITION_FILE:
                entry.unlink(missing_ok=True)
            else:
                remove_entry(entry)

    def discard(self, build: str, wait: bool) -> None:
        """Throw away a damaged build, unless another process has replaced it already."""
        with self.writing(wait):
            if (position := stored_position(self.path)) and position.build == build:
                self.clear()

    @contextmanager
    def writing(self, wait: bool = True) -> Iterator[None]:
        """Be the only writer among all threads and processes, or raise `Busy`."""
        busy = Busy(f"Another process is writing the index in {self.path}. Try again later.")

        def lock(name: str) -> AbstractContextManager[None]:
            return file_lock(private_folder(self.path) / name, WAIT_SECONDS if wait else 0, busy)

        try:
            with ExitStack() as held:
                # Whoever waits is next, or a writer with many batches would take the lock again at once.
                with lock(_NEXT):
                    held.enter_context(lock(_LOCK))
                yield
        except OSError as error:
            raise StoreError(f"The index in {self.path} cannot be written: {cause_of(error)}.") from error


def is_suspect(file: Path) -> bool:
    """Whether to verify a file on opening: it is small, or was touched since the position was written."""
    status = file.stat()
    try:
        return (
            status.st_size <= _SMALL_BYTES
            or status.st_mtime_ns >= (file.parent.parent / POSITION_FILE).stat().st_mtime_ns
        )
    except FileNotFoundError:
        return True


def checksum_of(file: Path, size: int) -> int:
    """The CRC of a file's first `size` bytes."""
    checksum = 0
    with file.open("rb") as content:
        for start in range(0, size, _CHUNK_BYTES):
            checksum = crc32(content.read(min(_CHUNK_BYTES, size - start)), checksum)
    return checksum


class FileStamps:
    """Files as they were when they were mapped. Reading a mapped file that was cut short would end the process."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._files = list(map(str, files))
        self._stamps = self._now()

    def are_unchanged(self) -> bool:
        return self._stamps is not None and self._stamps == self._now()

    def _now(self) -> list[tuple[int, int]] | None:
        try:
            return [(status.st_size, status.st_mtime_ns) for status in map(os.stat, self._files)]
        except OSError:
            return None


class OpenSpaces(Generic[T]):
    """A cache of what the spaces used last have open. It is bounded, since a worker may serve thousands."""

    def __init__(self, open: Callable[[int], T]) -> None:
        self._open = open
        self._opened: dict[int, T] = {}
        self._lock = threading.Lock()

    def __call__(self, space_id: int) -> T:
        with self._lock:
            opened = self._opened[space_id] = self._opened.pop(space_id, None) or self._open(space_id)
            if len(self._opened) > OPEN_SPACES:
                del self._opened[next(iter(self._opened))]
            return opened

    def ids(self) -> set[int]:
        with self._lock:
            return set(self._opened)

    def drop(self, space_id: int) -> None:
        with self._lock:
            self._opened.pop(space_id, None)

    def clear(self) -> None:
        with self._lock:
            self._opened.clear()
