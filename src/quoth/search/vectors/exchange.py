"""Vectors where workers share the record: one of them embeds each batch into it, and each copies what it needs."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from quoth.core.errors import Busy, Locked
from quoth.search.folder import WAIT_SECONDS, IndexPosition
from quoth.search.vectors.batches import Backlog, LiveBatchOptions, digests_in, next_batch, vectors_of
from quoth.store import Store
from quoth.store.feed import FeedState
from quoth.store.vectors import VectorHead, VectorTable

if TYPE_CHECKING:
    from quoth.search.vectors.embedder import Embedder
    from quoth.search.vectors.index import VectorIndex

TEXTS_AT_ONCE = 4096

T = TypeVar("T")


def exchange_of(store: Store, space_id: int) -> "VectorExchange | None":
    """None if the store keeps no vectors."""
    return VectorExchange(store, store.vectors, space_id) if store.vectors else None


class VectorExchange:
    def __init__(self, store: Store, vectors: VectorTable, space_id: int) -> None:
        self._store = store
        self._space_id = space_id
        self._vectors = vectors

    def write_batch(
        self,
        model: str,
        embedder: "Embedder",
        wait: bool,
        live: LiveBatchOptions | None = None,
        backlog: Backlog | None = None,
    ) -> tuple[int, int]:
        """Embed the next changes for all workers. Returns how far that got, and through how many messages."""
        return self._as_only_writer(model, lambda: self._embed(model, embedder, live, backlog), wait)

    def copy(self, model: str, width: int, index: "VectorIndex", state: FeedState) -> IndexPosition | None:
        """Bring this worker's files as far as the record's vectors."""
        last = state.embedded.get(model, 0)
        position = index.intact(index.folder.position(state))
        while (position.seq if position else 0) < last:
            with index.folder.writing():
                # A new copy is as clean as the shared vectors are.
                clean = self._head(model).erasures
                position = index.intact(index.folder.position()) or index.folder.start_afresh()._replace(erasures=clean)
                if position.seq >= last:
                    break
                vectors, seq = self._vectors.after(self._space_id, model, position.seq, last, TEXTS_AT_ONCE)
                block = dict(self._store.feed.after(self._space_id, seq - 1, 1)).get(seq)
                if block is None:  # The space was erased whole.
                    return None
                position = index.append(position, index.without_rows(position, vectors), width)._replace(
                    seq=seq, block=block
                )
                index.folder.advance(position)
        return position

    def unpruned(self) -> dict[str, VectorHead]:
        """The models whose vectors may include those of erased texts."""
        heads, erasures = self._vectors.heads(self._space_id), self._store.spaces.erasures(self._space_id)
        return {model: head for model, head in heads.items() if head.erasures != erasures}

    def prune(self) -> None:
        """Remove the vectors of texts that the space no longer holds. Nobody adds any meanwhile."""
        for model in self.unpruned():
            self._as_only_writer(model, partial(self._prune, model), wait=True)

    def adopt(self, model: str, position: IndexPosition, vectors: Iterator[tuple[int, bytes]]) -> None:
        """Take over the vectors that were made for the record that this one is a copy of."""
        with self._store.transaction(self._store.spaces.name(self._space_id)):
            if model in self._vectors.heads(self._space_id) or self._store.feed.head(self._space_id) < position.seq:
                return
            seq = 0
            while some := dict(islice(vectors, TEXTS_AT_ONCE)):
                seq = min(seq + 1, position.seq)
                self._vectors.add(self._space_id, model, seq, some)
            self._vectors.set_head(self._space_id, model, VectorHead(position.seq, position.erasures))

    def _embed(
        self, model: str, embedder: "Embedder", live: LiveBatchOptions | None, backlog: Backlog | None
    ) -> tuple[int, int]:
        head = self._head(model)
        if backlog:
            batch = backlog.next_batch(head.seq, 0, head.erasures)
        else:
            batch = next_batch(self._store, self._space_id, head.seq, live=live)
        if batch.seq == head.seq:
            return head.seq, 0
        for digest in self._vectors.among(self._space_id, model, batch.texts):
            del batch.texts[digest]
        vectors, is_whole = vectors_of(batch.texts, embedder, live)
        with self._store.transaction(self._store.spaces.name(self._space_id)):
            # A restart of the database frees the lock, and the space may have been erased whole.
            if self._head(model) != head or self._store.feed.head(self._space_id) < batch.seq:
                return head.seq, 0
            # Workers copy a part of a batch once the next one has moved the head.
            self._vectors.add(self._space_id, model, batch.seq if is_whole else head.seq + 1, vectors)
            head = head._replace(seq=batch.seq) if is_whole else head
            self._vectors.set_head(self._space_id, model, head)
        if backlog:
            backlog.written()
        return head.seq, batch.messages

    def _prune(self, model: str) -> None:
        while head := self.unpruned().get(model):
            erasures = self._store.spaces.erasures(self._space_id)
            gone = self._vectors.digests(self._space_id, model) - digests_in(self._store, self._space_id)
            with self._store.transaction(self._store.spaces.name(self._space_id)):
                if self._vectors.heads(self._space_id).get(model) == head:
                    self._vectors.remove(self._space_id, model, gone)
                    self._vectors.set_head(self._space_id, model, head._replace(erasures=erasures))
                    return

    def _as_only_writer(self, model: str, work: Callable[[], T], wait: bool) -> T:
        """As the only writer of a model's vectors. Whoever waits is next."""
        name, seconds = f"embed-{self._space_id}-{model}", WAIT_SECONDS if wait else 0

        def locked() -> T:
            with ExitStack() as held:
                with self._store.lock(f"{name}-next", seconds):
                    held.enter_context(self._store.lock(name, seconds))
                return work()

        try:
            return self._store.retrying(locked)
        except Locked:
            raise Busy("Another worker is embedding this space's messages. Try again later.") from None

    def _head(self, model: str) -> VectorHead:
        known = self._vectors.heads(self._space_id).get(model)
        return known or VectorHead(0, self._store.spaces.erasures(self._space_id))
