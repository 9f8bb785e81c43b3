"""Read batches of texts from the feed and embed them, whether files or the record keep the vectors."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

from quoth.search.feed import blocks_from, changes_after
from quoth.search.genres import is_narration
from quoth.store import Store
from quoth.store.feed import Block, IndexEntry
from quoth.text.passages import texts_to_embed

if TYPE_CHECKING:
    from quoth.search.vectors.embedder import Embedder

# Raise this when passages or the vector files change.
LAYOUT = 4
BATCH_CHARACTERS = 200_000
_EMBEDDED_KINDS = ("message", "attachment")
# Of the older changes, a live batch takes only those to this many blocks, so that new turns never wait long.
_LIVE_BLOCKS = 2
# So few fit in one of the model's batches, which runs on the calling thread.
_LIVE_PASSAGES = 4
# A backlog is read in such steps, so that a batch stays near its size and a kill loses little.
_BACKLOG_BLOCKS = 4


class Embedding(NamedTuple):
    """A text's passages, and the vectors of those that are done."""

    passages: list[str]
    rows: list[bytes]


class LiveBatchOptions(NamedTuple):
    """For a batch in the background of a program that records."""

    # The changes after this one are embedded now, however far behind the vectors are.
    after: int
    # Asked again and again while a text is embedded.
    must_stop: Callable[[str], bool]
    # By digest, the texts at which the last batch stopped. The next goes on from there.
    paused: dict[int, Embedding]


class Batch(NamedTuple):
    """Texts by digest, the number of messages that they came from, and the last change that they cover."""

    texts: dict[int, str]
    messages: int
    seq: int
    block: int


def next_batch(store: Store, space_id: int, seq: int, block: int = 0, live: LiveBatchOptions | None = None) -> Batch:
    if live:
        older = list(changes_after(store, space_id, seq, 1, _LIVE_BLOCKS))
        reached = older[-1].seq if older else seq
        newer = list(changes_after(store, space_id, max(reached, live.after), sys.maxsize))
        covered, ahead = (older + newer, []) if reached >= live.after else (older, newer)
    else:
        covered, ahead = list(changes_after(store, space_id, seq, BATCH_CHARACTERS)), []
    blocks = [each for changes in covered + ahead for each in changes.present]
    return Batch(_texts(blocks), _count(blocks), *((covered[-1].seq, covered[-1].block) if covered else (seq, block)))


class Backlog:
    """The blocks that lack vectors, in batches from the newest to the oldest.

    Vectors are kept by their text, so they can run ahead of the index's place in the feed, and are searched at once.
    After a kill, the next backlog passes quickly over the texts that have theirs.
    """

    def __init__(self, store: Store, space_id: int, seq: int, head: int) -> None:
        self._store = store
        self._space_id = space_id
        self._start = seq
        # The place that is reached with the last block, unless vectors went meanwhile: then the feed is read in order.
        self._end = store.feed.after(space_id, head - 1, 1)
        self._queue = self._rest = deque(store.feed.changed_blocks(space_id, seq, head))
        self._size = len(self._queue)
        self._builds: set[object] = set()

    def __len__(self) -> int:
        return len(self._queue)

    @property
    def share_done(self) -> float:
        return 1 - len(self) / self._size if self._size else 0

    def next_batch(self, seq: int, block: int, build: object) -> Batch:
        """The next blocks, or the same again until `written` is called. `build` changes when vectors may have gone."""
        self._builds.add(build)
        if seq < self._start or len(self._builds) > 1:
            self._end = []
        self._rest = self._queue.copy()
        runs = blocks_from(self._store, self._space_id, self._rest, BATCH_CHARACTERS, _BACKLOG_BLOCKS)
        newest = [each for run in runs for each in run.values() if each]
        # Each batch also takes the oldest change, since workers copy shared vectors only when the place moves.
        oldest = next(changes_after(self._store, self._space_id, seq, 1, 1), None)
        place = (oldest.seq, oldest.block) if oldest else (seq, block)
        if oldest and not self._rest:
            place = max([place, *self._end])
        return Batch(_texts(newest + (oldest.present if oldest else [])), _count(newest), *place)

    def written(self) -> None:
        self._queue = self._rest


def _texts(blocks: Iterable[Block]) -> dict[int, str]:
    """The texts that get vectors, by digest."""
    from quoth.search.words.packed_blocks import text_digest  # It loads tantivy, which making an engine must not.

    return {text_digest(entry.text): entry.text for each in blocks for entry in to_embed(each)}


def to_embed(block: Block) -> Iterator[IndexEntry]:
    """The messages that get vectors. Tool records and narration are found by their words alone."""
    for entry, following in zip_longest(block.entries, block.entries[1:]):
        if entry.kind in _EMBEDDED_KINDS and not (following and is_narration(block, entry, following)):
            yield entry


def _count(blocks: Iterable[Block]) -> int:
    return sum(len(each.entries) for each in blocks)


def vectors_of(
    texts: Mapping[int, str], embedder: "Embedder", live: LiveBatchOptions | None
) -> tuple[dict[int, bytes], bool]:
    """For each text that the model can read, a vector for each of its passages, and whether none was left out."""
    paused = live.paused if live else {}
    # The shortest come first, so that a stop leaves out the fewest.
    work = {
        digest: paused.get(digest) or Embedding(texts_to_embed(text), [])
        for digest, text in sorted(texts.items(), key=lambda item: len(item[1]))
        if digest in paused or embedder.reads(text)
    }
    paused.clear()
    passages = [(digest, passage) for digest, each in work.items() for passage in each.passages[len(each.rows) :]]
    step = _LIVE_PASSAGES if live else len(passages) or 1
    for start in range(0, len(passages), step):
        digests, pieces = zip(*passages[start : start + step], strict=True)
        for digest, vector in zip(digests, embedder.passages(pieces), strict=True):
            work[digest].rows.append(vector.tobytes())
        if live and start + step < len(passages) and live.must_stop(texts[passages[start + step][0]]):
            paused.update((digest, each) for digest, each in work.items() if len(each.rows) < len(each.passages))
            break
    return {digest: b"".join(work[digest].rows) for digest in sorted(work.keys() - paused.keys())}, not paused


def digests_in(store: Store, space_id: int) -> set[int]:
    """The digests of a space's texts. One that moves meanwhile may be missed, and is then embedded again."""
    from quoth.search.words.packed_blocks import text_digest

    return set(map(text_digest, store.feed.texts(space_id)))


def shared_name(fingerprint: str) -> str:
    """The name under which the record keeps a model's vectors."""
    return f"{fingerprint}-{LAYOUT}"
