"""The vector side of recall for all spaces: one model, loaded when first needed."""

import threading
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from quoth.model.records import Progress
from quoth.recall.folder import IndexFolder
from quoth.recall.vectors.files import EmbedderUnavailable, ModelFiles, download, is_folder, locate
from quoth.store import Store

if TYPE_CHECKING:
    from quoth.recall.vectors.embedder import Embedder
    from quoth.recall.vectors.index import VectorIndex
    from quoth.recall.vectors.scan import Scan

# Raise this when passages or the vector files change.
LAYOUT = 3
PHASE = "embedding"
WORDS_ONLY = "Searching by words only"
_OPEN_SPACES = 32
# Changes without vectors that are not worth a notice: live turns are embedded a little later.
_SHORT_LAG = 64


class Meaning:
    def __init__(self, store: Store, folder: Path, model: str) -> None:
        self._store = store
        self._folder = folder
        self._name = model
        self._files: tuple[ModelFiles, str] | None = None
        self._embedder: Embedder | None = None
        self._loading = threading.Lock()
        self._index = lru_cache(_OPEN_SPACES)(self._open)

    def seq(self, space_id: int) -> int:
        """The last change that has its vectors."""
        mark = self._folder_of(space_id).mark() if self._located() else None
        return mark.seq if mark else 0

    def scan(self, space_id: int, head: int, text: str, notices: list[str]) -> "Scan | None":
        """Never downloads or embeds the record. If there is nothing to compare with, says why in `notices`."""
        if not self._located():
            notices.append(f"{WORDS_ONLY}: {self._absence()}")
            return None
        mark = self._folder_of(space_id).mark()
        if mark and not mark.rows and mark.seq == head:
            return None
        try:
            embedder = self._loaded() if mark else None
        except EmbedderUnavailable as error:
            notices.append(f"{WORDS_ONLY}. {error}")
            return None
        rows = self._index(space_id).rows(mark, embedder.width) if mark and embedder else None
        if not (mark and embedder and rows):
            notices.append(f"{WORDS_ONLY}: nothing is embedded yet. Run `quoth index`.")
            return None
        if head - mark.seq > _SHORT_LAG:
            notices.append("The newest messages are found by their words only. Run `quoth index` to embed them.")
        if not embedder.reads(text):
            return None
        from quoth.recall.vectors.scan import Scan

        return Scan(rows, embedder.questions([text]), embedder.chance, embedder.knows)

    def embed(self, space_id: int) -> Iterator[Progress]:
        head = self._store.feed.head(space_id)
        if not head or self._is_complete(space_id, head):
            return
        try:
            if not self._located():
                if not is_folder(self._name):
                    yield _notice(f"Downloading the embedding model {self._name}. This happens once.")
                download(self._name)
            embedder = self._loaded()
        except EmbedderUnavailable as error:
            yield _notice(f"{error} Search runs on words only until `quoth index` succeeds.")
            return
        index = self._index(space_id)
        mark = index.sound_mark(embedder.width)
        start = seq = mark.seq if mark else 0
        messages = 0
        while seq < head:
            yield Progress(phase=PHASE, done=max(seq - start, 0), total=head - start, unit="changes", messages=messages)
            mark, count = index.write_batch(embedder)
            seq, messages = mark.seq, messages + count
        yield Progress(phase=PHASE, done=head - start, total=head - start, unit="changes", messages=messages)

    def model(self) -> tuple[str, "Embedder"]:
        """The model's fingerprint, and the model. Never downloads it."""
        if not (located := self._located()):
            raise EmbedderUnavailable(f"Nothing can be embedded: {self._absence()}")
        return located[1], self._loaded()

    def close(self) -> None:
        self._index.cache_clear()
        self._embedder = None

    def _absence(self) -> str:
        if is_folder(self._name):
            return f"there is no model in the folder {self._name}. Put one there, or change the `embedder` setting."
        return f"the model {self._name} is not on this machine. Run `quoth index` to get it."

    def _is_complete(self, space_id: int, head: int) -> bool:
        """Decided without loading the model, so that a repeated import stays quick."""
        if not self._located() or not (mark := (folder := self._folder_of(space_id)).mark()) or mark.seq < head:
            return False
        return sum(file.stat().st_size for file in folder.data(mark).iterdir()) >= mark.size

    def _located(self) -> tuple[ModelFiles, str] | None:
        if self._files is None and (files := locate(self._name)):
            self._files = files, files.fingerprint()
        return self._files

    def _loaded(self) -> "Embedder":
        from quoth.recall.vectors.embedder import Embedder

        with self._loading:
            if self._embedder is None:
                located = self._located()
                assert located
                self._embedder = Embedder(located[0])
            return self._embedder

    def _folder_of(self, space_id: int) -> IndexFolder:
        assert self._files
        return IndexFolder(self._folder / str(space_id) / f"vectors-{self._files[1]}", LAYOUT, self._store, space_id)

    def _open(self, space_id: int) -> "VectorIndex":
        from quoth.recall.vectors.index import VectorIndex

        return VectorIndex(self._store, space_id, self._folder_of(space_id))


def _notice(text: str) -> Progress:
    return Progress(phase=PHASE, done=0, total=0, notice=text)
