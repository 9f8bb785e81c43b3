"""The door to recall. Importing it and making a `Recall` load nothing: no index, no numpy and no model."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from quoth.model.errors import InvalidInput
from quoth.model.hits import Filters, Hits
from quoth.model.records import Progress
from quoth.recall.folder import Damaged
from quoth.recall.vectors.meaning import Meaning
from quoth.settings import Settings
from quoth.store import Store

if TYPE_CHECKING:
    from quoth.recall.search import Search
    from quoth.recall.vectors.embedder import Embedder
    from quoth.recall.vectors.scan import Scan
    from quoth.recall.words.index import WordIndex
    from quoth.recall.words.reader import Reader
    from quoth.recall.words.view import View

OPEN_SPACES = 32
NO_FILTERS = Filters()


@dataclass(frozen=True, kw_only=True)
class IndexStatus:
    """How many of a space's changes each index has taken in. With vectors turned off, those two fields are None."""

    changes: int
    words: int
    vectors: int | None
    model: str | None


class Recall:
    """Safe to share between threads, and to use on one folder from several processes."""

    def __init__(self, store: Store, index_folder: Path, settings: Settings) -> None:
        self._store = store
        self._folder = index_folder
        self._settings = settings
        turned_off = settings.embedder.lower() == "none"
        self._meaning = None if turned_off else Meaning(store, index_folder, settings.embedder)
        self._reader = lru_cache(OPEN_SPACES)(self._open_reader)

    def search(
        self,
        space_id: int,
        query: str,
        *,
        limit: int = 10,
        now: datetime | None = None,
        filters: Filters = NO_FILTERS,
        explain: bool = False,
    ) -> Hits:
        """The best messages for a question. Dates in it are read against `now`, in the user's time zone."""
        if limit < 1:
            raise InvalidInput(f"The limit must be at least 1, not {limit}.")
        while True:
            notices: list[str] = []
            view = self._reader(space_id).view()
            search = self.prepare(space_id, view, filters, notices)
            try:
                hits = search.hits(search.question(query, self._local(now)), limit, explain)
            except Damaged:
                if view.mark is None:
                    raise
                self._reader(space_id).give_up_on(view.mark)
                continue
            if view.unseen:
                notices.append(
                    f"The word index is {view.unseen} of {view.head} changes behind, so some messages were not"
                    " searched. Run `quoth index`, or wait for the import that is running."
                )
            hits.notices += notices
            return hits

    def view(self, space_id: int) -> "View":
        return self._reader(space_id).view()

    def prepare(self, space_id: int, view: "View", filters: Filters, notices: list[str]) -> "Search":
        """The steps of a search, for those that need them one by one."""
        from quoth.recall.search import Search

        def scan(text: str) -> "Scan | None":
            return self._meaning.scan(space_id, view.head, text, notices) if self._meaning and view.head else None

        return Search(self._store, space_id, view, filters, scan)

    def index_words(self, space_id: int) -> Iterator[Progress]:
        """Bring the word index up to date, building it again if it is missing or damaged."""
        index, head = self._word_index(space_id), self._store.feed.head(space_id)
        mark = index.folder.mark()
        start = seq = mark.seq if mark and index.is_sound(mark) else 0
        while seq < head:
            yield Progress(phase="indexing", done=max(seq - start, 0), total=head - start, unit="changes")
            seq = index.write_batch(wait=True).seq
        if head > start:
            yield Progress(phase="indexing", done=head - start, total=head - start, unit="changes")

    def embed(self, space_id: int) -> Iterator[Progress]:
        """Bring the vectors up to date. A model that cannot be had is a notice, not an error."""
        return self._meaning.embed(space_id) if self._meaning else iter(())

    def status(self, space_id: int) -> IndexStatus:
        mark = self._word_index(space_id).folder.mark()
        return IndexStatus(
            changes=self._store.feed.head(space_id),
            words=mark.seq if mark else 0,
            vectors=self._meaning.seq(space_id) if self._meaning else None,
            model=self._settings.embedder if self._meaning else None,
        )

    def embedding_model(self) -> "tuple[str, Embedder] | None":
        """The fingerprint and the model of search, or None if vectors are off. May raise `EmbedderUnavailable`."""
        return self._meaning.model() if self._meaning else None

    def close(self) -> None:
        self._reader.cache_clear()
        if self._meaning:
            self._meaning.close()

    def _local(self, now: datetime | None) -> datetime:
        if now and not now.tzinfo:
            raise InvalidInput("`now` needs a time zone, such as datetime.now(UTC).")
        if now and not MINYEAR < now.year < MAXYEAR:
            raise InvalidInput(f"`now` cannot be in the year {now.year}. Give a nearer time, or leave it out.")
        return (now or datetime.now(UTC)).astimezone(self._settings.zone)

    def _word_index(self, space_id: int) -> "WordIndex":
        from quoth.recall.words.index import WordIndex

        return WordIndex(self._store, space_id, self._folder / str(space_id) / "words")

    def _open_reader(self, space_id: int) -> "Reader":
        from quoth.recall.words.reader import Reader

        return Reader(self._store, space_id, self._word_index(space_id))
