"""The entry point of search. Importing it and making a `SearchEngine` load no index, no numpy and no model."""

import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, UTC, datetime
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING

from quoth.core.background import BackgroundTask
from quoth.core.errors import Busy, InvalidInput, StoreError
from quoth.core.hits import Filters, Hits
from quoth.core.records import Progress
from quoth.core.settings import Settings
from quoth.search.folder import VECTORS, WORDS, Damaged, IndexFolder, OpenSpaces, entries
from quoth.search.vectors.batches import LAYOUT, shared_name
from quoth.search.vectors.exchange import exchange_of
from quoth.search.vectors.semantic import SemanticIndex
from quoth.store import Store
from quoth.store.feed import FeedState, RecentSpaces

if TYPE_CHECKING:
    from quoth.search.audit import IndexContents
    from quoth.search.erasure import IndexEraser
    from quoth.search.pipeline import SearchPipeline
    from quoth.search.vectors.embedder import Embedder
    from quoth.search.vectors.index import VectorScan
    from quoth.search.words.index import WordIndex
    from quoth.search.words.view import WordReader, WordView

NO_FILTERS = Filters()
# How often a worker looks for erasures of other workers.
LOOK_SECONDS = 2.0
# How long erasures are collected for one wipe. The rest of a minute is left for the work.
DELAY_SECONDS = 45.0
_GONE = -1


@dataclass(frozen=True, kw_only=True)
class IndexStatus:
    """How many of a space's changes each index has taken in. With vectors turned off, those two fields are None."""

    changes: int
    words: int
    vectors: int | None
    model: str | None


