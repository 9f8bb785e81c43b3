"""Search by meaning for all spaces, with one model that is loaded when first needed."""

import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from quoth.core.errors import Busy, StoreError
from quoth.core.records import Progress
from quoth.search.folder import VECTORS, IndexFolder, IndexPosition, OpenSpaces
from quoth.search.vectors.batches import LAYOUT, Backlog, LiveBatchOptions, shared_name
from quoth.search.vectors.exchange import exchange_of
from quoth.search.vectors.model_files import EmbedderUnavailable, ModelFiles, download, is_folder, locate
from quoth.search.vectors.model_parts import ModelParts
from quoth.store import Store
from quoth.store.feed import FeedState

if TYPE_CHECKING:
    from quoth.search.vectors.embedder import Embedder
    from quoth.search.vectors.index import VectorIndex, VectorScan


PHASE = "embedding"
WORDS_ONLY = "Searching by words only"
# Changes without vectors that are not worth a notice: live turns are embedded a little later.
_SHORT_LAG = 64
_COUNTED_CHANGES = 4096


class SemanticIndex:
    """The embedding model, and each space's vectors from it."""

    def __init__(self, store: Store, folder: Path, model: str) -> None:
        self._store = store
        self._folder = folder
        self._name = model
        self._files: tuple[ModelFiles, str] | None = None
        self._embedder: Embedder | None = None
        self._parts: ModelParts | None = None
        self._loading = threading.Lock()
        self._index = OpenSpaces(self._open)

    def seq(self, space_id: int) -> int:
        """The last change that has its vectors."""
        if not (folder := self.folder_of(space_id)):
            return 0
        if self._store.vectors:
            return self._store.feed.state(space_id).embedded.get(self._key(), 0)
        position = folder.position()
        return position.seq if position else 0

    def preload(self, space_id: int, state: FeedState) -> None:
        """If a `scan` of this space will need the model, begin to load it on other threads."""
        if self._embedder or self._parts or not (located := self._located()):
            return
        folder = self.folder_of(space_id)
        if self._key() in state.embedded or (folder and (position := folder.position(state)) and position.rows):
            self._parts = parts = ModelParts(located[0])
            parts.load_ahead()

    def scan(self, space_id: int, state: FeedState, text: str, notices: list[str]) -> "VectorScan | None":
        """Compare a text with a space's vectors, or say in `notices` why not. Never downloads or embeds the record."""
        if not self._located():
            notices.append(f"{WORDS_ONLY}: {self._absence()}")
            return None
        head = state.head
        try:
            position = self._position(space_id, state)
            if position and not position.rows and position.seq == head:
                return None
            embedder = self._loaded() if position else None
        except (EmbedderUnavailable, Busy, StoreError) as error:
            notices.append(f"{WORDS_ONLY}. {error}")
            return None
        rows = self._index(space_id).rows(position) if position else None
        if (
            position
            and not rows
            and (newer := self._index(space_id).folder.position())
            and newer.build != position.build
        ):
            return self.scan(space_id, self._store.feed.state(space_id), text, notices)  # A wipe replaced the build.
        if not (position and embedder and rows):
            notices.append(f"{WORDS_ONLY}: nothing is embedded yet. Run `quoth index`.")
            return None
        if head - position.seq > _SHORT_LAG:
            notices.append("Messages that are not embedded yet are found by words only. `quoth index` finishes them.")
        if not embedder.reads(text):
            return None
        from quoth.search.vectors.index import VectorScan

        return VectorScan(rows, embedder.questions([text]), embedder.chance, embedder.knows)

    def embed(self, space_id: int) -> Iterator[Progress]:
        """Bring the vectors up to date, the newest messages' first, downloading the model if need be."""
        head = self._store.feed.head(space_id)
        if not head or self._is_complete(space_id, head):
            return
        try:
            yield from map(_notice, self.download())
            self._loaded()
        except EmbedderUnavailable as error:
            yield _notice(f"{error} Search runs on words only until `quoth index` succeeds.")
            return
        assert self._files
        ModelParts(self._files[0]).keep_optimised()
        start = seq = self._start(space_id)
        backlog, total, messages = Backlog(self._store, space_id, start, head), head - start, 0
        while self._store.feed.goes_on(space_id, seq, head):
            done = max(seq - start, int(backlog.share_done * total))
            yield Progress(phase=PHASE, done=done, total=total, unit="changes", messages=messages)
            seq, count = self.write_batch(space_id, wait=True, backlog=backlog)
            messages += count
        yield Progress(phase=PHASE, done=total, total=total, unit="changes", messages=messages)

    def write_batch(
        self, space_id: int, wait: bool, live: LiveBatchOptions | None = None, backlog: Backlog | None = None
    ) -> tuple[int, int]:
        """Embed the next changes. Returns how far that got, and through how many messages.

        Without `wait`, another process that is at it raises `Busy`.
        """
        if exchange := exchange_of(self._store, space_id):
            return exchange.write_batch(self._key(), self._loaded(), wait, live, backlog)
        return self._index(space_id).write_batch(self._loaded(), wait, live, backlog)

    def backlog_size(self, space_id: int) -> int:
        """About how many characters wait for their vectors. A long backlog is not counted to its end."""
        changes = self._store.feed.after(space_id, self._start(space_id), _COUNTED_CHANGES)
        return self._store.feed.characters(space_id, {block for _, block in changes})

    def is_present(self) -> bool:
        return self._located() is not None

    def download(self) -> Iterator[str]:
        """Get the model if it is not on this machine, after yielding a notice. Raises `EmbedderUnavailable`."""
        if not self._located():
            if not is_folder(self._name):
                yield f"Downloading the embedding model {self._name}. This happens once."
            download(self._name)
            self._located()

    def model(self) -> tuple[str, "Embedder"]:
        """The model's fingerprint, and the model. Never downloads it."""
        if not (located := self._located()):
            raise EmbedderUnavailable(f"Nothing can be embedded: {self._absence()}")
        return located[1], self._loaded()

    def folder_of(self, space_id: int) -> IndexFolder | None:
        """None while the model is not on this machine."""
        located = self._located()
        path = self._folder / str(space_id) / f"{VECTORS}{located[1]}" if located else None
        return IndexFolder(path, LAYOUT, self._store, space_id) if path else None

    def open_ids(self) -> set[int]:
        return self._index.ids()

    def drop(self, space_id: int) -> None:
        self._index.drop(space_id)

    def close(self) -> None:
        self._index.clear()
        self._embedder = self._parts = None

    def _position(self, space_id: int, state: FeedState) -> IndexPosition | None:
        index = self._index(space_id)
        if self._key() in state.embedded and (exchange := exchange_of(self._store, space_id)):
            return exchange.copy(self._key(), self._loaded().width, index, state)
        return index.folder.position(state)

    def _absence(self) -> str:
        if is_folder(self._name):
            return f"there is no model in the folder {self._name}. Put one there, or change the `embedder` setting."
        return f"the model {self._name} is not on this machine. Run `quoth index` to get it."

    def _is_complete(self, space_id: int, head: int) -> bool:
        """Decided without loading the model, so that a repeated import stays quick."""
        return self.seq(space_id) >= head and self._start(space_id) >= head

    def _start(self, space_id: int) -> int:
        if self._store.vectors:
            return self.seq(space_id)
        index = self._index(space_id)
        position = index.intact(index.folder.position())
        return position.seq if position else 0

    def _located(self) -> tuple[ModelFiles, str] | None:
        if self._files is None and (files := locate(self._name)):
            self._files = files, files.fingerprint()
        return self._files

    def _loaded(self) -> "Embedder":
        from quoth.search.vectors.embedder import Embedder

        with self._loading:
            if self._embedder is None:
                located = self._located()
                assert located
                self._embedder = Embedder(located[0], self._parts)
                self._parts = None
            return self._embedder

    def _key(self) -> str:
        assert self._files
        return shared_name(self._files[1])

    def _open(self, space_id: int) -> "VectorIndex":
        from quoth.search.vectors.index import VectorIndex

        folder = self.folder_of(space_id)
        assert folder
        return VectorIndex(self._store, space_id, folder)


def _notice(text: str) -> Progress:
    return Progress(phase=PHASE, done=0, total=0, notice=text)