class SearchEngine:
    """Searches and maintains a home's indexes. Threads may share it, and processes may share its folder."""

    def __init__(self, store: Store, index_folder: Path, settings: Settings) -> None:
        self._store = store
        self._folder = index_folder
        self._settings = settings
        turned_off = settings.embedder.lower() == "none"
        self.semantic = None if turned_off else SemanticIndex(store, index_folder, settings.embedder)
        self._reader = OpenSpaces(self._open_reader)
        # The count of erasures under which each space's folders were last found clean.
        self._wiped: dict[int, int] = {}
        self._next_look = 0.0
        self._sweeper = BackgroundTask("quoth-sweeper", self.sweep, DELAY_SECONDS)
        self.searched = RecentSpaces()

    def search(
        self,
        space_id: int,
        query: str,
        *,
        limit: int = 10,
        now: datetime | None = None,
        filters: Filters = NO_FILTERS,
        explain: bool = False,
        store: Store | None = None,
        asker: Collection[int] | None = None,
    ) -> Hits:
        """Return the best messages for a question. Dates in it are read against `now`, in the user's time zone.

        With a `store` that hides some conversations, the search is made as if they did not exist. "I" in the question
        means the handles in `asker`, and by default the owner.
        """
        if limit < 1:
            raise InvalidInput(f"The limit must be at least 1, not {limit}.")
        self.searched.add(space_id)
        while True:
            notices: list[str] = []
            state = self._state(space_id)
            if self.semantic:
                self.semantic.preload(space_id, state)
            view = self._reader(space_id).view(state)
            search = self.prepare(space_id, view, filters, notices, state, store)
            try:
                hits = search.hits(search.question(query, self._local(now), asker), limit, explain)
            except Damaged:
                if view.position is None:
                    raise
                self._reader(space_id).discard_damaged(view.position)
                continue
            if view.unseen:
                notices.append(
                    f"The word index is {view.unseen} of {view.head} changes behind, so some messages were not"
                    " searched. Run `quoth index`, or wait for the import that is running."
                )
            hits.notices += notices
            return hits

    def view(self, space_id: int) -> "WordView":
        state = self._state(space_id)
        return self._reader(space_id).view(state)

    def prepare(
        self,
        space_id: int,
        view: "WordView",
        filters: Filters,
        notices: list[str],
        state: FeedState | None = None,
        store: Store | None = None,
    ) -> "SearchPipeline":
        """Set up a search without running it, so that the ranker can be fitted on its steps."""
        from quoth.search.pipeline import SearchPipeline

        def scan(text: str) -> "VectorScan | None":
            if not self.semantic or not view.head:
                return None
            return self.semantic.scan(space_id, state or self._state(space_id), text, notices)

        return SearchPipeline(store or self._store, space_id, view, filters, scan)

    def index_words(self, space_id: int) -> Iterator[Progress]:
        """Bring the word index up to date, building it again if it is missing or damaged."""
        index, state = self._word_index(space_id), self._state(space_id)
        position, head = index.folder.position(state), state.head
        start = seq = position.seq if position and index.is_intact(position) else 0
        while self._store.feed.goes_on(space_id, seq, head):
            yield Progress(phase="indexing", done=max(seq - start, 0), total=head - start, unit="changes")
            seq = index.write_batch(wait=True).seq
        if head > start:
            yield Progress(phase="indexing", done=head - start, total=head - start, unit="changes")

    def embed(self, space_id: int) -> Iterator[Progress]:
        """Bring the vectors up to date. A model that cannot be had is a notice, not an error."""
        return self.semantic.embed(space_id) if self.semantic else iter(())

    def wipe(self, space_id: int) -> None:
        """After an erasure has been committed: leave nothing of it in this home's indexes or in shared vectors."""

        if exchange := exchange_of(self._store, space_id):
            exchange.prune()
        self._drop(space_id)
        self._eraser(space_id).wipe()
        self._drop(space_id)

    def release_erased(self) -> None:
        """Close the indexes that another process has to wipe: on Windows it cannot delete what is open here."""
        held = self._reader.ids() | (self.semantic.open_ids() if self.semantic else set())
        for space_id, (_, erasures) in self._store.feed.counters(held).items():
            if not self._is_wiped(space_id, erasures):
                self._drop(space_id)

    def sweep(self) -> None:
        """With a shared record: wipe the indexes of every space from which text was erased, by whichever worker."""
        for space_id in self.unwiped():
            with suppress(Busy, StoreError):
                self.wipe(space_id)

    def sweep_soon(self) -> None:
        """Run `sweep` in the background, within a minute or at `close`."""
        if self._store.is_shared and time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + LOOK_SECONDS
            # Unlike `unwiped`, this lists no folder: there is one for every user.
            with suppress(StoreError):
                if not all(starmap(self._is_wiped, self._store.feed.erased().items())):
                    self._sweeper.request()

    def unwiped(self) -> list[int]:
        """With a shared record: the spaces whose indexes in this home may hold erased text."""
        with suppress(StoreError):
            folders = entries(self._folder) if self._store.is_shared else []
            held = [int(path.name) for path in folders if path.name.isdecimal() and len(path.name) < 19]
            counters = self._store.feed.counters(held)
            return [id for id in held if not self._is_wiped(id, counters[id][1] if id in counters else _GONE)]
        return []

    def leftovers(self, space_id: int) -> list[str]:
        """The places that may still hold something from before the last erasure."""

        exchange = exchange_of(self._store, space_id)
        shared = [f"the vectors in {self._store.place}"] if exchange and exchange.unpruned() else []
        return [*map(str, self._eraser(space_id).leftovers()), *shared]

    def indexed_words(self, space_id: int, words: Iterable[str]) -> set[str]:
        """Those of the words that are among the word index's terms, which no search of its bytes could tell."""
        from quoth.search.audit import indexed_words

        return indexed_words(self._folder / str(space_id) / WORDS, words)

    def contents(self, space_id: int) -> list["IndexContents"]:
        """The indexes on disk that follow this record, each verified."""
        from quoth.search.audit import contents_of

        folders = [self._word_index(space_id).folder, *self._vector_folders(space_id)]
        return [found for found in map(contents_of, folders) if found]

    def discard(self, space_id: int, name: str) -> None:
        """Throw away the "words" or the "vectors". The next indexing builds them again."""
        for folder in [self._word_index(space_id).folder] if name == WORDS else self._vector_folders(space_id):
            with folder.writing():
                folder.clear()

    def hand_over(self, space_id: int, target: Store) -> None:
        """Give a shared copy of this record the vectors that this home has, so that nothing is embedded twice."""
        from quoth.search.vectors.index import open_rows

        exchange = exchange_of(target, space_id)
        if self._store.vectors or not exchange:  # Shared vectors are copied as rows.
            return
        for folder in self._vector_folders(space_id):
            with suppress(Damaged):
                if (position := folder.position()) and position.rows:
                    rows = open_rows(folder.data(position), position, thorough=True)
                    model = shared_name(folder.path.name.removeprefix(VECTORS))
                    exchange.adopt(model, position, rows.by_text())

    def status(self, space_id: int) -> IndexStatus:
        position = self._word_index(space_id).folder.position()
        return IndexStatus(
            changes=self._store.feed.head(space_id),
            words=position.seq if position else 0,
            vectors=self.semantic.seq(space_id) if self.semantic else None,
            model=self._settings.embedder if self.semantic else None,
        )

    def embedding_model(self) -> "tuple[str, Embedder] | None":
        """The fingerprint and the model of search, or None if vectors are off. May raise `EmbedderUnavailable`."""
        return self.semantic.model() if self.semantic else None

    def close(self) -> None:
        self._sweeper.finish()
        self._reader.clear()
        if self.semantic:
            self.semantic.close()

    def _state(self, space_id: int) -> FeedState:
        """Read the feed's state. Every use of an index starts here, so a busy worker learns of every erasure."""
        self.sweep_soon()
        return self._store.feed.state(space_id)

    def _is_wiped(self, space_id: int, erasures: int) -> bool:
        if erasures != self._wiped.get(space_id, 0):
            eraser = self._eraser(space_id)
            # A folder of no space may be another record's: the home's own, before it was given a URL.
            if not eraser.is_clean(erasures) and (erasures != _GONE or eraser.is_ours(self._store.identity)):
                return False
            self._drop(space_id)
            self._wiped[space_id] = erasures
        return True

    def _drop(self, space_id: int) -> None:
        """Close a space's indexes, since an open one keeps its deleted files on the disk."""
        self._reader.drop(space_id)
        if self.semantic:
            self.semantic.drop(space_id)

    def _eraser(self, space_id: int) -> "IndexEraser":
        from quoth.search.erasure import IndexEraser

        def vectors_in_use() -> str | None:
            folder = self.semantic.folder_of(space_id) if self.semantic else None
            return folder.path.name if folder else None

        return IndexEraser(self._store, space_id, self._folder / str(space_id), vectors_in_use)

    def _vector_folders(self, space_id: int) -> list[IndexFolder]:
        paths = (path for path in entries(self._folder / str(space_id)) if path.name.startswith(VECTORS))
        return [IndexFolder(path, LAYOUT, self._store, space_id) for path in paths]

    def _local(self, now: datetime | None) -> datetime:
        if now and not now.tzinfo:
            raise InvalidInput("`now` needs a time zone, such as datetime.now(UTC).")
        if now and not MINYEAR < now.year < MAXYEAR:
            raise InvalidInput(f"`now` cannot be in the year {now.year}. Give a nearer time, or leave it out.")
        return (now or datetime.now(UTC)).astimezone(self._settings.zone)

    def _word_index(self, space_id: int) -> "WordIndex":
        from quoth.search.words.index import WordIndex

        return WordIndex(self._store, space_id, self._folder / str(space_id) / WORDS)

    def _open_reader(self, space_id: int) -> "WordReader":
        from quoth.search.words.view import WordReader

        return WordReader(self._store, space_id, self._word_index(space_id))
